"""Practice goes out, and its results come back as new answers to the same questions."""

import shutil

import pandas as pd
import pytest

from harness.practice import canvas_classic_report, canvas_new_report, canvas_texts, filled_in, moodle_grades
from harness.quizzes import add, now
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.data.readers import Source
from ktmodels.errors import AmbiguityError, UserError
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.jobs.training import train_course
from ktmodels.planning.handouts.handout import MOODLE, PAPER, QTI
from ktmodels.planning.handouts.paper import answer_key
from ktmodels.planning.path import MET
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.services.planning import EXCLUDED, PINNED
from ktmodels.services.values import Edit
from ktmodels.store.erasing import delete_student
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace

pytestmark = pytest.mark.slow
STUDENTS = ["a@example.org", "b@example.org", "c@example.org", "007", "1-2", "501", "502"]
BANK = "question,concepts,text,options,key\n" + "\n".join(
    f"0{q},{'AB'[q % 2]},Is {q} < 3 & so?,{'' if q % 3 else 'yes|no'},{('yes', q, '')[q % 3]}"
    for q in range(8)
)


def first_quiz(dated=True):
    rows = (
        f"{student},0{q},{int((s + q) % 3 > 0)}" + ",2026-03-02T10:00:00Z" * dated
        for s, student in enumerate(STUDENTS)
        for q in range(6)
    )
    return "\n".join(["student,question,correct" + ",timestamp" * dated, *rows])


def trained(workspace, *files):
    add(workspace, *files)
    return train_course(workspace, now(workspace).course.key, device="cpu", settings={"predictor": "filter"})


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("practice"))
    run = trained(workspace, first_quiz(), BANK)
    workspace.compact()
    return workspace.folder, run


@pytest.fixture
def workspace(prepared, tmp_path):
    return Workspace.open(shutil.copytree(prepared[0], tmp_path / "copy"))


@pytest.fixture
def run(prepared):
    return prepared[1]


def handout(workspace, run, kind, students=STUDENTS, naming=NAMES, together=True, **wishes):
    keys = now(workspace).roster.set_index("student")["key"][students].tolist()
    planning = now(workspace, naming=naming).planning
    request = planning.request(**{"goals": ("A", "B"), "steps": 4, "bounded": False} | wishes)
    return planning.handout(planning.class_plan(run, keys, request), kind, together=together)


def sent(workspace, run, kind, students=STUDENTS):
    """The quiz's name, its questions' ids and its file."""
    made = handout(workspace, run, kind, students)
    ids = [item.question for item in made.items]
    return made.title, ids, now(workspace, naming=NAMES).planning.quiz_file(made)


def results(workspace, title):
    answers = now(workspace).answers()
    own = answers[answers["assessment"] == title]
    return {(row.student, row.question): row.correct for row in own.itertuples()}


def expected(ids, marks):
    return {(student, question): own[n] for student, own in marks.items() for n, question in enumerate(ids)}


def test_moodles_report_is_known_by_its_name_and_a_later_export_adds_only_the_new(workspace, run):
    before = now(workspace)
    questions, answers = before.syllabus.questions, before.log.answers
    title, ids, bank = sent(workspace, run, MOODLE)
    marks = {STUDENTS[0]: [1, 0, 0, 1], STUDENTS[1]: [0, 1, 0, 1]}
    (receipt,) = add(workspace, moodle_grades(bank, marks), name=f"MA7-{title}-grades.csv", order="kept")
    assert f"the results of {title}" in receipt.notes[-1]
    marks[STUDENTS[2]] = [1, 1, 1, 0]
    add(workspace, moodle_grades(bank, marks), name="renamed.csv")

    assert results(workspace, title) == expected(ids, marks)
    after = now(workspace).log
    pd.testing.assert_frame_equal(after.questions, questions)
    assert (
        after.answers.loc[after.answers["assessment"] != title, "correct"].tolist()
        == answers["correct"].tolist()
    )


def test_a_moodle_quiz_of_another_name_is_asked_about_only_if_it_could_be_the_practice(workspace, run):
    title, ids, bank = sent(workspace, run, MOODLE, STUDENTS[:2])
    add(workspace, moodle_grades(bank, {STUDENTS[2]: 1}, day=5), name="Other class-grades.csv")
    marks = {STUDENTS[0]: [1, 0, 0, 1], STUDENTS[1]: [0, 1, 0, 0]}
    with pytest.raises(AmbiguityError) as asked:
        add(workspace, moodle_grades(bank, marks), name="Homework-grades.csv")
    code, other = asked.value.choices
    add(workspace, moodle_grades(bank, marks, day=10), name="Week 2-grades.csv", practice=other)
    with pytest.raises(UserError, match=f"no practice quiz with the code “XX”. The latest are “{code}”"):
        add(workspace, moodle_grades(bank, marks), name="Homework-grades.csv", practice="XX")
    add(workspace, moodle_grades(bank, marks), name="Homework-grades.csv", practice=code, order="kept")
    add(workspace, moodle_grades(bank, dict.fromkeys(marks, 1), day=27), name="Week 3-grades.csv")
    assert results(workspace, title) == expected(ids, marks)
    assert len(now(workspace).log.questions) == 8 + 3 * 4


