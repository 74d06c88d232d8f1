"""What the accepted prerequisites say about a student's levels."""

import pandas as pd

from ktmodels.data.form import ACCEPTED, PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.insights.teaching.levels import NEEDS_HELP, SECURE, SHAKY


def accepted_prerequisites(log: Log) -> pd.DataFrame:
    """`prerequisite, concept`."""
    edges = log.edges[(log.edges["kind"] == PREREQUISITE) & (log.edges["status"] == ACCEPTED)]
    return pd.DataFrame({"prerequisite": edges["source"], "concept": edges["target"]})


def weak_foundations(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """From `with_levels`: `student, concept, prerequisite`, where the concept is not yet secure and the
    student needs help with its prerequisite. The weakest prerequisite comes first.
    """
    weak = table[table["level"] == NEEDS_HELP].sort_values("mastery")
    foundations = weak[["student", "concept"]].rename(columns={"concept": "prerequisite"})
    unfinished = table.loc[table["level"].isin([NEEDS_HELP, SHAKY]), ["student", "concept"]]
    found = foundations.merge(accepted_prerequisites(log)).merge(unfinished)
    return found[["student", "concept", "prerequisite"]]


def ready_to_learn(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """From one student's `with_levels`: `concept, builds_on` for each concept with no level yet whose
    prerequisites are all secure. One that has none counts only if something builds on it.
    """
    edges, levels = accepted_prerequisites(log), table.set_index("concept")["level"]
    blocked = edges.loc[edges["prerequisite"].map(levels) != SECURE, "concept"]
    linked = pd.concat([edges["concept"], edges["prerequisite"]]).drop_duplicates()
    ready = linked[~linked.isin(blocked) & ~linked.isin(levels.index[levels != ""])]
    builds_on = [edges.loc[edges["concept"] == concept, "prerequisite"].tolist() for concept in ready]
    return pd.DataFrame({"concept": ready.array, "builds_on": builds_on})
