"""Whether one id stands for several students, as where the lists of several classes or schools were pooled."""

import re
from difflib import SequenceMatcher

import pandas as pd

from ktmodels.data.readers.containers.cells import keyword, unaccented
from ktmodels.data.readers.options import DIFFERENT, SAME
from ktmodels.data.readers.values.rows import are_few
from ktmodels.errors import AmbiguityError
from ktmodels.wording import counted, listed, quoted

_CHOICES = {
    DIFFERENT: "Different students: keep them apart",
    SAME: "One student, whose name or class changed",
}
# A longer id comes from a system that gives each out once, not from a class's register.
_LONGEST_REUSED_ID = 8
_RESPELLED = 0.8


def name_words(name: str) -> frozenset[str]:
    """Return the words of `name`, without case, accents or punctuation."""
    return frozenset(re.findall(r"[^\W_]+", unaccented(keyword(name))))


def is_one_name(one: str, other: str) -> bool:
    """Whether two names differ only in order, in a part that one leaves out, or in a slip of spelling."""
    words, others = name_words(one), name_words(other)
    if words <= others or others <= words:
        return True
    if any(re.search(r"\d", word) for word in words ^ others):
        return False
    rest, other_rest = (" ".join(sorted(each)) for each in (words - others, others - words))
    return SequenceMatcher(None, rest, other_rest).ratio() >= _RESPELLED


def clashes(people: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `people`, which has `student, name, class`, whose id has several names or classes.

    Each has a `label` that tells it from the id's others, and says whether they differ `by_name`.
    """
    people = people[["student", "name", "class"]].drop_duplicates()
    found = []
    for student, own in people[people["student"].duplicated(keep=False)].groupby("student", sort=False):
        names = _first_spellings(own["name"].tolist())
        spellings: dict[str, str] = {}
        classes = [spellings.setdefault(keyword(name), name) for name in own["class"]]
        by_name = len(set(names) - {""}) > 1
        if by_name or len(set(classes) - {""}) > 1:
            pairs = set(zip(names, classes, strict=True))
            class_tells = all(classes) and len(pairs) == len(set(classes))
            labels = names if by_name and not class_tells else classes
            found += [(student, *row, by_name) for row in zip(own["name"], own["class"], labels, strict=True)]
    return pd.DataFrame(found, columns=["student", "name", "class", "label", "by_name"])


def _first_spellings(names: list[str]) -> list[str]:
    firsts: list[str] = []
    for name in names:
        firsts.append(name and next((first for first in firsts if first and is_one_name(first, name)), name))
    return firsts


def doubtful(found: pd.DataFrame, students: int, *, one_row_each: bool = False) -> pd.DataFrame:
    """Return those of the clashes `found` among so many `students` that only the user can settle.

    An address is one person's, whatever name they type. A few students change class, but not most of them, and
    not on a sheet with `one_row_each`.
    """
    found = found[~found["student"].str.contains("@", regex=False)]
    unnamed = (found["name"] == "").groupby(found["student"]).transform("any")
    reused = found[~found["by_name"] & unnamed & (found["student"].str.len() <= _LONGEST_REUSED_ID)]
    is_common = one_row_each or not are_few(reused["student"].nunique(), students)
    return found[found["by_name"] | (is_common & found.index.isin(reused.index))]


def settled(
    file: str, found: pd.DataFrame, in_doubt: pd.DataFrame, reply: str | None, notes: list[str]
) -> pd.DataFrame:
    """Return those of the clashes `found` in `file` that are different students, and add to `notes` on the rest.

    Where some are `in_doubt` and there is no `reply`, an `AmbiguityError` asks for one.
    """
    if len(in_doubt) and reply is None:
        raise AmbiguityError(
            f"In {file}, {_described(in_doubt)}. Who are they?", option="shared_ids", choices=_CHOICES
        )
    apart = (in_doubt if len(in_doubt) else found) if reply == DIFFERENT else found[:0]
    if len(apart):
        example = with_label(*apart[["student", "label"]].iloc[-1])
        notes.append(f"Kept students who share an id apart, such as {quoted(example)}.")
    if len(together := found.drop(apart.index)):
        notes.append(f"Took each id for one student, though {_described(together)}.")
    return apart


def _described(found: pd.DataFrame) -> str:
    own = found[found["student"] == found["student"].iloc[0]]
    what, column = ("has the names", "name") if own["by_name"].iloc[0] else ("is in the classes", "class")
    others = found["student"].nunique() - 1
    more = f", and it is the same with {counted(others, 'other id')}" if others else ""
    return f"the id {quoted(own['student'].iloc[0])} {what} {listed(filter(None, own[column].unique()), most=4)}{more}"


def with_label(student: str, label: str) -> str:
    """Return the id that tells a `student` from the others who had that id."""
    return f"{student} ({label})" if label else student


def ids_apart(people: pd.DataFrame, apart: pd.DataFrame) -> pd.Series:
    """Return each of `people`'s id, with its label if it is among those to keep `apart`."""
    if apart.empty:
        return people["student"]
    labels = people[["student", "name", "class"]].merge(apart, how="left")["label"].set_axis(people.index)
    labels = labels.astype("str").fillna("")
    return people["student"].mask(labels != "", people["student"] + " (" + labels + ")")
