"""What low, medium and high relative load consist of in a course. Tables come from `LoadIndex.table`."""

import pandas as pd

from ktmodels.data.load import FACTORS, GROUPS, PARTS

_BIN = 0.1


def group_profiles(load: pd.DataFrame) -> pd.DataFrame:
    """`group, answers`, and the means of `correct`, the factors, their parts and `load`."""
    groups = load.groupby("group")
    means = groups[["correct", *FACTORS, *PARTS, "load"]].mean()
    means.insert(0, "answers", groups.size())
    return means.reindex(list(GROUPS)).dropna().astype({"answers": int}).reset_index()


def load_distribution(load: pd.DataFrame) -> pd.DataFrame:
    """`group, load, answers`, where `load` is the middle of a narrow bin."""
    middles = ((load["load"] // _BIN + 0.5) * _BIN).round(2)
    return load.groupby(["group", middles]).size().reset_index(name="answers")


def idle_factors(profiles: pd.DataFrame) -> list[str]:
    """The factors that add nothing, because they never vary in this course."""
    return [factor for factor, part in zip(FACTORS, PARTS, strict=True) if not profiles[part].any()]
