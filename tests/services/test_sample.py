from unittest.mock import Mock

from harness.quizzes import add, now, quiz
from ktmodels.jobs import starting
from ktmodels.services import sample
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
