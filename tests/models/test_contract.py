"""Every registered model keeps the library's checks. `pytest tests/models/test_contract.py -k NAME` checks one."""

import subprocess
import sys
from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest

from ktmodels.data.form import NUMBER_COLUMNS
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.training import forecast
from ktmodels.training.checks.courses import SIGNALS, course, steps
from ktmodels.training.checks.rules import ContractError, Subject, checks_for, no_look_ahead
from tests.conftest import CHECKOUT
from tests.models.toy_models import Toy, leaking

pytestmark = pytest.mark.slow

KINDS = [*map(model_class, MODEL_NAMES), Toy]
subject = cache(Subject)


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        pytest.param(kind, check, id=f"{kind.name}-{check.__name__}")
        for kind in KINDS
        for check in checks_for(kind)
    ],
)
def test_the_contract(kind, check):
    check(subject(kind))


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_a_registered_model_reports_progress_and_declares_help_and_bounds(kind):
    assert subject(kind).model
    assert subject(kind).reports
    for entry in fields(kind.Settings):
        assert entry.metadata["help"]
        assert type(entry.default) in (bool, str) or {"min", "max"} <= set(entry.metadata)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_open_rows_get_in_one_pass_what_a_replay_for_each_gives(name, monkeypatch):
    model, log = subject(model_class(name)).model, course(4, seed=5, prefix="new-", lengths=(20, 40))
    step, student = steps(log), log.students.get_indexer(log.answers["student"])
    # A student with no answers; then open rows at the start, among the answers, and at the end.
    is_open = np.choose(student, [step >= 0, step < 3, step % 5 > 1, step >= 12])
    # Their scores and signals stay, and must count for nothing.
    gaps = {"correct": is_open, "timestamp": step % 7 == 5}
    log = replace(log, answers=log.answers.assign(**{c: log.answers[c].mask(at) for c, at in gaps.items()}))
    replayed = forecast._replayed(model, log, is_open)
    monkeypatch.delattr(forecast, "_replayed")
    found = forecast.forecast(model, log)
    assert found[is_open] == pytest.approx(replayed, abs=2e-6)
    assert found[~is_open] == pytest.approx(model.predict(log.answered()), abs=2e-6)


LEAKS = {
    **{
        f"own {name}": lambda answers, name=name: answers[name] / 9
        for name in ("correct", *NUMBER_COLUMNS, *SIGNALS)
        if name != "max_score"
    },
    "next question": lambda answers: answers.groupby("student")["question"].shift(-1) == "q1",
    "next time": lambda answers: answers.groupby("student")["timestamp"].diff(-1).dt.days / 9,
    "length": lambda answers: answers.groupby("student")["correct"].transform("size") / 40,
    "mean affect": lambda answers: answers.groupby("student")["bored"].transform("mean"),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_caught(leak):
    leaky = Subject(leaking(LEAKS[leak]))
    leaky.model = leaky.unfitted().restore(subject(model_class("best-lr")).model.learned())
    with pytest.raises(ContractError, match="A prediction changes"):
        no_look_ahead(leaky)


def test_listing_the_models_imports_no_heavy_library():
    script = (
        "import sys; from ktmodels.models.registry import *; model_names(); models_offering(object); "
        "print(*{'torch', 'sklearn', 'umap'} & set(sys.modules))"
    )
    found = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, check=True)
    assert found.stdout.split() == []