@pytest.mark.parametrize("report", [canvas_classic_report, canvas_new_report])
def test_canvas_is_known_by_its_labels_whatever_its_name_and_order(workspace, run, report):
    title, ids, package = sent(workspace, run, QTI)
    texts = [*reversed(canvas_texts(package)), "One that the teacher added"]
    marks = {"501": [1, 0, 0, 1, 1], "502": [0, 1, 1, 0, 0]}
    add(workspace, report(texts, marks), name="Quiz Student Analysis Report.csv")
    assert results(workspace, title) == expected([*reversed(ids), "7005"], marks)
    assert now(workspace).syllabus.questions["text"].tolist()[:8] == [f"Is {q} < 3 & so?" for q in range(8)]


@pytest.mark.parametrize("dated", [True, False])
def test_a_mark_sheet_brings_new_answers_each_time_that_practice_is_set(tmp_path, dated):
    workspace = Workspace.open(tmp_path)
    run, titles = trained(workspace, first_quiz(dated), BANK), set()
    for _ in range(2):
        made, count = handout(workspace, run, PAPER, together=False), len(now(workspace).log.answers)
        sheet = now(workspace, naming=NAMES).planning.mark_sheet(made)
        typed = filled_in(sheet, lambda row: None if row["Student"] == "502" else row["No."] % 2)
        Account(workspace).import_files("Maths", [read_upload(Source("marks.xlsx", typed))], refresh=False)
        marks = {
            (student, item.question): number % 2
            for student, items in made.sheets.items()
            for number, item in enumerate(items, 1)
            if student != "502"
        }
        assert results(workspace, made.title) == marks
        assert len(now(workspace).log.answers) == count + len(marks)
        titles.add(made.title)
    assert len(titles) == 2
    assert (len(now(workspace).roster), len(now(workspace).log.questions)) == (7, 8)


def test_hidden_names_stay_hidden_and_a_deleted_student_leaves_no_record(workspace, run):
    made = handout(workspace, run, PAPER, naming=HIDDEN)
    assert all(name.startswith("Student ") for name in made.sheets)
    with pytest.raises(UserError, match="Hide names"):
        now(workspace, naming=HIDDEN).planning.mark_sheet(made)
    sent(workspace, run, MOODLE)
    delete_student(workspace, run.course, now(workspace).roster["key"][0])
    with workspace.reading() as db:
        assert db.table("practice_students").count == len(STUDENTS) - 1


def test_a_student_who_is_secure_still_gets_a_sheet(tmp_path):
    workspace = Workspace.open(tmp_path)
    right = "student,question,correct\n" + "\n".join(f"top,0{q % 6},1" for q in range(40))
    run = trained(workspace, first_quiz(dated=False), BANK, right)
    made = handout(workspace, run, PAPER, ["top"], goals=())
    assert made.students["ending"].tolist() == [MET]
    assert {item.question for item in made.sheets["top"][:2]} == {"06", "07"}


def test_no_question_comes_from_an_undone_import_until_it_is_imported_again(workspace, run):
    wrong = "student,question,correct,timestamp\n501,stray,1,2026-03-03T10:00:00Z"

    def asked():
        return {item.question for item in handout(workspace, run, PAPER, ["502"], steps=20).items}

    add(workspace, wrong)
    now(workspace).tags.save({"stray": Edit("", "A")})
    assert "stray" in asked()
    undo_import(workspace, run.course, list_imports(workspace, run.course)["key"][0])
    assert "stray" not in asked() | set(now(workspace).planning.questions()["question"])
    add(workspace, wrong)
    assert "stray" in asked()


def test_wishes_are_kept_and_two_peoples_changes_add_up(workspace, run):
    first, second = now(workspace).planning, now(workspace).planning
    first.save_wishes(steps=4)
    first.change_list(PINNED, ["01", "02", "gone"])
    second.change_list(PINNED, ["03"], ["02"])
    first.exclude_questions(["04", "05"])
    second.exclude_questions(["03"], allowed=["04"])
    assert now(workspace).planning.wishes() == {"steps": 4, PINNED: ["01"], EXCLUDED: []}
    assert first.excluded_questions() == ["05", "03"]


def test_a_path_speaks_of_the_schools_own_level(workspace, run):
    now(workspace).teaching.save_thresholds(Thresholds(40, 95, ["Low", "Secure", "Top"]))
    planning = now(workspace).planning
    path = planning.planner(run).path("501", planning.request(goals=("A",), bounded=False))
    assert "is not at the level “Top” yet" in path.steps["reason"][0]
    assert "secure" not in " ".join([*path.steps["reason"], *path.notes])


def test_practice_that_a_doubtful_key_would_mark_is_warned_of(workspace, run):
    rows = (f"{student},07,0,8,2026-03-03T10:00:00Z" for student in [*STUDENTS, *range(8)])
    add(workspace, "\n".join(["student,question,correct,response,timestamp", *rows]))
    made = handout(workspace, run, PAPER, pinned=("07",))
    assert made.warnings[0].startswith("The key of “07” may be wrong")
    assert answer_key(made).count(b"Check this key") == 1
