import io
import json
import shutil
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.quizzes import add, now, quiz
from ktmodels.access import grants
from ktmodels.access.pseudonyms import HIDDEN, IDS, NAMES
from ktmodels.access.roles import (
    AT_THE_MACHINE,
    EXPERT,
    OWNER,
    RESEARCHER,
    TEACHER,
    ForbiddenError,
    Grant,
    Person,
    Right,
    Viewer,
)
from ktmodels.errors import NotFoundError, UnusableFileError, UserError
from ktmodels.insights.research.replays import View
from ktmodels.jobs import starting
from ktmodels.jobs.studies import run_stored_study
from ktmodels.jobs.training import train_course
from ktmodels.planning.request import Request
from ktmodels.services.proposals import Address
from ktmodels.store import editing, reviewing
from ktmodels.store.erasing import delete_student
from ktmodels.store.results import save_results
from ktmodels.store.reviewing import read_graph
from ktmodels.store.run_files import open_run
from ktmodels.store.runs import publish
from ktmodels.store.shown_runs import published_run
from ktmodels.store.studies import add_study, list_studies
from ktmodels.store.undoing import list_imports
from ktmodels.store.workspace import Workspace
from ktmodels.training.checks.courses import course
from ktmodels.training.studies import designs
from tests.access import school
from tests.access.school import CLASSES, email, seen_by, viewer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("school") / "workspace")
    school.fill(workspace)
    gateway = now(workspace)
    run = train_course(workspace, gateway.course.key, settings={"predictor": "filter"})
    save_results(
        workspace,
        gateway.course,
        run,
        "test",
        {"rows": gateway.roster[["key"]].set_axis(["student"], axis=1)},
    )
    return workspace


@pytest.fixture
def workspace(filled, tmp_path):
    return Workspace.open(shutil.copytree(filled.folder, tmp_path / "workspace"))


def run_of(gateway):
    return gateway.runs.all()[0]


def readers(gateway, students):
    """Each way to a table of students, asked for these whether or not they are the viewer's."""
    run = run_of(gateway)
    return [
        lambda: gateway.roster,
        lambda: gateway.active_students,
        lambda: gateway.log.answers,
        lambda: gateway.log_for(students).answers,
        gateway.answers,
        lambda: gateway.answers(students),
        lambda: gateway.mastery(run),
        lambda: gateway.history(run),
        lambda: gateway.results(run, "test")["rows"],
        lambda: gateway.load.table(),
        lambda: gateway.groups.roster,
    ]


@given(st.sets(st.sampled_from(CLASSES), min_size=1), st.sampled_from([IDS, NAMES]))
def test_a_teacher_reads_their_own_classes_and_no_other(filled, classes, naming):
    owner = now(filled, naming=naming)
    held = frozenset(Grant("t@example.org", TEACHER, owner.course.key, name) for name in classes)
    teacher = replace(owner, viewer=Viewer(None, TEACHER, held))
    everyone = owner.roster["student"]
    own = set(everyone[owner.roster["class"].isin(classes)])
    for of_owner, of_teacher in zip(readers(owner, everyone), readers(teacher, everyone), strict=True):
        assert set(of_owner()["student"]) == set(everyone)  # Which also fills every cache.
        assert set(of_teacher()["student"]) == own


def test_another_class_s_student_looks_like_one_who_does_not_exist(workspace):
    teacher = seen_by(workspace, "teacher-a")
    for student in ("name-7B-1", "id-7B-1", "nobody"):
        with pytest.raises(NotFoundError, match="has no student"):
            teacher.log_of(student)


def test_a_teacher_gets_the_same_figures_and_path_as_the_owner(workspace):
    owner, teacher, student = seen_by(workspace, "owner"), seen_by(workspace, "teacher-a"), "name-7A-3"
    run = run_of(owner)
    assert teacher.mastery(run, [student]).equals(owner.mastery(run, [student]))
    assert teacher.load.table([student]).equals(owner.load.table([student]))
    paths = [
        gateway.planning.planner(run).path(student, Request(secure=0.98)).steps
        for gateway in (teacher, owner)
    ]
    assert len(paths[0])
    assert paths[0].equals(paths[1])


@pytest.mark.parametrize("naming", [IDS, NAMES, HIDDEN])
def test_a_researcher_gets_pseudonyms_whatever_is_asked_for_and_not_in_the_file_s_order(workspace, naming):
    assert "id-7A-0" in now(workspace, naming=IDS).log.students
    researcher = replace(seen_by(workspace, "researcher"), naming=naming)
    for read in readers(researcher, researcher.roster["student"])[:-1]:
        table = read()
        assert not any(label in table.to_csv() for label in ("id-", "name-"))
        assert table["student"].nunique() == 30
        assert table["student"].is_monotonic_increasing
    assert researcher.log_for(["id-7A-0", "name-7A-0"]).answers.empty


