"""Which columns are about the student, and which could be questions."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.fields import key, keys
from ktmodels.data.readers.formats.teacher import words
from ktmodels.data.readers.formats.teacher.layout import Layout, block
from ktmodels.data.readers.formats.totals import heading_shape
from ktmodels.data.readers.parts import (
    CLASS,
    DATE,
    FIRST_NAME,
    HEADING,
    IDENTITY,
    KEY,
    LAST_NAME,
    LEFT_OUT,
    MAXIMA,
    NAME,
    QUESTION,
    STUDENT,
    SUBTOTAL,
    TOTAL,
)

SAMPLE = 500

_NAMES = (NAME, FIRST_NAME, LAST_NAME)
_ID = re.compile(r"\S+@\S+|(?=.*[0-9])[\w/.-]{2,40}")
_ID_HEADING = re.compile(r"id\b|roll|matri|regi?|enrol|admission|candidate|学号|學號|学籍|학번")
_DAY = re.compile(r"[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{2,4}(?![0-9])|[0-9]{1,2} [^\W\d]{3,}\.? [0-9]{4}")
_CLASS = re.compile(r"[A-Z]?[0-9]{1,2}[.º°ª]* ?[-/]? ?[^\W\d_](?:[0-9]|/\w{2,4})?|.{1,8}[班組반]")
_WORD = re.compile(r"[A-Za-z]{2}[^.]*[0-9]")
_WORTH = {"max", "maximum", "possible", "available", "outof"}
_ABOUT_AN_ANSWER = _WORTH | keys("time seconds secs duration rt version attempts tries confidence")
_FILLERS = keys("score scores mark marks points pts earned obtained spent taken")
_LEAST_LETTERED = 3
_SURELY_SERIAL = 5
_ENOUGH_CODES = 4
_MOST_NAMES = 3


def find_people(layout: Layout) -> None:
    """Find the columns of ids, names, classes and dates: by their headings, or else by their values."""
    _by_headings(layout)
    free = layout.columns_of("")
    free = free[[not words.is_numbered(heading) for heading in layout.headings[free]]]
    lines = _in_use(layout)
    counting = serials(layout)
    answers = _answer_columns(layout, layout.columns_of("")).difference(counting)
    # A school's number or a seat may stand before the names.
    numbered = numbered_columns(layout, answers)
    first_answer = min(numbered if 2 * len(numbered) > len(answers) else answers, default=0)
    texts = {
        place: layout.cells.text.loc[lines, place][~layout.cells.blank.loc[lines, place]] for place in free
    }
    texts = {
        place: text
        for place, text in texts.items()
        if 2 * len(text) >= len(lines) > 0
        and place not in counting
        and key(layout.headings[place]) not in words.DETAILS - words.NUMBERS
        and not words.VERSION.fullmatch(keyword(layout.headings[place]))
    }
    dated = [place for place, text in texts.items() if _share(text, _DAY.match) > 0.7]
    sittings = [place for place in dated if _dates_a_sitting(texts[place])]
    if not len(layout.columns_of(DATE)):
        layout.set_columns(sittings[-1:], DATE)
    texts = {place: text for place, text in texts.items() if place not in dated}
    if not len(layout.columns_of(CLASS)):
        classes = [place for place, text in texts.items() if _are_classes(text)]
        layout.set_columns(classes[:1], CLASS)
    _by_values(
        layout, {place: text for place, text in texts.items() if not layout.columns[place]}, first_answer
    )


def _in_use(layout: Layout) -> pd.Index:
    """The students' rows, without a template's spare ones, which have only a serial number and formulas."""
    lines = layout.students[:SAMPLE]
    filled = (~layout.cells.blank.loc[lines]).sum(axis="columns")
    return lines[2 * filled > filled.quantile(0.9)]


def _by_headings(layout: Layout) -> None:
    free = layout.columns_of("")
    filled = layout.cells.filled.loc[layout.students, free].any()
    by_key = {key(heading): place for place, heading in layout.headings[free[filled]][::-1].items()}

    def find(names: str) -> list[int]:
        places = (by_key[name] for name in map(key, names.split()) if name in by_key)
        return [place for place in places if not layout.columns[place]][:1]

    for part, names in words.HEADINGS.items():
        if not len(layout.columns_of(part)):
            layout.set_columns(find(names), part)
    if not len(layout.columns_of(STUDENT)):
        layout.set_columns(find(words.WHO), STUDENT)
    if len(layout.columns_of(*_NAMES)):
        # 1, 2, 3 beside names would be other students' numbers on another class's sheet.
        ids = [place for place in layout.columns_of(STUDENT) if _counts_rows(layout, place)]
        layout.set_columns(ids, LEFT_OUT)
    personal = keys(" ".join(words.HEADINGS.values()))
    layout.set_columns(
        [place for place in layout.columns_of("") if key(layout.headings[place]) in personal], LEFT_OUT
    )


def _by_values(layout: Layout, texts: dict[int, pd.Series], first_answer: int) -> None:
    cells, lines = layout.cells, _in_use(layout)
    answers = _answer_columns(layout, pd.Index(list(texts)))
    leading = {place: text for place, text in texts.items() if place not in answers and place < first_answer}
    has_known = len(layout.columns_of(*IDENTITY)) > 0
    worded = cells.columns_of(cells.worded, lines)
    texts = leading or (
        {} if has_known else {place: text for place, text in texts.items() if place in worded}
    )
    ids = [place for place, text in texts.items() if _are_ids(text)]
    ids.sort(key=lambda place: not _ID_HEADING.search(keyword(layout.headings[place])))
    # A code beside known names may be this week's seat, so it serves only where the names don't.
    known_names = cells.text.loc[lines, layout.columns_of(*_NAMES)]
    has_namesakes = (
        known_names.shape[1] > 0 and known_names[(known_names != "").any(axis=1)].duplicated().any()
    )
    if not len(layout.columns_of(STUDENT)) and (not has_known or has_namesakes):
        layout.set_columns(ids[:1], STUDENT)
    names = [
        place
        for place, text in texts.items()
        if place in worded
        and place not in ids
        and 2 * text.nunique() > len(text)
        and _share(text, _is_name) > 0.7
    ]
    if known_names.shape[1]:
        _complete_name(layout, names)
        return
    # A first name and one or two surnames may have a column each.
    parts = names[:1]
    for place in names[1:_MOST_NAMES]:
        if place == parts[-1] + 1 and _share(texts[parts[-1]], _is_one_word) > 0.7:
            parts.append(place)
    layout.set_columns(parts, NAME)
    if not len(layout.columns_of(*IDENTITY)):
        others = [place for place, text in texts.items() if text.nunique() > min(2, len(text) - 1)]
        layout.set_columns(others[:1], NAME)
        layout.set_columns([] if others else _small_ids(layout), STUDENT)


def _complete_name(layout: Layout, names: list[int]) -> None:
    """Where only a first name or a surname has a usual heading, the rest of the name may stand next to it."""
    known = layout.columns_of(*_NAMES)
    if len(known) == 1 and _share(layout.cells.text.loc[_in_use(layout), known[0]], _is_one_word) > 0.9:
        beside = [place for place in names if abs(place - known[0]) == 1]
        if beside and layout.columns[known[0]] != NAME:
            layout.set_columns(
                beside[:1], LAST_NAME if layout.columns[known[0]] == FIRST_NAME else FIRST_NAME
            )


def _small_ids(layout: Layout) -> list[int]:
    """A first column of numbers that are all different, and are not just those of the rows."""
    place = layout.columns.index[0]
    numbers = layout.cells.number.loc[layout.students[:SAMPLE]]
    own = numbers[place].dropna()
    is_id = len(own) >= _SURELY_SERIAL and own.is_unique and (own % 1 == 0).all()
    if (
        not is_id
        or layout.columns[place]
        or words.is_numbered(layout.headings[place])
        or _counts_rows(layout, place)
    ):
        return []
    return [place] if own.max() > numbers.drop(columns=place).max().median() else []


def _share(text: pd.Series, test: Callable[[str], object]) -> float:
    return float(text.map(test).astype(bool).mean())


def _is_name(cell: str) -> bool:
    return not any(map(str.isdecimal, cell)) and len(cell.split()) <= 6


def _is_one_word(cell: str) -> bool:
    return " " not in cell


def _are_ids(text: pd.Series) -> bool:
    fractions = _share(text, re.compile(r"[0-9]{1,3}[.,][0-9]+").fullmatch)
    return text.nunique() >= 0.9 * len(text) and _share(text, _ID.fullmatch) >= 0.6 and not fractions


def _are_classes(text: pd.Series) -> bool:
    return 2 * text.nunique() <= len(text) and _share(text, _CLASS.fullmatch) > 0.8


def _dates_a_sitting(text: pd.Series) -> bool:
    """As against birthdays, which have no time and all differ."""
    return _share(text, re.compile("[0-9]:[0-9]{2}").search) > 0.7 or 2 * text.nunique() <= len(text)


def _counts_rows(layout: Layout, place: int) -> bool:
    """Whether a column counts 1, 2, 3, and perhaps starts again in each class."""
    text = layout.cells.text.loc[layout.students[:SAMPLE], place].str.removesuffix(".")
    numbers = [int(cell[:18]) for cell in text if cell.isdecimal() and (cell[0] != "0" or len(cell) < 3)]
    if len(numbers) < len(text) / 2 or not numbers or numbers[0] > 1:
        return False
    restarts = [later for earlier, later in pairwise(numbers) if later != earlier + 1]
    return set(restarts) <= {numbers[0]} and 3 * len(restarts) < len(numbers) and max(numbers) > 1


def serials(layout: Layout) -> list[int]:
    """Return the free columns that number the rows."""
    free = layout.columns_of("")
    numbers = layout.cells.number.loc[layout.students[:SAMPLE], free]
    steps = numbers.diff().eq(1).sum() >= numbers.count() / 2
    numbered = numbered_columns(layout, free)
    return [
        place
        for place in free[steps]
        if place not in numbered and _counts_rows(layout, place)
        if place == layout.columns.index[0] or numbers[place].count() >= _SURELY_SERIAL
    ]


def _answer_columns(layout: Layout, places: pd.Index) -> pd.Index:
    cells, lines = layout.cells, layout.students[:SAMPLE]
    return places.intersection(cells.columns_of(cells.answer, lines))


def numbered_columns(layout: Layout, places: pd.Index) -> pd.Index:
    """Return those of `places` whose headings number them, in any language: Q1, 3b, or one of a series."""
    headings = layout.headings[places].tolist()
    shapes = dict(zip(places, map(heading_shape, headings), strict=True))
    answers = _answer_columns(layout, places)
    worded = pd.Index([place for place in places.difference(answers) if "0" in shapes[place]])
    written = block(layout.cells.text, layout.students[:SAMPLE], worded)
    is_coded = [_are_codes(list(filter(None, cells))) for cells in written.T]
    counts = Counter(shapes[place] for place in (*answers, *worded[is_coded]))
    numbered = np.array(list(map(words.is_numbered, headings)), bool)
    in_series = np.array(["0" in shape and counts[shape] > 1 for shape in shapes.values()], bool)
    # Beside the questions, a column for each outcome sums some of them.
    sums = np.array([bool(words.OUTCOME.fullmatch(keyword(heading))) for heading in headings], bool)
    return places[numbered | (in_series & ~(sums & numbered.any()))]


def _are_codes(cells: list[str]) -> bool:
    """Two words for right and wrong, in any language, or a scanner's short codes."""
    return len(cells) > 3 and (2 <= len(set(cells)) <= 3 or max(map(len, cells)) == 2)


