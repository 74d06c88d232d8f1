"""Each concept's course over time in each class, and the one verdict on it that every page gives."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ktmodels.data.lookups import among
from ktmodels.insights.teaching.answer_counts import MARKS, marks_of
from ktmodels.insights.teaching.certainty import HALF_WIDTH, mean_margin
from ktmodels.insights.teaching.classwork import LEAST_CLASSMATES, Classwork
from ktmodels.insights.teaching.rounds import day_name
from ktmodels.models.contract import FollowsClasses, TracesMastery
from ktmodels.models.filter.tracer import traced_alone
from ktmodels.wording import listed, points

FELL, ROSE, MARKS_FELL, MARKS_ROSE, NO_CLEAR_CHANGE, TOO_EARLY = VERDICTS = (
    *("Fell", "Rose", "Lower marks, too early to say", "Higher marks, too early to say"),
    *("No clear change", "Nothing to compare yet"),
)
SERIES = ["class", "concept"]
POINT_COLUMNS = [
    *SERIES,
    "round",
    "day",
    "students",
    "answers",
    "marks",
    "mastery",
    "low",
    "high",
    "whole",
    "retaught",
]
_NOTHING_TO_COMPARE = "It takes two weeks or quizzes in which three students or more answered."
# The least change that is named, and the least that is remarked on: in shares of the marks, and standard deviations.
_LEAST_CHANGE, _STRIKING_MARKS = 0.1, 0.15
_CLEAR, _STRIKING = 2.4, 1.65
_FOLLOWED = 0.6  # the share of a fall in marks that mastery has shared
_LASTING = 0.5  # the share of a change that both the first round after it and the latest show
_ROUNDS_BEFORE = 4
_QUIZ_VARIANCE = 0.07  # in logits of the marks
# For repeated questions. Stricter than other ranges, since every concept is tested every week.
_REPEAT_LEVEL, _LEAST_REPEATED = 0.95, 0.75


@dataclass(frozen=True, eq=False)
class Trends:
    """
    points: `POINT_COLUMNS` for each round, oldest first. `mastery` is the class's average after it, as it could be
        known then. A round is `whole` if enough took part, and `retaught` if it is the first after a reteaching.
    verdicts: `class, concept, verdict, since, reason`, and the `change` on questions that the latest whole
        round repeated, from `low` to `high`. Those to look at come first.
    """

    points: pd.DataFrame
    verdicts: pd.DataFrame

    @classmethod
    def of(cls, work: Classwork, model: TracesMastery) -> Self:
        """A model that has not followed all of this work, or follows no classes, is stood in for."""
        log = work.log.taught_to(work.classes, work.log.retaught)
        rounds = model.rounds(log) if isinstance(model, FollowsClasses) else None
        rounds = traced_alone(log).rounds(log) if rounds is None else rounds
        assert rounds is not None
        given = (
            marks_of(log)
            .reset_index(drop=True)
            .assign(
                day=log.days_of(log.answers["timestamp"]).array if log.now else pd.NaT,
                quiz=log.answers["assessment"].array if "assessment" in log.answers else None,
                **{"class": work.answers["class"]},
            )
        )
        answers = rounds[among(rounds["concept"], work.concepts)].join(given, on="answer")
        table = _points(answers)
        return cls(table[POINT_COLUMNS], _verdicts(table, answers))

    def by_concept(self) -> pd.DataFrame:
        """`verdict, since, reason` for each concept, over all classes. Where they differ, the verdict names them."""
        rows, by_concept = {}, defaultdict(list)
        for concept, *said in self.verdicts[["concept", "class", "verdict", "since", "reason"]].to_numpy():
            by_concept[concept].append(said)
        for concept, own in by_concept.items():
            classes = defaultdict(list)
            for name, verdict, *_ in own:
                classes[verdict].append(name)
            mixed = "; ".join(
                f"{listed(names, most=4)}: {verdict.lower()}" for verdict, names in classes.items()
            )
            _, verdict, since, reason = (
                cells[0] if len(set(cells)) == 1 else "" for cells in zip(*own, strict=True)
            )
            rows[concept] = (verdict or mixed, since, reason)
        return pd.DataFrame.from_dict(
            rows, orient="index", columns=["verdict", "since", "reason"], dtype="str"
        )


def _points(answers: pd.DataFrame) -> pd.DataFrame:
    """Indexed by the round's number. A student who missed a round counts with the mastery that they had."""
    own = answers.drop_duplicates(["round", "student"], keep="last")
    earlier = own.groupby(["concept", "student"], sort=False)["mastery"].shift()
    own = own.assign(gain=own["mastery"] - earlier.fillna(0), joined=earlier.isna())
    first = dict.fromkeys([*SERIES, "spread", "margin", "whole", "retaught"], "first")
    table = own.groupby("round").agg(first | {"gain": "sum", "joined": "sum", "student": "size"})
    table = table.rename(columns={"student": "students"}).join(
        answers.groupby("round").agg(
            day=("day", "min"),
            quiz=("quiz", "first"),
            answers=("marks", "size"),
            questions=("question", "nunique"),
            **{name: (name, "sum") for name in MARKS},
        )
    )
    series = table.groupby(SERIES, sort=False)
    mastery = series["gain"].cumsum() / series["joined"].cumsum()
    names = [
        day_name(day) if pd.notna(day) else f"“{quiz}”" if pd.notna(quiz) else f"stretch {number + 1}"
        for day, quiz, number in zip(table["day"], table["quiz"], series.cumcount(), strict=True)
    ]
    low, high = (expit(logit(mastery) + side * table["margin"]) for side in (-1, 1))
    shares = {"marks": table["marks"] / table["out_of"], "mastery": mastery, "low": low, "high": high}
    return table.rename_axis("number").assign(round=pd.array(names, dtype="str"), **shares)


