"""Students' names in the names of classes and quizzes and in questions. Maria has a class to herself."""

import io
import re
import zipfile

import pandas as pd
import pytest

from harness.quizzes import add, now
from ktmodels.access.pseudonyms import HIDDEN, IDS
from ktmodels.access.roles import EXPERT, RESEARCHER, TEACHER
from ktmodels.data.lists import split_list
from ktmodels.data.log import Log, Reteaching
from ktmodels.data.material_names import MOST_STUDENTS, struck_material
from ktmodels.errors import UserError
from ktmodels.insights.research.load_kinds import tagging_of
from ktmodels.jobs.planning import plan_class
from ktmodels.jobs.training import train_course
from ktmodels.models.text import question_texts
from ktmodels.services.account import Account
from ktmodels.store.editing import Edit
from ktmodels.store.erasing import delete_student
from ktmodels.training.run import Run
from ktmodels.training.studies.designs import comparison
from tests.access.school import email, seen_by
from tests.store.folders import traces

NAMES = ["Maria López", "Will Green", "Tobias Newton", "Siobhán O'Driscoll", "王小明", "Ines Varga", "Al Roe"]
NAMED = re.compile("(?i)maria|l[oó]pez|tobias")
HEADING, SHOWN = "Q3 (Maria's question)", "Q3 ([student]'s question)"
QUESTIONS = ["Q1", "Q2", HEADING, "Q4 for Tobias"]
HELPERS = "Maria López|Ines Varga"


def found(text, kind="headings", size=30, **options):
    roster = pd.Series("7A", [f"s{number}" for number in range(size)])
    texts = ["Is the light green or red?", text if kind == "headings" else ""]
    log = Log.build(
        pd.DataFrame({"student": roster.index, "question": "q2", "correct": 1}).assign(
            assessment=text if kind == "quizzes" else "Quiz"
        ),
        pd.DataFrame({"question": ["q1", "q2"], "text": texts, "concepts": "Newton's laws"}),
    ).taught_to(roster, ())
    return getattr(struck_material(log, [(name, "7A") for name in NAMES], **options), kind).get(text, text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (HEADING, SHOWN),
        ("q3_maria", "q3_[student]"),
        ("MariaLopez 2", "[student] 2"),
        ("marialopez", "[student]"),
        ("Will's question", "[student]'s question"),
        ("Q2 (Will)", "Q2 ([student])"),
        ("ODriscoll only", "[student] only"),
        ("王小明的问题", "[student]的问题"),
        ("Why did Tobias Newton say so?", "Why did [student] say so?"),
        ("Maria has three apples and eats one.", "[student] has three apples and eats one."),
        ("Will the ball fall?", None),
        ("Green light has which wavelength?", None),
        ("What is Newton's second law?", None),
        ("Do fish lay roe in the spring?", None),
        ("Q5 roe deer", None),
        ("Marianas Trench", None),
    ],
)
def test_a_word_counts_where_it_reads_as_a_name(text, left):
    assert found(text) == (left or text)


def test_among_very_many_only_a_full_name_counts():
    assert found("Tobias resit", "quizzes") == "[student] resit"
    assert found("Tobias resit", "quizzes", MOST_STUDENTS + 1) == "Tobias resit"
    assert found("Ines Varga resit", "quizzes", MOST_STUDENTS + 1) == "[student] resit"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (HEADING, SHOWN),
        ("Maria's sum", "[student]'s sum"),
        ("Q2 (Varga)", "Q2 ([student])"),
        ("Bonus for Maria: what is half of nine?", "Bonus for [student]: what is half of nine?"),
        ("Q4 for Tobias", None),
        ("Maria has three apples and eats one.", None),
        ("Why did Maria's marriage to Francis matter?", None),
        ("Maria Theresa", None),
        ("Varga's law", None),
        ("Which story is not by Varga?", None),
    ],
)
def test_a_deletion_leaves_what_may_be_about_someone_else(text, left):
    assert found(text, only=["Maria López", "Ines Varga"]) == (left or text)


def test_options_are_found_in_their_order_so_that_every_process_numbers_them_alike():
    questions = pd.DataFrame({"question": ["q"], "options": "|".join(NAMES)})
    log = Log.build(pd.DataFrame({"student": ["s"], "question": "q", "correct": 1}), questions)
    assert list(struck_material(log, [(name, "") for name in NAMES]).options) == NAMES


