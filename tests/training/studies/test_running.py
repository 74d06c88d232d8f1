import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ktmodels.data.log import Reteaching
from ktmodels.errors import TrainingError, UserError
from ktmodels.models import metrics
from ktmodels.models.best_lr import BestLR
from ktmodels.training.checks.courses import bare
from ktmodels.training.studies import designs
from ktmodels.training.studies.differences import Comparison
from ktmodels.training.studies.exports import to_latex
from ktmodels.training.studies.folds import SCORED, TRAIN, plan_folds
from ktmodels.training.studies.preparation import PreparedStudy
from ktmodels.training.studies.results import COLD_START
from ktmodels.training.studies.running import run_study
from ktmodels.training.studies.shelf import Folder
from ktmodels.training.studies.study import Entry, Study
from ktmodels.training.studies.summary import slices_of
from ktmodels.training.studies.task import perform
from ktmodels.training.trainer import train
from tests.training.studies.small import FILTER, LOG, LR, PAIR, STIFF

pytestmark = pytest.mark.slow

SEARCHED = replace(STIFF, trials=6, search={"penalty": {"low": 0.1, "high": 100, "log": True}})


@pytest.fixture
def fits(monkeypatch):
    """The training and validation log of each fit of best-lr."""
    seen, fit = [], BestLR.fit

    def watched(model, log, validation, progress):
        seen.append((log, validation))
        return fit(model, log, validation, progress)

    monkeypatch.setattr(BestLR, "fit", watched)
    return seen


def flipped(log, rows):
    answers = log.answers.assign(correct=log.answers["correct"].mask(rows, 1 - log.answers["correct"]))
    return replace(log, answers=answers)


def test_folds_give_the_trainers_scores_and_every_table():
    classes = {student: "AB"[place % 2] for place, student in enumerate(LOG.students)}
    results = run_study(Study((STIFF, LR, FILTER), split="folds"), LOG, classes=classes)
    scores, expected = results["scores"].set_index("label"), train(LOG, "best-lr", device="cpu").report.scores
    for name in ("auc", "accuracy", "rmse", "log_loss", "calibration_error"):
        assert scores.loc["best-lr", name] == pytest.approx(expected[name])
        assert (scores[f"{name}_low"] < scores[name]).all()
    assert scores["verdict"].iloc[[0, -1]].tolist() == ["best", "needs 3 seeds"]
    assert scores.index[-1] == "stiff"
    assert "3 comparisons" in results.method
    assert scores.loc["filter", "against"] == 0

    predictions = results["predictions"]
    assert predictions["student"].tolist() == LOG.answers["student"].tolist()
    slices = results["slices"].query("metric == 'auc' and label == 'best-lr'").set_index("slice")
    for name, rows in {
        "First five answers": predictions["step"] <= 5,
        "B": predictions["student"].map(classes) == "B",
        "Code": predictions["question"].isin(["q4", "q9", "q11"]),
    }.items():
        part = predictions.loc[rows, ["correct", "best-lr (seed 0)", "fold"]]
        assert slices.loc[name, "value"] == metrics.auc(*part.to_numpy().T)
    assert slices.loc["First meetings with a concept", "answers"] <= 6 * len(LOG.students)
    assert "unseen concepts" in " ".join(results.notes)
    roc = results["roc"].query("label == 'best-lr'")
    assert np.trapezoid(roc["true_positive_rate"], dx=0.01) == pytest.approx(expected["auc"], abs=0.003)


def test_mastery_that_moves_the_wrong_way_is_counted(monkeypatch):
    history = BestLR.history

    def backwards(model, log):
        steps = history(model, log)
        return steps.assign(after=steps["before"] + 0.1 * (1 - 2 * steps["correct"]))

    monkeypatch.setattr(BestLR, "history", backwards)
    assert run_study(Study((LR,)), LOG)["scores"]["against"].item() == 1


def test_in_time_no_fit_or_trial_sees_an_answer_after_the_cut(fits):
    study = Study((replace(SEARCHED, trials=2),), split="time", cut="2026-01-12")
    results = run_study(study, LOG)
    assert max(log.now for logs in fits for log in logs) <= study.cut_moment
    assert len(results["predictions"]) == (LOG.times > study.cut_moment).sum()


def test_hidden_concepts_are_never_learned_and_make_a_slice(fits):
    results = run_study(Study((LR,), split="folds", folds=2, hide_concepts=0.3), LOG)
    learned = {concept for log, _ in fits for concept in log.answers.merge(LOG.tags)["concept"]}
    unseen = LOG.answers["question"].isin(LOG.tags.query("concept not in @learned")["question"])
    assert learned < set(LOG.tags["concept"])
    assert set(results["slices"].query("slice == 'Unseen concepts'")["answers"]) == {unseen.sum()}


def test_rare_questions_are_those_that_training_saw_least():
    answers = LOG.answers[~LOG.answers["question"].isin(["q0", "q1", "q2"]) | (LOG.answers.index % 3 == 0)]
    log = replace(LOG, answers=answers)
    slices, _ = slices_of(log, plan_folds(Study((LR,), split="folds"), log).roles, None)
    assert set(answers.loc[slices[COLD_START, "Rare questions"], "question"]) == {"q0", "q1", "q2"}


def test_answers_that_are_all_right_have_no_auc_but_the_rest():
    log = bare(replace(LOG, answers=LOG.answers.assign(correct=np.int8(1))))
    results = run_study(PAIR, log)
    assert results["roc"].empty
    assert results["scores"]["auc"].isna().all()
    assert results["scores"]["log_loss_high"].notna().all()
    assert "nan" not in to_latex(results, "scores", "All right")


