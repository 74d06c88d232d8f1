"""Classes side by side, and where one lags the others on the same questions."""

import numpy as np
import pandas as pd
from scipy import special

from ktmodels.insights.teaching.certainty import SOME, STRONG, strong_where
from ktmodels.insights.teaching.class_groups import NO_CLASS
from ktmodels.insights.teaching.class_mastery import concept_averages, natural
from ktmodels.insights.teaching.classwork import LEAST_CLASSMATES, Classwork
from ktmodels.wording import counted, quoted

LEAST_LAG = 0.1  # of the marks
# The chance that any lag at all is reported among equal classes, however many classes and concepts there are.
FALSE_ALARMS, STRONG_FALSE_ALARMS = 0.05, 0.005
KEY = (
    "Each cell has the class's average mastery now, then the share of all its marks so far. "
    "▼ is behind the other classes here on the same questions, and ? has too few answers for an average."
)
_EVERYTHING = ""
_CELL, _SUMS = ["class", "concept"], ["marks", "others", "out_of"]
_CONCEPTS_NAMED = 2
MOST_ACROSS = 10


def has_several_classes(work: Classwork) -> bool:
    return work.classes[work.log.students].nunique() > 1


def class_table(work: Classwork, mastery: pd.DataFrame, lags: pd.DataFrame) -> pd.DataFrame:
    """From `with_levels` and `class_lags`: each class's `concept_averages` of the concepts that any has met.

    `shared` and `others` are the class's and the others' share of the marks on shared questions, and `lags` says
    how sure it is that the class is behind, if it is.
    """
    met = mastery[mastery["concept"].isin(mastery.loc[mastery["answers"] > 0, "concept"].unique())]
    met = met[met["concept"].isin(work.concepts)]
    table = concept_averages(met.assign(**{"class": _class_of(met, work)}), within="class")
    table = table.merge(lags[[*_CELL, "shared", "others", "lags"]], how="left").fillna({"lags": ""})
    return table.sort_values("class", key=natural, kind="stable", ignore_index=True)


def class_lags(work: Classwork) -> pd.DataFrame:
    """`class, concept, shared, others, chance, lags`, the surest first. An empty concept stands for all the work.

    `chance` is that of so large a lag by luck. Students, not answers, are the independent cases.
    """
    answers = _shared_answers(work)
    answers = pd.concat([answers.assign(concept=_EVERYTHING), answers.merge(work.tags)])
    students = answers.groupby([*_CELL, "student"], sort=False, as_index=False)[_SUMS].sum()
    cell = students.groupby(_CELL, sort=False)[_SUMS].transform("sum")
    lead = (cell["marks"] - cell["others"]) / cell["out_of"]
    students["scatter"] = (students["marks"] - students["others"] - lead * students["out_of"]) ** 2
    students = students.assign(students=1, weight=students["out_of"] ** 2)
    table = students.drop(columns="student").groupby(_CELL, sort=False, as_index=False).sum()
    table = table[table["students"] > LEAST_CLASSMATES]
    table = table.assign(shared=table["marks"] / table["out_of"], others=table["others"] / table["out_of"])
    table["chance"] = _chance_by_luck(table)

    # All the work is one test a class, so it gets as much of the allowance as all the concepts together.
    overall = table["concept"] == _EVERYTHING
    chance = 2 * table["chance"] * table.groupby(overall)["chance"].transform("size")
    found = (chance <= FALSE_ALARMS) & (table["others"] - table["shared"] >= LEAST_LAG)
    found &= ~_caught_up(answers, table)
    table["lags"] = np.where(found, strong_where(chance <= STRONG_FALSE_ALARMS), "")
    return table.sort_values("chance", kind="stable")[[*_CELL, "shared", "others", "chance", "lags"]]


