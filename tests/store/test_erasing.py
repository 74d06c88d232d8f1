"""A deleted student stays deleted: under every name, and after a restore."""

import hashlib
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.grants import viewers_of
from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.access.roles import Person
from ktmodels.errors import AmbiguityError, UnusableFileError, UserError
from ktmodels.jobs.training import train_course
from ktmodels.services.account import Account
from ktmodels.store import editing, importing, restoring
from ktmodels.store.backup import back_up
from ktmodels.store.courses import read_preference, save_preference
from ktmodels.store.erasing import delete_course, delete_student
from ktmodels.store.restoring import restore
from ktmodels.store.run_files import open_run
from ktmodels.store.run_rows import list_runs
from ktmodels.store.students import digest
from ktmodels.store.studies import add_study
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace
from ktmodels.training.studies.designs import comparison
from tests.store.folders import traces

pytestmark = pytest.mark.slow

NAME, LEAVER = "Zoë Quillfeather", "pupil-4711"
CLASS = [(LEAVER, NAME), *((f"s{number}", f"Classmate {letter}") for number, letter in enumerate("ABCDEFG"))]


def sheet(students=CLASS, turn=0):
    rows = (
        f"{student},{name},{','.join(str((place + turn) >> bit & 1) for bit in range(3))}"
        for place, (student, name) in enumerate(students)
    )
    return "\n".join(["Student ID,Name,Q1,Q2,Q3", *rows])


def named_in(workspace):
    """Every byte of every file is searched, and so is all that is packed inside one."""
    found = traces(workspace, LEAVER, "Quillf", "quillf", "Zoë", "Zoe ", "zoe_", "Zo\\u00eb")
    for path in workspace.folder.rglob("*.zip"):
        with zipfile.ZipFile(path) as run:
            found += [path.name] * bool(re.search(rb"(?i)quillf|zo\\u00eb|pupil-", run.read("run.json")))
    return found


def delete(workspace, student=LEAVER, course="Maths"):
    at = now(workspace, course)
    delete_student(workspace, at.course.key, at.roster.set_index("id")["key"][student])


def ids(workspace):
    return set(now(workspace).roster["id"])


def quizzes(workspace):
    return now(workspace).answers()["assessment"].unique().tolist()


@pytest.fixture
def as_before(monkeypatch):
    """Imports store a quiz under its file's name, as earlier releases did."""
    monkeypatch.setattr(importing, "without_student_names", lambda *arguments: arguments[-1])
    monkeypatch.setattr("ktmodels.store.mentions.rename_quizzes_named_after_students", lambda *_: None)
    return monkeypatch


def test_a_quiz_is_never_named_after_a_student_and_is_still_known_again(workspace):
    add(workspace, sheet(), name="Week 1.csv")
    add(workspace, sheet(turn=3), name="quillfeather_zoe marked late.csv")
    add(workspace, sheet(CLASS[:1], turn=7), name="Zoë resit.csv")
    add(workspace, sheet(CLASS[1:2], turn=3), name="Classmate A resit.csv")
    add(workspace, sheet(turn=5), name="Quillfeather's theorem.csv")
    names = [
        "Week 1",
        "[student] marked late",
        "[student] resit",
        "[student] resit (2)",
        "Quillfeather's theorem",
    ]
    assert sorted(quizzes(workspace)) == sorted(names)
    (receipt,) = add(workspace, sheet(CLASS[1:2], turn=2), name="Classmate A resit.csv", repeats="regrade")
    assert "(0 new, 1 updated, 2 already here)" in receipt.summary
    hidden = now(workspace, naming=HIDDEN)
    assert not re.search("(?i)zo[eë]|classmate", hidden.answers().to_csv() + hidden.imports.all().to_csv())
    assert "Zoë resit.csv" in now(workspace).imports.all().to_csv()