def test_a_pseudonym_stays_when_others_leave(workspace):
    before = seen_by(workspace, "researcher").roster.set_index("key")["student"]
    delete_student(workspace, now(workspace).course.key, before.index[0])
    assert seen_by(workspace, "researcher").roster.set_index("key")["student"].equals(before.iloc[1:])


def test_an_expert_reads_no_student(workspace):
    expert = seen_by(workspace, "expert")
    for read in (*readers(expert, ["id-7A-0"]), lambda: expert.now, lambda: expert.load.overview()):
        with pytest.raises(ForbiddenError):
            read()
    assert expert.syllabus.answers.empty
    assert len(expert.syllabus.concepts)


def test_evidence_is_pooled_over_ten_students_or_not_given(workspace):
    expert = seen_by(workspace, "expert")
    assert (expert.evidence.of(read_graph(workspace, expert.course.key).edges)["students"] >= 10).any()
    add(workspace, quiz(9), "source,target\nA,B", course="Small")
    small = now(workspace, "Small")
    evidence = small.evidence.of(read_graph(workspace, small.course.key).edges)
    assert evidence[["effect", "low", "high", "students"]].isna().all(axis=None)


@pytest.mark.parametrize("who", ["teacher-a", "head", "researcher", "expert"])
def test_a_course_without_a_grant_is_neither_listed_nor_opened(workspace, who):
    assert [course.name for course in grants.visible_courses(workspace, viewer(workspace, who))] == ["Maths"]
    with pytest.raises(ForbiddenError):
        seen_by(workspace, who, course="Course-elsewhere")


def test_roles_are_not_added_together(workspace):
    grants.grant(workspace, AT_THE_MACHINE, [email("teacher-a")], RESEARCHER, now(workspace).course.key)
    assert set(seen_by(workspace, "teacher-a", TEACHER).roster["class"]) == {"7A"}
    assert set(seen_by(workspace, "teacher-a", RESEARCHER).roster["name"]) == {""}
    assert grants.viewers_of(workspace, Person(email("stranger"), "Owner")) == {}


@pytest.mark.parametrize(
    ("who", "allowed"),
    [
        ("teacher-a", {"GRAPH", "STUDENTS", "NAMES", "UPLOAD", "RETEACH", "CORRECT"}),
        ("head", {"GRAPH", "STUDENTS", "NAMES", "UPLOAD", "RETEACH", "CORRECT", "CURATE", "MANAGE"}),
        ("researcher", {"GRAPH", "STUDENTS", "RESEARCH"}),
        ("expert", {"GRAPH", "CURATE"}),
    ],
)
def test_each_role_s_rights_end_when_it_is_taken_back(workspace, who, allowed):
    gateway = seen_by(workspace, who)
    for right in Right:
        if right.name in allowed:
            gateway.require(right)
        else:
            with pytest.raises(ForbiddenError, match=right.value):
                gateway.require(right)
    grants.revoke(workspace, AT_THE_MACHINE, email(who).upper())
    with pytest.raises(ForbiddenError, match="has changed"):
        gateway.graph.read()


def test_a_teacher_starts_courses_of_their_own_but_can_t_change_a_shared_one_s_class_list(workspace):
    teacher = viewer(workspace, "teacher-a")
    for taken, refusal in {"maths": UnusableFileError, "Course-elsewhere": ForbiddenError}.items():
        with pytest.raises(refusal):
            add(workspace, "student,name,class\nid-7B-1,x,7A", course=taken, viewer=teacher)
    with pytest.raises(ForbiddenError):
        seen_by(workspace, "teacher-a").planning.exclude_questions(["q1"])
    with pytest.raises(ForbiddenError):
        add(workspace, quiz(), course="Own", viewer=viewer(workspace, "researcher"))

    add(workspace, quiz(), course="Own", viewer=teacher)
    own = seen_by(workspace, "teacher-a", course="Own")
    assert len(own.active_students) == 12
    assert "Own" not in [
        course.name for course in grants.visible_courses(workspace, viewer(workspace, "head"))
    ]
    own.settings.delete_course()
    assert set(seen_by(workspace, "teacher-a").roster["class"]) == {"7A"}


def test_a_note_on_a_case_is_for_its_author_and_owners(workspace):
    owner, researcher = seen_by(workspace, "owner"), seen_by(workspace, "researcher")
    for gateway in (owner, researcher):
        gateway.cases.save(run_of(owner), gateway.roster["student"][0], View.around(1), gateway.viewer.role)
    assert researcher.cases.all()["note"].tolist() == [RESEARCHER]
    researcher.cases.delete(owner.cases.all().set_index("note").at[OWNER, "key"])
    assert owner.cases.all()["note"].tolist() == [RESEARCHER, OWNER]


