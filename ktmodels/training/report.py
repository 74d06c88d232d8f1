"""What a run says about itself."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from ktmodels.models.contract import Model
from ktmodels.models.sources import source_digest

_FIGURE = int | float | None


@dataclass(frozen=True)
class Report:
    """`scores` and `baseline` hold auc, accuracy, rmse, f1, log_loss and calibration_error.

    Both are None for a course too small to score, and a single figure is None where it is undefined.
    `baseline` predicts each question's success rate in training, on the same held-out answers.
    """

    model: str
    settings: dict[str, Any]
    default_settings: bool
    seed: int
    device: str
    seconds: float
    protocol: str
    scores: dict[str, float | None] | None
    baseline: dict[str, float | None] | None
    auc_interval: tuple[float, float] | None  # 95%, from resampling students
    calibration: list[dict[str, float]]  # predicted, observed, answers
    curve: list[dict[str, float]]  # epoch, train_loss, validation_loss, validation_auc
    notes: list[str]
    answers: int = 0  # in the course when it was last trained in full; a run of format 1 does not say
    code: str = ""  # a digest of the files of a researcher's own model

    def code_warning(self, kind: type[Model]) -> str:
        """A sentence if `kind`, the model's class today, is known to have other code than at the training."""
        if not self.code or source_digest(kind) in ("", self.code):
            return ""
        return (
            f"The code of {self.model} has changed since this run was trained. Its predictions come from the new "
            "code, and its scores from the old. Train it again to bring them together."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, with no NaN."""
        return json.loads(json.dumps(asdict(self), allow_nan=False))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError where the `fields` are not a report's."""
        interval = fields["auc_interval"]
        values: dict[str, Any] = {**fields, "auc_interval": None if interval is None else tuple(interval)}
        if not (report := cls(**values))._is_well_formed():
            raise TypeError("a field of the report is of another kind")
        return report

    def _is_well_formed(self) -> bool:
        def are(values: Iterable[object], kind: Any) -> bool:
            return all(isinstance(value, kind) for value in values)

        def has_figures(row: object, *names: str) -> bool:
            return isinstance(row, dict) and row.keys() >= set(names) and are(row.values(), _FIGURE)

        scored = [] if self.scores is None and self.baseline is None else [self.scores, self.baseline]
        low, high = (0, 1) if self.auc_interval is None else self.auc_interval
        return (
            are((self.model, self.device, self.protocol, self.code), str)
            and are((self.default_settings, self.seed, self.answers), int)
            and are((self.seconds, low, high), int | float)
            and 0 <= self.seconds < math.inf
            and isinstance(self.settings, dict)
            and are((self.calibration, self.curve, self.notes), list)
            and all(has_figures(scores, "auc", "rmse", "log_loss") for scores in scored)
            and all(has_figures(each, "predicted", "observed", "answers") for each in self.calibration)
            and are(self.curve, dict)  # A researcher's model chooses what is in its points.
        )
