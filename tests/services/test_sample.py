from unittest.mock import Mock

from harness.quizzes import add, now, quiz
from ktmodels.jobs import starting
from ktmodels.services import sample
from ktmodels.services.server import Server
from ktmodels.store import jobs
from ktmodels.store.workspace import Workspace


def test_the_sample_s_trainings_are_queued_once_and_resumed_at_every_start(tmp_path, monkeypatch):
    workspace = Workspace.open(tmp_path)
    add(workspace, quiz())
    monkeypatch.setattr(starting, "resume_queue", resumed := Mock())
    monkeypatch.setattr(sample, "import_sample", lambda _: now(workspace).course)
    sample.install_sample_once(workspace)
    sample.install_sample_once(workspace)
    with workspace.reading() as db:
        queued = [job.arguments for job in jobs.waiting_jobs(db)]
    assert queued == [{}, {"model": "lt-mkt"}, {"model": "cahf-lg"}, {"model": "dkt-cle"}]
    assert resumed.call_count == 2


def test_warming_up_fills_the_caches_of_the_sample_s_pages_and_of_no_other_course(workspace, monkeypatch):
    monkeypatch.setattr("ktmodels.services.teaching.fill_caches", filled := Mock())
    for name in ("Maths", sample.SAMPLE_NAME):
        add(workspace, quiz(), course=name, simulated=True)
        now(workspace, name).runs.train_now()
    for _ in range(2):
        Server(workspace).warm_up()
    assert [call.args[0].course.name for call in filled.call_args_list] == [sample.SAMPLE_NAME]


def test_a_sample_that_a_crash_left_half_installed_is_not_imported_twice(workspace, monkeypatch):
    add(workspace, quiz(), course=sample.SAMPLE_NAME, simulated=True)
    monkeypatch.setattr(sample, "save_proposals", proposed := Mock())
    sample.import_sample(workspace)
    assert len(now(workspace, sample.SAMPLE_NAME).imports.all()) == 1
    assert proposed.called
