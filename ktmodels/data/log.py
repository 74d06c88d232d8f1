"""The answer log: a course's answers, with the questions, concepts and edges that explain them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ktmodels.data.coding import arrow_text, decoded, decoded_column
from ktmodels.data.form import (
    ACCEPTED,
    CONCEPT_COLUMNS,
    EDGE_COLUMNS,
    MATCHING_COLUMNS,
    QUESTION_COLUMNS,
    SET_ASIDE,
)
from ktmodels.data.lists import split_list, split_lists
from ktmodels.data.lookups import among, places_in
from ktmodels.data.sorting import stable_order
from ktmodels.errors import UserError
from ktmodels.wording import quoted

_LETTERS = r"(?i)[a-h](?:[,;+ ]+[a-h])*|[0-9tny]|true|false|yes|no"

# Answers in the data form. Plain arrays serve where a table would take too long to make.
Columns: TypeAlias = pd.DataFrame | Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Reteaching:
    """A concept was taught again on a `day` of the course's zone or, where quizzes have no dates, `after` one.

    Without a `class_name`, it was taught again to every class.
    """

    concept: str
    day: date | None = None
    after: str = ""
    class_name: str | None = None


@dataclass(frozen=True, eq=False)
class Log:
    """Four tables in the data form. Make one with `read_log` or `Log.build`.

    answers: students in order of first appearance, each one's answers oldest first. The index is the row's
        place in the input. `student` and `question` are text, `correct` is 0 or 1, `timestamp` is in UTC, and
        the number columns are floats. An optional column may be absent, or have gaps. `response` is the option
        chosen or the text typed. `blank` is true for a question left blank, which counts as wrong. Only a log that was
        read with `keep_unanswered` has open rows, whose `correct` is empty.
    questions, concepts, edges: all their columns, as text, with "" for a gap. Every answered question is in
        `questions`, and every concept that tags a question or ends an edge is in `concepts`.
    levels: from 1 to 4, for the concepts that a language model or a reviewer gave one. No part of the data form.
    zone: the course's time zone, in which its days and weeks are counted.
    roster: students' classes, by student. It comes before the answers' own `class`.
    retaught: what teachers say that they taught again.
    difficulty: `easiness, doubt, discrimination` by question, as an earlier year showed them.
    stored_texts: for a question's text that is shown without a student's name, the one that models read.
    """

    answers: pd.DataFrame
    questions: pd.DataFrame
    concepts: pd.DataFrame
    edges: pd.DataFrame
    levels: Mapping[str, int] = field(default_factory=dict)
    zone: str = "UTC"
    roster: pd.Series | None = None
    retaught: Sequence[Reteaching] = ()
    difficulty: pd.DataFrame | None = None
    stored_texts: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def build(
        cls,
        answers: pd.DataFrame,
        questions: pd.DataFrame | None = None,
        concepts: pd.DataFrame | None = None,
        edges: pd.DataFrame | None = None,
    ) -> Self:
        """Make a log from `answers`, `questions`, `concepts` and `edges` that are already checked and typed.

        This puts the answers in order, and adds the questions and concepts that are only mentioned. Text may be
        given as categories. For files, or for tables that are not checked, use `read_log`.
        """
        tables = _completed(pd.Series(answers["question"].unique(), dtype="str"), questions, concepts, edges)
        answers = answers.drop(columns=list(MATCHING_COLUMNS), errors="ignore")
        return cls(decoded(_in_order(answers.reset_index(drop=True))), *tables)

    def explained_by(
        self, questions: pd.DataFrame, concepts: pd.DataFrame, edges: pd.DataFrame, levels: Mapping[str, int]
    ) -> Self:
        """Return the same answers with these `questions`, `concepts`, `edges` and concept `levels`.

        The cost does not grow with the number of answers.
        """
        questions, concepts, edges = _completed(self.questions["question"], questions, concepts, edges)
        return self._with_fields(questions=questions, concepts=concepts, edges=edges, levels=levels)

    def knowing(self, difficulty: pd.DataFrame) -> Self:
        """Return the same log with the `difficulty` that `question_difficulty` found in an earlier year's."""
        return self._with_fields(difficulty=difficulty)

    def with_answers(self, answers: pd.DataFrame) -> Self:
        """Return the same questions, concepts and edges with other `answers`, which are in order."""
        return replace(self, answers=answers)._with_cached(tags=self.tags)

    def taught_to(self, roster: pd.Series | None, retaught: Sequence[Reteaching]) -> Self:
        """Return the same answers with another `roster` of classes, and another record of what was `retaught`."""
        return self._with_fields(roster=roster, retaught=retaught)._with_cached(tags=self.tags)

    @cached_property
    def students(self) -> pd.Index:
        return pd.Index(self._spans["student"].unique())

    @cached_property
    def classes(self) -> pd.Series:
        """Each of `students`' class, or "": the roster's, else the latest that their answers name."""
        if self.roster is not None:
            return self.roster.reindex(self.students).astype("str").fillna("")
        if "class" not in self.answers:
            return pd.Series("", index=self.students, dtype="str")
        named = self.answers["class"].replace("", None).groupby(self.answers["student"], sort=False).last()
        return named.reindex(self.students).astype("str").fillna("")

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
        return credit_of(self.answers)

    @cached_property
    def max_marks(self) -> np.ndarray:
        """How many marks each answer is out of: its `max_score` where it has one, else 1."""
        return max_marks_of(self.answers)

    @cached_property
    def times(self) -> pd.Series:
        """When each answer counts as given: an undated one follows the student's previous row. Else NaT."""
        return _effective_times(self.answers)

    @property
    def local_times(self) -> pd.Series:
        """`times`, to be shown: in the course's zone."""
        return self.times.dt.tz_convert(self.zone)

    @cached_property
    def now(self) -> pd.Timestamp | None:
        """The time of the latest answer. `read_log` and a stored course have set stray dates aside."""
        latest = self.answers["timestamp"].max() if "timestamp" in self.answers else pd.NaT
        return None if pd.isna(latest) else latest

    def days_of(self, times: pd.Series) -> pd.Series:
        """Return the day of the course's zone on which each of `times` falls, as a midnight without a zone."""
        return times.dt.tz_convert(self.zone).dt.tz_localize(None).dt.floor("D")

    def end_of(self, day: date) -> pd.Timestamp:
        """Return the last moment of `day` in the course's zone."""
        following = pd.Timestamp(day + timedelta(days=1))
        midnight = following.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        return midnight.tz_convert("UTC") - pd.Timedelta(microseconds=1)

    def of_students(self, students: Iterable[str], *, in_this_order: bool = False) -> Self:
        """Return the log of only these `students`, in the log's order unless `in_this_order`.

        The cost grows with their answers, not with everyone's.
        """
        ranks = places_in(self._spans["student"], pd.Series(list(students), dtype="str"))
        chosen = np.flatnonzero(ranks >= 0)
        own = self._spans.take(chosen[ranks[chosen].argsort(kind="stable")] if in_this_order else chosen)
        starts, lengths = own["start"].to_numpy(), own["length"].to_numpy()
        new_starts = lengths.cumsum() - lengths
        rows = np.arange(lengths.sum()) + (starts - new_starts).repeat(lengths)
        roster = None if self.roster is None else self.roster.reindex(own["student"].unique())
        log = replace(self, answers=self.answers.take(rows), roster=roster)
        return log._with_cached(tags=self.tags, _spans=own.assign(start=new_starts))

    def answered(self) -> Self:
        """Return the log without its open rows."""
        if (result := self.answers["correct"]).dtype == "int8":
            return self
        return self.with_answers(self.answers[result.notna()].astype({"correct": "int8"}))

    def relabelled(self, labels: pd.Series) -> Self:
        """Return the log with each student under their entry in `labels`, which must all differ."""
        spans = self._spans.assign(student=self._spans["student"].map(labels).astype("str"))
        students = decoded_column(pd.Categorical(spans["student"]).repeat(spans["length"]))
        answers = self.answers.assign(student=pd.Series(students, index=self.answers.index, copy=False))
        roster = None if self.roster is None else self.classes.set_axis(self.students.map(labels))
        log = replace(self, answers=answers, roster=roster)
        return log._with_cached(tags=self.tags, _spans=spans, now=self.now)

    def without_typed_text(self) -> Self:
        """Return the log with only those responses that can't name anyone: a letter, an option or the key."""
        if "response" not in self.answers:
            return self
        given = self.answers[["question", "response"]]
        described = self.questions[(self.questions["options"] != "") | (self.questions["key"] != "")]
        offered = [
            (question, option)
            for question, options, key in described[["question", "options", "key"]].to_numpy()
            for option in (*split_list(options), key)
        ]
        is_chosen = given["response"].str.fullmatch(_LETTERS) | pd.MultiIndex.from_frame(given).isin(offered)
        answers = self.answers.assign(response=given["response"].where(is_chosen))
        return self._with_fields(answers=answers)._with_cached(tags=self.tags)

    def moment(self, when: date | str) -> pd.Timestamp:
        """`when` as a time in UTC. Text is in ISO 8601, such as "2026-03-31" or "2026-03-31 14:00".

        A day stands for its end. A day, or a time without a zone, is in the log's `zone`.
        """
        if isinstance(when, str):
            when = _parsed(when.strip())
        if not isinstance(when, datetime):
            return self.end_of(when)
        time = pd.Timestamp(when)
        return (time if time.tz else time.tz_localize(self.zone, True, "shift_forward")).tz_convert("UTC")

    def until(self, when: date | str) -> Self:
        """The log without the answers given after `when`, which is read as by `moment`."""
        moment = self.moment(when)
        if self.now is None or self.now <= moment:
            return self
        return self.with_answers(self.answers[~(self.times > moment)])

    @cached_property
    def _spans(self) -> pd.DataFrame:
        """`student, start, length` of each run of one student's rows."""
        ids = arrow_text(self.answers["student"])
        changes = np.flatnonzero(pc.not_equal(ids[1:], ids[:-1]).to_numpy()) + 1
        starts = np.r_[0, changes][: len(ids)]
        students = self.answers["student"].array.take(starts)
        return pd.DataFrame(
            {"student": students, "start": starts, "length": np.diff(starts, append=len(ids))}
        )

    def _with_fields(self, **fields: Any) -> Self:
        """The same answers with other fields, and with all that was cached about the answers."""
        log = replace(self, **fields)
        return log._with_cached(_spans=self._spans, students=self.students, now=self.now)

    def _with_cached(self, **properties: Any) -> Self:
        """Hand a new log cached properties that it would only work out again."""
        vars(self).update(properties)
        return self


