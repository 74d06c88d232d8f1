"""Reviewing edges: which to review first, and how far reviewers agree with each other and with each model."""

import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, PREREQUISITE, PROPOSED, REJECTED
from ktmodels.graph.ancestry import Ancestry
from ktmodels.graph.evidence import AGAINST, SUPPORTED
from ktmodels.graph.rules import prerequisite_graph

_DOUBT_WITHOUT_CONFIDENCE = 0.5
_DOUBT_LEFT_BY_SUPPORT = 0.5


def own_votes(votes: pd.DataFrame, reviewer: str) -> pd.DataFrame:
    """Return the `reviewer`'s `votes`, by edge."""
    return votes[votes["reviewer"].str.casefold() == reviewer.casefold()].set_index("edge")


def waiting_for(
    edges: pd.DataFrame, votes: pd.DataFrame, reviewer: str, *, second_opinion: bool
) -> pd.DataFrame:
    """Return the `edges` that `reviewer` has no vote on in `votes`: open ones or, for a `second_opinion`, decided."""
    own = own_votes(votes, reviewer).query("verdict != ''").index
    is_open = edges["status"] == PROPOSED
    return edges[(is_open != second_opinion) & ~edges["displaced"] & ~edges["key"].isin(own)]


def review_queue(waiting: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Return those of the graph's `edges` that are `waiting`, the most doubtful and consequential first.

    `waiting` needs the evidence's `verdict`, and gains how many concepts each `affects`.
    """
    graph = prerequisite_graph(edges)
    descendants = Ancestry[str](graph.reverse(copy=False))
    later = {concept: descendants[concept].bit_count() for concept in graph}
    affects = 1 + waiting["target"].map(later).where(waiting["kind"] == PREREQUISITE).fillna(0).astype(int)
    doubt = (1 - waiting["confidence"]).fillna(_DOUBT_WITHOUT_CONFIDENCE)
    doubt = doubt.mask(waiting["verdict"] == SUPPORTED, doubt * _DOUBT_LEFT_BY_SUPPORT)
    doubt = doubt.mask((waiting["verdict"] == AGAINST) | waiting["disputed"], 1.0)
    priority = doubt * np.log2(1 + affects)
    return waiting.assign(affects=affects).loc[priority.sort_values(ascending=False, kind="stable").index]


def fleiss_kappa(edges: pd.DataFrame) -> float | None:
    """Return Fleiss' kappa over those of `edges` that have two votes or more, or None if it is undefined."""
    counts = edges.loc[edges["accepts"] + edges["rejects"] >= 2, ["accepts", "rejects"]]
    votes = counts.sum(axis="columns")
    observed = ((counts * (counts - 1)).sum(axis="columns") / (votes * (votes - 1))).mean()
    by_chance = (counts.div(votes, axis="index").mean() ** 2).sum()
    return None if counts.empty or by_chance == 1 else float((observed - by_chance) / (1 - by_chance))


def agreement_by_model(edges: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Sum up `edges` and reviewers' `ratings` for each proposing model.

    A row has its numbers of edges, the accepted share of those reviewed, kappa and the mean ratings.
    """
    rows = []
    for model, own in edges[edges["model"] != ""].groupby("model", sort=False):
        decided = own["status"].isin([ACCEPTED, REJECTED])
        reviewed, rated = own[decided | own["disputed"]], ratings[ratings["model"] == model]
        rows.append(
            {"model": model, "proposed": len(own), "reviewed": len(reviewed)}
            | {"accepted": (reviewed["status"] == ACCEPTED).mean(), "kappa": fleiss_kappa(own)}
            | {"raters": len(rated), **rated[["rationality", "consistency"]].astype(float).mean()}
        )
    return pd.DataFrame(rows)
