"""What a finished study found: its tables, and their figures as a reader sees them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ktmodels.wording import listed, quoted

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

# The kinds of slice.
COLD_START, DOMAIN, CLASS = "cold start", "domain", "class"
BEST, REFERENCE, BETTER, WORSE = "best", "reference", "better", "worse"
UNCLEAR, IDENTICAL, TOO_FEW = "no clear difference", "same predictions", "too few to tell"
# With fewer, the luck of training passes for a difference between models.
LEAST_SEEDS = 3
TOO_FEW_SEEDS = f"needs {LEAST_SEEDS} seeds"

_NONE = "–"
_FINDINGS = {
    BETTER: "Clearly better",
    WORSE: "Clearly worse",
    UNCLEAR: "No clear difference",
    IDENTICAL: "The same predictions",
    TOO_FEW: "Too few answers to tell",
    TOO_FEW_SEEDS: f"Different here, but it takes {LEAST_SEEDS} seeds to tell",
}


@dataclass(frozen=True, eq=False)
class Results:
    """A finished study. `results[name]` is one of its `TABLES`, and `data` is a digest of the data and split."""

    tables: Mapping[str, pd.DataFrame]
    protocol: str
    method: str
    failures: Sequence[str]
    notes: Sequence[str]
    data: str

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]


def readable_scores(results: Results) -> pd.DataFrame:
    """Give the scores of `results` with a figure and its interval in one cell."""
    table = results["scores"]
    figures = {
        title: with_interval(table, name, f"{name}_low", f"{name}_high") for name, title in METRICS.items()
    }
    return pd.DataFrame(
        {
            "Model": table["label"].tolist(),
            "AUC": figures["AUC"],
            "Δ AUC": with_interval(table, "difference", "difference_low", "difference_high", "+"),
            "p": p_values(table),
            "Verdict": table["verdict"].tolist(),
        }
        | figures
        | {
            "Moves against": written(table["against"], ".1%"),
            "Seconds": written(table["seconds"], ",.1f"),
            "Parameters": written(table["parameters"], ",.0f"),
            "kB": written(table["kilobytes"], ",.0f"),
        }
    )


def conclusion(results: Results) -> str:
    """Say what the AUCs of `results` show, and no more."""
    table = results["scores"]
    leads = table["verdict"].isin([BEST, REFERENCE])
    if len(table) == 1 or not leads.any():
        return (
            "; ".join(
                f"{quoted(label)} has an AUC of {short(auc)}"
                for label, auc in table[["label", "auc"]].to_numpy()
            )
            + "."
        )
    lead = table[leads].iloc[0]
    standing = "has the highest AUC," if lead["verdict"] == BEST else "is the reference, with an AUC of"
    others = table[~leads].groupby("verdict", sort=False)["label"]
    found = [
        f"{_FINDINGS.get(str(verdict), verdict)}: {listed(labels, most=4)}." for verdict, labels in others
    ]
    return " ".join([f"{quoted(lead['label'])} {standing} {short(lead['auc'])}.", *found])


def about(results: Results) -> list[str]:
    """List the sentences that say what these `results` rest on and, with that table, their slices."""
    digest = f"Digest of the data and split: {results.data}."
    kinds = results["slices"]["kind"].unique() if "slices" in results.tables else []
    sliced = [f"Slices by {kind}: {said}" for kind in kinds if (said := correction(results, kind))]
    return [results.protocol, results.method, *sliced, *results.failures, *results.notes, digest]


def comparisons(entries: int, has_reference: bool) -> int:
    """Count the comparisons to correct for. Without a reference, any pair of `entries` could be the one shown."""
    return max(entries - 1 if has_reference else entries * (entries - 1) // 2, 1)


def correction(results: Results, kind: str | None = None) -> str:
    """Say how the differences in `results` were corrected: overall, or in the slices of this `kind`."""
    overall, slices = results["differences"], 1
    if (entries := overall["label"].nunique()) < 2:
        return ""
    pairs = comparisons(entries, REFERENCE in overall["verdict"].array)
    if kind is not None:
        slices = results["slices"].loc[results["slices"]["kind"] == kind, "slice"].nunique()
    if pairs * slices == 1:
        return "One comparison, which needs no correction."
    each = f", {pairs:,} in each of {slices:,} slices" if slices > 1 else ""
    return f"Bonferroni's correction is for {pairs * slices:,} comparisons{each}."


def short(number: float, sign: str = "") -> str:
    """Write `number` to four decimals, without its leading zero. A `sign` of "+" marks positive numbers too."""
    return _NONE if pd.isna(number) else re.sub(r"\b0\.", ".", f"{number:{sign}.4f}").replace("-", "−")


def with_interval(table: pd.DataFrame, value: str, low: str, high: str, sign: str = "") -> list[str]:
    """Write the column `value` of `table` as `short` does, each with its interval from `low` to `high`."""
    return [
        short(at, sign) + ("" if pd.isna(a) else f" [{short(a, sign)}, {short(b, sign)}]")
        for at, a, b in table[[value, low, high]].to_numpy(float)
    ]


def written(values: pd.Series, form: str) -> list[str]:
    """Write each of `values` in the format `form`, and a missing one as a dash."""
    return [_NONE if pd.isna(value) else format(value, form) for value in values]


def p_values(table: pd.DataFrame) -> list[str]:
    return ["<0.001" if cell == "0.000" else cell for cell in written(table["p"], ".3f")]
