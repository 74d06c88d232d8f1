"""Whether real students with an alert did worse afterwards than classmates with the same marks and no alert.

python -m benchmarks.alerts_backtest FOLDER [--classes 40] [--tuning] [--data-sets NAME ...]

Held back can't occur, since no data set has both prerequisites and several answers on each concept. What it
starts from, being far behind on a concept, is scored though it is no alert.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.preprocessing import SplineTransformer

from benchmarks.real_classes import DATA_SETS, Cut, cuts
from ktmodels.insights.teaching.alerts import SLIPPING, STUCK, far_behind, slipping, standing, stuck
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.insights.teaching.classwork import Classwork

ONE_CONCEPT = "Far behind on a concept"
NEXT_OVERALL, NEXT_ON_CONCEPT = 20, 5
LEAST_FLAGGED = 5
LEVEL = 0.95
_CELL = ["student", "concept"]


def outcomes(cut: Cut) -> pd.DataFrame:
    """For each `alert`, the students (and concepts) that could have it, and whether they are `flagged`.

    `marks` are on the concept, `overall` on everything, and `later` is the mean of the next `weight` answers.
    """
    work = Classwork.of(cut.past)
    overall = _marks(work.answers.assign(concept=""), cut.future.assign(concept=""), NEXT_OVERALL)
    on_concepts = _marks(work.answers.merge(work.tags), cut.future, NEXT_ON_CONCEPT)
    cells = standing(work.compared.merge(work.tags))
    behind = pd.MultiIndex.from_frame(cells.loc[far_behind(cells), _CELL])
    tables = [
        overall.assign(
            alert=SLIPPING, flagged=overall["student"].isin([alert.student for alert in slipping(work)])
        ),
        overall.assign(alert=STUCK, flagged=overall["student"].isin(stuck(work)["student"])),
        on_concepts.assign(
            alert=ONE_CONCEPT, flagged=pd.MultiIndex.from_frame(on_concepts[_CELL]).isin(behind)
        ),
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(overall=table["student"].map(overall.set_index("student")["marks"]))


def _marks(past: pd.DataFrame, future: pd.DataFrame, following: int) -> pd.DataFrame:
    before = past.groupby(_CELL)["credit"].agg(marks="mean", answers="size")
    after = future.groupby(_CELL).head(following).groupby(_CELL)["credit"].agg(later="mean", weight="size")
    return before[before["answers"] >= ENOUGH_ANSWERS].join(after, how="inner").reset_index()


def beyond_marks(table: pd.DataFrame) -> pd.DataFrame:
    """Add `later_left` and `flagged_left`: what is left of each, given the cut, the concept and the marks."""
    curves = SplineTransformer(n_knots=4).fit_transform(table[["marks", "overall"]])
    values = pd.DataFrame(np.c_[table[["later", "flagged"]].astype(float), curves], index=table.index)
    weight, peers = table["weight"], [table["cut"], table["concept"]]
    totals = values.mul(weight, axis="index").groupby(peers).transform("sum")
    centred = (values - totals.div(weight.groupby(peers).transform("sum"), axis="index")).to_numpy()
    scaled = centred * np.sqrt(weight.to_numpy())[:, None]
    left = scaled[:, :2] - scaled[:, 2:] @ np.linalg.lstsq(scaled[:, 2:], scaled[:, :2], rcond=1e-8)[0]
    return table.assign(later_left=left[:, 0], flagged_left=left[:, 1])


def difference(table: pd.DataFrame) -> dict[str, float]:
    """From `beyond_marks`: the flag's coefficient in points, with a jackknife that leaves out whole students.

    The same student recurs between draws and cuts, so the rows are far from independent.
    """
    students = table[table["flagged"]].groupby(["data_set", "student"]).ngroups
    counts = {"flags": table["flagged"].sum(), "students": students}
    if students < LEAST_FLAGGED:
        return counts
    terms = table[["later_left", "flagged_left"]].mul(table["flagged_left"], axis="index")
    product, square = terms.groupby([table["data_set"], table["student"]]).sum().to_numpy().T
    estimate = product.sum() / square.sum()
    without = (product.sum() - product) / (square.sum() - square)
    margin = stats.t.ppf(0.5 + LEVEL / 2, students - 1) * np.sqrt((len(without) - 1) * without.var())
    points = {"difference": estimate, "low": estimate - margin, "high": estimate + margin}
    return counts | {name: 100 * value for name, value in points.items()}


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """From `outcomes` with `data_set` and `cut`: each alert on each data set, and on all of them."""
    rows: dict[tuple, dict[str, float]] = {}
    for alert, cells in table.groupby("alert", sort=False):
        parts = {name: beyond_marks(part) for name, part in cells.groupby("data_set", sort=False)}
        parts["all"] = pd.concat(parts)
        rows |= {(alert, name): difference(part) for name, part in parts.items()}
    return pd.DataFrame.from_dict(rows, orient="index").loc[list(rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", type=int, default=40)
    parser.add_argument("--tuning", action="store_true", help="other draws, without the test students")
    parser.add_argument("--data-sets", nargs="+", default=DATA_SETS, choices=DATA_SETS)
    options = parser.parse_args()
    table = pd.concat(
        (
            outcomes(cut).assign(data_set=name, cut=number)
            for name in options.data_sets
            for number, cut in enumerate(
                cuts(options.folder, name, classes=options.classes, tuning=options.tuning)
            )
        ),
        ignore_index=True,
    )
    print(f"Later marks with the alert, less those without it, in points, with a {LEVEL:.0%} interval")
    print(summary(table).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