@pytest.fixture
def run(workspace, monkeypatch):
    monkeypatch.setattr("ktmodels.jobs.starting.refresh_if_behind", lambda *_: None)
    rows = [
        f"s{s},{quiz},{quiz} / {question},{int((3 * s + q + 4 * turn) % 7 > 2)},{'Sums' * (q < 2)}"
        for turn, quiz in enumerate(["Week 1", "Tobias birthday quiz", "Maria chose these"])
        for s in range(len(NAMES))
        for q, question in enumerate(QUESTIONS)
    ]
    roster = [f"s{s},{name},{'7A' if s else 'Maria'}" for s, name in enumerate(NAMES)]
    add(workspace, "\n".join(["student,assessment,question,correct,concepts", *rows]))
    add(workspace, "\n".join(["student,name,class", *roster]))
    add(workspace, f"question,text,options,key\nWeek 1 / Q1,Who helped Tobias?,{HELPERS}|Nobody,{HELPERS}")
    now(workspace).reteaching.add(Reteaching("Sums", after="Tobias birthday quiz", class_name="Maria"))
    for who, role in (("researcher", RESEARCHER), ("expert", EXPERT)):
        Account(workspace).grant([email(who)], role, now(workspace).course.key, [])
    Account(workspace).grant([email("teacher")], TEACHER, now(workspace).course.key, ["7A"])
    return train_course(workspace, now(workspace).course.key, settings={"predictor": "filter"})


def tables(gateway, run):
    student = gateway.roster.set_index("key")["student"].sort_index().iloc[0]
    path = gateway.planning.planner(run).path(student, gateway.planning.request(steps=4))
    return {
        "mastery": gateway.mastery(run),
        "history": gateway.history(run),
        "load": gateway.load.table(),
        "answers": gateway.answers(),
        "path": path.steps,
        "marks": gateway.reteaching.all().drop(columns="removable"),
        "questions": gateway.graph.read().questions,
        "classes": gateway.groups.roster[["student", "class", "group"]],
        "alerts": pd.concat(gateway.teaching.alert_parts(run, None)),
    }


@pytest.mark.slow
def test_hiding_changes_the_names_and_no_figure(workspace, run):
    named = tables(now(workspace), run)
    for gateway in (now(workspace, naming=HIDDEN), seen_by(workspace, "researcher")):
        for name, table in tables(gateway, run).items():
            assert not NAMED.search(table.to_csv()), name
            for column in table.select_dtypes("float"):
                own, wanted = (each[column].dropna().sort_values().tolist() for each in (table, named[name]))
                assert own == pytest.approx(wanted), (name, column)
        assert gateway.groups.names == ["7A", "[student]"]
        assert not NAMED.search(str(Run.from_bytes(gateway.runs.download(run)).model.curriculum))
        gateway.studies.pykt_export(comparison(["bkt"], {}, split="folds"), file := io.BytesIO())
        assert not NAMED.search(zipfile.ZipFile(file).read("keyid2idx.json").decode())

    at, hidden = now(workspace), now(workspace, naming=HIDDEN)
    first = hidden.syllabus.questions.iloc[0]
    assert split_list(first["key"]) == split_list(first["options"])[:2]
    assert question_texts(hidden.log, pd.Index(["Week 1 / Q1"])) == ["Who helped Tobias?"]
    assert hidden.load.tagging() == tagging_of(at.log)
    assert at.runs.upload(hidden.runs.download(run)).key == run.key
    assert len({handout_of(each, run).title for each in (at, hidden)}) == 1


def handout_of(gateway, run, format="html", pinned=f"Week 1 / {HEADING}"):
    request = gateway.planning.request(steps=4, pinned=(gateway.aliases.shown(pinned),))
    plan = gateway.planning.class_plan(run, gateway.roster["key"].tolist(), request)
    return gateway.planning.handout(plan, format, together=True)


@pytest.mark.slow
def test_the_teacher_of_a_class_reads_no_name_of_another_s_student(workspace, run):
    teacher, before = seen_by(workspace, "teacher"), now(workspace).log
    shown = "".join(table.to_csv() for table in tables(teacher, run).values())
    assert "Tobias birthday quiz / Q4 for Tobias" in shown
    assert not re.search("Maria|López", shown)
    own = now(workspace).mastery(run, before.students[1:])
    assert teacher.mastery(run)["mastery"].tolist() == own["mastery"].tolist()
    with pytest.raises(UserError, match="Exclude it"):
        teacher.planning.quiz_file(handout_of(teacher, run, "moodle"))

    # What they download finds its questions again, whoever imports it.
    sheet = pd.read_excel(
        io.BytesIO(teacher.planning.mark_sheet(handout_of(teacher, run))), engine="openpyxl"
    )
    assert f"Week 1 / {SHOWN}" in sheet.to_csv()
    sheet.iloc[:, 2] = 1
    add(workspace, sheet.to_csv(index=False))
    add(
        workspace,
        seen_by(workspace, "teacher", naming=IDS).answers().to_csv(index=False),
        viewer=teacher.viewer,
    )
    after = now(workspace).log
    assert after.questions["question"].tolist() == before.questions["question"].tolist()
    assert len(after.answers) == len(before.answers) + len(sheet)

    add(workspace, "student,assessment,question,correct\ns1,Maria?,Q9 (Maria),1", viewer=teacher.viewer)
    guess = seen_by(workspace, "teacher").log.answers.query("question.str.startswith('Q9')")
    assert guess[["assessment", "question"]].to_numpy().tolist() == [["Maria?", "Q9 (Maria)"]]


