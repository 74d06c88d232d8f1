"""A model's estimate of load: for each answer, in stretches, what drove it, how far it holds, and the words for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ktmodels.data.form import SIGNAL_PREFIX
from ktmodels.data.log import Log
from ktmodels.data.signals import AFFECT, CODE, HINTS
from ktmodels.insights.research.runs import held_out_students, model_with, split_is_unknown
from ktmodels.models.abilities.load import (
    LEVELS,
    OWN_RATINGS,
    QUESTION,
    RESULTS,
    SITTING,
    SWITCHES,
    EstimatesLoad,
)
from ktmodels.progress import Progress, silent, stage
from ktmodels.training.run import Run
from ktmodels.wording import counted

ANALYSIS = "load_estimate"
TREND_ANSWERS = 7

_LEAST_RATINGS_TO_CHECK, _LEAST_STUDENTS_TO_CHECK = 30, 5
_ANSWERS_AT_ONCE = 500_000
_DRIVER = "by_"
_DECIMALS = 3
_RESAMPLES = 1000
_SHORTEST_STRETCH = 3
_COST_OF_CHANGE = 1.0  # in levels missed
# On the scale of 0 to 1: a driver that moved by less is not named as the reason for a change.
_NOTICEABLE = 0.02

Scale = tuple[float, float] | None

_DRIVERS = {
    QUESTION: "Difficulty of the questions",
    RESULTS: "Right and wrong answers",
    SWITCHES: "Changes of subject",
    SITTING: "Answers without a break",
    OWN_RATINGS: "Their ratings of earlier answers",
    HINTS: "Hints and help",
    CODE: "Edits and runs of code",
    AFFECT: "Signs of boredom or frustration",
    "seconds": "Time taken",
    "attempts": "Number of attempts",
}


def estimate_load(run: Run, log: Log, *, held_out: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
    """Give the cognitive load that `run` estimates for each answer of `log`.

    The table `answers` has the estimate and its drivers, and `effects` their `driver_effects`. `scale` is that of
    the ratings, and `check` compares the estimate with the ratings of the `held_out` students, by default those
    whom `train` held out. Both are empty for a model that learned from no ratings.
    """
    model = model_with(run, EstimatesLoad, "estimate of load")
    return analyse(model, log, held_out_students(run, log, held_out), silent)


def analyse(
    model: EstimatesLoad, log: Log, held_out: Sequence[str], progress: Progress
) -> dict[str, pd.DataFrame]:
    """Make the tables of `estimate_load`, as a job stores them."""
    count = min(-(-len(log.answers) // _ANSWERS_AT_ONCE), len(log.students))
    answers = pd.concat(
        _estimates(model, log.of_students(group), stage(progress, place / count, (place + 1) / count))
        for place, group in enumerate(np.array_split(log.students.to_numpy(), count))
    )
    scale = [model.rating_scale] if model.rating_scale else []
    return {
        "answers": answers,
        "effects": driver_effects(answers),
        "scale": pd.DataFrame(scale, columns=["lowest", "highest"]),
        "check": check(model, log.of_students(held_out)),
    }


def _estimates(model: EstimatesLoad, log: Log, progress: Progress) -> pd.DataFrame:
    answers = model.load(log).assign(rating=log.answers.get("reported_load", np.nan))
    return answers.join(model.load_drivers(log, progress).add_prefix(_DRIVER)).round(_DECIMALS)


def with_estimate(table: pd.DataFrame, model: EstimatesLoad, log: Log) -> pd.DataFrame:
    """Add `model`'s estimate to a `table` that has a row for each answer of `log`, under the same index."""
    estimate = model.load(log).drop(columns=["student", "step", "question"])
    return table.join(estimate.rename(columns={"load": "estimate"}))