def set_aside_by_headings(layout: Layout) -> None:
    """Find the totals, details and remarks that have a usual heading, and the serial numbers."""
    layout.set_columns(serials(layout), LEFT_OUT)
    free = layout.columns_of("")
    numbers = layout.cells.number.loc[layout.students[:SAMPLE]]
    numbered = Counter(words.first_number(heading) for heading in layout.headings[free])
    for place, heading in layout.headings[free].items():
        word = keyword(heading)
        sums_parts = re.search("total|sum", word) and words.is_numbered(word) and len(word.split()) <= 3
        if words.SUBTOTAL.fullmatch(word) or (sums_parts and numbered[words.first_number(word)] > 1):
            layout.set_columns([place], SUBTOTAL)
        elif (
            re.search(r"[0-9] ?\(?%\)?$", word)
            and words.is_numbered(word)
            and numbered[words.first_number(word)] > 1
        ):
            layout.set_columns([place], LEFT_OUT)
        elif words.TOTAL.fullmatch(word):
            # A total that is the same for everyone is what the quiz is worth.
            varies = numbers[place].nunique() > 1 or 0 < numbers[place].count() < 3
            layout.set_columns([place], TOTAL if varies else LEFT_OUT)
        elif words.REMARK.fullmatch(word) or words.VERSION.fullmatch(word) or key(heading) in words.DETAILS:
            layout.set_columns([place], LEFT_OUT)


