"""A run: a trained model with its report."""

import json
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.data.saving import save_files
from ktmodels.data.zones import checked_zone
from ktmodels.errors import DeviceError, TrainingError, UnusableFileError, UserError
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.hierarchy import LearnsHierarchy
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.completion import is_built_in
from ktmodels.models.contract import Learned, Model, TracesMastery, copy_on, device_for
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.registry import model_class, model_names
from ktmodels.models.settings import parse_settings
from ktmodels.training import run_file
from ktmodels.training.forecast import forecast
from ktmodels.training.report import Report
from ktmodels.training.roster import Roster, course_of
from ktmodels.training.soundness import Figures, UnsoundRunError, watched
from ktmodels.wording import quoted

_STUDENTS_TRIED = 12


@dataclass(frozen=True, eq=False)
class Run:
    """A trained `model` with the `report` of its training. Get one from `train` or `Run.load`.

    One that `is_doubted` has a built-in model from a file, which is then the likely cause of any failure.
    """

    model: Model
    report: Report
    is_doubted: bool = field(default=False, repr=False)

    def predict(self, log: Log) -> pd.DataFrame:
        """Predict each answer of `log` from that student's earlier ones. The students may be new.

        The table has `student, question, correct, p`, in the order of the input's rows. A row without a result,
        as `ReadOptions(keep_unanswered=True)` keeps, gets a chance and changes no other.
        """
        rows = log.answers[["student", "question", "correct"]]
        return rows.assign(p=self._watched(partial(forecast, self.model, log))).sort_index()

    def roster(self, log: Log | None = None, *, zone: str | None = None) -> Roster:
        """Follow students one answer at a time, from their answers in `log`.

        Without a log, nobody has answered yet, and the questions are those of the training. Days are counted in
        `zone`, which is by default the log's, or else UTC.
        """
        log = course_of(self.model.curriculum) if log is None else log
        log = log if zone is None else replace(log, zone=checked_zone(zone))
        return Roster(self.model, log, is_doubted=self.is_doubted)

    def mastery(self, log: Log, at: date | str | None = None) -> pd.DataFrame:
        """Give each student of `log` their mastery of each concept, from their answers up to `at`.

        `at` is a day or a time, as `Log.moment` reads it, and by default that of the latest answer. The table
        has `student, concept, mastery, low, high, answers`.
        """
        log = _with_answers(log)
        if at is not None and log.now is None:
            raise UserError("These answers have no dates, so they have no earlier days. Leave out `at`.")
        return self._watched(partial(self._tracer().mastery, log, None if at is None else log.moment(at)))

    def history(self, log: Log) -> pd.DataFrame:
        """Give mastery just before and just after each answer of `log`, for each of the answer's concepts.

        The table has `student, step, question, concept, correct, before, after`.
        """
        return self._watched(partial(self._tracer().history, _with_answers(log)))

    def on(self, device: str) -> Self:
        """Return this run as one that predicts on `device`: auto, cpu, cuda, cuda:N or mps.

        A GPU is tried first. If it fails or differs from the CPU, the run stays on the CPU and logs a warning.
        """
        moved, _ = move(self.model, device)
        return self if moved is self.model else replace(self, model=moved)

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        learned = self.model.learned()
        description = {"report": self.report.to_dict(), "model": learned.facts}
        if not is_built_in(type(self.model)):
            description["curriculum"] = self.model.curriculum.to_facts()
        return run_file.pack(description, learned.arrays)

    @classmethod
    def from_bytes(cls, data: bytes, model: type[Model] | None = None) -> Self:
        """Read a run from the `data` of its file. It comes back on the CPU, wherever it was trained.

        `model` is as for `load`.
        """
        description, arrays = run_file.unpack(data)
        try:
            # JSON can spell infinity, as 1e999, and half a character, which no table can hold.
            json.dumps(description, allow_nan=False)
            json.dumps([description["model"], description.get("curriculum")], ensure_ascii=False).encode()
            report = Report.from_dict(description["report"])
            kind = _class_of(report, model)
            restored = kind(parse_settings(kind, report.settings), seed=report.seed)
            if not is_built_in(kind):
                restored.curriculum = Curriculum.from_facts(description["curriculum"])
            restored.restore(Learned(description["model"], arrays))
            return cls(restored, report, is_built_in(kind))
        except TrainingError as error:
            needed = "Mastery Lens" if is_built_in(kind) else kind.name
            raise UnusableFileError(f"This run needs another version of {needed}. {error}") from error
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise run_file.damaged() from error

    def save(self, path: str | PathLike[str]) -> None:
        """Write the run to one file at `path`, which holds no student's id or state."""
        save_files({Path(path): self.to_bytes()})

    @classmethod
    def load(
        cls, path: str | PathLike[str], model: type[Model] | None = None, *, device: str = "cpu"
    ) -> Self:
        """Read the run that was saved at `path`, or downloaded from the Models page.

        The file holds no code, so give the class of a `model` of your own. It warns if that has been edited.
        `device` is as for `on`.
        """
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise UnusableFileError(f"Can't read {path}: {error.strerror}. Check the path.") from error
        run = cls.from_bytes(data, model)
        if warning := run.report.code_warning(type(run.model)):
            warnings.warn(warning, stacklevel=2)
        return run.on(device)

    def _watched(self, work: Callable[[], Figures]) -> Figures:
        return watched(self.model, work, is_doubted=self.is_doubted)

    def _tracer(self) -> TracesMastery:
        if not isinstance(self.model, TracesMastery):
            raise UserError(
                f"{self.report.model} predicts answers but gives no mastery. Train another model."
            )
        return self.model


