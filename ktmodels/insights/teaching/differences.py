"""Where a student's mastery and marks disagree strongly, and why.

The difference is split into parts that add up to it, and the largest are put into words. No sentence holds a
classmate's name or figure, so each can go to a parent.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ktmodels.data.coding import mapped
from ktmodels.data.lookups import among, rows_in
from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS, MARKS, asked_tags, marks_of
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.models.filter.sittings import sitting_numbers
from ktmodels.wording import counted, out_of, percent

# Shares of the marks. The smaller difference counts only if the marks alone would give another level.
DIFFERENT, VERY_DIFFERENT = 0.15, 0.25
DIFFERS = "†"  # stands by a figure that has a reason
_CLEAR, _LEAST_PART = 0.1, 0.04
_FEW_ANSWERS, _MOST_LATEST = 12, 10
_MOST_LOOKS_BACK = 10
_CELL = ["student", "concept"]


def with_reasons(briefing: Briefing, cells: pd.DataFrame) -> pd.DataFrame:
    """Add `why` to rows of `Briefing.mastery`. It is empty unless mastery and marks disagree strongly."""
    rated = cells.take(rows := np.flatnonzero(cells["level"] != ""))
    share = rated["marks"] / rated["out_of"]
    size = (rated["mastery"] - share).abs().round(2)
    differs = (size >= VERY_DIFFERENT) | (
        (size >= DIFFERENT) & (briefing.thresholds.level(share) != rated["level"])
    )
    why = np.full(len(cells), "", dtype=object)
    if differs.any():
        why[rows[differs]] = [_why(cell) for cell in _facts(briefing, rated[differs]).itertuples()]
    return cells.assign(why=pd.array(why, dtype="str"))


def _facts(briefing: Briefing, cells: pd.DataFrame) -> pd.DataFrame:
    """For each cell: its marks, `all` and `latest`; the student's marks on `everything`; the class's average
    mastery, as `typical`; and the mastery `then`, when it was last answered on.
    """
    work, facts = briefing.work, cells[[*_CELL, "mastery", "answers"]].reset_index(drop=True)
    answers = _answers(work, facts["student"])
    tagged = answers.merge(asked_tags(work.log), on="question")
    row = tagged["row"].to_numpy()
    tagged = tagged.assign(own_part=1 / np.bincount(row)[row], cell=rows_in(tagged, facts, _CELL))
    tagged = tagged[tagged["cell"] >= 0].sort_values("row", kind="stable")
    summed, by_cell = [*MARKS, "compared", "classmates", "lead"], tagged.groupby("cell")
    everything = answers.groupby("student")[summed].sum().reindex(facts["student"]).reset_index(drop=True)
    parts = [
        by_cell[summed].sum().add_prefix("all_"),
        tagged[_is_latest(tagged)].groupby("cell")[summed].sum().add_prefix("latest_"),
        everything.add_prefix("everything_"),
        by_cell["back"].min(),
        by_cell["own_part"].mean(),
    ]
    facts = pd.concat([facts, *parts], axis="columns")
    return facts.assign(typical=_typical(briefing, facts), then=_mastery_then(briefing, facts))


def _typical(briefing: Briefing, facts: pd.DataFrame) -> np.ndarray:
    begun, classes = briefing.mastery[briefing.mastery["answers"] > 0], briefing.work.classes
    means = begun.groupby([mapped(begun["student"], classes), "concept"])["mastery"].mean()
    return means.reindex([mapped(facts["student"], classes), facts["concept"]]).to_numpy()


def _answers(work: Classwork, students: pd.Series) -> pd.DataFrame:
    """These students' marks. On the `compared` marks that classmates share: their marks, and the `lead`."""
    rows = np.flatnonzero(among(work.answers["student"], students))
    log = work.log.of_students(students.unique())
    answers = marks_of(log).assign(row=rows, sitting=sitting_numbers(log), back=work.rounds.during[rows])
    # Undated rounds are cut by count, and must not split a sitting.
    answers["back"] = answers.groupby("sitting")["back"].transform("min")
    classmates = work.compared["classmates"].reindex(rows).to_numpy() * answers["out_of"]
    return answers.assign(
        compared=answers["out_of"].where(classmates.notna()),
        classmates=classmates,
        lead=answers["marks"] - classmates,
    )