@pytest.mark.parametrize("how", ["roster", "typed"])
def test_a_quiz_loses_a_name_once_the_course_learns_whose_it_is(workspace, how):
    add(workspace, f"Student ID,Q1,Q2\n{LEAVER},1,0", name=f"{NAME} resit.csv")
    at = now(workspace)
    if how == "roster":
        add(workspace, f"student,name\n{LEAVER},{NAME}")
    else:
        editing.edit_students(workspace, at.course.key, {(at.roster["key"][0], "name"): NAME})
    assert now(workspace).answers()["question"].tolist() == ["[student] resit / Q1", "[student] resit / Q2"]
    assert now(workspace).roster["name"].tolist() == [NAME]
    assert len(list((workspace.folder / "imports").iterdir())) == 1


def test_so_does_one_of_an_earlier_release_when_its_course_is_first_opened(workspace, as_before):
    add(workspace, sheet(), name=f"{NAME} marked late.csv")
    train_course(workspace, now(workspace).course.key)
    with workspace.writing() as db:
        db.execute("UPDATE runs SET teaching_version = NULL")
    as_before.undo()
    as_before.setattr("ktmodels.jobs.starting.refresh_if_behind", lambda *_: None)
    now(workspace).runs.replace_old()
    assert quizzes(workspace) == ["[student] marked late"]
    assert len(now(workspace).mastery(now(workspace).runs.published())) == len(CLASS) * 3


def test_a_name_that_an_earlier_release_s_deletion_left_goes_too(workspace, as_before):
    add(workspace, sheet(), name="Week 1.csv")
    add(workspace, sheet(CLASS[1:2], turn=6), name="Early bird.csv")
    add(workspace, sheet(CLASS[:1], turn=1), name=f"{NAME} resit.csv")
    add(workspace, sheet(turn=2), name=f"Week 2 with {NAME}.csv")
    train_course(workspace, now(workspace).course.key)
    as_before.setattr("ktmodels.store.mentions.Traces.strike", lambda *_: None)
    delete(workspace)
    as_before.undo()
    as_before.setattr("ktmodels.jobs.starting.refresh_if_behind", lambda *_: None)

    add(workspace, "concept\nSums")
    assert traces(Workspace.open(workspace.folder), "resit") == []
    assert quizzes(workspace) == ["Week 1", "Early bird", f"Week 2 with {NAME}"]
    add(workspace, f"student,name\n{LEAVER},{NAME}")
    delete(workspace)
    assert named_in(workspace) == []


def test_a_deleted_student_s_name_is_in_no_byte_and_the_others_lose_nothing(workspace, as_before):
    for turn, name in enumerate(["Week 1", f"Week 2 with {NAME}", "zoe_quillfeather_late", "Without Zoë"]):
        add(workspace, sheet(turn=turn * 3), name=f"{name}.csv", repeats="another-quiz")
    add(workspace, sheet(CLASS[:1]), name="Zoë resit.csv", repeats="another-quiz")
    add(workspace, sheet(turn=2), name=f"Undone, {NAME}.csv", repeats="another-quiz")
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    add(workspace, f"student,question,correct,response\ns1,essay,1,With {NAME}\ns2,essay,0,Alone")
    add(
        workspace,
        f"student,name\n{LEAVER},Zoe Quillfeather-Later\ns1,Classmate B",
        name=f"{NAME} renamed.csv",
    )
    tags = [
        f"{question},Sums" for question in now(workspace).log.questions["question"] if "," not in question
    ]
    add(workspace, "\n".join(["question,concepts", *tags]))
    run = train_course(workspace, course)
    now(workspace).runs.publish(run)
    now(workspace).next_year.start("Next year")
    with workspace.writing() as db:
        other = db.execute("SELECT key FROM students WHERE student = 's1'").fetchone()[0]
        case = {
            "key": "case",
            "course": course,
            "student": other,
            "run": run.key,
            "view": "{}",
            "created": "",
        }
        db.table("cases").insert(case | {"note": "Sits next to Zoë."})
        db.table("runs").update(run.key, {"name": "Before Quillfeather left"})
        mark = {"key": "mark", "course": course, "after_quiz": "Without Zoë", "created": ""}
        db.table("reteaching").insert(mark | {"concept": next(db.table("concepts").rows)["key"]})
    others = [student for student, _ in CLASS[1:]]
    before = open_run(workspace, run).predict(now(workspace).log_for(others))
    assert named_in(workspace)

    delete(workspace)
    assert named_in(workspace) == []
    assert {"Week 1", "Week 2 with [student]", "[student]_late", "Without [student]"} < {*quizzes(workspace)}
    (run,) = list_runs(workspace, course)
    after = open_run(workspace, run).predict(now(workspace).log_for(others))
    assert after["p"].tolist() == before["p"].tolist()
    assert now(workspace).course.published_run == run.key
    assert now(workspace).log.retaught[0].after == "Without [student]"
    for each in ("Maths", "Next year"):
        assert "Without [student] / Q1" in now(workspace, each).log.tags["question"].tolist()
    with workspace.reading() as db:
        assert db.table("cases").get("case")["note"] == "Sits next to [student]."


