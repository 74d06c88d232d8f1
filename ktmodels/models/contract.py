"""What every model does, and what some offer on top. Callers ask with `isinstance`, never by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.devices import choose_device
from ktmodels.models import attributes
from ktmodels.models.completion import complete, is_built_in
from ktmodels.models.curriculum import Curriculum
from ktmodels.progress import Progress, silent

INTERVAL = 0.9

# What a model is given, as against what it learns.
_GIVEN = ("settings", "seed", "device", "device_used", "notes", "curriculum")


@dataclass(frozen=True)
class Learned:
    """All that a fit found, with nothing about any one student. `facts` must be plain JSON."""

    facts: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]

    def array(self, name: str, *shape: int) -> np.ndarray:
        """Return the array called `name`, or raise ValueError unless it is finite and has this `shape`.

        Compiled loops don't check bounds, so an array from a file must be checked first.
        """
        found = self.arrays[name]
        if found.shape != shape or not np.isfinite(found).all():
            raise ValueError(f"{name} is not {shape} finite numbers")
        return found

    def part(self, prefix: str) -> "Learned":
        """Return the arrays that were saved with `prefixed(prefix, ...)`, under their own names."""
        names = [name for name in self.arrays if name.startswith(prefix)]
        own = {name.removeprefix(prefix): self.array(name, *self.arrays[name].shape) for name in names}
        return Learned(self.facts, own)


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `arrays` with `prefix` before each name, so that the parts of a model can share one file."""
    return {prefix + name: values for name, values in arrays.items()}


@dataclass(frozen=True)
class Experiments:
    """What a study can vary. An ablation is settings under a label; the others are values to try for a setting."""

    ablations: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    sensitivity: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    search: Mapping[str, tuple[object, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class _NoSettings:
    pass


class Model(ABC):
    """A model predicts each answer from that student's earlier rows, and from its own question and time.

    A model of your own needs only `fit(log)` and `predict(log)`. Its `name` and `summary` then come from the
    class's name and docstring, and the attributes that `fit` sets are what is saved.

    `settings` is an instance of `Settings`, or None for the defaults. `seed` fixes all that is random in a fit,
    and `device` is where a network trains and predicts.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    Settings: ClassVar[type[Any]] = _NoSettings
    experiments: ClassVar[Experiments] = Experiments()
    # Settings that run every part of the model on a tiny course in a second or two, for tests.
    quick_settings: ClassVar[Mapping[str, object]] = {}

    # False for a model that always fits on the CPU, so that nobody imports torch to look for a GPU.
    uses_device: ClassVar[bool] = True

    curriculum: Curriculum  # set by `fit` and `restore`

    # What a fit has to tell the reader of its report, and where its heaviest part ran.
    notes: tuple[str, ...] = ()
    device_used: str = "cpu"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_built_in(cls):
            complete(cls)

    def __init__(self, settings: Any = None, *, seed: int = 0, device: str = "cpu") -> None:
        self.settings = self.Settings() if settings is None else settings
        self.seed = seed
        self.device = device

    @abstractmethod
    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        """Learn from every answer in `log`, report to `progress`, and return the model.

        `validation` holds other students. They serve only for choices, such as when to stop.
        """

    @abstractmethod
    def predict(self, log: Log) -> np.ndarray:
        """Return the chance that each row of `log.answers` is right."""

    def learned(self) -> Learned:
        """Return what `restore` needs to give the same results: by default, the model's attributes."""
        return Learned(
            *attributes.saved(self, {name: each for name, each in vars(self).items() if name not in _GIVEN})
        )

    def restore(self, learned: Learned) -> Self:
        """Take up what a fit `learned`, in place of fitting, and return the model.

        It raises KeyError, TypeError or ValueError where `learned` makes no sense.
        """
        attributes.restore(self, learned.facts, learned.arrays)
        return self

    def fits_course(self, log: Log) -> bool:
        """Return False if `log` has none of the trained questions, or mostly gives their ids to other concepts."""
        return self.curriculum.matches(log)


def device_for(kind: type[Model], requested: str) -> str:
    return "cpu" if requested == "auto" and not kind.uses_device else choose_device(requested)


def copy_on(model: Model, device: str) -> Model:
    """Return a copy of the fitted `model` that predicts on `device`."""
    moved = type(model)(model.settings, seed=model.seed, device=device)
    moved.curriculum = model.curriculum
    moved.restore(model.learned())
    return moved


class ReadsProposals:
    """Marks a model that uses proposed edges as well as accepted ones."""


class Updates(ABC):
    """A model that takes in more answers, students, questions and concepts in far less time than a fit."""

    @abstractmethod
    def can_update(self, log: Log) -> bool:
        """Return False where `log` changes what the fit rests on, so that only a new fit would be sound."""

    @abstractmethod
    def updated(self, log: Log, progress: Progress = silent) -> Any:
        """Return a new model, and report to `progress`. `log` holds all answers, the earlier ones included."""


class TracesMastery(ABC):
    """Mastery is the share of credit expected now on a typical question of a concept."""

    @abstractmethod
    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        """`student, concept, mastery, low, high, answers` at `at` (default `log.now`), from answers up to it.

        One row for each student and each concept with a question. `low` to `high` is an interval of
        probability `INTERVAL`, or NaN for a model that has none.
        """

    @abstractmethod
    def history(self, log: Log) -> pd.DataFrame:
        """`student, step, question, concept, correct, before, after`, for each concept of each answer.

        `step` counts a student's answers from 1. `before` is just before the answer, after any forgetting.
        """

    @abstractmethod
    def timeline(self, log: Log) -> pd.DataFrame:
        """Return the mastery of the one student in `log` just after each answer: a row a step, a column a concept."""


class FollowsClasses(TracesMastery):
    """Mastery rests on each class's level, which is fitted apart from the predictions and changes none."""

    # `fit` follows the classes of its training students, unless the caller is about to follow others.
    follows_training = True

    @abstractmethod
    def following(self, log: Log) -> Self:
        """A copy whose mastery is fitted on these answers alone. For an earlier day, give `log.until(that)`."""

    @abstractmethod
    def rounds(self, log: Log) -> pd.DataFrame | None:
        """A row for each concept of each answer; None if `log` has work that the model has not followed.

        answer: its place in `log.answers`.
        round: a number that rises with time within a class and concept.
        mastery: the student's, after that sitting.
        margin: half the width of the interval of the class's level as known then, in logits of mastery.
        spread: the variance between a concept's questions, on that same scale.
        whole, retaught: whether enough of the class took part, and whether the round follows a reteaching.
        """