def check(model: EstimatesLoad, log: Log) -> pd.DataFrame:
    """How well the estimate matches the ratings in `log`: a row `with` and a row `without` earlier ratings.

    `same_level` is the share whose level is the rated one, and `commonest_level` that of always naming the
    commonest. `correlation` is by rank, with an interval from `low` to `high`. Too few ratings give no rows.
    """
    levels = pd.Series(model.rated_levels(log), log.answers.index)
    rated = log.answers[levels != ""]
    levels, students = levels[rated.index], rated["student"].nunique()
    if len(rated) < _LEAST_RATINGS_TO_CHECK or students < _LEAST_STUDENTS_TO_CHECK:
        return pd.DataFrame({"earlier_ratings": []})
    rows = []
    unrated = replace(log, answers=log.answers.drop(columns="reported_load"))
    for name, seen in (("with", log), ("without", unrated)):
        estimate = model.load(seen).loc[rated.index]
        figures = rank_correlation(estimate["load"], rated["reported_load"], rated["student"])
        rows.append((name, (estimate["level"] == levels).mean(), *figures))
    return pd.DataFrame(rows, columns=["earlier_ratings", "same_level", "correlation", "low", "high"]).assign(
        commonest_level=levels.value_counts(normalize=True).max(), ratings=len(rated), students=students
    )


def rank_correlation(first: pd.Series, second: pd.Series, students: pd.Series) -> tuple[float, float, float]:
    """Spearman's, and its 95% interval from resampling whole students, whose answers keep their ranks."""
    x, y = first.rank(pct=True).to_numpy() - 0.5, second.rank(pct=True).to_numpy() - 0.5
    terms = pd.DataFrame(np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y]))
    sums = terms.groupby(students.to_numpy()).sum().to_numpy()
    draws = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), _RESAMPLES)
    totals = np.vstack([np.ones(len(sums)), draws]) @ sums
    mean_x, mean_y, xx, yy, xy = totals[:, 1:].T / totals[:, 0]
    # Where one side never varies, nothing is ranked: the correlation is 0.
    found = (xy - mean_x * mean_y) / np.sqrt(((xx - mean_x**2) * (yy - mean_y**2)).clip(1e-12))
    low, high = np.quantile(found[1:], [0.025, 0.975])
    return float(found[0]), float(low), float(high)


def scale_of(results: Mapping[str, pd.DataFrame]) -> tuple[float, float] | None:
    """Give the lowest and highest rating from the `results` of `estimate_load`, or None if there were no ratings."""
    return next(results["scale"].itertuples(index=False, name=None), None)