def set_aside_companions(layout: Layout) -> None:
    """Beside a question's marks there may be a column for its maximum, or the time it took, such as "Q1 max"."""
    marks: dict[tuple[str, ...], list[int]] = {}
    companions = []
    for place, heading in layout.headings[layout.columns_of("", QUESTION)].items():
        terms = re.findall(r"[0-9]+|[^\W\d_]+", keyword(heading).replace("out of", "outof"))
        stem = tuple(term for term in terms if term not in _ABOUT_AN_ANSWER and term not in _FILLERS)
        if _ABOUT_AN_ANSWER.isdisjoint(terms):
            marks.setdefault(stem, []).append(place)
        elif place not in layout.given_columns and any(map(str.isdecimal, stem)):
            companions.append((place, stem, not _WORTH.isdisjoint(terms)))
    cells, lines, with_maxima = layout.cells, layout.students, {}
    for place, stem, is_maximum in companions:
        if stem not in marks:
            continue
        layout.set_columns([place], LEFT_OUT)
        if is_maximum:
            own = min(marks[stem], key=lambda other: abs(other - place))
            is_bare = (
                cells.number.loc[lines, [own, place]].notna() & cells.maximum.loc[lines, [own, place]].isna()
            )
            text = cells.text.loc[lines, own]
            with_maxima[own] = text.mask(
                is_bare.all(axis="columns"), text + "/" + cells.text.loc[lines, place]
            )
    if with_maxima:
        layout.respell(pd.DataFrame(with_maxima))