def lag_sentences(lags: pd.DataFrame) -> list[tuple[str, str, str]]:
    """From `class_lags`: each class that lags, where, and how sure that is."""
    sentences = []
    for name, rows in lags[lags["lags"] != ""].groupby("class", sort=False):
        overall, concepts = rows[rows["concept"] == _EVERYTHING], rows[rows["concept"] != _EVERYTHING]
        named = pd.concat([overall, concepts.head(_CONCEPTS_NAMED)])
        # A sentence is as sure as the least sure thing in it, so lesser lags are left to the table.
        sure = STRONG if (named["lags"] == STRONG).any() else SOME
        named = named[named["lags"] == sure]
        places = [
            f"{'on ' + quoted(row.concept) if row.concept else 'overall'} ({row.shared:.0%} of the marks, "
            f"against {row.others:.0%})"
            for row in named.itertuples()
        ]
        more = (
            f", and on {counted(rest, 'more concept' if named['concept'].any() else 'concept')}"
            if (rest := len(concepts.index.difference(named.index)))
            else ""
        )
        sentences.append((str(name), f"Behind the other classes {', '.join(places)}{more}.", sure))
    return sentences


def no_lag_sentence(lags: pd.DataFrame) -> str:
    if lags.empty:
        return (
            "Too few students of different classes have answered the same questions to say if one is behind."
        )
    return "No class is clearly behind the others on the same questions."


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """`class_table` with each of its rows in a cell. Classes run down, unless the concepts would not fit across."""
    cells = pd.Series(list(table.itertuples()), index=pd.MultiIndex.from_frame(table[_CELL]), dtype=object)
    grid = cells.unstack().reindex(index=table["class"].unique(), columns=table["concept"].unique())
    return grid if len(grid.columns) <= max(len(grid), MOST_ACROSS) else grid.T


def _class_of(table: pd.DataFrame, work: Classwork) -> pd.Series:
    return table["student"].map(work.classes.replace("", NO_CLASS))


def _shared_answers(work: Classwork) -> pd.DataFrame:
    """Those to a question and try that enough students of other classes share.

    `others` is what students of the other classes earned there. Quiz names play no part: each class may have its own.
    """
    answers = work.answers
    group = _class_of(answers, work)
    question, student = (pd.factorize(answers[name])[0] for name in ("question", "student"))
    tries = answers.groupby([student, question], sort=False).cumcount()
    everyone = answers["credit"].groupby([question, tries], sort=False)
    own = answers["credit"].groupby([question, tries, group], sort=False)
    outside = everyone.transform("size") - own.transform("size")
    others = (everyone.transform("sum") - own.transform("sum")) / outside
    marks = answers["max_marks"]
    table = answers[["student", "question", "back"]].assign(
        **{"class": group}, marks=answers["credit"] * marks, others=others * marks, out_of=marks
    )
    return table[outside > LEAST_CLASSMATES]


def _caught_up(answers: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    """Whether the lag was all but gone in the latest round that half of those students took part in."""
    rounds = answers.groupby(["back", *_CELL], as_index=False).agg(
        present=("student", "nunique"), **{name: (name, "sum") for name in _SUMS}
    )
    rounds = rounds.merge(table[[*_CELL, "students"]]).query("2 * present >= students").drop_duplicates(_CELL)
    latest = table[_CELL].merge(rounds, how="left")
    return (latest["others"] - latest["marks"] < LEAST_LAG / 2 * latest["out_of"]).to_numpy()


def _chance_by_luck(table: pd.DataFrame) -> pd.Series:
    """A one-sided t test. A class's own scatter counts where it is larger than that of all classes."""
    table = table.assign(free=table["students"] - 1, size=table["out_of"] ** 2 / table["weight"]).assign(
        room=lambda rows: rows["weight"] * rows["free"] / rows["students"]
    )
    concept = table.groupby("concept")[["scatter", "room", "free", "size"]].transform("sum")
    pooled = (concept["scatter"] / concept["room"]).clip(1e-6)
    variance = np.maximum(table["scatter"] / table["room"], pooled) / table["size"]
    variance += pooled / (concept["size"] - table["size"]).clip(LEAST_CLASSMATES + 1)
    return special.stdtr(concept["free"], (table["shared"] - table["others"]) / np.sqrt(variance))