def test_a_search_improves_and_is_blind_to_the_test_students():
    study = Study((SEARCHED,))
    results = run_study(study, LOG)
    trials = results["trials"]
    assert len(trials) == 6
    assert trials.query("chosen")["validation_auc"].item() == trials["validation_auc"].max()
    chosen = json.loads(trials.query("chosen")["changes"].item())
    assert json.loads(results["runs"]["settings"].item()) == chosen != STIFF.settings
    other = flipped(LOG, plan_folds(study, LOG).roles[0] == SCORED)
    assert_frame_equal(run_study(study, other)["trials"], trials)


def test_it_resumes_where_it_stopped_but_never_on_other_data(tmp_path, fits):
    study, shelf = Study((SEARCHED, LR)), Folder(tmp_path / "fits")

    def interrupt(step):
        if step.activity.startswith("5 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(study, LOG, shelf=shelf, progress=interrupt)
    done = []
    resumed = run_study(study, LOG, shelf=shelf, progress=lambda step: done.append(step.done))
    assert len(fits) == study.fits == 8
    assert done == sorted(done)
    assert_frame_equal(resumed["predictions"], run_study(study, LOG)["predictions"], check_exact=True)

    fits.clear()
    changed = run_study(Study((LR,)), flipped(LOG, LOG.answers.index == 3), shelf=shelf)
    assert len(fits) == 1
    assert changed.data != resumed.data
    assert (
        PreparedStudy.of(PAIR, replace(LOG, levels={"Sums": 2})).digest != PreparedStudy.of(PAIR, LOG).digest
    )


def test_a_damaged_fit_is_made_again(fits):
    shelf = {}
    run_study(Study((LR,)), LOG, shelf=shelf)
    run_study(Study((LR,)), LOG, shelf={key: content[:50] for key, content in shelf.items()})
    assert len(fits) == 2


def test_a_model_that_fails_is_left_out_and_named(monkeypatch):
    fit = BestLR.fit

    def fragile(model, *given):
        if model.settings.penalty > 1 and model.seed == 1:
            raise TrainingError("It diverged.")
        return fit(model, *given)

    monkeypatch.setattr(BestLR, "fit", fragile)
    results = run_study(replace(PAIR, seeds=(0, 1), reference="stiff"), LOG)
    assert results["scores"]["label"].tolist() == ["best-lr"]
    assert results.failures == ["stiff failed, and is left out. It diverged."]
    with pytest.raises(UserError, match="No model could be trained"):
        run_study(Study((STIFF,), seeds=(1,)), LOG)


def test_the_graph_reaches_the_model_and_one_that_ignores_it_says_so(fits):
    scores = run_study(designs.graph_worth("best-lr"), LOG)["scores"]
    assert [len(log.edges) for log, _ in fits] == [0, 4, 3, 3]
    assert scores["verdict"].tolist() == ["reference", *["same predictions"] * 3]
    with pytest.raises(UserError, match="no edges"):
        run_study(designs.graph_worth("best-lr"), replace(LOG, edges=LOG.edges[:0]))


def test_entries_that_vary_one_number_make_a_curve():
    results = run_study(Study((LR, STIFF, Entry("loose", "best-lr", {"penalty": 0.1}))), LOG)
    curve = results["sensitivity"].query("metric == 'auc'")
    assert curve[["at", "label"]].to_numpy().tolist() == [[0.1, "loose"], [1, "best-lr"], [1000, "stiff"]]


def test_workers_get_nothing_that_names_a_student():
    texts = {"class": "secret class", "assessment": "secret quiz", "email": "secret@example.org"}
    log = replace(LOG, answers=LOG.answers.assign(**texts)).relabelled(
        pd.Series("secret " + LOG.students, LOG.students)
    )
    log = log.taught_to(log.classes, [Reteaching("A", after="secret quiz", class_name="secret class")])
    prepared = PreparedStudy.of(PAIR, log)
    task = prepared.task(LR, {}, 0, 0, "cpu", is_trial=False)
    assert b"secret" in pickle.dumps(log)
    assert b"secret" not in pickle.dumps((prepared.worker_data, task))
    sent = pickle.loads(pickle.dumps(prepared.worker_data))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ktmodels.models.sources.version", lambda package: "0.0.1")
        with pytest.raises(UserError, match="same Mastery Lens"):
            perform(sent, task)


@pytest.mark.parametrize("protocol", [{}, {"split": "time"}], ids=str)
def test_steps_ahead_leave_out_the_answers_in_between(monkeypatch, protocol):
    monkeypatch.setattr("ktmodels.training.studies.task._REPLAYED_AT_ONCE", 500)
    study, shelf = Study((LR,), **protocol), {}
    usual = run_study(study, LOG, shelf=shelf)["predictions"]
    found = run_study(replace(study, ahead=3), LOG, shelf=shelf)["predictions"]
    assert found.iloc[:, :-1].equals(usual.iloc[:, :-1])

    (roles,) = plan_folds(study, LOG).roles
    model = BestLR().fit(replace(LOG, answers=LOG.answers[roles == TRAIN]))
    for student, step, *_, chance in [*found.head(5).to_numpy(), *found[::23].to_numpy()]:
        own = LOG.of_students([student]).answers
        kept = own.iloc[[*range(step - 3), step - 1]]
        assert chance == pytest.approx(model.predict(replace(LOG, answers=kept))[-1])


def test_predictions_are_compared_where_they_lie_and_not_copied(monkeypatch):
    compared, compare = [], Comparison.of
    monkeypatch.setattr(Comparison, "of", lambda *given: compared.append(given[1]) or compare(*given))
    column = run_study(Study((LR,)), LOG)["predictions"]["best-lr (seed 0)"].to_numpy()
    assert len(compared) > 1
    assert all(np.shares_memory(chances["best-lr"][0], column) for chances in compared)
