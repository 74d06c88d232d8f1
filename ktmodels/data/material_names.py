"""Students' names in a course's material: the names of its classes and quizzes, and the wording of its questions.

Many names are ordinary words, and a district has a student for most of them. So one word of a name counts only among
the few whom a text concerns, and where it reads as a name. A full name counts whoever has it.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ktmodels.caches import cached
from ktmodels.data.lists import split_list
from ktmodels.data.log import Log
from ktmodels.data.mentions import Mentions, Sureness, is_about, is_ordinary, words_among, words_of
from ktmodels.data.readers.formats.quiz import ending_of, quiz_of

# Among more students, some have Newton's name.
MOST_STUDENTS = 500
_WORDS_OF_A_TITLE = 4
_BEFORE_A_PERSON = re.compile(r"\b(?:for|by|from|with|without|ask|except) $", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s\b")
# As in "(Maria)" or "Maria's question: ...".
_ENDS_A_LABEL = re.compile(r"(?:['’]s \w+)?[:)]")
# As in Henry VIII or Victoria Falls.
_MORE_OF_A_NAME = re.compile(r" [A-Z][A-Za-z]+\b")
_A_WORD = re.compile(r"[^\W\d_]{3}")
_CLASS, _QUIZ, _HEADING, _OPTION = "class", "assessment", "question", "option"


@dataclass(frozen=True)
class StruckMaterial:
    """The texts that name a student, each with what is left of it. Two may have become the same.

    `headings` are questions' texts, and their ids without their quiz's name.
    """

    classes: dict[str, str]
    quizzes: dict[str, str]
    headings: dict[str, str]
    options: dict[str, str]


def struck_material(
    log: Log, labels: Sequence[tuple[str, str]], *, only: Collection[str] | None = None
) -> StruckMaterial:
    """Find the students with these `labels`, each given with its class, in the material of a stored course's `log`.

    With `only` some of the labels, find those, for a reader who will never get the text back. A word that anyone else
    has then stays, and so does one that may be the subject's own, as in "Ohm's law".
    """
    finder = _Finder(log, tuple(labels), None if only is None else frozenset(only))
    return StruckMaterial(*(finder.struck(kind) for kind in (_CLASS, _QUIZ, _HEADING, _OPTION)))


class _Having(NamedTuple):
    """The labels that have some word. In those that are `alone`, it can be a full name or an address by itself."""

    labels: set[str]
    alone: set[str]
    by_class: dict[str, list[str]]


class _Text(NamedTuple):
    """A text of the material. It `is_theirs` if so few students have it that it is about them."""

    kind: str
    whole: str
    is_theirs: bool

    @property
    def is_a_name(self) -> bool:
        return self.kind in (_CLASS, _QUIZ)

    @property
    def is_title(self) -> bool:
        return self.is_a_name or (self.kind == _HEADING and len(self.whole.split()) <= _WORDS_OF_A_TITLE)


@dataclass(frozen=True, eq=False)
class _Finder:
    log: Log
    labels: tuple[tuple[str, str], ...]
    only: frozenset[str] | None

    def struck(self, kind: str) -> dict[str, str]:
        texts, found = self._texts[kind], self._words_by_token
        named = {
            text: {word for token in text.split() for word in found.get(token, ())}
            for text in (texts if found else ())
            if not found.keys().isdisjoint(text.split())
        }
        groups = self._groups(kind, {text: texts[text] for text in named})
        struck = {text: self._struck(kind, text, words, *groups[text]) for text, words in named.items()}
        return {text: new for text, new in struck.items() if new != text}

    def _struck(self, kind: str, text: str, words: set[str], classes: Collection[str], theirs: bool) -> str:
        having = [self._having[word] for word in words]
        own = {label for each in having for name in classes for label in each.by_class.get(name, ())}
        if kind in (_HEADING, _OPTION):  # A number there is as often a sum's, or the question's own.
            own = {label for label in own if "@" in label or not any(map(str.isdigit, label))}
        pairs = (one.labels & other.labels for one, other in combinations(having, 2))
        if whole := frozenset().union(*pairs, *(each.alone for each in having)) - own:
            text = _mentions(whole).struck_where(text, _is_full_name)
        if not own:
            return text
        return _mentions(frozenset(own)).struck_where(text, partial(self._counts, _Text(kind, text, theirs)))

    def _counts(self, text: _Text, before: str, said: str, after: str, sureness: Sureness) -> bool:
        """Whether what is `said` stands for one of the students whom the `text` concerns."""
        if sureness >= Sureness.ID:
            return True
        stems = {stem for word in words_of(said) for stem in (word, word.removesuffix("s"))}
        if not self._not_theirs.isdisjoint(stems):
            return False
        if text.is_theirs and text.is_a_name and not is_ordinary(said):
            return True
        if not said.isalpha() and sureness == Sureness.HINT:
            return False
        is_alone = text.kind != _OPTION and not _A_WORD.search(f"{before} {after}")
        if self.only is not None and text.kind != _CLASS and not is_alone:
            is_a_label = _ENDS_A_LABEL.match(after) or (text.is_title and not _MORE_OF_A_NAME.match(after))
            if not is_a_label or self._first_names.isdisjoint(stems):
                return False
        return self._reads_as_a_name(text, before, said, after, is_alone=is_alone)

    def _reads_as_a_name(self, text: _Text, before: str, said: str, after: str, *, is_alone: bool) -> bool:
        is_everyday = not self._everyday.isdisjoint(words_of(said)) or is_ordinary(said.lower())
        is_possessive = bool(_POSSESSIVE.match(after))
        is_a_person = is_possessive or _BEFORE_A_PERSON.search(before) or before[-1:] + after[:1] == "()"
        if said.islower():
            is_in_a_title = text.is_title and bool(is_a_person or "_" in text.whole)
            return not is_everyday and (is_alone or text.is_a_name or is_in_a_title or is_possessive)
        if is_a_person or (text.is_theirs and text.is_title):
            return not is_ordinary(said)
        return not is_everyday and (text.kind != _OPTION or self.only is None)

    def _groups(self, kind: str, named: Mapping[str, list[str]]) -> dict[str, tuple[Collection[str], bool]]:
        """For each text, the classes whose single words count in it, and whether it is about its few students."""
        roster, sizes = self._roster, self._roster.value_counts().to_dict()
        if kind == _CLASS:
            return {
                name: ([name] * (sizes[name] <= MOST_STUDENTS), is_about(sizes[name], len(roster)))
                for name in named
            }
        sat = self._sitters(_QUIZ if kind == _QUIZ else _HEADING, [*chain(*named.values())])
        groups: dict[str, tuple[Collection[str], bool]] = {}
        for text, ids in named.items():
            sitters = [sat.get(each, {}) for each in ids]
            near = {name for each in sitters for name in each or ()}
            among, count = (
                sum(sizes.get(name, 0) for name in near),
                sum(sum(each.values()) for each in sitters if each),
            )
            if None in sitters or among > MOST_STUDENTS:
                groups[text] = (), False
            else:
                groups[text] = (
                    sizes if len(roster) <= MOST_STUDENTS else near,
                    bool(count) and is_about(count, among),
                )
        return groups

    def _sitters(self, column: str, ids: list[str]) -> dict[str, dict[str, int] | None]:
        """For these quizzes or questions, how many of each class answered. None where the classes are too many."""
        answers, roster = self.log.answers, self._roster
        if not ids or column not in answers:
            return {}
        rows = answers.loc[answers[column].isin(ids), [column, "student"]]
        (asked, names), (student, students) = (pd.factorize(rows[name]) for name in rows)
        class_of, classes = pd.factorize(roster.reindex(students).fillna(""))
        sizes = roster.value_counts().reindex(classes, fill_value=0).to_numpy()
        answered = np.sort(asked * len(students) + student)  # Far quicker than a hash table of so many.
        asked, student = np.divmod(answered[np.diff(answered, prepend=-1) > 0], len(students) or 1)
        pairs, counts = np.unique(asked * len(classes) + class_of[student], return_counts=True)
        asked, in_class = np.divmod(pairs, len(classes) or 1)
        few = (np.bincount(asked, sizes[in_class]) <= MOST_STUDENTS)[asked]
        found = dict[str, dict[str, int]]()
        for each, name, count in zip(
            names[asked[few]], classes[in_class[few]], counts[few].tolist(), strict=True
        ):
            found.setdefault(each, {})[name] = count
        return {each: found.get(each) for each in names.tolist()}

    @cached_property
    def _roster(self) -> pd.Series:
        return self.log.classes if self.log.roster is None else self.log.roster

    @cached_property
    def _texts(self) -> dict[str, dict[str, list[str]]]:
        """By kind, each text with the quizzes or questions that have it. Aliases are numbered in this order."""
        answers, questions = self.log.answers, self.log.questions
        quizzes = answers[_QUIZ].dropna().unique().tolist() if _QUIZ in answers else []
        headings, options = dict[str, list[str]](), dict[str, list[str]]()
        columns = (questions[column].tolist() for column in ("question", "text", "options", "key"))
        for question, text, listed, key in zip(*columns, strict=True):
            for each in dict.fromkeys([ending_of(question), text]):
                headings.setdefault(each, []).append(question)
            for each in dict.fromkeys([*split_list(listed), *split_list(key)]) if listed or key else ():
                options.setdefault(each, []).append(question)
        quizzes.extend(map(quiz_of, questions["question"].tolist()))
        quizzes += [mark.after for mark in self.log.retaught]
        return {
            _CLASS: {name: [] for name in self._roster.unique().tolist()},
            _QUIZ: {quiz: [quiz] for quiz in quizzes},
            _HEADING: headings,
            _OPTION: options,
        }

    @cached_property
    def _sought(self) -> Sequence[tuple[str, str]]:
        if self.only is None:
            return self.labels
        present = [(label, name) for label, name in self.labels if label in self.only]
        earlier, classes = self.only - {label for label, _ in present}, {name for _, name in present}
        return [*present, *product(earlier, classes)]

    @cached_property
    def _first_names(self) -> set[str]:
        """A class calls a pupil by theirs, while a subject has mostly surnames."""
        given = (label.rpartition(",")[2].strip() for label, _ in self._sought)
        return {word for name in given for word in words_of(re.split(r"[\s._@]", name)[0])}

    @cached_property
    def _words_by_token(self) -> dict[str, set[str]]:
        """Of the texts' parts between spaces, those that spell a word of a label. Most courses have none."""
        known = {*chain.from_iterable(map(words_of, {label for label, _ in self._sought}))}
        tokens = {*" ".join(chain.from_iterable(self._texts.values())).split()}
        return {token: words for token in tokens if (words := words_among(token, known))}

    @cached_property
    def _having(self) -> dict[str, _Having]:
        having = {
            word: _Having(set(), set(), {}) for words in self._words_by_token.values() for word in words
        }
        for label, name in self._sought:
            for word in (words := words_of(label)) & having.keys():
                having[word].labels.add(label)
                having[word].by_class.setdefault(name, []).append(label)
                if "@" in label or (len(words) == 1 and not label.isascii()):
                    having[word].alone.add(label)
        return having

    @cached_property
    def _not_theirs(self) -> set[str]:
        """The words of concepts and domains, which are shown anyway, and of students who are not sought."""
        subjects = self.log.concepts[["concept", "domain"]].to_numpy().ravel().tolist()
        others = (label for label, _ in self.labels if label not in self.only) if self.only else ()
        words = (words_of(re.sub("['’/]", " ", text)) for text in subjects)
        return {*chain.from_iterable(words), *chain.from_iterable(map(words_of, others))}

    @cached_property
    def _everyday(self) -> set[str]:
        """What the course's own sentences write in lower case."""
        sentences = (
            words for text in self._texts[_HEADING] if len(words := text.split()) > _WORDS_OF_A_TITLE
        )
        return {word.strip(".,;:?!") for word in {*chain.from_iterable(sentences)} if word.islower()}


def _is_full_name(before: str, said: str, after: str, sureness: Sureness) -> bool:
    """In a district, somebody is called Rose Long."""
    return sureness == Sureness.FULL_NAME and not (said.islower() and " " in said)


@cached(256)
def _mentions(labels: frozenset[str]) -> Mentions:
    return Mentions(labels)
