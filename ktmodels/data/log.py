"""The answer log: a course's answers, with the questions, concepts and edges that explain them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ktmodels.data.form import (
    ACCEPTED,
    CONCEPT_COLUMNS,
    CONCEPT_SEPARATOR,
    EDGE_COLUMNS,
    QUESTION_COLUMNS,
)


@dataclass(frozen=True, eq=False)
class Log:
    """Four tables in the data form. Make one with `read_log` or `Log.build`.

    answers: students in order of first appearance, each one's answers oldest first. The index is the row's
        place in the input. `student` and `question` are text, `correct` is 0 or 1, `timestamp` is in UTC, and
        the number columns are floats. An optional column may be absent, or have gaps.
    questions, concepts, edges: all their columns, as text, with "" for a gap. Every answered question is in
        `questions`, and every concept that tags a question or ends an edge is in `concepts`.
    levels: from 1 to 4, for the concepts that a language model or a reviewer gave one. No part of the data form.
    """

    answers: pd.DataFrame
    questions: pd.DataFrame
    concepts: pd.DataFrame
    edges: pd.DataFrame
    levels: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        answers: pd.DataFrame,
        questions: pd.DataFrame | None = None,
        concepts: pd.DataFrame | None = None,
        edges: pd.DataFrame | None = None,
    ) -> Self:
        """Order and complete tables whose values are already checked and typed."""
        questions = _with_names(_text_table(questions, QUESTION_COLUMNS), "question", answers["question"])
        edges = _text_table(edges, EDGE_COLUMNS).replace({"status": {"": ACCEPTED}})
        mentioned = pd.concat([split_tags(questions)["concept"], edges["source"], edges["target"]])
        concepts = _with_names(_text_table(concepts, CONCEPT_COLUMNS), "concept", mentioned)
        return cls(_in_order(answers.reset_index(drop=True)), questions, concepts, edges)

    @cached_property
    def students(self) -> pd.Index:
        return pd.Index(self.answers["student"].unique())

    @cached_property
    def tags(self) -> pd.DataFrame:
        """`question, concept`, each question's primary concept first. An untagged one stands for itself."""
        untagged = self.questions.loc[self.questions["concepts"] == "", "question"]
        own_names = untagged.mask(untagged.isin(self.concepts["concept"]), untagged + " (question)")
        stand_ins = pd.DataFrame({"question": untagged, "concept": own_names})
        return (
            pd.concat([split_tags(self.questions), stand_ins])
            .sort_index(kind="stable")
            .reset_index(drop=True)
        )

    @cached_property
    def credit(self) -> np.ndarray:
        """Each answer's share of the credit, from 0 to 1: its score where it has one, else its result."""
        correct = self.answers["correct"].astype(float)
        if not {"score", "max_score"} <= set(self.answers):
            return correct.to_numpy()
        share = (self.answers["score"] / self.answers["max_score"]).clip(0, 1)
        return share.fillna(correct).mask(correct == 1, 1.0).to_numpy()

    @cached_property
    def times(self) -> pd.Series:
        """When each answer counts as given: an undated one follows the student's previous row. Else NaT."""
        return _effective_times(self.answers)

    @property
    def now(self) -> pd.Timestamp | None:
        """The time of the latest answer."""
        latest = self.times.max()
        return None if pd.isna(latest) else latest

    def of_students(self, students: Iterable[str]) -> Self:
        return replace(self, answers=self.answers[self.answers["student"].isin(list(students))])

    def relabelled(self, labels: pd.Series) -> Self:
        """With each student under another, distinct label. `labels` is indexed by the present ones."""
        return replace(
            self, answers=self.answers.assign(student=self.answers["student"].map(labels).astype("str"))
        )

    def until(self, moment: pd.Timestamp) -> Self:
        """Without the answers given after `moment`."""
        return replace(self, answers=self.answers[~(self.times > moment)])


def split_tags(questions: pd.DataFrame) -> pd.DataFrame:
    """One `question, concept` row for each name in the `concepts` column."""
    tagged = questions[questions["concepts"] != ""]
    names = tagged["concepts"].str.split(CONCEPT_SEPARATOR, regex=False)
    return tagged[["question"]].assign(concept=names).explode("concept").astype("str")


def _text_table(table: pd.DataFrame | None, columns: Sequence[str]) -> pd.DataFrame:
    given = pd.DataFrame() if table is None else table
    return given.reindex(columns=list(columns)).astype("str").fillna("").reset_index(drop=True)


def _with_names(table: pd.DataFrame, column: str, names: pd.Series) -> pd.DataFrame:
    missing = pd.Index(names.unique()).difference(table[column], sort=False)
    return pd.concat([table, pd.DataFrame({column: missing}, dtype="str")], ignore_index=True).fillna("")


def _effective_times(answers: pd.DataFrame) -> pd.Series:
    if "timestamp" not in answers:
        return pd.Series(pd.NaT, index=answers.index, dtype="datetime64[us, UTC]")
    times = answers["timestamp"]
    return times.groupby(answers["student"], sort=False).ffill() if times.hasnans else times


def _in_order(answers: pd.DataFrame) -> pd.DataFrame:
    first_seen, _ = pd.factorize(answers["student"])
    # NaT is the smallest integer, so answers from before a student's first dated one come first.
    moments = _effective_times(answers).array.asi8
    return answers.take(np.lexsort((moments, first_seen)))
