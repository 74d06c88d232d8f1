import time

import pytest

from harness.own_models import LAST
from harness.quizzes import add, now, quiz
from ktmodels.models import registry
from ktmodels.services.account import Account
from ktmodels.store.jobs import FAILED, RUNNING, TRAIN

CHATTY = """
        import warnings
        from ktmodels import UserError
        print(log.answers)
        warnings.warn(f"odd answers of {log.students[0]}")
        %s
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "outcome", "logged"),
    [
        ("{}[log.students[0]]", "Unexpected KeyError", "KeyError: '…'"),
        ("raise UserError(f'Odd: {log.students[0]} and others.')", "Odd: [student] and", "odd answers of …"),
    ],
)
def test_a_job_that_fails_says_where_and_quotes_no_student(
    workspace, tmp_path, monkeypatch, fault, outcome, logged
):
    monkeypatch.setattr(registry, "_passed", {})
    add(workspace, quiz().replace("\ns", "\nquillfeather-"))
    (file := tmp_path / "mine.py").write_text(
        LAST.replace("def fit(self, log):", "def fit(self, log):" + CHATTY % fault)
    )
    now(workspace).runs.train(Account(workspace).add_model(str(file)), {}, device="cpu")
    while (job := now(workspace).jobs.all(TRAIN)[0]).status == RUNNING:
        time.sleep(0.1)
    log, deadline = workspace.folder / "logs" / f"{job.key}.log", time.monotonic() + 60
    while logged.split("…")[0] not in (text := log.read_text(errors="replace")):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert (job.status, job.outcome.startswith(outcome)) == (FAILED, True)
    assert "mine.py" in text
    assert "quillfeather" not in text + job.outcome + job.activity
