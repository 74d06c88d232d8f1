"""Reading a teacher's own sheet as its layout says."""

import math
import re
from dataclasses import replace
from string import ascii_uppercase

import numpy as np
import pandas as pd

from ktmodels.data.lists import join_list, split_list
from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.containers.sheet import Sheet, header_notes, numbered
from ktmodels.data.readers.formats.blanks import BLANK
from ktmodels.data.readers.formats.columns import export_rows
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import (
    Question,
    file_stem,
    numbers_in,
    quiz_name,
    read_quiz,
    within_quiz,
)
from ktmodels.data.readers.formats.teacher.guess import lay_out
from ktmodels.data.readers.formats.teacher.layout import Layout
from ktmodels.data.readers.formats.teacher.marking import RIGHT, WRONG, Marked, marked, marks_of
from ktmodels.data.readers.formats.teacher.memory import Memory
from ktmodels.data.readers.formats.teacher.rows import REASONS
from ktmodels.data.readers.formats.teacher.sums import best_total
from ktmodels.data.readers.formats.teacher.versions import versions_of
from ktmodels.data.readers.formats.teacher.words import (
    LAST_NUMBER,
    MAXIMUM_IN_HEADING,
    is_text,
    split_outcomes,
)
from ktmodels.data.readers.formats.totals import Marks, check_totals, compare
from ktmodels.data.readers.options import IGNORE, ReadOptions
from ktmodels.data.readers.parts import (
    FIELD_OF_PART,
    HEADING,
    IDENTITY,
    KEY,
    LEFT_OUT,
    NAME,
    QUESTION,
    STUDENT,
    SUBTOTAL,
    TOPIC,
    TOTAL,
)
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.tables.roster import full_names
from ktmodels.data.readers.values.rows import Rows
from ktmodels.errors import UnusableFileError
from ktmodels.wording import listed, quoted

_DEFAULT_TITLE = re.compile(r"(?:sheet|feuille?|tabelle|hoja|foglio|planilha|blad) ?1?|data|", re.IGNORECASE)
_USUAL_OPTIONS = "ABCDE"
# So many marks of 1, where more could be earned, without one of 2, are not marks.
_SURELY_TICKS = 12
_ALL_RIGHT = (
    "No answer is wrong, and blanks are left out. If an empty cell means wrong here, count blanks as wrong."
)


def read(sheet: Sheet, options: ReadOptions) -> Reading:
    """Read `sheet` by the layout that `options` give, and that is guessed for the rest."""
    layout = lay_out(sheet, options)
    if layout.doubts:
        raise layout.doubts[0]
    places, names = layout.columns_of(QUESTION), _column_names(layout)
    rows = _student_rows(sheet, layout, names, options)
    if places.empty:
        raise UnusableFileError(
            f"{sheet.name} has no column that is plainly a question. Head each question's column Q1, Q2 and so "
            "on, or say in the layout which columns are questions."
        )
    quiz = quiz_name(rows, _title(sheet))
    results = marked(layout, places, rows.lines)
    maxima = layout.maxima()[places].fillna(_maxima_in(layout.headings[places]))
    maxima = maxima.fillna(_maxima_that_marks_show(layout, places, rows.lines))
    results, maxima = _in_marks(rows, layout, results, maxima)
    marks = Marks.of(results.marks, maxima)
    _require_marks(layout, marks)
    worth = _check_totals(rows, layout, marks, names)
    _check_key(rows, layout, results)

    topics = _topics(layout, places)
    questions = [
        _question(names[place], quiz, results, place, maxima[place], topics[place]) for place in places
    ]
    if (versions := versions_of(layout, rows.lines)).any():
        questions, worth = _by_version(rows, questions, versions), math.nan
    reading = read_quiz(rows, _people(rows, layout, quiz), questions, total=worth)
    answers: pd.DataFrame = reading.answers
    is_all_right = options.blanks == IGNORE and reading.blanks_left_out and answers["correct"].all()
    is_corrected = layout.is_remembered or options.layout or options.students_in or options.format
    return replace(
        reading,
        notes=[*reading.notes, *[_ALL_RIGHT] * bool(is_all_right)],
        memory=Memory.of(layout).as_text() if is_corrected else "",
    )