def test_only_an_owner_says_where_the_language_model_is(workspace, monkeypatch):
    started = []
    monkeypatch.setattr(starting, "start_job", lambda *_, url, **__: started.append(url))
    expert, address = seen_by(workspace, "expert"), Address("http://127.0.0.1:9/v1", "model")
    with pytest.raises(ForbiddenError, match="address"):
        expert.proposals.save_address(address)
    with pytest.raises(ForbiddenError, match="address"):
        expert.proposals.start(address, allow_download=False)
    with pytest.raises(ForbiddenError, match="download"):
        expert.proposals.start(Address(), allow_download=True)
    seen_by(workspace, "owner").proposals.save_address(address)
    expert.proposals.start(address, allow_download=False)
    assert started == [address.url]


def test_only_an_owner_names_another_text_encoder(workspace, monkeypatch):
    monkeypatch.setattr(starting, "start_job", lambda *_, **arguments: arguments)
    assert not seen_by(workspace, "owner").runs.train("lt-mkt", {"encoder": "another"})["by_researcher"]
    researcher = seen_by(workspace, "researcher")
    assert researcher.runs.train("lt-mkt", {"epochs": 1})["by_researcher"]
    with pytest.raises(ForbiddenError, match="encoder"):
        researcher.runs.train("lt-mkt", {"encoder": "another"})

    run = open_run(
        workspace, train_course(workspace, researcher.course.key, model="lt-mkt", settings={"epochs": 1})
    )
    settings = run.report.settings | {"encoder": "another"}
    content = replace(run, report=replace(run.report, settings=settings)).to_bytes()
    with pytest.raises(ForbiddenError, match="encoder"):
        researcher.runs.upload(content)
    assert seen_by(workspace, "owner").runs.upload(content).report.settings == settings


def test_a_study_is_deleted_only_by_who_started_it_or_an_owner(workspace, monkeypatch):
    monkeypatch.setattr(starting, "start_job", lambda *_, **arguments: None)
    grants.grant(workspace, AT_THE_MACHINE, [email("colleague")], RESEARCHER, now(workspace).course.key)
    owner, researcher, colleague = (seen_by(workspace, who) for who in ("owner", "researcher", "colleague"))
    studies = [by.studies.start(designs.comparison(["best-lr"])) for by in (owner, researcher)]
    for stored in studies:
        with pytest.raises(ForbiddenError, match="someone else's study"):
            colleague.studies.delete(stored)
    assert owner.may_discard(studies[1].author)
    researcher.studies.delete(studies[1])
    assert list_studies(workspace, owner.course.key) == studies[:1]


def test_the_leak_check_is_for_those_who_import_or_compare(workspace):
    assert seen_by(workspace, "researcher").imports.leaks() == seen_by(workspace, "head").imports.leaks()
    for who in ("teacher-a", "expert"):
        with pytest.raises(ForbiddenError):
            seen_by(workspace, who).imports.leaks()


def test_a_researcher_s_run_reaches_teachers_only_when_an_owner_publishes_it(workspace):
    key = now(workspace).course.key
    usual = train_course(workspace, key)
    trained = train_course(workspace, key, seed=7, by_researcher=True)
    seen_by(workspace, "researcher").runs.upload(open_run(workspace, usual).to_bytes())
    assert published_run(workspace, now(workspace).course).key == usual.key
    assert set(run_of(now(workspace)).seen_students) <= set(now(workspace).roster["key"])
    publish(workspace, now(workspace).course, trained)
    assert published_run(workspace, now(workspace).course).key == trained.key


def test_a_researcher_s_folds_say_nothing_of_the_order_of_ids(workspace):
    owner, researcher = now(workspace), seen_by(workspace, "researcher")
    planned, folds = designs.comparison(["best-lr"], split="folds", folds=3), {}
    for by_researcher in (False, True):
        stored = add_study(workspace, owner.course.key, planned, by_researcher=by_researcher)
        run_stored_study(workspace, owner.course.key, stored.key)
        predictions = researcher.studies.results(stored)["predictions"]
        folds[by_researcher] = predictions.groupby("student")["fold"].first()
        researcher.studies.pykt_export(planned, file := io.BytesIO(), by_researcher=by_researcher)
        archive = zipfile.ZipFile(file)
        names = list(json.loads(archive.read("keyid2idx.json"))["uid"])
        tested = pd.read_csv(archive.open("fold1/test_sequences.csv"))["uid"]
        first = folds[by_researcher]
        assert {names[number] for number in tested} == set(first.index[first == first.min()])
    assert not folds[True].equals(folds[False])