def move(model: Model, device: str) -> tuple[Model, str]:
    """Return the `model` as `Run.on` puts it on `device`, and the fault that kept it from a GPU, if any."""
    device = device_for(type(model), device)
    if device == model.device or not model.uses_device:
        return model, ""
    moved = copy_on(model, device)
    if device != "cpu":
        from ktmodels.training.trial_prediction import require_same_predictions  # It imports this module.

        try:
            require_same_predictions(moved)
        except DeviceError as error:
            logging.getLogger(__name__).warning(
                "%s So it predicts on the CPU. `masterylens doctor` tells more.", error
            )
            return move(model, "cpu")[0], str(error)
    return moved, ""


def require_sound(run: Run, log: Log) -> None:
    """Try a `run` from elsewhere on a few students of `log`."""
    if (few := log.of_students(log.students[:_STUDENTS_TRIED])).answers.empty:
        return
    doubted = replace(run, is_doubted=True)
    try:
        doubted.predict(few)
        if isinstance(run.model, TracesMastery):
            doubted.mastery(few)
        if run.is_doubted:
            watched(run.model, partial(_use_abilities, run.model, few.of_students(few.students[:1])))
    except UnsoundRunError:
        raise
    except UserError:  # Such as a missing download. It says so again when the run is used.
        pass


def _use_abilities(model: Model, log: Log) -> np.ndarray:
    """Ask of the `model` all that pages do, for the one student in `log`. Returns the figures that must be shares."""
    shares: list[Any] = [[]]
    if isinstance(model, TracesMastery):
        model.timeline(log)
        shares.append(model.history(log)["after"])
    if isinstance(model, AttendsToEdges):
        shares.append(model.attention(log, [1])["weight"])
    if isinstance(model, StatesUnderLoad):
        _ = model.representations(log), model.load_index(log)
    if isinstance(model, WeighsModalities):
        shares.append(model.gates(log)[list(model.columns_read)])
    if isinstance(model, EstimatesLoad):
        _ = model.rated_levels(log), np.isfinite(model.rating_scale or 0)
        shares.append(model.load(log)[["load", "p_under", "p_over"]])
    if isinstance(model, LearnsHierarchy):
        places, *figures = model.hierarchy()
        _ = np.isfinite(figures)
        shares.append(places[["x", "y"]].abs())
    return np.concatenate(list(map(np.ravel, shares)))


def _with_answers(log: Log) -> Log:
    if (answered := log.answered()).answers.empty:
        raise UserError("This log has no row with a result, and mastery rests on results. Add some first.")
    return answered


def _class_of(report: Report, given: type[Model] | None) -> type[Model]:
    if given is None and report.model not in model_names():
        raise UnusableFileError(
            f"This run is of the model {quoted(report.model)}, which is not here, and a run file holds no code. "
            "If it is a researcher's own, an owner adds it on the Models page or with `masterylens model add`; "
            "in Python, give its class to Run.load. If not, it needs another version of Mastery Lens."
        )
    kind = model_class(given or report.model)
    if kind.name != report.model:
        raise UnusableFileError(
            f"This run is of {quoted(report.model)}, not {kind.name}. Give that model's class."
        )
    return kind
