"""A run: a trained model with its report."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.errors import NotFoundError, TrainingError, UnusableFileError
from ktmodels.models.contract import Learned, Model
from ktmodels.models.registry import model_class
from ktmodels.models.settings import parse_settings
from ktmodels.training import run_file
from ktmodels.training.report import Report


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    report: Report

    def predict(self, log: Log) -> pd.DataFrame:
        """`student, question, correct, p`, in the order of the input's rows. The students may be new."""
        return log.answers[["student", "question", "correct"]].assign(p=self.model.predict(log)).sort_index()

    def to_bytes(self) -> bytes:
        learned = self.model.learned()
        return run_file.pack({"report": self.report.to_dict(), "model": learned.facts}, learned.arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The model comes back on the CPU, wherever it was trained."""
        description, arrays = run_file.unpack(data)
        try:
            report = Report.from_dict(description["report"])
            kind = model_class(report.model)
            model = kind(parse_settings(kind, report.settings), seed=report.seed)
            return cls(model.restore(Learned(description["model"], arrays)), report)
        except (NotFoundError, TrainingError) as error:
            raise UnusableFileError(f"This run needs another version of Mastery Lens. {error}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise run_file.damaged() from error

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise UnusableFileError(f"Can't read {path}: {error.strerror}. Check the path.") from error
        return cls.from_bytes(data)