def _by_version(rows: Rows, questions: list[Question], versions: pd.Series) -> list[Question]:
    """A question that is written out is the same in every version. One that is only numbered is not."""
    apart = [
        replace(
            question,
            id=f"{question.id} (version {name})" if name else question.id,
            marks=question.marks[lines],
        )
        for name, lines in versions.groupby(versions).groups.items()
        for question in questions
        if not question.text
    ]
    if apart:
        rows.notes.append(
            "Each version of the paper has questions of its own, as they may differ or be in another order. Those "
            f"of {listed(sorted(set(versions) - {''}), most=5)} have the version after their number. If they are "
            "the same questions, leave the versions out in the layout."
        )
    return [*apart, *(question for question in questions if question.text)]


def _column_names(layout: Layout) -> pd.Series:
    """Different for each column. A question keeps its own heading, even if a column that is left out has it too."""
    order = layout.columns.eq(QUESTION).sort_values(ascending=False, kind="stable").index
    return pd.Series(numbered(list(map(layout.title, order))), order).sort_index()


def _student_rows(sheet: Sheet, layout: Layout, names: pd.Series, options: ReadOptions) -> Rows:
    """The sheet as its layout has it, with the other rows accounted for."""
    headings = layout.rows_of(HEADING)
    start = min([*headings[:1], *layout.students[:1]], default=0)
    lines = layout.rows.index[(layout.rows != HEADING) & (layout.rows.index >= start)]
    cells = layout.cells.text.loc[lines].astype("str")
    mapping = {}
    for part, field in FIELD_OF_PART.items():
        if len(places := layout.columns_of(part)):
            mapping[field] = names[places[0]]
    if len(places := layout.columns_of(NAME)) > 1:
        cells[places[0]] = cells[places].agg(lambda row: " ".join(filter(None, row)), axis="columns")
    if not len(layout.columns_of(*IDENTITY)) and "student" not in options.mapping:
        # Until the quiz has a name, the rows' own numbers stand for the students.
        cells[-1], mapping["student"] = lines.astype("str"), "#"
    same_header = not layout.transposed and sheet.header_line in headings and not options.layout
    unit = "column" if layout.transposed else sheet.unit
    laid_out = replace(
        sheet,
        cells=cells.rename(columns={**names, -1: "#"}).rename_axis(unit),
        headers=tuple(
            layout.headings.reindex(cells.columns, fill_value="") if len(headings) else [""] * cells.shape[1]
        ),
        unit=unit,
        overlong=sheet.overlong if same_header else sheet.overlong[:0],
        notes=(*(note for note in sheet.notes if note not in header_notes(sheet)), *_notes(layout, names)),
    )
    rows = export_rows(laid_out, options, mapping)
    others = rows.lines[layout.rows[rows.lines] != STUDENT]
    rows.skip(others, pd.Series([_reason(layout, line) for line in others], others, dtype="str"))
    return rows


def _reason(layout: Layout, line: int) -> str:
    if line in layout.given_rows and layout.rows[line] == LEFT_OUT:
        return "The layout leaves it out."
    return layout.reasons.get(line) or REASONS[layout.rows[line]]


def _notes(layout: Layout, names: pd.Series) -> list[str]:
    headings, noun = layout.rows_of(HEADING), "row" if layout.transposed else "column"
    unused = names[layout.columns_of(TOTAL, SUBTOTAL, LEFT_OUT)]
    where = " and ".join(map(layout.at, headings))
    return [
        *["Applied the corrections that were made to an earlier sheet of this pattern."]
        * layout.is_remembered,
        *["Each student has a column."] * layout.transposed,
        *[f"The headings are on {where}."] * (len(headings) > 1 or any(headings > layout.rows.index[0])),
        *["The questions have no headings, so they are numbered in order."] * headings.empty,
        *layout.notes,
        *[f"Left out the {noun}{'s' * (len(unused) > 1)} {listed(unused)}."] * (len(unused) > 0),
    ]


