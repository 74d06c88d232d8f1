"""Relative load, which needs no run: each answer's, its spread, and what its low, medium and high groups hold."""

from collections.abc import Iterable

import pandas as pd

from ktmodels.data.cognitive_load import FACTORS, GROUPS, PARTS, LoadIndex
from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.training.splits import plan_splits

_BIN = 0.1


def relative_load(log: Log, students: Iterable[str] | None = None) -> pd.DataFrame:
    """Give the load of each answer of `log`, or of these `students` only, relative to the whole log.

    The table has `student, step, question, correct, domain`, the three factors, their parts, `load` and `group`.
    """
    return fit_index(log).table(log if students is None else log.of_students(students))


def fit_index(log: Log) -> LoadIndex:
    """Scale the load index on the students of `log` whom a run with the default seed trains on."""
    if log.answers.empty:
        raise UserError("There are no answers, so there is no load. Import some first.")
    return LoadIndex.fit(log.of_students(scaling_students(log)))


def scaling_students(log: Log) -> list[str]:
    """List the students of `log` whose answers set the scale of its load index."""
    try:
        return list(plan_splits(log, seed=0).final.train)
    except UserError:  # The data's own split leaves nobody to train on.
        return log.students.tolist()


def group_profiles(load: pd.DataFrame) -> pd.DataFrame:
    """Give each `group` its `answers` and the means of `correct`, the factors, their parts and the load.

    `load` is from `relative_load`, or from `LoadIndex.tally`, which is smaller.
    """
    load = _counted(load)
    answers = load.groupby("group")["answers"].sum()
    totals = (
        load[["correct", *FACTORS, *PARTS, "load"]].mul(load["answers"], axis=0).groupby(load["group"]).sum()
    )
    means = totals.div(answers, axis=0)
    means.insert(0, "answers", answers)
    return means.reindex(list(GROUPS)).dropna().astype({"answers": int}).reset_index()


def load_distribution(load: pd.DataFrame) -> pd.DataFrame:
    """Count the `answers` of each `group` in narrow bins of `load`, from the same table as `group_profiles`."""
    middles = ((load["load"] // _BIN + 0.5) * _BIN).round(2)
    return _counted(load).groupby(["group", middles])["answers"].sum().reset_index()


def idle_factors(profiles: pd.DataFrame) -> list[str]:
    """List the factors that add nothing to these `profiles`, because they never vary in this course."""
    return [factor for factor, part in zip(FACTORS, PARTS, strict=True) if not profiles[part].any()]


def _counted(load: pd.DataFrame) -> pd.DataFrame:
    """A tally says how many answers each row stands for. In any other table a row is one answer."""
    return load if "answers" in load else load.assign(answers=1)
