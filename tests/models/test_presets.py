"""The papers' models as printed, and the switches that lead there."""

from dataclasses import asdict, replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from streamlit.testing.v1 import AppTest

from harness.quizzes import add, now, quiz
from ktmodels import check_model
from ktmodels.jobs import starting
from ktmodels.models.lt_mkt.model import LTMKT, LTMKTSettings
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import PRINTED, parse_settings, presets_of
from ktmodels.training.checks.courses import course
from ktmodels.training.studies import designs
from ktmodels.training.studies.study import StudyError

PAPERS = ("lt-mkt", "cahf-lg", "dkt-cle", "l-hakt")
LOG = course(6, lengths=(8, 14))


@cache
def fitted(name, **settings):
    kind = model_class(name)
    # By default, every question of so small a course would be rare.
    small = {"epochs": 1} | ({"least_answers": 4} if kind is LTMKT else {})
    return kind(parse_settings(kind, {**kind.quick_settings, **small, **settings})).fit(LOG, LOG)


def outputs(model):
    load = [model.load(LOG)["uncalibrated"]] if hasattr(model, "load") else []
    return np.concatenate([model.predict(LOG), *load])


@pytest.mark.slow
@pytest.mark.parametrize("name", PAPERS)
def test_a_model_as_printed_keeps_the_contract(name):
    check_model(name, {"preset": PRINTED})


def test_a_given_setting_wins_over_the_preset_even_at_its_default():
    settings = parse_settings(LTMKT, {"preset": PRINTED, "student_state": "true"})
    assert (settings.student_state, settings.success_rates) == (True, False)
    assert (
        settings
        == LTMKTSettings(preset=PRINTED, student_state=True)
        == parse_settings(LTMKT, asdict(settings))
    )


@pytest.mark.parametrize("name", PAPERS)
def test_the_preset_switches_off_all_that_is_marked_as_added(name):
    kind = model_class(name)
    added = {
        key
        for key, each in kind.Settings.__dataclass_fields__.items()
        if each.metadata.get("help", "").startswith("Added:")
    }
    assert added == {key for key, value in presets_of(kind)[PRINTED].items() if value is not True} - {
        "epochs"
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", PAPERS)
def test_as_printed_it_starts_from_no_success_rate_and_reads_no_residual(name):
    model = fitted(name, preset=PRINTED)
    inputs = model.inputs_of(LOG)
    assert not np.ptp(inputs.columns.get("rate", inputs.columns.get("rates")))
    changed = {key: values + 1 for key, values in inputs.columns.items() if key in ("residuals", "record")}
    other = replace(inputs, columns={**inputs.columns, **changed})
    assert_array_equal(*(model.outputs(each, "logit")["logit"] for each in (inputs, other)))


@pytest.mark.slow
@pytest.mark.parametrize("name", PAPERS)
def test_every_switch_does_something(name):
    kind = model_class(name)
    changes = [change for change in presets_of(kind)[PRINTED].items() if change[0] != "epochs"]
    changes += [change for each in kind.experiments.ablations.values() for change in each.items()]
    idle = {
        key
        for key, value in changes
        if np.array_equal(outputs(fitted(name, **{key: value})), outputs(fitted(name)))
    }
    # Without text, which these fits don't read, nothing else can tell questions apart.
    assert idle <= {"id_vectors"}


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_an_ablation_changes_one_setting(name):
    assert all(len(changes) == 1 for changes in model_class(name).experiments.ablations.values())


@pytest.mark.slow
def test_lt_mkt_without_load_keeps_its_success_rates_unless_an_earlier_release_trained_it():
    model = fitted("lt-mkt", load=False)
    assert np.ptp(model.inputs_of(LOG).columns["rates"])
    learned = model.learned()
    own = {key: value for key, value in learned.facts["own"].items() if key != "success_rates"}
    earlier = LTMKT(model.settings).restore(replace(learned, facts={**learned.facts, "own": own}))
    for each in (earlier, LTMKT(model.settings).restore(earlier.learned())):
        assert_array_equal(each.inputs_of(LOG).columns["rates"], 0.5)


def test_a_row_as_printed_keeps_sizes_but_no_addition():
    study = designs.comparison(["cahf-lg", "bkt"], {"preset": "paper", "residuals": True}, printed=True)
    assert [entry.label for entry in study.entries] == ["cahf-lg (paper)", "bkt", "cahf-lg: as printed"]
    assert study.entries[-1].all_settings({"preset": "printed-large"}) == asdict(
        model_class("cahf-lg").Settings(preset="printed-large")
    )
    assert [entry.model for entry in designs.additions_worth("l-hakt").entries] == [
        "l-hakt",
        "l-hakt",
        "additions",
    ]
    assert designs.additions_worth("l-hakt", {"epochs": 3}).entries[1].all_settings()["epochs"] == 3
    with pytest.raises(StudyError, match="has no preset"):
        designs.additions_worth("bkt")
    with pytest.raises(StudyError, match="no additions to compare"):
        designs.additions_worth("dkt-cle", {"preset": PRINTED})
    assert designs.ablations("lt-mkt", {"preset": PRINTED}).name == "Ablations of lt-mkt (printed)"


def training_page(folder):
    from components.research.run_view import training_form
    from harness.quizzes import now
    from ktmodels.store.workspace import Workspace

    training_form(now(Workspace.open(folder)), [])


@pytest.mark.slow
def test_the_form_sends_the_chosen_preset_and_only_its_own_edits(workspace, monkeypatch):
    monkeypatch.setattr(starting, "start_job", started := Mock())
    add(workspace, quiz())
    now(workspace).runs.save_draft("training", {"model": "lt-mkt", "setting lt-mkt  levels": "10"})
    page = AppTest.from_function(training_page, args=(workspace.folder,), default_timeout=60).run()
    page.button("train_lt-mkt").click().run()
    assert parse_settings(LTMKT, started.call_args.kwargs["settings"]) == LTMKTSettings(levels=10)
    next(box for box in page.selectbox if box.label == "Preset").select(PRINTED).run()
    page.button("train_lt-mkt").click().run()
    assert parse_settings(LTMKT, started.call_args.kwargs["settings"]) == LTMKTSettings(preset=PRINTED)
