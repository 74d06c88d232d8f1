"""A few predictions on a GPU and on the CPU, which show whether that GPU can be trusted with a fitted network.

Torch predicts with other kernels than it trains with, and reading mastery takes others again.
"""

import numpy as np

from ktmodels.data.log import Log
from ktmodels.devices import first_line
from ktmodels.errors import DeviceError
from ktmodels.models.completion import is_built_in
from ktmodels.models.contract import Model, TracesMastery, copy_on
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.neural.model import NeuralModel
from ktmodels.training.checks.courses import course
from ktmodels.training.roster import course_of

_STUDENTS = 4
_LARGEST_GAP = 0.002


def require_same_predictions(model: Model) -> float | None:
    """Raise `DeviceError` unless the `model` gives the same chances and mastery on its device as on the CPU.

    Return the largest gap, or None for a model that can't be tried.
    """
    if not isinstance(model, NeuralModel):
        return None
    log = _simulated_answers(model.curriculum)
    try:
        expected = _figures(copy_on(model, "cpu"), log)
    except Exception:
        if is_built_in(type(model)):
            raise
        return None  # A researcher's own may need a column that only their data has.
    try:
        gap = float(np.abs(_figures(model, log) - expected).max())
    except Exception as error:  # The CPU has just done the same, so the fault is the device's.
        raise DeviceError(f"A trial prediction failed on {model.device} ({first_line(error)}).") from error
    if not gap <= _LARGEST_GAP:
        by = f"by up to {gap:.3f}" if np.isfinite(gap) else "and are not numbers"
        raise DeviceError(f"In a trial on {model.device}, the predictions differ from the CPU's {by}.")
    return gap


def _simulated_answers(curriculum: Curriculum) -> Log:
    """To the questions that the model was trained on."""
    answers, syllabus = course(_STUDENTS).answers, course_of(curriculum)
    asked = np.random.default_rng(0).integers(curriculum.trained_questions, size=len(answers))
    answers = answers.assign(question=curriculum.questions[asked])
    return Log.build(answers, syllabus.questions, syllabus.concepts, syllabus.edges)


def _figures(model: Model, log: Log) -> np.ndarray:
    mastery = model.mastery(log)["mastery"] if isinstance(model, TracesMastery) else np.empty(0)
    # Mastery is empty for a concept that was not met.
    return np.concatenate([model.predict(log), np.nan_to_num(mastery, nan=-1)])
