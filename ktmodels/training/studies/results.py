"""What a finished study found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "rmse": "RMSE",
    "log_loss": "Log loss",
    "calibration_error": "Calibration error",
}
HIGHER_IS_BETTER = ("auc", "accuracy")
PREDICTIONS = "predictions"
TABLES = (
    "scores",
    "differences",
    "slices",
    "sensitivity",
    "roc",
    "calibration",
    "runs",
    "trials",
    PREDICTIONS,
)

BEST, REFERENCE, BETTER, WORSE = "best", "reference", "better", "worse"
UNCLEAR, IDENTICAL, TOO_FEW = "no clear difference", "same predictions", "too few to tell"


@dataclass(frozen=True, eq=False)
class Results:
    """`tables` are named in `TABLES`. `data` is a digest of the data and split that every row shares."""

    tables: Mapping[str, pd.DataFrame]
    protocol: str
    method: str
    failures: Sequence[str]
    notes: Sequence[str]
    data: str

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]
