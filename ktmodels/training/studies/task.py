"""One fit of a study. It needs nothing from any other, and gives the same numbers wherever it runs."""

import hashlib
import json
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ktmodels.data.form import EDGE_COLUMNS
from ktmodels.data.log import Log, some_students
from ktmodels.devices import why_no_gpu
from ktmodels.errors import TrainingError
from ktmodels.models.attributes import UnsavableError
from ktmodels.models.contract import FollowsClasses, Model, TracesMastery, device_for
from ktmodels.models.neural.model import LoopSettings
from ktmodels.models.settings import parse_settings
from ktmodels.models.sources import PackedModel
from ktmodels.progress import Progress, silent, without_curve
from ktmodels.training import run_file
from ktmodels.training.studies.folds import SCORED, TRAIN, VALIDATION
from ktmodels.training.trainer import fit_soundly, require_numbers

Edges = tuple[tuple[str, ...], ...]  # source, target, kind, status

FILTERS_MOVES = (
    "Its mastery, and so its “Moves against”, is the mastery filter's, and says nothing of its predictions."
)

_MOST_ANSWERS_TO_TRACE = 100_000
_REPLAYED_AT_ONCE = 200_000
# Less than this is float32's rounding, not a move.
_LEAST_MOVE = 1e-6
# Torch's generator and its thread count belong to the process, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class WorkerData:
    """All the data that a worker gets. Students are numbers. `roles` is (folds, answers).

    `models` are by the digest of their code. Scored answers are predicted this many steps `ahead`.
    """

    log: Log
    roles: np.ndarray
    models: Mapping[str, PackedModel]
    ahead: int


@dataclass(frozen=True, eq=False)
class Task:
    """`data` and `code` are digests. A search's trial predicts validation answers, never scored ones."""

    data: str
    code: str
    model: str
    settings: Mapping[str, object]
    edges: Edges
    seed: int
    fold: int
    is_trial: bool
    device: str

    @cached_property
    def key(self) -> str:
        """The same only for the same data, split, graph, code and choices."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Outcome:
    """`facts` has seconds, cpu_seconds, parameters, kilobytes, device, notes, moves and moves_against."""

    chance: np.ndarray = field(default_factory=lambda: np.empty(0))
    facts: Mapping[str, Any] = field(default_factory=dict)
    failure: str = ""

    def to_bytes(self) -> bytes:
        return run_file.pack(self.facts, {"chance": self.chance})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        facts, arrays = run_file.unpack(data)
        return cls(arrays["chance"], facts)


def perform(worker_data: WorkerData, task: Task, progress: Progress = silent) -> Outcome:
    """Fit and score the model of `task` on `worker_data`. A failure of training is returned, not raised."""
    kind = worker_data.models[task.code].unpacked()
    model = kind(parse_settings(kind, task.settings), seed=task.seed, device=device_for(kind, task.device))
    found_no_gpu = task.device == "auto" and kind.uses_device and model.device == "cpu"
    log = replace(worker_data.log, edges=pd.DataFrame(task.edges, columns=list(EDGE_COLUMNS), dtype="str"))
    try:
        with _ONE_AT_A_TIME, _one_thread(model):
            outcome = _fit_and_predict(
                model, log, worker_data.roles[task.fold], worker_data.ahead, task.is_trial, progress
            )
    except TrainingError as error:
        return Outcome(failure=str(error))
    if found_no_gpu:
        outcome.facts["notes"].append(f"It was trained on the CPU. {why_no_gpu()}")
    return outcome


@contextmanager
def _one_thread(model: Model) -> Iterator[None]:
    """The order of a sum, and so its last digits, would otherwise depend on the computer's cores."""
    # Only libraries that are loaded can be limited. Loading them here also keeps them out of the timing.
    import scipy.optimize  # noqa: F401

    with ExitStack() as limits:
        if isinstance(model.settings, LoopSettings) or "torch" in sys.modules:
            import torch

            limits.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        limits.enter_context(threadpool_limits(1))
        yield


def _fit_and_predict(
    model: Model, log: Log, roles: np.ndarray, ahead: int, is_trial: bool, progress: Progress
) -> Outcome:
    training, validation = (replace(log, answers=log.answers[roles == role]) for role in (TRAIN, VALIDATION))
    began, cpu_began = time.perf_counter(), time.process_time()
    fit_soundly(model, training, validation if len(validation.answers) else None, without_curve(progress))
    facts = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began}

    asked = roles == (VALIDATION if is_trial else SCORED)
    histories = validation if is_trial else log.of_students(log.answers.loc[asked, "student"].unique())
    chance = predict_ahead(model, histories, asked[histories.answers.index], 1 if is_trial else ahead).astype(
        float
    )
    require_numbers(model, chance)
    facts |= _size(model)
    moves = _moves(model, histories, asked) if isinstance(model, TracesMastery) and not is_trial else (0, 0)
    notes = [*model.notes, *([FILTERS_MOVES] if isinstance(model, FollowsClasses) else [])]
    about = {"device": model.device_used, "notes": notes}
    return Outcome(chance, facts | about | dict(zip(("moves", "moves_against"), moves, strict=True)))


def predict_ahead(model: Model, log: Log, asked: np.ndarray, ahead: int) -> np.ndarray:
    """The chance of each `asked` row of `log`, from its student's answers up to `ahead` steps before it.

    Beyond one step, each row becomes a student of its own with just that history, so that any model will do.
    """
    if ahead == 1:
        return model.predict(log)[asked]
    rows = np.flatnonzero(asked)
    steps = log.answers.groupby("student", sort=False).cumcount().to_numpy()[rows]
    lengths = np.maximum(steps + 1 - ahead, 0) + 1
    chance, parts = np.empty(len(rows)), lengths.cumsum() // _REPLAYED_AT_ONCE
    for part in (parts == number for number in np.unique(parts)):
        sizes = lengths[part]
        ends = sizes.cumsum()
        taken = np.arange(ends[-1]) + (rows[part] - steps[part] - (ends - sizes)).repeat(sizes)
        taken[ends - 1] = rows[part]
        students = pd.Series(rows[part]).astype("str").array.repeat(sizes)
        answers = log.answers.take(taken).reset_index(drop=True).assign(student=students)
        chance[part] = model.predict(replace(log, answers=answers, roster=None))[ends - 1]
    return chance


def _size(model: Model) -> dict[str, Any]:
    try:
        learned = model.learned()
    except UnsavableError:
        return dict.fromkeys(("parameters", "kilobytes"))
    return {
        "parameters": sum(values.size for values in learned.arrays.values()),
        "kilobytes": len(run_file.pack(learned.facts, learned.arrays)) / 1000,
    }


def _moves(model: TracesMastery, log: Log, asked: np.ndarray) -> tuple[int, int]:
    """The steps of scored answers with full or no credit, and how many moved mastery the other way."""
    log = some_students(log, _MOST_ANSWERS_TO_TRACE)
    answers = log.answers[["student"]].assign(
        step=log.answers.groupby("student", sort=False).cumcount() + 1, credit=log.credit
    )
    clear = answers[asked[answers.index] & answers["credit"].isin([0, 1])]
    steps = model.history(log).merge(clear, on=["student", "step"])
    toward = (steps["after"] - steps["before"]) * (2 * steps["credit"] - 1)
    return len(steps), int((toward < -_LEAST_MOVE).sum())