def over_time(answers: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Give the rows of `answers` for the one student in `log`, with `time, concept, trend, stretch, stretch_level`.

    A stretch is a run of answers at one sustained level, numbered from 1.
    """
    own = answers[answers["student"].isin(log.students)].reset_index(drop=True)
    sustained = sustained_levels(own["p_under"].to_numpy(), own["p_over"].to_numpy())
    return own.assign(
        time=log.local_times.array,
        concept=own["question"].map(log.tags.groupby("question")["concept"].first()),
        trend=own["load"].rolling(TREND_ANSWERS, min_periods=1, center=True).mean().round(_DECIMALS),
        stretch=np.cumsum(np.diff(sustained, prepend=-1) != 0),
        stretch_level=np.array(LEVELS)[sustained],
    )


def sustained_levels(p_under: np.ndarray, p_over: np.ndarray) -> np.ndarray:
    """The path through `LEVELS`, as numbers, with the least expected miss plus a cost for each change."""
    misses = np.column_stack([1 - p_under + p_over, p_under + p_over, 1 + p_under - p_over])
    so_far = np.vstack([np.zeros(len(LEVELS)), misses.cumsum(0)])
    # best[n] is for the first n answers: its cost, and its last stretch's start and level.
    best = [(0.0, 0, 0), *[(np.inf, 0, 0)] * len(misses)]
    entry, start = np.zeros(len(LEVELS)), np.zeros(len(LEVELS), int)
    for end in range(min(_SHORTEST_STRETCH, len(misses)), len(best)):
        latest = max(end - _SHORTEST_STRETCH, 0)
        afresh = best[latest][0] + _COST_OF_CHANGE - so_far[latest]
        start, entry = np.where(afresh < entry, latest, start), np.minimum(afresh, entry)
        level = (entry + so_far[end]).argmin()
        best[end] = entry[level] + so_far[end, level], start[level], level
    path, end = np.empty(len(misses), int), len(misses)
    while end:
        _, first, level = best[end]
        path[first:end], end = level, first
    return path


def stretches(timeline: pd.DataFrame) -> pd.DataFrame:
    """Sum up a `timeline` from `over_time` in `stretch, level, first, last, began, ended, concept, direction,
    reasons`.

    `concept` is the commonest. `direction` is 1 or -1 for a rise or a fall from the stretch before, and `reasons`
    are the two drivers that moved most that way.
    """
    grouped = timeline.groupby("stretch")
    table = grouped.agg(
        level=("stretch_level", "first"),
        first=("step", "min"),
        last=("step", "max"),
        began=("time", "min"),
        ended=("time", "max"),
        concept=("concept", lambda names: names.value_counts().index[0]),
    )
    direction = np.sign(table["level"].map(LEVELS.index).astype(float).diff())
    moved = _drivers(timeline).groupby(timeline["stretch"]).mean().diff().mul(direction, axis="index")
    reasons = [list(row[row >= _NOTICEABLE].nlargest(2).index) for _, row in moved.iterrows()]
    return table.assign(direction=direction, reasons=reasons).reset_index()


def driver_effects(answers: pd.DataFrame) -> pd.DataFrame:
    """Give each `driver` its mean `effect` on these `answers`, and its mean `size` in either direction."""
    drivers = _drivers(answers)
    table = pd.DataFrame({"effect": drivers.mean(), "size": drivers.abs().mean()})
    return table.rename_axis("driver").reset_index()


def _drivers(answers: pd.DataFrame) -> pd.DataFrame:
    names = {name: name.removeprefix(_DRIVER) for name in answers if name.startswith(_DRIVER)}
    return answers[list(names)].rename(columns=names)


def driver_name(driver: str) -> str:
    """Give a teacher's words for `driver`. A sensor's name is users' text, and must be escaped."""
    return _DRIVERS.get(driver, f"Sensor: {driver.removeprefix(SIGNAL_PREFIX)}")


def level_names(scale: Scale) -> dict[str, str]:
    """Name each level for a teacher. Without a `scale`, the top level is just a third and must not read as a
    warning.
    """
    names = ("Light", "Moderate", "Heavy") if scale else ("Lower third", "Middle third", "Upper third")
    return dict(zip(LEVELS, names, strict=True))


def source_note(scale: Scale) -> str:
    """Say in Markdown what an estimate on this `scale` was learned from."""
    if scale:
        return (
            f"**Learned from students' own ratings**, from {scale[0]:g} to {scale[1]:g}. It estimates how "
            "the student would rate each answer, from how they worked on it and how they rated earlier ones."
        )
    return (
        "**An index, not a measurement.** This is not based on students' ratings, but on how hard the "
        "questions are and how much they mix subjects. About a third of the course's answers fall in each "
        "level, so the upper third is no sign of overload."
    )


def check_note(results: Mapping[str, pd.DataFrame]) -> str:
    """Say how often the estimate was right, from the `results` of `estimate_load`."""
    check = results["check"]
    if check.empty:
        return "How often it is right is not known: too few students with ratings were set aside to check it."
    row, unrated = (check.set_index("earlier_ratings").loc[name] for name in ("with", "without"))
    ratings, students = (counted(int(row[f"{noun}s"]), noun) for noun in ("rating", "student"))
    aside, doubt = " set aside for it", ""
    if split_is_unknown(results):
        aside, doubt = (
            "",
            " It is not known whether the model learned from these students, which would flatter it.",
        )
    return (
        f"In a check on {ratings} by {students}{aside}, the level matched the student's own "
        f"{row['same_level']:.0%} of the time, or {unrated['same_level']:.0%} with no earlier ratings to go "
        f"on. Always guessing the commonest level matches {row['commonest_level']:.0%}.{doubt}"
    )


def changes_table(stretches: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Word a student's `stretches` for a teacher, the latest first, with the levels' names for this `scale`."""
    rows = stretches.set_index("stretch").iloc[::-1]
    table = pd.DataFrame(
        {
            "Answers": [_span(f"{step:,}" for step in ends) for ends in rows[["first", "last"]].to_numpy()],
            "Dates": [
                _span(f"{time.day} {time:%b %Y}" for time in ends if pd.notna(time))
                for ends in zip(rows["began"], rows["ended"], strict=True)
            ],
            "Level": rows["level"].map(level_names(scale)),
            "Change": rows["direction"].map({1: "↑ up", -1: "↓ down"}),
            "What moved it most": [
                "; ".join(map(driver_name, drivers)) or None for drivers in rows["reasons"]
            ],
            "Main concept": rows["concept"],
        }
    )
    return table.dropna(axis="columns", how="all")


def _span(ends: Iterable[str]) -> str | None:
    return " to ".join(dict.fromkeys(ends)) or None
