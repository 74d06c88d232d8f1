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
from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.errors import UnusableFileError
from ktmodels.jobs.training import train_course
from ktmodels.store import backup, editing, importing
from ktmodels.store.backup import back_up, restore
from ktmodels.store.erasing import delete_course, delete_student
from ktmodels.store.runs import list_runs, open_run
from ktmodels.store.students import digest
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace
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
            patch.setattr(backup, step, stop)
            with pytest.raises(KeyboardInterrupt):
                put_back(workspace, saved)
        assert named_in(workspace) == []
    assert seen
    assert not any(LEAVER.encode() in content for content in seen)