def test_a_namesake_the_subject_and_the_staff_keep_their_words(workspace):
    students = [("x1", "Isaac Newton"), ("x2", "Isaac Other"), *CLASS[1:]]
    add(workspace, sheet(students), name="Newton's laws.csv")
    add(workspace, sheet(students, turn=3), name="Isaac chose these.csv")
    add(workspace, "question,text,options\nwho,Who was it?,Isaac Newton|Somebody else")
    now(workspace).review("Isaac Newton").add_concepts(["Forces"], "")
    before = now(workspace).log.questions
    delete(workspace, "x1")
    assert now(workspace).log.questions.equals(before)
    assert quizzes(workspace) == ["Newton's laws", "Isaac chose these"]
    with workspace.reading() as db:
        assert db.table("actions").count_where("person = 'Isaac Newton'") == 1


@pytest.fixture
def saved(workspace, tmp_path):
    add(workspace, sheet(), name="Week 1.csv")
    add(workspace, sheet(CLASS[:1], turn=7), name=f"{NAME} resit.csv")
    back_up(workspace, tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


def put_back(workspace, file, **options):
    return restore(file, workspace.folder, replace=True, discard=True, **options)


def test_a_restore_deletes_again_and_nothing_that_is_kept_comes_from_the_id(workspace, saved):
    key = now(workspace).roster.set_index("id")["key"][LEAVER]
    delete(workspace)
    answers = now(workspace).answers()
    for _ in range(2):
        done = put_back(workspace, saved)
        assert (done.deleted_again, done.unknown, named_in(workspace)) == (1, [], [])
        assert now(workspace).answers().equals(answers)
    guesses = [digest(done.courses[0].key, LEAVER), hashlib.sha256(LEAVER.encode()).hexdigest()[:16], key]
    assert traces(workspace, *guesses) == []


@pytest.mark.parametrize("merged_when", ["before the backup", "after it"])
@pytest.mark.parametrize("parted", [False, True])
def test_a_merged_student_is_deleted_again_under_just_their_own_ids(workspace, saved, merged_when, parted):
    course, keys = now(workspace).course.key, now(workspace).roster.set_index("id")["key"]
    editing.merge_students(workspace, course, merged=keys["s1"], kept=keys[LEAVER])
    if merged_when == "before the backup":
        back_up(workspace, saved, overwrite=True)
    if parted:
        editing.undo_merge(workspace, course, editing.read_merges(workspace, course)["key"][0])
    delete(workspace)
    answers = now(workspace).answers()
    put_back(workspace, saved)
    assert now(workspace).answers().equals(answers)
    assert ("s1" in ids(workspace), named_in(workspace)) == (parted, [])


def test_a_student_who_was_undone_and_imported_again_is_found_under_their_earlier_key(workspace, saved):
    course = now(workspace).course.key
    for action in list_imports(workspace, course)["key"]:
        undo_import(workspace, course, action)
    add(workspace, sheet(), name="Week 1.csv")
    delete(workspace)
    assert put_back(workspace, saved).deleted_again == 1
    assert (len(ids(workspace)), named_in(workspace), traces(workspace, digest(course, LEAVER))) == (
        7,
        [],
        [],
    )


def test_so_is_one_whom_an_earlier_restore_took_away(workspace, tmp_path):
    add(workspace, quiz())
    back_up(workspace, tmp_path / "early.zip")
    add(workspace, sheet(CLASS[:1]))
    replaced = restore(tmp_path / "early.zip", workspace.folder, replace=True).replaced
    add(workspace, sheet(CLASS[:1]))
    delete(workspace)
    assert (put_back(workspace, replaced).deleted_again, named_in(workspace)) == (1, [])


def test_a_student_who_came_back_later_stays_and_so_does_one_who_was_only_undone(workspace, saved, tmp_path):
    delete(workspace)
    add(workspace, sheet([CLASS[0], ("new", "Newcomer")]), name="Week 9.csv", repeats="another-quiz")
    back_up(workspace, later := tmp_path / "later.zip")
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    assert put_back(workspace, later, deletions_from=[saved]).deleted_again == 0
    assert {LEAVER, "new"} < ids(workspace)


def test_a_deleted_course_comes_back_without_its_deleted_students_and_is_named(workspace, saved):
    delete(workspace)
    delete_course(workspace, now(workspace).course.key)
    done = put_back(workspace, saved)
    assert (done.deleted_again, [course.name for course in done.unknown], named_in(workspace)) == (
        1,
        ["Maths"],
        [],
    )


@pytest.mark.parametrize("witness", ["folder", "later backup", "damaged folder"])
def test_a_new_folder_says_that_it_cannot_know_and_can_be_told(workspace, saved, tmp_path, witness):
    delete(workspace)
    back_up(workspace, later := tmp_path / "later.zip")
    if witness == "damaged folder":
        with workspace.reading() as db:
            (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'actions'").fetchone()
            (size,) = db.execute("PRAGMA page_size").fetchone()
        with workspace.catalogue.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(bytes(size))
    done = restore(saved, tmp_path / "new")
    new = Workspace(done.folder)
    assert (len(done.unknown), LEAVER in ids(new)) == (1, True)
    told = later if witness == "later backup" else workspace.folder
    assert (put_back(new, saved, deletions_from=[told]).deleted_again, named_in(new)) == (1, [])
    assert put_back(new, saved).deleted_again == 1
    for nothing in (tmp_path, tmp_path / "absent", new.catalogue):
        with pytest.raises(UnusableFileError, match="Nothing was restored"):
            put_back(new, saved, deletions_from=[nothing])


@pytest.mark.parametrize("number", [1, 4])
def test_an_old_backup_and_a_deletion_that_an_old_release_left_no_record_of(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name("formats") / f"{number}.zip", tmp_path)
    file = shutil.make_archive(tmp_path / "old", "zip", tmp_path / "workspace")
    workspace = Workspace.open(tmp_path / "workspace")
    delete(workspace, now(workspace).active_students["id"].iloc[-1])
    with closing(sqlite3.connect(workspace.catalogue)) as db, db:
        db.execute("DELETE FROM erasures")
    answers, students = now(workspace).answers(), ids(workspace)
    assert put_back(workspace, file).deleted_again == 1
    assert (now(workspace).answers().equals(answers), ids(workspace)) == (True, students)


def test_they_are_not_back_at_any_moment_of_a_restore_that_is_cut_short(workspace, saved, monkeypatch):
    delete(workspace)
    seen = []

    def stop(*arguments):
        seen.extend(path.read_bytes() for path in (workspace.folder / "imports").iterdir())
        raise KeyboardInterrupt

    for step in ("_take_rows", "wipe_traces"):
        with monkeypatch.context() as patch:
            patch.setattr(restoring, step, stop)
            with pytest.raises(KeyboardInterrupt):
                put_back(workspace, saved)
        assert named_in(workspace) == []
    assert seen
    assert not any(LEAVER.encode() in content for content in seen)


def log(quizzes, students=CLASS, *, times=True, turn=0, question="Q{}"):
    rows = (
        f"{student},{quiz},{question.format(number)},{(place + turn + 3 * day) >> number & 1},"
        + f"2026-03-0{day + 1}T10:{place:02}:00Z" * times
        for day, quiz in enumerate(quizzes)
        for place, (student, _) in enumerate(students, len(CLASS) - len(students) + 9)
        for number in range(3)
    )
    return "\n".join(["student,assessment,question,correct,timestamp", *rows])


def roster(students=CLASS):
    return "\n".join(["student,name", *map(",".join, students)])


@pytest.mark.parametrize(
    ("student", "name"),
    [("7", "Q1"), ("Q1", "May"), ("x", "Sum"), ("x", "Test"), ("x", "Answer Key"), ("x", "Test Student")],
)
@pytest.mark.parametrize("size", [3, 8])
def test_a_student_with_an_everyday_name_takes_nothing_else_along(workspace, student, name, size):
    students = [(student, name), *CLASS[1:size]]
    add(workspace, roster(students), name="students.csv")
    header, *rows = log(["Q1", "May test", "Sum", "Week 7", "Answer key"], students).splitlines()
    add(workspace, "\n".join([f"{header},split", *(f"{row},test" for row in rows)]), name="test.csv")
    before = now(workspace).answers([each for each, _ in students[1:]]).reset_index(drop=True)
    add(workspace, "question,concepts,options,key\nQ1,Sum,May|June,May")
    questions = now(workspace).log.questions
    delete(workspace, student)
    assert now(workspace).log.questions.equals(questions)
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    assert now(workspace).answers().reset_index(drop=True).equals(before)
    assert not now(workspace).log.questions["key"].any()


def test_other_students_concepts_and_staff_that_spell_the_name_keep_theirs(workspace):
    students = [("john.smith@example.org", "John Smith"), ("n", "Isaac Newton")]
    students += [("john.smith2@example.org", "Jo"), *CLASS[1:]]
    add(workspace, roster(students), log(["Week 1"], students), log(["Newton"], students[1:3]))
    add(workspace, "question,concepts\nQ0,Newton\nQ1,Newton\nQ2,Sums")
    course = now(workspace).course.key
    save_preference(workspace, course, "draft train john.smith@staff.example.org", {"seed": 3})
    train_course(workspace, course)
    for student, _ in students[:2]:
        delete(workspace, student)
    at = now(workspace)
    assert {*at.roster["id"]} == {*at.log.students} == {student for student, _ in students[2:]}
    assert {*open_run(workspace, at.runs.published()).model.curriculum.concepts} == {"Newton", "Sums"}
    assert read_preference(workspace, course, "draft train john.smith@staff.example.org", {}) == {"seed": 3}


@pytest.mark.parametrize("times", [True, False])
@pytest.mark.parametrize("question", ["Q{}", f"{NAME} part {{}}"])
def test_a_log_that_comes_again_after_a_deletion_doubles_nothing(workspace, times, question):
    names, shape = ["Without Zoë", "Without Quillfeather", NAME], {"times": times, "question": question}
    add(workspace, roster(), log(names, **shape))
    delete(workspace)
    assert (len(quizzes(workspace)), named_in(workspace)) == (3, [])
    later = log([*names, "Week 9"], CLASS[1:], **shape)
    if not times:
        with pytest.raises(AmbiguityError, match="lost a student's name"):
            add(workspace, later)
    (receipt,) = add(workspace, later, repeats=None if times else "regrade")
    assert "(21 new, 0 updated, 63 already here)" in receipt.summary
    assert named_in(workspace) == []


def test_a_regrade_finds_the_quiz_that_lost_a_name_and_another_quiz_stays_apart(workspace):
    add(workspace, sheet(), name="Without Zoë.csv")
    delete(workspace)
    regraded = {"name": "Without Zoë.csv"}
    with pytest.raises(AmbiguityError, match="lost a student's name"):
        add(workspace, sheet(CLASS[1:], turn=4), **regraded)
    add(workspace, sheet(CLASS[1:], turn=4), repeats="regrade", **regraded)
    add(workspace, sheet(CLASS[1:], turn=2), name="Without notes.csv", repeats="another-quiz")
    assert (quizzes(workspace), len(now(workspace).answers())) == (["Without [student]", "Without notes"], 42)


def test_a_log_s_and_a_gradebook_s_own_names_lose_a_student_s_and_are_known_again(workspace):
    add(workspace, log(["Week 1", f"Talk by {NAME}", "Quillfeather's theorem"]))
    add(workspace, roster())
    assert quizzes(workspace) == ["Week 1", "Talk by [student]", "Quillfeather's theorem"]
    (receipt,) = add(workspace, log(["Week 1", f"Talk by {NAME}"], turn=1))
    assert "(0 new" in receipt.summary
    gradebook = (
        f"Student,ID,SIS User ID,SIS Login ID,Section,Essay (7101),{NAME} resit (7102)\n    Points Possible,,,,,10,10\n"
        '"Quillfeather, Zoë",1,u1,zq,A,7,{}\n"Other, Ann",2,u2,ao,A,5,'
    )
    for mark in (4, 6):
        add(workspace, gradebook.format(mark), course="Art")
        assert now(workspace, "Art").log.questions["text"].tolist() == ["Essay", "[student] resit"]
    answers = now(workspace, "Art", naming=HIDDEN).answers()
    assert answers.groupby("question")["score"].sum().to_dict() == {
        "Essay (7101)": 12,
        "[student] resit (7102)": 6,
    }


def test_a_restore_does_not_delete_another_student_who_had_the_same_number(workspace, tmp_path):
    add(workspace, sheet([("7", "Ann First"), ("8", "Bo Same")]), name="Wrong class.csv")
    back_up(workspace, tmp_path / "saved.zip")
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    add(workspace, sheet([("7", "Cy Second"), ("8", "SAME Bo"), ("9", "Di Third")]), name="Right class.csv")
    for student in "78":
        delete(workspace, student)
    assert put_back(workspace, tmp_path / "saved.zip").deleted_again == 1
    assert now(workspace).roster["name"].tolist() == ["Ann First"]


def test_typed_names_hide_a_student_s_and_stay_apart(workspace):
    answers = (f"{student},q,0,{'BC'[place % 2]}" for place, (student, _) in enumerate(CLASS))
    add(workspace, roster(), "\n".join(["student,question,correct,response", *answers, "s0,r,1,A"]))
    course = now(workspace).course.key
    now(workspace).runs.rename(train_course(workspace, course), "Before Zoë left")
    now(workspace).studies.rename(add_study(workspace, course, comparison(["bkt"])), f"For {NAME}")
    for option, name in zip("BC", NAME.split(), strict=True):
        now(workspace).marking.name_misconception("q", option, f"As {name} does")

    def typed(gateway):
        work = gateway.teaching.classwork(frozenset(gateway.groups.roster["group"]), None)
        kept = [gateway.runs.published(), *gateway.runs.all(), *gateway.studies.all()]
        return [each.name for each in (*kept, *work.choices.misconceptions)]

    hidden = now(workspace, naming=HIDDEN)
    struck = [*["Before [student] left"] * 2, "For [student]", "As [student] does", "As [student] does (2)"]
    assert typed(hidden) == struck
    Account(workspace).grant(["r@example.org"], "researcher", course)
    researcher = now(workspace, viewer=viewers_of(workspace, Person("r@example.org", "R"))["researcher"])
    assert typed(researcher) == struck
    own = add_study(workspace, course, comparison(["best-lr"]), author="r@example.org")
    researcher.studies.rename(own, "Is Zoë here?")
    assert researcher.studies.all()[0].name == "Is Zoë here?"
    researcher.studies.delete(own)
    with pytest.raises(UserError, match="Turn off Hide names"):
        hidden.runs.rename(hidden.runs.published(), "Before [student] went")
    assert typed(now(workspace))[0] == "Before Zoë left"
    now(workspace).next_year.start("Next year")
    delete(workspace)
    assert (typed(now(workspace)), named_in(workspace)) == (struck, [])


def test_the_upgrade_removes_what_earlier_jobs_quoted(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "4.zip", tmp_path)
    folder, key = tmp_path / "workspace", "0" * 16
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db, db:
        db.execute(
            """INSERT INTO jobs (key, course, kind, arguments, status, pid, outcome, started, updated)
            SELECT ?, key, 'train', '{}', 'failed', 1, ?, '', '' FROM courses LIMIT 1""",
            [key, f"No answers of {LEAVER}"],
        )
    (folder / "logs").mkdir(exist_ok=True)
    (log_file := folder / "logs" / f"{key}.log").write_text(f"KeyError: {LEAVER}")
    with Workspace.open(folder).reading() as db:
        assert (log_file.exists(), LEAVER in db.table("jobs").get(key)["outcome"]) == (False, False)
    log_file.write_text("KeyError: …")
    Workspace.open(folder)
    assert log_file.exists()
