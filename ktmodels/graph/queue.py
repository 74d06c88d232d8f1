"""The order in which to review edges: the most doubtful and most consequential first."""

import networkx as nx
import numpy as np
import pandas as pd

from ktmodels.data.form import PREREQUISITE, PROPOSED
from ktmodels.graph.evidence import AGAINST, SUPPORTED
from ktmodels.graph.rules import prerequisite_graph

_DOUBT_WITHOUT_CONFIDENCE = 0.5
_DOUBT_LEFT_BY_SUPPORT = 0.5


def review_queue(
    edges: pd.DataFrame, votes: pd.DataFrame, reviewer: str, *, second_opinion: bool
) -> pd.DataFrame:
    """The edges that this reviewer has not voted on, with how many concepts each `affects`.

    `edges` has the evidence's `verdict`. The queue holds the open ones or, for a second opinion, the others.
    """
    own = votes.loc[votes["reviewer"].str.casefold() == reviewer.casefold(), "edge"]
    is_open = edges["status"] == PROPOSED
    waiting = edges[(is_open != second_opinion) & ~edges["displaced"] & ~edges["key"].isin(own)]

    graph = prerequisite_graph(edges)
    later = {target: len(nx.descendants(graph, target)) for target in set(waiting["target"]) & set(graph)}
    affects = 1 + waiting["target"].map(later).where(waiting["kind"] == PREREQUISITE).fillna(0).astype(int)
    doubt = (1 - waiting["confidence"]).fillna(_DOUBT_WITHOUT_CONFIDENCE)
    doubt = doubt.mask(waiting["verdict"] == SUPPORTED, doubt * _DOUBT_LEFT_BY_SUPPORT)
    doubt = doubt.mask((waiting["verdict"] == AGAINST) | waiting["disputed"], 1.0)
    priority = doubt * np.log2(1 + affects)
    return waiting.assign(affects=affects).loc[priority.sort_values(ascending=False, kind="stable").index]
