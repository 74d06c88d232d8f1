"""What the analyses read from a run: its scores, what its model can do, and whom it held out."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, TrainingError, UserError
from ktmodels.models import metrics
from ktmodels.models.registry import models_offering
from ktmodels.training.report import Report
from ktmodels.training.run import Run
from ktmodels.training.splits import plan_splits
from ktmodels.wording import counted, listed

Ability = TypeVar("Ability")

UNKNOWN_SPLIT = "unknown_split"
DEVICE_NOTE = "device_note"
_SAME_SCORE = 1e-4  # A GPU and a CPU round differently.
BASELINE = "Each question's success rate"
METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "rmse": "RMSE",
    "f1": "F1",
    "log_loss": "Log loss",
    "calibration_error": "Calibration error",
}


def score_table(report: Report) -> pd.DataFrame:
    """Set a run's `report` beside the baseline, on the same held-out answers. A course too small to score has no
    rows.
    """
    rows = {report.model: report.scores, BASELINE: report.baseline} if report.scores else {}
    table = pd.DataFrame(list(rows.values()), columns=list(METRICS), dtype=float)
    table.insert(0, "predictor", list(rows))
    return table


def model_with(run: Run, ability: type[Ability], needed: str) -> Ability:
    """Give the model of `run` if it has `ability`, or refuse in words that say what is `needed`."""
    if not isinstance(run.model, ability):
        able = models_offering(ability)
        raise UserError(f"{run.report.model} has no {needed}. Train one that has: {listed(able)}.")
    return run.model


def held_out_students(run: Run, log: Log, given: Iterable[str] | None = None) -> list[str]:
    """List the students of `log` whom `run` never learned from.

    A run stores no student's id. Unless they are `given`, they are found by repeating the split that `train`
    made, which takes the log that it was trained on.
    """
    if given is not None:
        students = [given] if isinstance(given, str) else list(given)
        if unknown := [student for student in students if student not in log.students]:
            raise NotFoundError(f"The log has no student {listed(unknown, most=5)}. Check `held_out`.")
        return students
    if (found := recognised_held_out(run, log)) is None:
        raise UserError(
            "This is not the log that the run was trained on, or it was split differently, so its held-out "
            "students are not known. Name them with `held_out=`, which is `log.students` if all are new."
        )
    return found


def recognised_held_out(run: Run, log: Log) -> list[str] | None:
    """Repeat on `log` the split that `train` made for `run`, and list the held-out students. None if it can't.

    They are the right ones only if their answers give the very scores that the run reports.
    """
    if len(log.answers) != run.report.answers:
        return None
    try:
        split = plan_splits(log, run.report.seed).final
    except TrainingError:
        return None
    students = log.students.difference([*split.train, *split.validation], sort=False).tolist()
    if not students or not run.report.scores:
        return students
    unseen = log.of_students(students)
    scores = metrics.score(unseen.answers["correct"].to_numpy(float), run.model.predict(unseen))
    gaps = [(scores[name] or 0) - (run.report.scores[name] or 0) for name in ("auc", "rmse", "log_loss")]
    return students if max(map(abs, gaps)) < _SAME_SCORE else None


def split_is_unknown(tables: Mapping[str, pd.DataFrame]) -> bool:
    """Whether a stored analysis, with these `tables`, is of a run whose training students could not be told."""
    return UNKNOWN_SPLIT in tables


def noting_device(note: str) -> dict[str, pd.DataFrame]:
    """The table by which an analysis keeps its `note` on why it was not made on the GPU. None for an empty one."""
    return {DEVICE_NOTE: pd.DataFrame({"note": [note]})} if note else {}


def device_note(tables: Mapping[str, pd.DataFrame]) -> str:
    """What `noting_device` kept among the `tables` of an analysis, or ""."""
    return tables[DEVICE_NOTE]["note"].item() if DEVICE_NOTE in tables else ""


def whose_answers(tables: Mapping[str, pd.DataFrame]) -> str:
    """End a sentence with the answers on which an analysis rests, by the `basis` among its `tables`."""
    basis = tables["basis"].iloc[0]
    answers, students = (counted(basis[f"{noun}s"], noun) for noun in ("answer", "student"))
    if split_is_unknown(tables):
        among = " in the course's test split" if basis["held_out"] else ""
        return f"{answers} of {students}{among}. It is not known whether this run was trained on them."
    if basis["held_out"]:
        return f"{answers} of {students} whom this run was not trained on."
    return f"{answers} of {students}, training students included, since too few are held out."