def _people(rows: Rows, layout: Layout, quiz: str) -> pd.DataFrame:
    if rows.mapping.get("student") == "#" and not len(layout.columns_of(*IDENTITY)):
        # Another sheet's first row is somebody else.
        rows["student"] = pd.Series(
            [within_quiz(quiz, str(n + 1)) for n in range(len(rows.lines))], rows.lines
        )
        rows.notes.append(
            "No column names the students, so they are numbered in order, and count as new students. "
            "A column of ids would join them to their other answers."
        )
    return identify(rows, retakes=_is_running_record(rows), has_summaries=False)


def _is_running_record(rows: Rows) -> bool:
    """Whether most students have a row for each of several dates, which namesakes would not explain."""
    names = pd.DataFrame({"name": full_names(rows), "class": rows["class"]})
    return (
        names.duplicated(keep=False).mean() > 0.5
        and not names.assign(day=rows["timestamp"]).duplicated().any()
    )


def _maxima_in(headings: pd.Series) -> pd.Series:
    spelled = [keyword(split_outcomes(heading)[0]) for heading in headings]
    found = [
        None if is_text(heading) and "/" in heading else MAXIMUM_IN_HEADING.search(heading)
        for heading in spelled
    ]
    stems = [heading[: match.start()].strip() for heading, match in zip(spelled, found, strict=True) if match]
    # "Q1 (1)" and "Q1 (2)" are parts of one question.
    if not stems or len(set(stems)) < len(stems):
        return pd.Series(math.nan, headings.index)
    written = ["".join(filter(None, match.groups())) if match else "" for match in found]
    return pd.Series(numbers_in(written), headings.index)


def _maxima_that_marks_show(layout: Layout, places: pd.Index, lines: pd.Index) -> pd.Series:
    """Each heading's last number, in any words, if nobody exceeds it and the best marks mostly come near it."""
    found = [LAST_NUMBER.fullmatch(keyword(heading)) for heading in layout.headings[places]]
    stems = {match[1] for match in found if match}
    maxima = pd.Series(numbers_in([match[2] if match else "" for match in found]), places)
    best = layout.cells.number.loc[lines, places].max()
    is_borne_out = (best <= maxima).all() and (best >= 0.75 * maxima).mean() >= 0.5 and maxima.max() > 1
    # "Part 1, Part 2, Part 3" only counts.
    is_series = maxima.diff().eq(1).mean() >= 0.5 and not all(re.search("[0-9]", stem) for stem in stems)
    return maxima.where(
        np.full(len(places), is_borne_out and len(stems) == len(places) > 1 and not is_series)
    )


def _in_marks(rows: Rows, layout: Layout, results: Marked, maxima: pd.Series) -> tuple[Marked, pd.Series]:
    """An answer that is right by the key earns the question's maximum. So does a 1 that only stands for a tick."""
    marks = results.marks.copy()
    keyed = results.responses.columns
    maxima = maxima.mask(maxima.isna() & maxima.index.isin(keyed), 1.0)
    for place in keyed:
        marks[place] = marks[place].replace({RIGHT: f"{maxima[place]:.10g}", WRONG: "0"})
    numbers = layout.cells.number.loc[rows.lines, maxima.index.difference(keyed)]
    weighted = numbers.columns[maxima[numbers.columns] >= 2]
    if len(weighted) and (numbers.isin([0, 1]) | numbers.isna()).all(axis=None):
        ticks = marks.copy()
        for place in weighted:
            ticks[place] = marks[place].mask(numbers[place] == 1, f"{maxima[place]:.10g}")
        totals = [layout.cells.number[place] for place in layout.columns_of(TOTAL)]
        found = [[compare(Marks.of(own, maxima), total) for own in (marks, ticks)] for total in totals]
        is_shown = any(after and after.holds and not (before and before.holds) for before, after in found)
        if is_shown or numbers[weighted].sum(axis=None) >= _SURELY_TICKS:
            rows.notes.append("Every cell is 1 or 0, though questions are worth more. Took 1 for full marks.")
            marks = ticks
    return results._replace(marks=marks), maxima