def _is_latest(tagged: pd.DataFrame) -> pd.Series:
    """The last sitting on a concept if it has enough answers, else those that hold the last third or so."""
    cell = tagged["cell"]
    sittings = tagged["sitting"].groupby(cell)
    in_last = tagged["sitting"] == sittings.transform("max")
    wanted = (sittings.transform("size") // 3).clip(ENOUGH_ANSWERS, _MOST_LATEST)
    first = (
        tagged["sitting"].where(sittings.cumcount(ascending=False) < wanted).groupby(cell).transform("min")
    )
    return in_last.where(in_last.groupby(cell).transform("sum") >= ENOUGH_ANSWERS, tagged["sitting"] >= first)


def _mastery_then(briefing: Briefing, facts: pd.DataFrame) -> np.ndarray:
    """At the end of the last round with an answer on the concept. Neighbouring rounds may share one look."""
    work, cells, back = briefing.work, facts[_CELL], facts["back"].to_numpy()
    backs, then = np.unique(back[back > 0]), np.full(len(facts), np.nan)
    for some in np.array_split(backs, min(len(backs), _MOST_LOOKS_BACK)) if len(backs) else []:
        wanted = np.isin(back, some)
        earlier = work.rounds.during >= some[0]
        theirs = among(work.answers["student"], cells["student"][wanted])
        end = work.log.times[earlier].max()
        log = replace(work.log, answers=work.log.answers[earlier & theirs])
        found = briefing.model.mastery(log, None if pd.isna(end) else end)
        cell = rows_in(found, cells, _CELL)
        is_wanted = (cell >= 0) & wanted[cell]
        then[cell[is_wanted]] = found["mastery"].to_numpy()[is_wanted]
    return np.where(np.isnan(then), facts["mastery"], then)


def _why(cell: Any) -> str:
    higher = cell.mastery > cell.all_marks / cell.all_out_of
    parts = sorted(_parts(cell, 1 if higher else -1), reverse=True)
    least = max(_LEAST_PART, parts[0][0] / 2)
    reasons = [words for size, words in parts[:2] if size >= least] or [parts[0][1]]
    return " ".join([f"Mastery is {'higher' if higher else 'lower'} than the marks.", *reasons])


def _parts(cell: Any, sign: int) -> list[tuple[float, str]]:
    """Each reason that holds, with how far it moves mastery away from the marks. `sign` is that direction."""
    up = sign > 0
    overall, latest = cell.all_marks / cell.all_out_of, cell.latest_marks / cell.latest_out_of
    since = cell.mastery - cell.then
    story = "risen with later work on other concepts" if up else "fallen with time or with later work"
    parts = [(sign * since, f"It was {percent(cell.then)} when last practised, and has {story}.")]

    class_all = _share(cell.all_classmates, cell.all_compared, least=cell.all_out_of / 2)
    class_latest = _share(cell.latest_classmates, cell.latest_compared, least=cell.latest_out_of / 2)
    own, classmates, unproven = overall, class_all, 0.0
    # Where the latest marks tell another story, the rest of the difference is measured from them.
    if recent := (change := sign * (latest - overall)) >= _CLEAR:
        own, classmates = latest, class_latest
        if cell.answers <= _FEW_ANSWERS:
            # A change that classmates don't share rests on very few answers, so it explains only half as much.
            unproven = np.clip(change - np.nan_to_num(sign * (class_latest - class_all)), 0, change) / 2
        before = out_of(cell.all_marks - cell.latest_marks, cell.all_out_of - cell.latest_out_of)
        lately = out_of(cell.latest_marks, cell.latest_out_of)
        parts.append((change - unproven, f"Recent marks count for more: {lately} lately, after {before}."))

    of_class = np.nan_to_num(sign * (cell.typical - since - classmates))
    moved = (
        min(of_class, sign * (class_latest - classmates))
        if sign * (class_latest - classmates) >= _CLEAR
        else 0
    )
    questions = "The latest questions" if recent else "These questions"
    moved_words = f"The class has done {'better' if up else 'worse'} on this lately, which counts too."
    parts += [
        (moved, moved_words),
        (of_class - moved, f"{questions} were on the {'hard' if up else 'easy'} side for the whole class."),
    ]
    unexplained = sign * (cell.then - own) - of_class + unproven
    if recent and sign * (class_latest - class_all) >= _CLEAR and cell.answers > _FEW_ANSWERS:
        # With many answers, what lifts or lowers a student past their latest marks is the class's move.
        return [*parts, (unexplained, moved_words)] if moved == 0 else parts
    return parts + _caution(cell, sign, unexplained, own - classmates)


def _caution(cell: Any, sign: int, size: float, lead: float) -> list[tuple[float, str]]:
    """A student's `lead` over classmates is believed only in part. The rest comes from their other work."""
    other_marks, other_out_of = (
        cell.everything_marks - cell.all_marks,
        cell.everything_out_of - cell.all_out_of,
    )
    other_lead = _share(cell.everything_lead - cell.all_lead, cell.everything_compared - cell.all_compared)
    of_others = 0.0
    if sign * (_share(other_marks, other_out_of) - cell.all_marks / cell.all_out_of) >= _CLEAR:
        pull, doubt = max(sign * other_lead, 0), max(-sign * lead, 0)
        of_others = size * np.nan_to_num(_share(pull, pull + doubt), nan=0.5)
    if cell.answers <= _FEW_ANSWERS:
        words = f"With only {counted(cell.answers, 'answer')}, the estimate is still cautious."
    elif cell.own_part < 0.75:
        words = "Many of these questions also test other concepts, so they say less about this one."
    else:
        words = "The estimate is cautious: it takes many recent answers to move it far."
    others = f"Marks on other concepts are {'higher' if sign > 0 else 'lower'} ({out_of(other_marks, other_out_of)})"
    # The first is never quite nothing, so that a sentence which does not hold can't come out on top.
    return [(max(size - of_others, 1e-9), words), (of_others, f"{others}, which counts too.")]


def _share(part: float, whole: float, least: float = 1e-6) -> float:
    return part / whole if whole >= least else np.nan
