from unittest.mock import Mock

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.jobs import starting
from ktmodels.services import sample
from ktmodels.store import jobs
from ktmodels.store.workspace import Workspace


@pytest.mark.parametrize(("missing_bytes", "settings"), [(92_000_000, {"text": False}), (0, {})])
def test_a_first_start_reads_text_only_if_that_needs_no_download(
    tmp_path, monkeypatch, missing_bytes, settings
):
    workspace = Workspace.open(tmp_path)
    add(workspace, quiz())
    monkeypatch.setattr(sample, "download_bytes", lambda _: missing_bytes)
    monkeypatch.setattr(starting, "resume_queue", resumed := Mock())
    monkeypatch.setattr(sample, "import_sample", lambda _: now(workspace).course)
    sample.install_sample_once(workspace)
    sample.install_sample_once(workspace)
    with workspace.reading() as db:
        queued = [job.arguments for job in jobs.waiting_jobs(db)]
    assert queued == [
        {},
        {"model": "lt-mkt", "settings": settings},
        {"model": "cahf-lg"},
        {"model": "dkt-cle"},
    ]
    assert resumed.call_count == 2
