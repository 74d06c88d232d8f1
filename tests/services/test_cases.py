from dataclasses import replace

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.errors import NotFoundError
from ktmodels.insights.research.replays import View
from ktmodels.jobs.training import train_course
from ktmodels.services.values import Edit
from ktmodels.store.erasing import delete_student

VIEW = View(2, 5, 3, "A", flipped=[4], dropped=[["A", "B"]])


@pytest.fixture
def run(workspace):
    add(workspace, quiz(4))
    run = train_course(workspace, now(workspace).course.key, model="best-lr", device="cpu")
    now(workspace).cases.save(run, "s1", VIEW, " Looks like transfer ")
    return run


def test_a_case_comes_back_under_the_name_that_the_reader_may_see(workspace, run):
    (case,) = now(workspace).cases.all().itertuples()
    assert (case.student, case.run, case.view, case.note) == ("s1", run.key, VIEW, "Looks like transfer")
    assert not case.dated
    assert now(workspace, naming=HIDDEN).cases.all()["student"].iloc[0].startswith("Student ")
    add(workspace, quiz(4, day=2))
    assert now(workspace).cases.all()["dated"].all()
    now(workspace).cases.delete(case.key)
    assert now(workspace).cases.all().empty


def test_a_note_names_nobody_while_names_are_hidden(workspace, run):
    add(workspace, "student,name\ns2,Zoë Quillfeather")
    now(workspace).cases.save(run, "s1", VIEW, "Unlike Zoe, s1 guesses")
    assert now(workspace, naming=HIDDEN).cases.all()["note"].iloc[0] == "Unlike [student] guesses"
    assert now(workspace).cases.all()["note"].iloc[0] == "Unlike Zoe, s1 guesses"


def test_a_deleted_student_leaves_no_case_or_note(workspace, run):
    before = now(workspace)
    delete_student(workspace, before.course.key, before.roster.set_index("student").at["s1", "key"])
    assert now(workspace).cases.all().empty
    files = [path for path in workspace.folder.rglob("*") if path.is_file()]
    assert not any(b"Looks like transfer" in path.read_bytes() for path in files)
    with pytest.raises(NotFoundError):
        before.cases.save(run, "s1", VIEW, "")


@pytest.mark.parametrize("before_format_5", [False, True])
def test_a_saved_case_follows_the_rename_of_a_concept(workspace, run, before_format_5):
    if before_format_5:
        with workspace.writing() as db:
            db.execute("UPDATE cases SET view = json_remove(view, '$.concepts')")
    key = now(workspace).graph.read().concepts.set_index("concept").at["A", "key"]
    now(workspace).review("Expert").edit_concepts({(key, "concept"): Edit("A", "Adding")})
    assert now(workspace).cases.all()["view"].item() == replace(
        VIEW, focus="Adding", dropped=[["Adding", "B"]]
    )