def _verdicts(table: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    splits = _splits(table[table["whole"]].reset_index())
    splits = splits.join(_repeat_changes(answers, splits["latest"]), on="latest")
    change, alone = splits["marks"] - splits["marks_then"], splits["rounds"] == 1
    followed = np.sign(change) * splits["moved"]
    # The reteaching was named beforehand. Any other split is the most striking of several.
    needed = np.where(splits["retaught"] & (change > 0), HALF_WIDTH, _CLEAR)
    splits["by_marks"] = (splits["deviations"] >= needed) & (change.abs() >= _LEAST_CHANGE) & (followed > 0)
    # One odd quiz must not carry the rounds around it.
    ends = splits[["first_marks", "last_marks"]].sub(splits["marks_then"], axis="index")
    lasting = (ends.div(change, axis="index") >= _LASTING).all(axis="columns")
    splits["by_marks"] &= lasting
    # One quiz of new questions may be an odd one. Mastery falls with it only where other classes show that it is not.
    splits["by_marks"] &= ~alone | np.where(change > 0, splits["retaught"], followed >= -_FOLLOWED * change)
    by_repeats = alone & (splits["least"] * splits["most"] > 0) & (splits["change"] * splits["moved"] > 0)
    striking = lasting & (splits["deviations"] >= _STRIKING) & (change.abs() >= _STRIKING_MARKS)
    # An earlier change is no longer the news once the latest marks point the other way.
    lately = (
        (np.sign(change) * (striking & alone)).groupby([splits[name] for name in SERIES]).transform("sum")
    )
    clear = (splits["by_marks"] & (lately * change >= 0)) | by_repeats
    striking &= lately * change >= 0
    splits["verdict"] = np.select(
        [clear & (splits["moved"] > 0), clear, striking & (change > 0), striking],
        [ROSE, FELL, MARKS_ROSE, MARKS_FELL],
        NO_CLEAR_CHANGE,
    )
    ranked = splits.assign(rank=np.select([clear, striking], [2, 1], 0)).sort_values(
        ["rank", "retaught", "deviations"]
    )
    chosen = ranked.drop_duplicates(SERIES, keep="last")
    chosen = chosen.assign(reason=[_reason(row) for row in chosen.itertuples()])

    words = {"verdict": "str", "since": "str", "reason": "str"}
    found = table[SERIES].drop_duplicates()
    found = found.merge(chosen[[*SERIES, *words, "change", "least", "most"]].astype(words), how="left")
    found = found.fillna({"verdict": TOO_EARLY, "since": "", "reason": _NOTHING_TO_COMPARE})
    found = found.rename(columns={"least": "low", "most": "high"})
    return found.sort_values("verdict", key=pd.Index(VERDICTS).get_indexer, kind="stable", ignore_index=True)


def _splits(rounds: pd.DataFrame) -> pd.DataFrame:
    """A row for each place between two rounds, back to the last reteaching: the marks of the few rounds before it
    and of all the `rounds` after it, how many standard `deviations` apart they are, and how mastery has `moved`.
    """
    share = (rounds["marks"] * rounds["answers"] + 0.5) / (rounds["answers"] + 1)
    luck = 1 / (rounds["answers"] * share * (1 - share))
    weight = 1 / (rounds["spread"] / rounds["questions"] + _QUIZ_VARIANCE + luck)
    terms = pd.DataFrame(
        {"weight": weight, "logit": weight * logit(share), "marks": weight * rounds["marks"]}
    )
    series = rounds.groupby(SERIES, sort=False).ngroup()
    own, so_far = rounds.groupby(series), terms.groupby(series).cumsum()
    after = so_far.groupby(series).transform("last") - so_far
    before = so_far - so_far.groupby(series).shift(_ROUNDS_BEFORE, fill_value=0.0)
    left, retaught = own.cumcount(ascending=False), own["retaught"].shift(-1, fill_value=False)
    since_reteaching = ~(left > left.where(retaught).groupby(series).transform("min"))

    def span(first: pd.Series, last: pd.Series) -> pd.Series:
        return last.where(first == last, first + " to " + last)

    gap = after["logit"] / after["weight"] - before["logit"] / before["weight"]
    earliest = own["round"].shift(_ROUNDS_BEFORE - 1).fillna(own["round"].transform("first"))
    splits = rounds[SERIES].assign(
        since=rounds["round"],
        before=span(earliest, rounds["round"]),
        after=span(own["round"].shift(-1), own["round"].transform("last")),
        marks_then=before["marks"] / before["weight"],
        marks=after["marks"] / after["weight"],
        first_marks=own["marks"].shift(-1),
        last_marks=own["marks"].transform("last"),
        deviations=gap.abs() / np.sqrt(1 / after["weight"] + 1 / before["weight"]),
        moved=own["mastery"].transform("last") - rounds["mastery"],
        rounds=left,
        retaught=retaught,
        latest=own["number"].transform("last"),
    )
    return splits[(left > 0) & since_reteaching]


def _repeat_changes(answers: pd.DataFrame, latest: pd.Series) -> pd.DataFrame:
    """For each of the `latest` rounds: each student's first try against their first in the last round that had it."""
    tried = ["concept", "student", "question"]
    tries = answers[answers["whole"]].drop_duplicates([*tried, "round"])
    tries = tries.assign(credit=tries["marks"] / tries["out_of"])
    is_latest = tries["round"].isin(latest)
    earlier = tries[~is_latest].drop_duplicates(tried, keep="last")
    asked = earlier.groupby([*SERIES, "question"])["student"].transform("size")
    pairs = tries[is_latest].merge(
        earlier[[*tried, "credit"]].assign(asked=asked), on=tried, suffixes=("", "_before")
    )
    # Where only a few retake a question, they are mostly those who got it wrong, and can only rise.
    pairs = pairs[
        pairs.groupby(["round", "question"])["student"].transform("size") >= _LEAST_REPEATED * pairs["asked"]
    ]
    pairs = pairs.assign(gained=(pairs["credit"] - pairs["credit_before"]) * pairs["out_of"])
    own = pairs.groupby(["round", "student"])[["gained", "out_of"]].sum()
    table = (own["gained"] / own["out_of"]).groupby("round").agg(["mean", "std", "count"])
    table = table[table["count"] > LEAST_CLASSMATES]
    change, margin = table["mean"], mean_margin(table["std"], table["count"], _REPEAT_LEVEL)
    return pd.DataFrame({"change": change, "least": change - margin, "most": change + margin}).clip(-1, 1)


def _reason(row: Any) -> str:
    opening = "Since it was retaught, marks" if row.retaught else "Marks"
    marks = f"{opening} went from {row.marks_then:.0%} ({row.before}) to {row.marks:.0%} ({row.after})"
    others = "easier" if row.verdict in (ROSE, MARKS_ROSE) else "harder"
    if row.verdict in (ROSE, FELL):
        ending = f", which is more than {others} questions are likely to explain." if row.by_marks else "."
    elif row.verdict == NO_CLEAR_CHANGE:
        ending = ", which chance and different questions could explain."
    else:
        ending = (
            f". That could still be {others} questions: another quiz will tell, or ask earlier ones again."
        )
    repeats = (
        "" if pd.isna(row.change) else f" On repeated questions: {points(row.change, row.least, row.most)}."
    )
    return marks + ending + repeats
