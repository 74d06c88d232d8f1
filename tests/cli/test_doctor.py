import io

import pandas as pd
import pytest
import torch

from ktmodels.models.bkt import BKT

pytestmark = pytest.mark.slow


def parts_of(result):
    facts, table = result.stdout.split("\n\n")
    return dict(line.split(": ", 1) for line in facts.splitlines()), pd.read_csv(io.StringIO(table))


def test_it_prints_versions_and_times_each_model_without_a_workspace(masterylens):
    facts, table = parts_of(masterylens("doctor", "--model", "dkt", "--model", "bkt"))
    assert torch.__version__ in facts["Torch"]
    assert f"pandas {pd.__version__}" in facts["Libraries"]
    assert table[["model", "result"]].to_numpy().tolist() == [["dkt", "ok"], ["bkt", "ok"]]
    assert table["cpu_seconds"].notna().all()
    assert not (masterylens.folder / "home").exists()


def test_a_model_that_fails_is_named_and_the_rest_are_tried(masterylens, monkeypatch):
    monkeypatch.setattr(BKT, "fit", lambda *_: 1 / 0)
    _, table = parts_of(masterylens("doctor", "--model", "bkt", "--model", "best-lr", status=1))
    assert table["result"].tolist() == ["ZeroDivisionError: division by zero", "ok"]


def test_a_gpu_that_fails_its_trial_step_is_reported(masterylens, monkeypatch):
    monkeypatch.setattr("ktmodels.cli.doctor.choose_device", lambda _: "meta")
    _, table = parts_of(masterylens("doctor", "--model", "dkt", status=1))
    assert table["result"][0].startswith("A trial step failed on meta")
