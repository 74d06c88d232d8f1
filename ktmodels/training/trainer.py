"""The one trainer: split, fit, score and report, for any model."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.devices import start_failure
from ktmodels.errors import DeviceError, TrainingError
from ktmodels.models import metrics
from ktmodels.models.completion import is_built_in
from ktmodels.models.contract import FollowsClasses, Model, device_for
from ktmodels.models.registry import DEFAULT_MODEL, model_class
from ktmodels.models.settings import MAX_SEED, parse_settings
from ktmodels.models.sources import source_digest
from ktmodels.progress import Progress, Step, silent, stage, without_curve
from ktmodels.training.checks.guards import require_no_look_ahead, require_no_student
from ktmodels.training.report import Report
from ktmodels.training.run import Run
from ktmodels.training.splits import LEAST_ANSWERS_TO_SCORE, plan_splits
from ktmodels.training.trial_prediction import require_same_predictions

_FITTING_SHARE = 0.96


def train(
    log: Log,
    model: str | type[Model] = DEFAULT_MODEL,
    *,
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    progress: Progress = silent,
) -> Run:
    """Train a `model`, given by name or as a class, on `log`, and score it on students whom it has not seen.

    Students are held out by the answers' `split` column if they have one, and otherwise by the `seed`, which
    also seeds the fit. `device` is auto, cpu, cuda, cuda:N or mps. `settings` replace the model's defaults,
    and `progress` is called with each `Step` of the work.
    """
    began = time.perf_counter()
    progress(Step(0.0, "Splitting the students"))
    if not 0 <= seed <= MAX_SEED:
        raise TrainingError(f"The seed can't be {seed}. Give a whole number from 0 to {MAX_SEED}.")
    kind = model_class(model)
    chosen = parse_settings(kind, settings or {})
    log = log.answered()
    plan = plan_splits(log, seed)
    wants_a_gpu, device = device == "auto" and kind.uses_device, device_for(kind, device)

    curve: list[dict[str, float]] = []

    def with_curve(step: Step) -> None:
        if step.curve_point is not None:
            curve.append(dict(step.curve_point))
        progress(step)

    splits = [*plan.folds, plan.final]
    marks = np.linspace(0, _FITTING_SHARE, len(splits) + 1).tolist()
    held_out: list[pd.DataFrame] = []
    for split, start, end in zip(splits, marks, marks[1:], strict=False):
        fitted, training = kind(chosen, seed=seed, device=device), log.of_students(split.train)
        if isinstance(fitted, FollowsClasses):
            fitted.follows_training = False
        fit_soundly(
            fitted,
            training,
            log.of_students(split.validation) if split.validation else None,
            stage(with_curve if split is plan.final else without_curve(progress), start, end),
        )
        if split.scored:
            progress(Step(end, "Scoring held-out students"))
            predicted = _predict_held_out(fitted, training, log.of_students(split.scored))
            held_out.append(predicted.assign(fold=len(held_out)))

    fitted = following_everyone(fitted, log)
    if not is_built_in(kind):
        require_no_student(fitted, training)
    notes = [*plan.notes, *fitted.notes]
    if wants_a_gpu and device == "cpu" and (failure := start_failure()):
        notes.append(f"This was trained on the CPU. {failure}")
    scored = pd.concat(held_out) if held_out else None
    if scored is not None and len(scored) < LEAST_ANSWERS_TO_SCORE:
        notes.append(f"The held-out answers are too few to score: that takes {LEAST_ANSWERS_TO_SCORE}.")
        scored = None
    report = Report(
        model=kind.name,
        settings=asdict(chosen),
        default_settings=chosen == kind.Settings(),
        seed=int(seed),
        device=fitted.device_used,
        protocol=plan.protocol,
        **_figures(scored, seed),
        curve=curve,
        notes=notes,
        answers=len(log.answers),
        code="" if is_built_in(kind) else source_digest(kind),
        seconds=time.perf_counter() - began,
    )
    progress(Step(1.0, "Done"))
    return Run(fitted, report)


def fit_soundly(model: Model, training: Log, validation: Log | None, progress: Progress) -> None:
    try:
        model.fit(training, validation, progress)
        if model.device != "cpu":
            # Its predictions there chose the epoch, so a fault in them spoils the fit too.
            require_same_predictions(_require_sound(model))
    except DeviceError as error:
        model.device = "cpu"
        model.fit(training, validation, progress)
        model.notes = (
            *model.notes,
            f"{error} So it was trained on the CPU. `masterylens doctor` tells more.",
        )
    _require_sound(model)
    if not is_built_in(type(model)):
        require_no_look_ahead(model, training)


def following_everyone(model: Model, log: Log) -> Model:
    """A class's level rests on all of its students. No prediction reads it, so the held-out ones stay so."""
    return _require_sound(model.following(log) if isinstance(model, FollowsClasses) else model)


def _require_sound(model: Model) -> Model:
    # Plain attributes may have gaps on purpose, or be past saving. Their predictions are checked all the same.
    if type(model).learned is not Model.learned:
        for values in model.learned().arrays.values():
            require_numbers(model, values)
    return model


def _predict_held_out(model: Model, training: Log, held_out: Log) -> pd.DataFrame:
    chance = model.predict(held_out)
    require_numbers(model, chance)
    baseline = _success_rates(training.answers, held_out.answers["question"])
    return held_out.answers[["student", "correct"]].assign(chance=chance, baseline=baseline)


def _success_rates(training: pd.DataFrame, questions: pd.Series) -> np.ndarray:
    """Each question's rate, with one answer at the course's rate added so that none is certain."""
    overall = (training["correct"].sum() + 0.5) / (len(training) + 1)
    counts = training.groupby("question")["correct"].agg(["sum", "count"])
    rates = (counts["sum"] + overall) / (counts["count"] + 1)
    places, asked = pd.factorize(questions)
    return rates.reindex(asked, fill_value=overall).to_numpy(float)[places]


def _figures(scored: pd.DataFrame | None, seed: int) -> dict[str, Any]:
    if scored is None:
        return {"scores": None, "baseline": None, "auc_interval": None, "calibration": []}
    correct, chance, baseline = (scored[name].to_numpy(float) for name in ("correct", "chance", "baseline"))
    students, folds = pd.factorize(scored["student"])[0], scored["fold"].to_numpy()
    return {
        "scores": metrics.score(correct, chance, folds),
        "baseline": metrics.score(correct, baseline, folds),
        "auc_interval": metrics.auc_interval(correct, chance, students, seed, folds),
        "calibration": metrics.calibration(correct, chance),
    }


def require_numbers(model: Model, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise TrainingError(
            f"Training {model.name} gave values that are not numbers (NaN). Try its default settings."
        )
