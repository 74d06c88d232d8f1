from concurrent.futures import ThreadPoolExecutor
from datetime import date
from unittest.mock import Mock

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.roles import ForbiddenError
from ktmodels.data.log import Reteaching
from ktmodels.errors import UserError
from ktmodels.jobs import starting
from ktmodels.jobs.training import refresh_course
from ktmodels.store import editing
from ktmodels.store.backup import back_up
from ktmodels.store.restoring import restore
from ktmodels.store.reviewing import read_graph
from ktmodels.store.shown_runs import is_behind
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace
from tests.access import school

DAY = date(2026, 3, 4)


@pytest.fixture(autouse=True)
def refreshes(monkeypatch):
    monkeypatch.setattr(starting, "refresh_mastery", started := Mock())
    return started


def test_a_mark_follows_its_concept_and_outlives_a_restore(workspace, tmp_path):
    add(workspace, quiz())
    now(workspace).reteaching.add(Reteaching("A", DAY))
    at = (workspace, now(workspace).course.key)
    first, second = read_graph(*at).concepts["key"]
    editing.edit_concepts(*at, "", {(first, "concept"): editing.Edit("A", "Adding")})
    assert now(workspace).log.retaught == (Reteaching("Adding", DAY),)
    editing.merge_concepts(*at, "", merged=first, kept=second)
    back_up(workspace, tmp_path / "backup.zip")
    restored = Workspace(restore(tmp_path / "backup.zip", tmp_path / "other").folder)
    assert now(restored).log.retaught == (Reteaching("B", DAY),)


def test_people_who_make_or_remove_the_same_mark_at_once_agree(workspace):
    add(workspace, quiz())
    gateway = now(workspace)
    with ThreadPoolExecutor(4) as threads:
        keys = list(threads.map(lambda _: gateway.reteaching.add(Reteaching("A", DAY)), range(4)))
        assert gateway.reteaching.all()["key"].tolist() == list(set(keys))
        list(threads.map(lambda key: gateway.reteaching.remove(key), keys))
    assert gateway.reteaching.all().empty


def test_a_mark_needs_a_known_concept_class_and_moment(workspace):
    add(workspace, quiz())
    for mark in (
        Reteaching("Z", DAY),
        Reteaching("A"),
        Reteaching("A", after="Quiz 9"),
        Reteaching("A", DAY, class_name="9Z"),
    ):
        with pytest.raises(UserError):
            now(workspace).reteaching.add(mark)


def test_a_mark_stays_with_its_file_when_an_earlier_one_is_undone(workspace):
    for week in range(3):
        add(workspace, f"student,question,correct,concepts\ns1,q{week},1,A\ns2,q{week},0,A")
    now(workspace).reteaching.add(Reteaching("A", after="File 2"))
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"].iloc[-1])
    log = now(workspace).log
    assert log.retaught == (Reteaching("A", after="File 1"),)
    assert set(log.answers.loc[log.answers["assessment"] == "File 1", "question"]) == {"q1"}


def test_each_role_marks_and_sees_only_what_is_theirs(workspace):
    school.fill(workspace)
    concept = now(workspace).log.concepts["concept"].iloc[0]
    marks = {name: Reteaching(concept, DAY, class_name=name) for name in ("7A", "7B", None)}
    school.seen_by(workspace, "teacher-a").reteaching.add(marks["7A"])
    for name in ("7B", None):
        key = school.seen_by(workspace, "head").reteaching.add(marks[name])
        for who in ("teacher-a", "researcher", "expert"):
            with pytest.raises(ForbiddenError):
                school.seen_by(workspace, who).reteaching.add(marks[name])
            with pytest.raises(ForbiddenError):
                school.seen_by(workspace, who).reteaching.remove(key)

    teacher, researcher = (school.seen_by(workspace, who) for who in ("teacher-a", "researcher"))
    assert teacher.reteaching.all()[["class_name", "author", "removable"]].to_numpy().tolist() == [
        ["7A", school.email("teacher-a"), True],
        [None, school.email("head"), False],
    ]
    assert list(teacher.log.retaught) == [marks["7A"], marks[None]]
    assert set(teacher.log.roster) == {"7A"}
    assert set(researcher.reteaching.all()["author"]) == {""}
    assert (
        researcher.log.classes.to_dict() == researcher.active_students.set_index("student")["class"].to_dict()
    )
    syllabus = school.seen_by(workspace, "expert").syllabus
    assert (syllabus.roster, syllabus.retaught) == (None, ())


def test_a_mark_or_a_class_outdates_mastery_and_a_name_does_not(workspace, refreshes):
    add(workspace, quiz())
    course, student = now(workspace).course.key, now(workspace).roster["key"].iloc[0]
    refresh_course(workspace, course)
    editing.edit_students(workspace, course, {(student, "name"): "Student Zero"})
    assert not is_behind(workspace, course)
    key = now(workspace).reteaching.add(Reteaching("A", DAY))
    assert refreshes.call_count == 1
    now(workspace).reteaching.remove(key)
    assert not is_behind(workspace, course)
    editing.edit_students(workspace, course, {(student, "class"): "7A"})
    assert is_behind(workspace, course)
    assert now(workspace).log.classes["s0"] == "7A"