def credit_of(answers: Columns) -> np.ndarray:
    """Return `Log.credit` for `answers` in the data form."""
    correct = np.asarray(answers["correct"], float)
    if "score" not in answers or "max_score" not in answers:
        return correct
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (np.asarray(answers["score"], float) / np.asarray(answers["max_score"], float)).clip(0, 1)
    return np.where(np.isnan(share) | (correct == 1), correct, share)


def max_marks_of(answers: Columns) -> np.ndarray:
    """Return `Log.max_marks` for `answers` in the data form."""
    if "max_score" not in answers:
        return np.ones(len(answers["correct"]))
    maxima = np.asarray(answers["max_score"], float)
    return np.where(maxima > 0, maxima, 1.0)


def _parsed(text: str) -> date:
    for parse in (date.fromisoformat, datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text)
    raise UserError(f"{quoted(text)} is not a date. Write it as year-month-day, such as 2026-03-31.")


def split_tags(questions: pd.DataFrame) -> pd.DataFrame:
    """Return a `question, concept` row for each name in the `concepts` column of `questions`."""
    tagged = questions[questions["concepts"] != ""]
    lists = split_lists(tagged["concepts"])
    owners = tagged[["question"]].astype("str").take(pc.list_parent_indices(lists).to_numpy())
    return owners.assign(concept=pd.array(pc.list_flatten(lists), dtype="str"))


