"""A group's answers, each beside what classmates earned on the same question, and who has missed work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from ktmodels.data.log import Log, split_tags
from ktmodels.data.lookups import among
from ktmodels.insights.teaching.choices import Choices, Misconception
from ktmodels.insights.teaching.rounds import STRETCH, Rounds, rounds_of

LEAST_CLASSMATES = 4


@dataclass(frozen=True, eq=False)
class Classwork:
    """
    classes: each student's class, those without answers included.
    answers: `student, class, question, credit, max_marks, back, item`, row for row with the log. Answers share
        an `item` when they can be compared: the same class, quiz and question, and the same try at it.
    choices: what the students chose or typed, with the misconceptions that their teachers have named.
    """

    log: Log
    classes: pd.Series
    rounds: Rounds
    answers: pd.DataFrame
    choices: Choices

    @classmethod
    def of(
        cls, log: Log, classes: pd.Series | None = None, misconceptions: Sequence[Misconception] = ()
    ) -> Self:
        """Without `classes`, everyone in the log is in one."""
        classes = pd.Series("", index=log.students) if classes is None else classes
        log = log.of_students(classes.index)
        rounds = rounds_of(log)
        answers = log.answers[["student", "question"]].assign(
            credit=log.credit, max_marks=log.max_marks, back=rounds.back
        )
        answers["class"] = answers["student"].map(classes)
        asked = log.answers.filter(["assessment", "question"]).assign(group=answers["class"])
        question = asked.groupby(list(asked), sort=False, dropna=False).ngroup()
        tries = question.groupby([answers["student"], question], sort=False).cumcount()
        answers["item"] = question.groupby([question, tries], sort=False).ngroup()
        return cls(log, classes, rounds, answers.reset_index(drop=True), Choices(log, misconceptions))

    @cached_property
    def compared(self) -> pd.DataFrame:
        """The answers that enough classmates share, with the `classmates`' mean credit, and the `variance`
        that a right-or-wrong answer would have.
        """
        answers = self.answers
        credit = answers.groupby("item")["credit"]
        count, total = credit.transform("size"), credit.transform("sum")
        # With one more answer of half the marks, so that a question which all got right is no certainty.
        rate = (total + 0.5) / (count + 1)
        return answers.assign(
            classmates=(total - answers["credit"]) / (count - 1), variance=rate * (1 - rate)
        )[count > LEAST_CLASSMATES]

    @cached_property
    def tags(self) -> pd.DataFrame:
        """`question, concept` for the questions that were asked, without the untagged that stand for themselves."""
        questions = self.log.questions
        return split_tags(questions[among(questions["question"], self.answers["question"])])

    @cached_property
    def concepts(self) -> pd.Series:
        """Those that any of the course's questions is tagged with."""
        cells = pd.Series(self.log.questions["concepts"].unique())
        return split_tags(pd.DataFrame({"question": "", "concepts": cells}))["concept"].drop_duplicates()


def missed_rounds(work: Classwork) -> pd.DataFrame:
    """`student, missed, last`: how many rounds at least half of their class answered in since the student's
    `last` one. That is NaN for a student with no answers.
    """
    students = work.classes.rename("class").rename_axis("student").reset_index()
    latest = pd.Series(work.rounds.during).groupby(work.answers["student"]).min()
    students["last"] = students["student"].map(latest).astype(float)
    present = work.answers.groupby(["class", "back"], as_index=False).agg(present=("student", "nunique"))
    size = present["class"].map(work.classes.value_counts()).astype(float)
    shared = (present["present"] >= (size / 2).clip(lower=LEAST_CLASSMATES)) & (work.rounds.unit != STRETCH)
    pairs = students.merge(present[shared], on="class")
    missed = pairs.loc[~(pairs["back"] >= pairs["last"]), "student"].value_counts()
    students["missed"] = missed.reindex(students["student"], fill_value=0).to_numpy()
    return students[["student", "missed", "last"]]
