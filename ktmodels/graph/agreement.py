"""How far reviewers agree with each other, and with each proposing model."""

import pandas as pd

from ktmodels.data.form import ACCEPTED, REJECTED


def fleiss_kappa(edges: pd.DataFrame) -> float | None:
    """Over the edges with two votes or more, each weighing the same. None where it is undefined."""
    counts = edges.loc[edges["accepts"] + edges["rejects"] >= 2, ["accepts", "rejects"]]
    votes = counts.sum(axis="columns")
    observed = ((counts * (counts - 1)).sum(axis="columns") / (votes * (votes - 1))).mean()
    by_chance = (counts.div(votes, axis="index").mean() ** 2).sum()
    return None if counts.empty or by_chance == 1 else float((observed - by_chance) / (1 - by_chance))


def disagreements(edges: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
    """Every vote on an edge in dispute."""
    disputed = edges.loc[edges["disputed"], ["key", "source", "target", "kind"]]
    return disputed.merge(votes, left_on="key", right_on="edge").drop(columns=["key", "edge"])


def by_model(edges: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """For each proposing model: its edges, the accepted share of those reviewed, kappa and mean ratings."""
    rows = []
    for model, own in edges[edges["model"] != ""].groupby("model", sort=False):
        decided = own["status"].isin([ACCEPTED, REJECTED]) & ~own["displaced"]
        reviewed, rated = own[decided | own["disputed"]], ratings[ratings["model"] == model]
        rows.append(
            {"model": model, "proposed": len(own), "reviewed": len(reviewed)}
            | {"accepted": (reviewed["status"] == ACCEPTED).mean(), "kappa": fleiss_kappa(own)}
            | {"raters": len(rated), **rated[["rationality", "consistency"]].astype(float).mean()}
        )
    return pd.DataFrame(rows)