@pytest.mark.slow
def test_what_is_changed_under_an_alias_is_stored_under_the_name(workspace, run):
    question, shown = f"Week 1 / {HEADING}", f"Week 1 / {SHOWN}"
    hidden = now(workspace, naming=HIDDEN)
    hidden.marking.correct(hidden.roster["key"][0], shown, 0.5)
    hidden.planning.exclude_questions([shown])
    hidden.planning.save_wishes(goals=[shown])
    hidden.runs.save_draft("study", {"hidden": [shown]})
    add(workspace, hidden.syllabus.questions.to_csv(index=False))
    hidden.reteaching.add(Reteaching("Sums", after="[student] chose these", class_name="[student]"))
    seen_by(workspace, "expert").tags.save({shown: Edit("", "Sums")})
    with pytest.raises(UserError, match=re.escape(SHOWN)):
        hidden.marking.correct(hidden.roster["key"][0], shown, 9)

    at, hidden = now(workspace), now(workspace, naming=HIDDEN)
    job = hidden.planning.planner(run).job_arguments(
        hidden.roster["key"][:1], hidden.planning.request(steps=2)
    )
    plan_class(workspace, at.course.key, **job)
    plan = hidden.results(run, job["name"])
    assert len(plan["steps"]) == 2
    assert not NAMED.search("".join(table.to_csv() for table in plan.values()))
    assert at.marking.changes()["question"].tolist() == at.planning.excluded_questions() == [question]
    assert hidden.marking.changes()["question"].tolist() == hidden.planning.excluded_questions() == [shown]
    assert at.planning.wishes()["goals"] == at.runs.draft("study")["hidden"] == [question]
    assert hidden.planning.wishes()["goals"] == hidden.runs.draft("study")["hidden"] == [shown]
    assert "[student]" not in at.syllabus.questions.to_csv()
    assert at.log.retaught[1] == Reteaching("Sums", after="Maria chose these", class_name="Maria")
    assert at.syllabus.questions.set_index("question").at[question, "concepts"] == "Sums"
    assert seen_by(workspace, "expert").graph.read().actions["summary"].tolist() == [f"Tagged {shown}"]


@pytest.mark.slow
def test_so_does_one_that_is_an_everyday_word_where_it_stands_for_them(workspace):
    rows = "\n".join(f"s{s},{name},1,{s % 2}" for s, name in enumerate(NAMES))
    add(workspace, f"Student ID,Name,Will it float?,Q2 (Will)\n{rows}", name="Will's choice.csv")
    at = now(workspace)
    delete_student(workspace, at.course.key, at.roster.set_index("id")["key"]["s1"])
    assert now(workspace).syllabus.questions["question"].tolist() == [
        "Will it float?",
        "[student]'s choice / Q2 ([student])",
    ]
    assert now(workspace).imports.all()["summary"][0].startswith("[student]'s choice.csv")


@pytest.mark.slow
def test_a_deleted_student_s_name_goes_from_all_of_them(workspace, run):
    now(workspace).tags.save({f"Week 1 / {HEADING}": Edit("", "Sums")})
    now(workspace).next_year.start("Next year")
    at, others = now(workspace), [f"s{s}" for s in range(1, len(NAMES))]
    before = at.opened(run).predict(at.log_for(others))["p"].tolist()
    mastery = at.mastery(run, others)["mastery"].tolist()
    at.students.delete(at.roster.set_index("id")["key"]["s0"])

    at = now(workspace)
    assert traces(workspace, "Maria", "López", "L\\u00f3pez") == []
    assert at.syllabus.questions.loc[0, ["options", "key"]].tolist() == [
        "[student]|Ines Varga|Nobody",
        "[student]|Ines Varga",
    ]
    assert at.mastery(at.runs.all()[0])["mastery"].tolist() == mastery
    assert f"[student] chose these / {SHOWN}" in at.log.answers["question"].array
    assert "Week 1 / Q4 for Tobias" in at.log.answers["question"].array
    assert at.opened(at.runs.all()[0]).predict(at.log)["p"].tolist() == before
