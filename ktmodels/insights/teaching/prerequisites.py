"""What the accepted prerequisites say about a student's levels."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.insights.teaching.levels import NEEDS_HELP, SECURE, SHAKY


def accepted_prerequisites(log: Log) -> pd.DataFrame:
    """`prerequisite, concept`."""
    edges = log.edges[(log.edges["kind"] == PREREQUISITE) & (log.edges["status"] == ACCEPTED)]
    return pd.DataFrame({"prerequisite": edges["source"], "concept": edges["target"]})


def in_working_order(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The rows of `with_levels`, with `start_with`: for a concept that is not secure, the weakest of its
    prerequisites with which the student needs help.

    First come the prerequisites to start with, last the concepts that wait for one; else the weakest leads.
    """
    table = table.sort_values("mastery", kind="stable")
    weak = table.loc[table["level"] == NEEDS_HELP, ["student", "concept"]]
    unfinished = table.loc[table["level"].isin([NEEDS_HELP, SHAKY]), ["student", "concept"]]
    pairs = (
        weak.rename(columns={"concept": "prerequisite"}).merge(accepted_prerequisites(log)).merge(unfinished)
    )
    first = pairs.drop_duplicates(["student", "concept"]).rename(columns={"prerequisite": "start_with"})
    table = table.merge(first, how="left").fillna({"start_with": ""})
    cells = pd.MultiIndex.from_frame(table[["student", "concept"]])
    unlocks = cells.isin(pd.MultiIndex.from_frame(pairs[["student", "prerequisite"]]))
    return table.iloc[np.lexsort((~unlocks, table["start_with"] != ""))]


def ready_to_learn(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """From one student's `with_levels`: `concept, builds_on` for each concept that is not secure, though all
    its prerequisites are. One that has none counts if it has no level yet and something builds on it.
    """
    edges, levels = accepted_prerequisites(log), table.set_index("concept")["level"]
    secure, begun = levels.index[levels == SECURE], levels.index[levels != ""]
    blocked = edges.loc[~edges["prerequisite"].isin(secure), "concept"]
    openers = edges.loc[~edges["prerequisite"].isin(begun), "prerequisite"]
    linked = pd.concat([edges["concept"], openers]).drop_duplicates()
    ready = linked[~linked.isin(blocked) & ~linked.isin(secure)]
    earlier = defaultdict(list)
    for prerequisite, concept in edges.to_numpy():
        earlier[concept].append(prerequisite)
    builds_on = [earlier[concept] for concept in ready.tolist()]
    return pd.DataFrame({"concept": ready.array, "builds_on": builds_on})
