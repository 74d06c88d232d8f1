"""How much stands behind a mastery figure, and how to say so."""

import numpy as np
import pandas as pd

from ktmodels.data.log import Log
from ktmodels.wording import counted, percent

ENOUGH_ANSWERS = 3
NO_ANSWERS, TOO_FEW, ENOUGH = "no answers yet", "too few to say", "enough"
NO_DOMAIN = "No domain"


def with_evidence(mastery: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Add `domain`, `right` and `evidence`, and group each student's concepts by domain.

    `log` holds the answers that `mastery` was worked out from.
    """
    concepts = concepts_by_domain(log, mastery["concept"].unique())
    answered = log.answers[log.answers["student"].isin(mastery["student"].unique())]
    tagged = answered[["student", "question", "correct"]].astype({"correct": int}).merge(log.tags)
    right = tagged.groupby(["student", "concept"], as_index=False).agg(right=("correct", "sum"))
    table = concepts.merge(mastery).merge(right, how="left").fillna({"right": 0}).astype({"right": int})
    answers = table["answers"]
    table["evidence"] = np.select([answers == 0, answers < ENOUGH_ANSWERS], [NO_ANSWERS, TOO_FEW], ENOUGH)
    return table[["student", "domain", "concept", "mastery", "low", "high", "answers", "right", "evidence"]]


def concepts_by_domain(log: Log, names: pd.Index) -> pd.DataFrame:
    """`concept, domain` for these names: domains in the course's order, then concepts in theirs."""
    listed = log.concepts.loc[log.concepts["concept"].isin(names), ["concept", "domain"]]
    unlisted = pd.DataFrame(
        {"concept": pd.Index(names).difference(listed["concept"], sort=False), "domain": ""}
    )
    concepts = pd.concat([listed, unlisted], ignore_index=True).astype("str")
    rank = np.where(concepts["domain"] == "", len(concepts), pd.factorize(concepts["domain"])[0])
    return concepts.replace({"domain": {"": NO_DOMAIN}}).iloc[np.argsort(rank, kind="stable")]


def describe(table: pd.DataFrame) -> list[list[str]]:
    """For each row of `with_evidence`, short lines on the value, its interval and its evidence.

    They name its `level` where the table has that column.
    """
    rows = table.reindex(columns=["mastery", "low", "high", "answers", "right", "level"], fill_value="")
    return [_lines(*row) for row in rows.itertuples(index=False)]


def _lines(mastery: float, low: float, high: float, answers: int, right: int, level: str) -> list[str]:
    if answers == 0:
        return ["No answers yet"]
    value = percent(mastery) + (
        "" if np.isnan(low) else f", likely between {percent(low)} and {percent(high)}"
    )
    tally = f"{right:,} of {counted(answers, 'answer')} fully right"
    if answers < ENOUGH_ANSWERS:
        return ["Too few answers to say", f"Rough guess {value}", tally]
    return [f"{level}: mastery {value}" if level else f"Mastery {value}", tally]
