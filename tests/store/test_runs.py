import pytest

from harness.quizzes import add, now, quiz
from ktmodels.errors import UnusableFileError
from ktmodels.jobs.training import train_course
from ktmodels.store.run_files import open_run
from ktmodels.store.runs import load_run_file, publish
from ktmodels.store.shown_runs import published_run
from ktmodels.store.workspace import Workspace


@pytest.fixture
def course(workspace):
    add(workspace, quiz())
    return now(workspace).course.key


def test_teachers_see_the_latest_default_run_unless_another_is_published(workspace, course):
    default = train_course(workspace, course)
    changed = train_course(workspace, course, settings={"forgetting": False})
    train_course(workspace, course, model="best-lr")
    assert published_run(workspace, now(workspace).course).key == default.key
    publish(workspace, now(workspace).course, changed)
    assert published_run(workspace, now(workspace).course).key == changed.key


def test_a_run_loads_in_another_workspace_but_not_into_another_subject(workspace, course, tmp_path):
    run = train_course(workspace, course)
    content = open_run(workspace, run).to_bytes()
    load_run_file(workspace, now(workspace).course, content)
    assert published_run(workspace, now(workspace).course).key == run.key
    other = Workspace.open(tmp_path / "other")
    add(other, quiz())
    loaded = load_run_file(other, now(other).course, content)
    assert now(other).mastery(loaded).equals(now(workspace).mastery(run))
    add(other, quiz().replace(",q", ",x").replace(",xuestion", ",question"), course="History")
    with pytest.raises(UnusableFileError, match="other questions"):
        load_run_file(other, now(other, "History").course, content)