def _completed(
    answered: pd.Series,
    questions: pd.DataFrame | None,
    concepts: pd.DataFrame | None,
    edges: pd.DataFrame | None,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    questions = _with_names(_text_table(questions, QUESTION_COLUMNS), "question", answered)
    edges = _text_table(edges, EDGE_COLUMNS).replace({"status": {"": ACCEPTED}})
    tags = split_tags(questions.drop_duplicates("concepts"))
    mentioned = pd.concat([tags["concept"], edges["source"], edges["target"]])
    concepts = _with_names(_text_table(concepts, CONCEPT_COLUMNS), "concept", mentioned)
    # An edge that is set aside would close a cycle, so no model may read it.
    return questions, concepts, edges[edges["status"] != SET_ASIDE].reset_index(drop=True)


def _text_table(table: pd.DataFrame | None, columns: Sequence[str]) -> pd.DataFrame:
    given = pd.DataFrame() if table is None else table
    return given.reindex(columns=list(columns)).astype("str").fillna("").reset_index(drop=True)


def _with_names(table: pd.DataFrame, column: str, names: pd.Series) -> pd.DataFrame:
    missing = names[~among(names, table[column])].unique()
    return pd.concat([table, pd.DataFrame({column: missing}, dtype="str")], ignore_index=True).fillna("")


def _effective_times(answers: pd.DataFrame) -> pd.Series:
    if "timestamp" not in answers:
        return pd.Series(pd.NaT, index=answers.index, dtype="datetime64[us, UTC]")
    times = answers["timestamp"]
    if not times.hasnans:
        return times
    if "correct" in answers and (is_open := answers["correct"].isna()).any():
        # An open row changes no other, so it lends its time to none.
        return times.fillna(times.mask(is_open).groupby(answers["student"], sort=False).ffill())
    return times.groupby(answers["student"], sort=False).ffill()


def _in_order(answers: pd.DataFrame) -> pd.DataFrame:
    first_seen, _ = pd.factorize(answers["student"])
    order = stable_order(first_seen)
    if "timestamp" in answers:
        # NaT is the smallest integer, so answers from before a student's first dated one come first.
        moments = _effective_times(answers).array.asi8
        if _goes_back(moments[order], np.bincount(first_seen)):
            by_time = np.argsort(moments, kind="stable")
            order = by_time[stable_order(first_seen[by_time])]
    return answers.take(order)


def _goes_back(moments: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether time does so within any of the spans that have these lengths."""
    earlier = moments[1:] < moments[:-1]
    earlier[lengths.cumsum()[:-1] - 1] = False
    return bool(earlier.any())


def some_students(log: Log, answers: int) -> Log:
    """Return a part of `log`: whole students, drawn until they have this many `answers`.

    The draw is the same every time. It serves analyses whose cost must not grow with the course.
    """
    if len(log.answers) <= answers:
        return log
    lengths = log.answers["student"].value_counts(sort=False)
    return log.of_students(lengths.index[draw_students(lengths.to_numpy(), answers, seed=0)])


def draw_students(lengths: np.ndarray, answers: int, seed: int) -> np.ndarray:
    """Draw students by `seed` until they have this many `answers`. The result is places in `lengths`."""
    order = np.random.default_rng(seed).permutation(len(lengths))
    return order[np.cumsum(lengths[order]) - lengths[order] < answers]