def _require_marks(layout: Layout, marks: Marks) -> None:
    """A column of answers without any mark can't be read, unless it has a key."""
    given = ~layout.cells.blank.loc[marks.earned.index, marks.earned.columns]
    unmarked = given.columns[marks.earned.isna().all() & (given.sum() > 1)]
    if len(unmarked):
        line, noun = given[unmarked[0]].idxmax(), "column" if layout.transposed else "row"
        raise UnusableFileError(
            f"{layout.name} has no marks under {listed(map(layout.title, unmarked), most=3)}, but cells such as "
            f"{quoted(layout.cells.text.at[line, unmarked[0]])} on {layout.at(line)}. If these are the answers that "
            f"students chose, give the right ones in a {noun} named KEY. Otherwise write marks as numbers, or "
            "leave those questions out in the layout."
        )


def _check_totals(rows: Rows, layout: Layout, marks: Marks, names: pd.Series) -> float:
    """Also returns what the quiz is worth, if the heading or the maximum of its total says."""
    if marks.earned.isna().all(axis=None):
        return math.nan
    granted = marks_of(layout, layout.granted, rows.lines)
    marks = Marks(marks.earned.join(granted.earned), marks.maxima.join(granted.maxima))
    numbers, total = layout.cells.number, best_total(layout, marks)
    named = Marks(*(table.rename(columns=names) for table in (marks.earned, marks.maxima)))
    if total is None:
        summed = numbers[layout.columns_of(SUBTOTAL)].sum(axis="columns", min_count=1).rename(None)
        if (found := compare(marks, summed)) and found.holds:
            check_totals(rows, named, summed)
        return math.nan
    check_totals(rows, named, numbers[total].rename(layout.title(total)))
    worth = layout.maxima().fillna(_maxima_in(layout.headings[[total]]))[total]
    is_sum = (numbers.loc[rows.lines, total] == marks.earned.sum(axis="columns")).mean() > 0.5
    return worth - granted.earned.max().sum() if is_sum else math.nan


def _check_key(rows: Rows, layout: Layout, results: Marked) -> None:
    keyed = [place for place in results.responses if layout.row(KEY)[place]]
    if unmatched := [layout.title(place) for place in keyed if set(results.marks[place]) - {""} == {"0"}]:
        rows.notes.append(f"Nobody gave the key's answer to {listed(unmatched, most=5)}. Check the key.")


def _topics(layout: Layout, places: pd.Index) -> pd.Series:
    """Each question's concepts. Above the headings, a topic that is merged across columns is in the first."""
    rows = layout.cells.text.loc[layout.rows_of(TOPIC), places]
    heading = min(layout.rows_of(HEADING), default=0)
    merged = (
        (rows.index < heading)
        & ~rows.apply(lambda row: row[row != ""].duplicated().any(), axis="columns").astype(bool)
        if len(rows)
        else []
    )
    rows.loc[merged] = rows.loc[merged].mask(rows == "").ffill(axis="columns").fillna("")
    concepts = (
        [name for cell in rows[place] for name in split_list(cell)]
        or split_outcomes(layout.headings[place])[1]
        for place in places
    )
    return pd.Series(list(map(join_list, concepts)), places)


def _question(name: str, quiz: str, results: Marked, place: int, maximum: float, concepts: str) -> Question:
    right, responses, options = results.key[place], results.responses.get(place), list[str]()
    if responses is not None and re.fullmatch("[A-Za-z]", right):
        responses = responses.where(responses.str.len() != 1, responses.str.upper())
        right, options = right.upper(), _letters_offered(results, right.upper())
    return Question(
        name if is_text(name) else within_quiz(quiz, name),
        quiz,
        results.marks[place].astype("str").rename(name),
        maximum,
        responses=responses,
        text=name if is_text(name) else "",
        concepts=concepts,
        options=options,
        key=right,
        empty=BLANK,
    )


def _letters_offered(results: Marked, right: str) -> list[str]:
    """From A to the last letter that the key has, or that anyone chose among the usual ones."""
    if right in "TF" and "E" not in results.letters:
        return ["T", "F"]
    last = max([right, *(results.letters & set(_USUAL_OPTIONS))])
    return list(ascii_uppercase[: ascii_uppercase.index(last) + 1]) if last <= "H" else []


def _title(sheet: Sheet) -> str:
    """A workbook may hold a quiz on each sheet."""
    stem = file_stem(sheet.name)
    plain = _DEFAULT_TITLE.fullmatch(sheet.title) or sheet.title == sheet.name[: max(len(stem), 1)][:31]
    return stem if plain else f"{stem}, {sheet.title}"