def _named_like_remarks(layout: Layout, questions: pd.Index) -> list[int]:
    """Amid questions that are headed by their topics, "Mean" and "Age" may be topics too."""
    numbers = layout.cells.number.loc[layout.students[:SAMPLE]]
    highest = numbers[questions].max(axis=None)
    return [
        place
        for place in layout.columns_of(LEFT_OUT)
        if questions[0] < place < questions[-1] and (layout.headings == layout.headings[place]).sum() == 1
        if numbers[place].nunique() > 1
        and numbers[place].max() <= 2 * highest
        and numbers[place].min() < highest
    ]


def find_questions(layout: Layout) -> None:
    """Take for questions the columns that are numbered or have a key or a maximum, or else all that hold marks."""
    cells, lines, free = layout.cells, layout.students[:SAMPLE], layout.columns_of("")
    with_marks, lettered = (
        free.intersection(cells.columns_of(kind, lines)) for kind in (cells.mark, cells.choice)
    )
    numbered = numbered_columns(layout, free)
    # The key's row may have a label, or a scanned sheet's own details, before the answers.
    start = numbered[0] if len(numbered) >= _ENOUGH_CODES else 0
    is_keyed = layout.row(KEY)[free].map(lambda cell: cell != "" and words.part_of_label(cell) != KEY)
    described = free[
        (is_keyed.astype(bool) & (free >= start)) | layout.row(MAXIMA)[free].str.contains("[0-9]")
    ]
    # Beside a question's marks there may be the answer, its key or a comment, under the same number.
    scored = {words.first_number(heading) for heading in layout.headings[numbered.intersection(with_marks)]}
    beside = [
        place
        for place in numbered.difference(with_marks).difference(described)
        if words.first_number(layout.headings[place]) in scored
        if heading_shape(layout.headings[place]) not in set(layout.headings[with_marks].map(heading_shape))
    ]
    questions = numbered.difference(beside).union(described)
    others = with_marks.union(lettered if len(lettered) >= _LEAST_LETTERED else [])
    # Of "Sí" and "No", only one is known for a mark.
    written = {*block(cells.text, lines, others).ravel(), ""}
    held = zip(free, map(set, block(cells.text, lines, free).T), strict=True)
    alike = [place for place, own in held if {""} != own <= written]
    others = others.union(alike if len(written) <= _LEAST_LETTERED + 1 else [])
    others = others[layout.headings[others] != ""] if layout.has_headings else others
    # "Quiz 1" and "Quiz 2" say nothing about "Homework", as Q1 and Q2 do.
    tops = block(cells.text, layout.rows_of(HEADING), numbered).T
    codes = [
        heading
        for heading, top in zip(layout.headings[numbered], tops, strict=True)
        if any(map(words.is_numbered, top)) or not _WORD.search(heading)
    ]
    if len(described) and not codes:
        # A maximum may have been forgotten.
        questions = questions.union(others[(others > described[0]) & (others < described[-1])])
    if described.empty and len(codes) < _ENOUGH_CODES and 2 * len(codes) <= len(others.union(numbered)):
        # What stands before the names, such as the number of a card, is about the student.
        after = others[others > max(layout.columns_of(*IDENTITY), default=0)]
        questions = questions.union(after if 2 * len(after) >= len(others) else others)
    if len(questions) > 1 and not codes:
        questions = questions.union(_named_like_remarks(layout, questions))
    subtotals = layout.columns_of(SUBTOTAL)
    layout.set_columns(subtotals if questions.empty and len(subtotals) > 1 else questions, QUESTION)
