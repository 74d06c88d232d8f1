import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.errors import NotFoundError
from ktmodels.jobs.training import train_course
from ktmodels.store import editing
from ktmodels.store.erasing import delete_course, delete_student
from ktmodels.store.undoing import list_imports, undo_import
from tests.store.folders import traces

SECRETS = ("pupil-4711", "pupil-alias", "Name To Forget")


def keys(workspace):
    return now(workspace).roster.set_index("id")["key"]


def test_students_who_share_a_name_stay_apart(workspace):
    add(workspace, quiz(3), "student,name\ns0,Same\ns1,Same\ns2,Other")
    assert now(workspace, naming=NAMES).log.students.tolist() == ["Same (s0)", "Same (s1)", "Other"]


def test_hidden_names_are_in_no_table(workspace):
    add(workspace, quiz(3).replace("s1,", "pupil-4711,"), "student,name\npupil-4711,Name To Forget")
    run = train_course(workspace, now(workspace).course.key)
    hidden = now(workspace, naming=HIDDEN)
    for table in (hidden.roster, hidden.answers(), hidden.mastery(run), hidden.history(run)):
        assert set(table["student"]) == {"Student 1", "Student 2", "Student 3"}
        assert not any(secret in table.to_csv() for secret in SECRETS)


def test_a_merge_covers_later_files_and_can_be_undone(workspace):
    add(workspace, quiz(2))
    course, key = now(workspace).course.key, keys(workspace)
    editing.merge_students(workspace, course, merged=key["s1"], kept=key["s0"])
    add(workspace, quiz(2, day=8))
    assert now(workspace).answers()["student"].value_counts().to_dict() == {"s0": 24}
    (merge,) = editing.read_merges(workspace, course).itertuples()
    assert (merge.merged, merge.kept) == ("s1", "s0")
    editing.undo_merge(workspace, course, merge.key)
    assert now(workspace).answers()["student"].value_counts().to_dict() == {"s0": 12, "s1": 12}


def test_a_deleted_student_is_in_no_file_and_no_undo_brings_them_back(workspace):
    add(workspace, quiz().replace("s1,", "pupil-4711,"), quiz(day=8).replace("s1,", "pupil-alias,"))
    add(workspace, "student,name\npupil-4711,Name To Forget")
    course, key = now(workspace).course.key, keys(workspace)
    editing.merge_students(workspace, course, merged=key["pupil-alias"], kept=key["pupil-4711"])
    train_course(workspace, course)
    assert traces(workspace, *SECRETS)

    delete_student(workspace, course, key["pupil-4711"])
    assert traces(workspace, *SECRETS) == []
    assert len(now(workspace).answers()) == 2 * 11 * 6
    for action in list_imports(workspace, course)["key"].iloc[:2]:
        undo_import(workspace, course, action)
    assert len(now(workspace).answers()) == 11 * 6
    assert traces(workspace, *SECRETS) == []


def test_not_even_the_key_of_a_deleted_student_stays_in_a_merge_or_a_run(workspace):
    add(workspace, quiz())
    course, key = now(workspace).course.key, keys(workspace)
    train_course(workspace, course)
    editing.merge_students(workspace, course, merged=key["s0"], kept=key["s1"])
    editing.undo_merge(workspace, course, editing.read_merges(workspace, course)["key"].iloc[0])
    editing.merge_students(workspace, course, merged=key["s2"], kept=key["s3"])
    delete_student(workspace, course, key["s1"])
    assert traces(workspace, key["s1"]) == []
    assert editing.read_merges(workspace, course)["merged"].tolist() == ["s2"]


def test_a_deleted_course_leaves_nothing_and_harms_no_other(workspace):
    add(workspace, quiz().replace("s1,", "pupil-4711,"), "source,target\nA,B")
    add(workspace, quiz(), course="Other")
    train_course(workspace, now(workspace).course.key)
    delete_course(workspace, now(workspace).course.key)
    with pytest.raises(NotFoundError):
        now(workspace)
    assert traces(workspace, "pupil-4711", "Maths") == []
    assert list(workspace.folder.rglob("*.zip")) == []
    assert len(now(workspace, "Other").answers()) == 72


def test_an_undone_import_keeps_no_trace_of_a_student_who_is_deleted_later(workspace):
    answers = quiz(2).replace("s1,", "pupil-4711,")
    add(workspace, answers)
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"].iloc[0])
    add(workspace, answers)
    delete_student(workspace, course, keys(workspace)["pupil-4711"])
    assert traces(workspace, "pupil-4711") == []


def test_deleting_a_student_clears_the_results_of_studies(workspace):
    add(workspace, quiz(2).replace("s1,", "pupil-4711,"))
    course = now(workspace).course.key
    with workspace.writing() as db:
        db.execute(
            "INSERT INTO studies (key, course, description, created) VALUES ('study', ?, '{}', '')", [course]
        )
        db.execute("INSERT INTO study_results VALUES (?, 'study', 'scores', ?)", [course, b"pupil-4711"])
    delete_student(workspace, course, keys(workspace)["pupil-4711"])
    assert traces(workspace, "pupil-4711") == []


def test_a_file_named_after_its_one_student_is_forgotten_with_them(workspace):
    add(workspace, quiz())
    course = now(workspace).course.key
    for day in (8, 9):
        add(workspace, quiz(1, day=day), name=f"pupil-4711 resit {day}.csv")
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    assert traces(workspace, "pupil-4711")
    delete_student(workspace, course, now(workspace).roster.set_index("id")["key"]["s0"])
    assert traces(workspace, "pupil-4711") == []
