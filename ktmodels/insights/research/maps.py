"""What the maps of load share: which answers are drawn, their layout, and how well it parts the load groups."""

import numpy as np
import pandas as pd

from ktmodels.data.cognitive_load import FACTORS
from ktmodels.errors import UserError

NEIGHBOURS = 15
SEPARATION = (
    f"Separation is the share of a point's {NEIGHBOURS} nearest neighbours, from other students, that are in its "
    "load group."
)
MOST_POINTS = 3000  # UMAP takes a much slower path from 4,096.
LEAST_POINTS = 60
ANSWER_COLUMNS = ["student", "step", "question", "correct", "domain", *FACTORS, "load", "group"]
_RESAMPLES = 500
_WIDEST_GAP = 0.04


def too_small(answers: int, students: int) -> str:
    """Say why a course of this size gets no map. It is empty if it gets one."""
    if answers >= LEAST_POINTS and students > 1:
        return ""
    return (
        f"The course is too small for a map, which takes {LEAST_POINTS} answers from at least 2 students. "
        "Import more answers."
    )


def shuffled_rows(answers: pd.DataFrame) -> np.ndarray:
    """Give the places of `answers`, a table of `LoadIndex`, in an order that looks random. Too few are refused.

    It rests on what students answered, so neither their ids nor their order in a file can change it or be read
    from it.
    """
    if reason := too_small(len(answers), answers["student"].nunique()):
        raise UserError(reason)
    each = pd.util.hash_pandas_object(answers.drop(columns="student"), index=False)
    history = each.groupby(answers["student"], sort=False).transform("sum")
    return np.argsort(pd.util.hash_array((each ^ history).to_numpy()), kind="stable")


def lay_out(
    answers: pd.DataFrame, vectors: np.ndarray, name: str, *, quick: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Place `answers` by their `vectors`, by UMAP or, if `quick`, by PCA, on a map with this `name`.

    The first table is `answers` with `map`, and `x` and `y` from 0 to 1. The second has the map's `separation`.
    """
    places = (_pca if quick else _umap)(vectors).astype(float)
    groups, students = (pd.factorize(answers[column])[0] for column in ("group", "student"))
    scores = {"map": name, "method": "PCA" if quick else "UMAP", **separation(places, groups, students)}
    x, y = (_across_the_map(values, 1 if quick else _WIDEST_GAP) for values in places.T)
    return answers.assign(map=name, x=x, y=y).reset_index(drop=True), pd.DataFrame([scores])


def separation(places: np.ndarray, groups: np.ndarray, students: np.ndarray) -> dict[str, float]:
    """`agreement`: the share of a point's nearest neighbours that are in its group, with a 95% interval.

    Only other students' points count, since one student's neighbouring answers are alike in any case.
    `chance` is the share on a shuffled map.
    """
    from scipy.spatial.distance import cdist

    others = students[:, None] != students
    distances = np.where(others, cdist(places, places), np.inf)
    nearest = np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    counted = np.take_along_axis(others, nearest, axis=1)
    agreed = ((groups[nearest] == groups[:, None]) & counted).sum(1) / counted.sum(1)
    sums, counts = np.bincount(students, agreed), np.bincount(students)
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.quantile(sums[drawn].sum(1) / counts[drawn].sum(1), [0.025, 0.975])
    chance = (groups[:, None] == groups)[others].mean()
    return {"agreement": agreed.mean(), "low": low, "high": high, "chance": chance}


def answers_inside(points: pd.DataFrame, loop: np.ndarray) -> pd.DataFrame:
    """Give the answers whose `points`, of one map, lie within a `loop` of (x, y) corners, by student and step."""
    from matplotlib.path import Path

    inside = points[Path(loop).contains_points(points[["x", "y"]].to_numpy())]
    return inside.drop(columns=["map", "x", "y"]).sort_values(["student", "step"], ignore_index=True)


def _across_the_map(values: np.ndarray, widest_gap: float) -> np.ndarray:
    """From 0 to 1, with empty stretches cut down: how far apart UMAP puts its islands means nothing."""
    distinct, place = np.unique(values, return_inverse=True)
    closed = np.diff(distinct, prepend=distinct[0]).clip(max=widest_gap * np.ptp(values)).cumsum()
    return (closed[place] / (closed[-1] or 1)).round(4)


def _pca(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T


def _umap(vectors: np.ndarray) -> np.ndarray:
    from umap import UMAP  # Compiles for most of a minute, the first time on a computer.

    layout = UMAP(
        n_neighbors=30,
        min_dist=0.3,
        n_epochs=200,
        init="pca",
        compatibility_layout=True,
        random_state=0,
        n_jobs=1,
    )
    return layout.fit_transform(vectors)
