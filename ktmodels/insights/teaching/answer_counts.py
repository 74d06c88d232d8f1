"""How much stands behind a mastery figure, and how to say so."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from ktmodels.data.coding import mapped
from ktmodels.data.log import Log
from ktmodels.data.lookups import among, places_in, rows_in
from ktmodels.wording import counted, out_of, percent

ENOUGH_ANSWERS = 3
NO_ANSWERS, TOO_FEW, ENOUGH = "no answers yet", "too few to say", "enough"
NO_DOMAIN = "No domain"
NOT_MET = "not met yet"
FIGURES, MARKS = ["mastery", "low", "high"], ["marks", "out_of"]
_CELL = ["student", "concept"]
_LINE_LENGTH = 55


def with_answer_counts(mastery: pd.DataFrame, log: Log, classes: pd.Series | None = None) -> pd.DataFrame:
    """Add `domain`, the `marks` earned, what they are `out_of`, and `evidence`; group concepts by domain.

    `log` holds the answers that `mastery` was worked out from, and `classes` has each student's class.
    A concept that nobody in a class has met is left without a figure there.
    """
    classes = log.classes if classes is None else classes
    concepts = concepts_by_domain(log, mastery["concept"].unique())
    totals = marks_of(log).merge(asked_tags(log)).groupby(_CELL, as_index=False)[MARKS].sum()
    met = totals[["concept"]].assign(**{"class": totals["student"].map(classes)}).drop_duplicates()
    place = places_in(mastery["concept"], concepts["concept"])
    order = place.argsort(kind="stable")
    table = without_unmet(mastery, classes, met).take(order).reset_index(drop=True)
    total, answers = rows_in(table, totals, _CELL), table["answers"].to_numpy()
    table = table.assign(
        domain=concepts["domain"].array.take(place[order]),
        **{name: np.append(totals[name].round(6), 0.0)[total] for name in MARKS},
        evidence=pd.array([NO_ANSWERS, TOO_FEW, ENOUGH], "str").take(
            np.digitize(answers, [1, ENOUGH_ANSWERS])
        ),
    )
    return table[["student", "domain", "concept", *FIGURES, "answers", *MARKS, "evidence"]]


def asked_tags(log: Log) -> pd.DataFrame:
    """The rows of `log.tags` for the questions that have answers."""
    return log.tags[among(log.tags["question"], log.answers["question"])]


def marks_of(log: Log) -> pd.DataFrame:
    """`student, question, marks, out_of`, row for row with the log."""
    return log.answers[["student", "question"]].assign(marks=log.credit * log.max_marks, out_of=log.max_marks)


def met_concepts(log: Log, classes: pd.Series, at: pd.Timestamp | None = None) -> pd.DataFrame:
    """`class, concept` for each concept that someone in a class had answered on by `at`."""
    given = np.full(len(log.answers), True) if at is None else ~(log.times > at).to_numpy()
    # By number, since a district's answers are too many to compare as text.
    student, students = pd.factorize(log.answers["student"])
    question, questions = pd.factorize(log.answers["question"])
    group, names = pd.factorize(classes.reindex(students))
    group, question = np.divmod(
        pd.unique((group[student] * len(questions) + question)[given]), len(questions)
    )
    asked = pd.DataFrame({"class": names[group], "question": questions[question]})
    return asked.merge(log.tags)[["class", "concept"]].drop_duplicates()


def without_unmet(mastery: pd.DataFrame, classes: pd.Series, met: pd.DataFrame) -> pd.DataFrame:
    """Empty the figures of concepts that are not `met` in the student's class: they would be pure guesses."""
    cells = pd.DataFrame({"class": mapped(mastery["student"], classes), "concept": mastery["concept"]})
    known = (rows_in(cells, met, ["class", "concept"]) >= 0) | (mastery["answers"] > 0)
    return mastery.assign(**{name: mastery[name].where(known) for name in FIGURES})


def concepts_by_domain(log: Log, names: pd.Index) -> pd.DataFrame:
    """`concept, domain` for these distinct names: domains in the course's order, then concepts in theirs."""
    wanted = pd.Series(names, dtype="str")
    listed = log.concepts.loc[among(log.concepts["concept"], wanted), ["concept", "domain"]]
    unlisted = pd.DataFrame({"concept": wanted[~among(wanted, listed["concept"])], "domain": ""})
    concepts = pd.concat([listed, unlisted], ignore_index=True).astype("str")
    rank = np.where(concepts["domain"] == "", len(concepts), pd.factorize(concepts["domain"])[0])
    return concepts.replace({"domain": {"": NO_DOMAIN}}).iloc[np.argsort(rank, kind="stable")]


def beside_marks(cell: Any) -> str:
    """Such as "57%, marks 8/8", for a row of `with_answer_counts`. No line breaks within it."""
    return f"{percent(cell.mastery)}, marks {out_of(cell.marks, cell.out_of)}".replace(
        " ", "\N{NO-BREAK SPACE}"
    )


def describe(table: pd.DataFrame) -> list[list[str]]:
    """For each row of `with_answer_counts`, short lines on the value, its interval and its evidence.

    They name its `level`, and say `why` it differs from the marks, where the table has those columns.
    """
    rows = table.reindex(columns=[*FIGURES, "answers", *MARKS, "level", "why"], fill_value="")
    return [_lines(cell) for cell in rows.itertuples(index=False)]


def _lines(cell: Any) -> list[str]:
    if cell.answers == 0:
        return [NOT_MET.capitalize() if np.isnan(cell.mastery) else "No answers yet"]
    value = percent(cell.mastery) + (
        "" if np.isnan(cell.low) else f", likely between {percent(cell.low)} and {percent(cell.high)}"
    )
    tally = f"Marks {out_of(cell.marks, cell.out_of)}, from {counted(cell.answers, 'answer')}"
    if cell.answers < ENOUGH_ANSWERS:
        return ["Too few answers to say", f"Rough guess {value}", tally]
    figure = f"{cell.level}: mastery {value}" if cell.level else f"Mastery {value}"
    return [figure, tally, *textwrap.wrap(cell.why, _LINE_LENGTH)]
