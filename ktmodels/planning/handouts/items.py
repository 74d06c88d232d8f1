"""A question as it is handed out: its words, its options and its right answer, as far as the course knows them."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import ascii_uppercase

import pandas as pd

from ktmodels.data.aliases import NO_ALIASES, Aliases
from ktmodels.data.lists import join_list, split_list
from ktmodels.data.responses import Options, options_given

# Named as Moodle names them, because it sorts a quiz's questions by these names.
WRITTEN, CHOICE, NUMBER, WORDS = "essay", "multichoice", "numerical", "shortanswer"

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_LETTERS = re.compile(r"[A-Z](?:[,;+| ]+[A-Z])*")
# A longer answer can be put in too many ways for a machine to mark it.
_MOST_WORDS = 3
_MOST_OPTIONS, _MOST_OPTIONS_SEEN = 10, 6
# What so many students gave, letter for letter, is no one student's own words.
_LEAST_FOR_KEY, _LEAST_FOR_OPTION = 3, 2
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Item:
    """`right` has the options to tick or, where they are not among the `options`, the answers that earn the `marks`.

    `from_marks` says that the course has no key, so `right` is what earned its students full marks.
    `doubted` says that their answers cast doubt on it.
    """

    question: str
    text: str = ""
    concepts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    right: tuple[str, ...] = ()
    marks: float = 1.0
    from_marks: bool = False
    doubted: bool = False

    @property
    def kind(self) -> str:
        """How it can be marked. Only a person can mark what is `WRITTEN`."""
        if not self.right:
            return WRITTEN
        if self.options:
            return (
                CHOICE
                if set(self.right) <= set(self.options) and len(self.options) <= _MOST_OPTIONS
                else WRITTEN
            )
        if all(map(_NUMBER.fullmatch, self.right)):
            return NUMBER
        return WORDS if all(len(answer.split()) <= _MOST_WORDS for answer in self.right) else WRITTEN

    @property
    def wording(self) -> str:
        """Its text or, without one, where the student can find it."""
        return self.text or f"Answer this question from your earlier work: {self.question}"

    @property
    def lettered(self) -> dict[str, str]:
        """Each option as it is printed: after its letter, unless it is only that letter."""
        letters = [*ascii_uppercase, *map(str, range(len(ascii_uppercase) + 1, len(self.options) + 1))]
        return {
            option: option if option.upper() == letter else f"{letter}. {option}"
            for letter, option in zip(letters, self.options, strict=False)
        }

    @property
    def answer(self) -> str:
        """The right answer, as a key shows it. It is empty where none is known."""
        shown = (self.lettered.get(answer, answer) for answer in self.right)
        return (" and " if self.kind == CHOICE else " or ").join(shown)


def items_of(
    questions: pd.DataFrame,
    wanted: pd.Series,
    answers: pd.DataFrame,
    marks: Mapping[str, float],
    aliases: Aliases = NO_ALIASES,
) -> dict[str, Item]:
    """Make an item of each of the course's `questions` that is `wanted`, worth its `marks` or else one.

    Where a question has no key, the `response` of these `answers` may show it, and its options. Options are in the same
    order under any `aliases`, so that a sheet fits its key.
    """
    given = answers.reindex(columns=["student", "question", "response", "correct"]).dropna()
    given = given[given["question"].isin(wanted)].drop_duplicates()
    responses = dict(list(given.assign(response=options_given(given, questions)[0]).groupby("question")))
    mixing, items = _keys_come_first(questions), {}
    for row in questions[questions["question"].isin(wanted)].itertuples():
        options = tuple(Options(split_list(row.options), {}).listed)
        item = Item(
            row.question, row.text, tuple(split_list(row.concepts)), options, _right(row.key, options)
        )
        if not item.right and row.question in responses:
            item = _as_answered(item, responses[row.question])
        if mixing and options:
            mixed = random.Random(aliases.stored(row.question)).sample(options, len(options))
            item = replace(item, options=tuple(mixed))
        items[row.question] = replace(item, marks=marks.get(row.question, 1.0))
    return items


def _right(key: str, options: tuple[str, ...]) -> tuple[str, ...]:
    """A key gives options by their words or by their letters."""
    named = Options(options, {}).name
    letters = re.findall("[A-Z]", key.upper()) if _LETTERS.fullmatch(key.upper()) else []
    for answers in ([key], split_list(key), letters):
        if answers and set(found := list(map(named, answers))) <= set(options):
            return tuple(dict.fromkeys(found))
    return tuple(split_list(key))


def _as_answered(item: Item, given: pd.DataFrame) -> Item:
    credited = given.loc[given["correct"] == 1, "response"].value_counts()
    if credited.empty or credited.iloc[0] < max(_LEAST_FOR_KEY, _NEARLY_ALL * credited.sum()):
        return item
    key, counts = credited.index[0], given["response"].value_counts()
    item = replace(item, right=_right(join_list([key]), item.options), from_marks=True)
    shared = counts[counts >= _LEAST_FOR_OPTION].drop(credited.index[1:], errors="ignore")
    was_chosen = len(counts) <= _MOST_OPTIONS_SEEN and len(shared) > 1 and len(credited) == 1
    if was_chosen and not item.options and item.kind != NUMBER:
        return replace(item, options=tuple(sorted(shared.index)))
    return item


def _keys_come_first(questions: pd.DataFrame) -> bool:
    """Banks often list the right option first, and leave the shuffling to the quiz."""
    keyed = questions[(questions["options"] != "") & (questions["key"] != "")].head(200)
    first = [split_list(options)[:1] == [key] for options, key in keyed[["options", "key"]].to_numpy()]
    return len(first) > 3 and sum(first) > _NEARLY_ALL * len(first)
