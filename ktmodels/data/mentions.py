"""Finding students' names and ids in free text, such as a file's name, however they are joined or accented."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from enum import IntEnum
from itertools import permutations

import pandas as pd

from ktmodels.caches import cached
from ktmodels.data.readers.containers.cells import keyword, unaccented
from ktmodels.data.readers.formats.quiz import within_quiz
from ktmodels.wording import composed

STRUCK = "[student]"
FEW = 5

# Thai, Lao, kana, Han and Hangul: a name runs straight into the next word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ATOM = re.compile(rf"{re.escape(STRUCK)}|\d+|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_BETWEEN_WORDS = re.compile(r"[\s,.;:_()+·・-]+")
_SIGNS = re.compile(r"[\W_]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
# The id of a row that names nobody is made of its quiz's name.
_NAMELESS = re.compile(within_quiz("", r"[a-z]* ?[0-9]+$"))
_MOST_WORDS = 6
# A word is sought by so many letters, within so many characters.
_START, _LOOKED_AT = 4, 16
_PARTICLES = "al bin binti da das de del della den der di do dos el la le los mac san van von"
# Nobody is called so, but a row of a sheet that was taken for a student may be.
_SHEET_WORDS = """student students pupil learner user name class group test quiz exam marks grade answer answers
    score scores total totals average mean points possible question id"""
_OF_A_SHEET = frozenset(_SHEET_WORDS.split())
_EVERYDAY = frozenset(
    f"""{_PARTICLES} jan feb mar apr may jun jul aug sep oct nov dec january april june july august mai sun mon
    spring summer autumn winter day week weeks term year new long short best late final and the for can will
    player paper mark max key sum page book read {_SHEET_WORDS}""".split()
)


class Sureness(IntEnum):
    """How surely some words stand for a student."""

    HINT = 1  # a short id, an initial with a name, or a name that is an everyday word or also someone else's
    WORD = 2  # one word of a name
    ID = 3
    FULL_NAME = 4  # or an e-mail address


class Mentions:
    """The ways of writing these `labels`, which are students' names and ids.

    What is also one of the `others`' labels is only a hint. What the course's own `wording` has, as a question on
    Newton does, is one step less sure.
    """

    def __init__(
        self, labels: Iterable[str], others: Iterable[str] = (), wording: Iterable[str] = ()
    ) -> None:
        # By its letters and digits: how sure it is, and how many gaps it may have.
        self._spellings: dict[str, tuple[Sureness, int]] = {}
        for label in labels:
            for spelling, sureness, gaps in _spellings(label):
                known = self._spellings.get(spelling, (sureness, gaps))
                self._spellings[spelling] = max(sureness, known[0]), max(gaps, known[1])
        self._longest = max(map(len, self._spellings), default=0)
        shared = {spelling for label in others for spelling, *_ in _spellings(label)}
        worded = {spelling for text in filter(self.may_be_in, wording) for *_, spelling in self._found(text)}
        for spelling, (sureness, gaps) in self._spellings.items():
            less = Sureness(max(sureness - (spelling in worded), Sureness.HINT))
            self._spellings[spelling] = Sureness.HINT if spelling in shared else less, gaps

    def may_be_in(self, text: str, least: Sureness = Sureness.HINT) -> bool:
        """A quick test for a long text and few labels. False means that `struck` would change nothing."""
        letters = _folded(text)
        return any(each in letters for each, (sureness, _) in self._spellings.items() if sureness >= least)

    def struck(self, text: str, least: Sureness, *, prose: bool = False) -> str:
        """Return `text` with `STRUCK` in place of each mention that is at `least` so sure.

        In `prose`, an everyday word stands for a student only with a capital: "ask Will", but "we will".
        """

        def counts(before: str, said: str, after: str, sureness: Sureness) -> bool:
            return sureness >= least and not (prose and sureness == Sureness.HINT and is_ordinary(said))

        return self.struck_where(text, counts)

    def struck_where(self, text: str, counts: Callable[[str, str, str, Sureness], bool]) -> str:
        """As `struck`, for each mention that `counts`, which is given a little of the text on either side."""
        whole, spans = composed(text), list[tuple[int, int]]()
        for start, end, spelling in self._found(whole) if self._spellings else ():
            before, after = whole[max(start - _LOOKED_AT, 0) : start], whole[end : end + _LOOKED_AT]
            if counts(before, whole[start:end], after, self._spellings[spelling][0]):
                # The words of one name become one mark.
                is_joined = bool(spans) and not whole[spans[-1][1] : start].strip(" ,._-")
                spans[len(spans) - is_joined :] = [
                    (spans[-1][0], max(end, spans[-1][1])) if is_joined else (start, end)
                ]
        for start, end in reversed(spans):
            whole = whole[:start] + STRUCK + whole[end:]
        return whole if spans else text

    def _found(self, text: str) -> Iterator[tuple[int, int, str]]:
        atoms = list(_atoms(text))
        letters = [
            text[start:end] if text[start] == "[" else _folded(text[start:end]) for start, end in atoms
        ]
        for first, (start, _) in enumerate(atoms):
            spelling, gaps = "", 0
            for last in range(first, len(atoms)):
                spelling += letters[last]
                gaps += last > first and atoms[last][0] > atoms[last - 1][1]
                if len(spelling) > self._longest:
                    break
                if spelling in self._spellings and gaps <= self._spellings[spelling][1]:
                    yield start, atoms[last][1], spelling


def labels_of(students: pd.DataFrame) -> tuple[str, ...]:
    """The ids and names in a table with the columns `student` and `name`."""
    return (*students["student"].tolist(), *students["name"].tolist())


def is_about(sitters: int, among: int) -> bool:
    """Whether a file or a quiz of so few `sitters` `among` their class is about them, so that even a hint counts."""
    return sitters == 1 or (sitters <= FEW and 2 * sitters < among)


def mentions_in(texts: Iterable[str], labels: tuple[str, ...]) -> Mentions:
    """`Mentions` of those of many `labels` that have a word which one of a few `texts` could spell. All are slow."""
    starts = {
        _folded(text[start : start + _LOOKED_AT])[:length]
        for text in map(composed, texts)
        for start, _ in _atoms(text)
        for length in range(1, _START + 1)
    }
    by_start = _by_start(labels)
    return mentions_of(tuple(sorted({label for start in starts for label in by_start.get(start, ())})))


def without_names(quiz: str, students: pd.DataFrame, sitters: Collection[str]) -> str:
    """Return the name of a `quiz` without those of its `sitters` and their classmates, among these `students`.

    A lone word stays in the name of a whole class's quiz, which is far more often on King Lear than on a pupil.
    It is only hidden, by `material_names`.
    """
    own = students[students["student"].isin(sitters)]
    # Not the whole course: a class's teacher must not learn who else is in it.
    classmates = students[students["class"].isin(own["class"])]
    if len(sitters) <= FEW:
        is_theirs = is_about(len(sitters), classmates["student"].nunique())
        quiz = Mentions(labels_of(own)).struck(quiz, Sureness.HINT if is_theirs else Sureness.WORD)
    return mentions_of(labels_of(classmates)).struck(quiz, Sureness.ID)


@cached(4)
def mentions_of(labels: tuple[str, ...]) -> Mentions:
    """`Mentions` of these `labels`, made once for many texts."""
    return Mentions(labels)


@cached(8)
def _by_start(labels: tuple[str, ...]) -> dict[str, list[str]]:
    by_start: dict[str, list[str]] = {}
    for label in labels:
        for word in words_of(label):
            by_start.setdefault(word[:_START], []).append(label)
    return by_start


def words_of(label: str) -> set[str]:
    """The words of a name or an id, in lower case and without accents or signs."""
    own = label.lower().partition("@")[0]
    if own.isascii() and own.replace(" ", "").isalnum():
        return {*own.split()}
    words = _BETWEEN_WORDS.split(f"{own} {own.translate(_UMLAUTS)}")
    return {*map(_folded, words)} - {""}


def words_among(token: str, known: Container[str]) -> set[str]:
    """Those of the `known` words that this `token`, a text without spaces, spells in any part."""
    token, found = composed(token), set[str]()
    atoms = [_folded(token[start:end]) for start, end in _atoms(token)]
    for first, atom in enumerate(atoms):
        runs = [
            "".join(atoms[first:last]) for last in range(first + 1, min(first + _LOOKED_AT, len(atoms)) + 1)
        ]
        found.update(word for run in runs for word in (run, run.removesuffix("s")) if word in known)
        for cut in range(2, min(len(atom) - 1, _LOOKED_AT)):
            if atom[:cut] in known and atom[cut:] in known:
                found.update([atom[:cut], atom[cut:]])
    return found


def is_ordinary(words: str) -> bool:
    """Whether these `words`, as they are written, are too common to be taken for a name."""
    if words.lower() in _OF_A_SHEET:
        return True
    return words.islower() and all(
        word.isalpha() and (len(word) < 3 or not _EVERYDAY.isdisjoint([word, word.removesuffix("s")]))
        for word in words.split()
    )


def _folded(text: str) -> str:
    return _SIGNS.sub("", text.lower() if text.isascii() else unaccented(keyword(text)))


def _atoms(text: str) -> Iterator[tuple[int, int]]:
    """Runs of digits or of letters, which a capital after a small letter ends."""
    for found in _ATOM.finditer(text):
        start, end = found.span()
        for place in range(start + 1, end):
            if text[place].isupper() and text[place - 1].islower():
                yield start, place
                start = place
        yield start, end


def _spellings(label: str) -> Iterator[tuple[str, Sureness, int]]:
    if _NAMELESS.search(label):
        return
    own, at, domain = label.partition(" (")[0].lower().partition("@")
    if at:
        yield _folded(own + domain), Sureness.FULL_NAME, len(_SIGNS.findall(label))
    for variant in dict.fromkeys([own, own.translate(_UMLAUTS)]):
        gaps = len(_SIGNS.findall(variant))
        words = {_folded(word): len(_SIGNS.findall(word)) for word in _BETWEEN_WORDS.split(variant)}
        words.pop("", None)
        for word, own_gaps in words.items():
            if sureness := _of_word(word):
                yield word, sureness, own_gaps
                if word.isalpha() and len(word) > 2:
                    yield word + "s", sureness, own_gaps
        if len(words) > 1:
            yield from ((spelling, sureness, gaps) for spelling, sureness in _of_several(list(words)))


def _of_word(word: str) -> Sureness | None:
    if word.isdecimal():
        # Shorter numbers are as often a date or a course's code.
        return Sureness.ID if len(word) >= 5 else Sureness.HINT if len(word) >= 3 else None
    if len(word) < 2:
        return None
    if re.match(f"[{_UNSPACED}]", word):
        return Sureness.FULL_NAME if len(word) >= 3 else Sureness.WORD
    if not word.isalpha():
        return Sureness.ID if len(word) >= 5 else Sureness.HINT
    return Sureness.HINT if len(word) < 3 or word in _EVERYDAY else Sureness.WORD


def _of_several(words: list[str]) -> Iterator[tuple[str, Sureness]]:
    names = [word for word in words if word.isalpha() and len(word) > 1 and word not in _PARTICLES.split()]
    whole = "".join(words)
    if not _OF_A_SHEET.isdisjoint(names) and _EVERYDAY.issuperset(names):
        yield whole, Sureness.ID if len(names) < len(words) and len(whole) >= 5 else Sureness.HINT
        return
    if len(names) > 1 or re.match(f"[{_UNSPACED}]", whole):
        yield whole, Sureness.FULL_NAME
    else:
        yield whole, Sureness.ID if len(whole) >= 5 else Sureness.HINT
    for one, other in permutations(names[:_MOST_WORDS], 2):
        yield one + other, Sureness.FULL_NAME
        yield one[0] + other, Sureness.HINT
        yield one + other[0], Sureness.HINT
