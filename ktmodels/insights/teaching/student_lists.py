"""One student's concepts as lists: where they need help, what is shaky or secure, and what comes next."""

import pandas as pd

from ktmodels.data.log import Log
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.insights.teaching.prerequisites import ready_to_learn, weak_foundations
from ktmodels.wording import listed

READY = "Ready to learn"


def student_lists(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """From one student's `with_levels`: `list, concept, mastery, low, high, answers, note`, weakest first."""
    known = table[table["level"] != ""].sort_values("mastery", kind="stable")
    first = weak_foundations(table, log).groupby("concept")["prerequisite"].agg(list)
    notes = [f"start with {listed(first[name][:1])}" if name in first else "" for name in known["concept"]]
    ready = ready_to_learn(table, log)
    reasons = [
        f"secure on {listed(earlier, most=2)}" if earlier else "needs nothing first"
        for earlier in ready["builds_on"]
    ]
    lists = pd.concat([known.assign(list=known["level"], note=notes), ready.assign(list=READY, note=reasons)])
    return lists[["list", "concept", "mastery", "low", "high", "answers", "note"]].reset_index(drop=True)


def list_meanings(thresholds: Thresholds) -> dict[str, str]:
    levels = {level: f"Mastery {span}" for level, span in thresholds.spans().items()}
    return levels | {READY: "Barely begun, and what it builds on is secure"}