def test_evidence_compares_within_the_roster_s_classes(workspace):
    log = course(40)
    classes = pd.DataFrame({"student": log.students, "class": list("WXYZ") * 10})
    tables = [table.to_csv(index=False) for table in (log.questions, log.concepts, log.edges)]
    answers = log.answers.drop(columns="class", errors="ignore")
    add(workspace, answers.merge(classes).to_csv(index=False), *tables, course="Beside")
    add(workspace, answers.to_csv(index=False), *tables, course="Roster")

    def effects(name):
        gateway = now(workspace, name)
        return gateway.evidence.of(read_graph(workspace, gateway.course.key).edges)["effect"]

    assert not effects("Roster").equals(effects("Beside"))
    add(workspace, classes.assign(name="N").to_csv(index=False), course="Roster")
    assert effects("Roster").equals(effects("Beside"))


def test_a_page_s_download_ends_when_one_of_its_students_is_moved_or_deleted(workspace):
    teacher, key = seen_by(workspace, "teacher-a"), now(workspace).course.key
    first, second = teacher.roster["key"][:2]
    for change in (
        lambda: editing.edit_students(workspace, key, {(first, "class"): "7B"}),
        lambda: delete_student(workspace, key, second),
        lambda: grants.revoke(workspace, AT_THE_MACHINE, email("teacher-a")),
    ):
        check = seen_by(workspace, "teacher-a").later_check()
        add(workspace, "concept\nAnother")
        check()
        change()
        with pytest.raises(ForbiddenError):
            check()


def test_a_teacher_undoes_only_their_own_imports(workspace):
    add(workspace, quiz(), viewer=viewer(workspace, "head"))
    head, imports = seen_by(workspace, "head"), list_imports(workspace, now(workspace).course.key)
    assert [head.may_undo(person) for person in imports["person"][:2]] == [True, False]
    assert all(map(seen_by(workspace, "owner").may_undo, imports["person"]))


def test_a_class_is_not_given_to_someone_who_would_keep_the_whole_course(workspace):
    with pytest.raises(UserError, match="already has the whole course"):
        grants.grant(workspace, AT_THE_MACHINE, [email("head")], TEACHER, now(workspace).course.key, ["7B"])


def test_a_change_of_name_is_no_second_vote_and_a_namesake_is_no_first(workspace):
    key = now(workspace).course.key
    edge = read_graph(workspace, key).edges["key"][0]
    for who, name in (("a", "Reviewer"), ("a", "Renamed"), ("b", "Reviewer (a@example.org)")):
        reviewing.decide(
            workspace, key, grants.signed_name(workspace, Person(email(who), name)), [edge], "accepted"
        )
    assert read_graph(workspace, key).votes["reviewer"].tolist() == [
        "Reviewer (a@example.org)",
        "Reviewer (a@example.org) (b@example.org)",
    ]


@pytest.mark.parametrize("who", ["teacher-a", "head", "researcher", "expert"])
def test_only_an_owner_gives_lists_or_takes_back_roles(workspace, who):
    asker = viewer(workspace, who)
    for attempt in (
        lambda: grants.grant(workspace, asker, [email(who)], OWNER),
        lambda: grants.revoke(workspace, asker, email("owner")),
        lambda: grants.list_grants(workspace, asker),
    ):
        with pytest.raises(ForbiddenError):
            attempt()


@pytest.mark.parametrize(
    ("address", "role", "in_course", "classes", "message"),
    [
        ("someone", TEACHER, True, [], "not an e-mail address"),
        (email("x"), TEACHER, True, ["7Z"], "Its classes are “7A”"),
        (email("x"), TEACHER, False, ["7A"], "needs the classes' course"),
        (email("x"), RESEARCHER, True, ["7A"], "Only a teacher's"),
        (email("x"), EXPERT, False, [], "Name the course"),
        (email("x"), OWNER, True, [], "every course"),
    ],
)
def test_a_grant_that_would_not_mean_what_it_says_is_refused(
    workspace, address, role, in_course, classes, message
):
    key = now(workspace).course.key if in_course else None
    with pytest.raises(UserError, match=message):
        grants.grant(workspace, AT_THE_MACHINE, [email("fine"), address], role, key, classes)
    assert len(grants.list_grants(workspace, AT_THE_MACHINE)) == 5


def test_the_last_owner_can_t_lock_everyone_out(workspace):
    with pytest.raises(UserError, match="without an owner"):
        grants.revoke(workspace, viewer(workspace, "owner"), email("owner"))
    assert viewer(workspace, "owner").is_owner
