"""Which rows are no students: the maxima, the key, topics and summaries, by their labels or by their values."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.formats.teacher import words
from ktmodels.data.readers.formats.teacher.codes import ALL_ANSWERS
from ktmodels.data.readers.formats.teacher.columns import SAMPLE, numbered_columns
from ktmodels.data.readers.formats.teacher.layout import Layout, block
from ktmodels.data.readers.formats.teacher.marking import marks_of
from ktmodels.data.readers.formats.totals import compare
from ktmodels.data.readers.parts import (
    CLASS,
    DATE,
    HEADING,
    IDENTITY,
    KEY,
    LEFT_OUT,
    MAXIMA,
    QUESTION,
    STUDENT,
    TOPIC,
    TOTAL,
)
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import quoted

REASONS = {
    MAXIMA: "It gives the maxima.",
    KEY: "It gives the right answers.",
    TOPIC: "It gives the questions' concepts.",
    LEFT_OUT: "It is a summary row.",
}
_KEY_OR_STUDENT = "Is it the key? If it is a student, add a row named KEY with the right answers."
_MAXIMA_OR_STUDENT = "has marks that nobody exceeds. Does it give the maxima, or is it a student?"
_LONGEST_CODE = _MOST_WEIGHTS = _FEW_ROWS = 3
_FOOTER_ROWS, _MOST_SUSPECTS = 12, 60
# Also people's names, so the row's numbers must agree.
_STATISTIC_OR_NAME = {"max": "max", "high": "max", "min": "min", "low": "min", "sum": "sum"}
_PLACEHOLDER = re.compile(r"\D*(?:0+|9{3,})")


def labels_of(layout: Layout, lines: pd.Index) -> pd.Series:
    """Return all that each of `lines` has in the columns that name students, so that "Key, Sam" is no key.

    A row that has nothing there may have its label in any other column before the answers.
    """
    cells = layout.cells
    answers = layout.columns_of("", QUESTION).intersection(
        cells.columns_of(cells.answer, layout.students[:SAMPLE])
    )
    # A question that the user leaves out does not become part of the label.
    dropped = [place for place, part in layout.given_columns.items() if part == LEFT_OUT]
    numbered = numbered_columns(layout, layout.columns_of("", QUESTION).union(dropped))
    first = min(numbered if len(numbered) else answers, default=cells.text.columns[0] + 1)
    named, leading = (
        [" ".join(filter(None, row)) for row in block(cells.text, lines, places)]
        for places in (layout.columns_of(*IDENTITY), cells.text.columns[cells.text.columns < first])
    )
    return pd.Series([own or other for own, other in zip(named, leading, strict=True)], lines, object)


def find_labelled_rows(layout: Layout) -> None:
    """Give their parts to the rows with a usual label, whether above the headings or under them."""
    cells, free = layout.cells, layout.columns_of("", QUESTION)
    lines = layout.rows.index[layout.rows != HEADING].difference(list(layout.given_rows))
    labels = labels_of(layout, lines)
    parts = labels.map({label: words.part_of_label(label) for label in labels.unique()}).astype(object)
    heading = min(layout.rows_of(HEADING), default=0)
    first = min(lines[lines > heading], default=0)
    spelled = (
        labels[: len(layout.top) + 1].map(keyword).astype(object).map(lambda label: label.removesuffix(":"))
    )
    if MAXIMA not in parts.array:
        # Before any student, these are neither a name nor the class's total.
        is_max = (spelled == "max") & spelled.index.isin(layout.top)
        parts[
            spelled.index[is_max | (spelled.isin(["total marks", "total points"]) & (spelled.index <= first))]
        ] = MAXIMA
    for line in spelled.index[spelled.isin(["correct", "right"])]:
        parts[line] = KEY if cells.choice.loc[line, free].mean() > 0.5 else parts[line]
    layout.set_rows(parts.index[(parts != "") & (parts.index > heading)], LEFT_OUT, REASONS[LEFT_OUT])
    if heading:
        repeats = (cells.text.loc[layout.students] == cells.text.loc[heading]).all(axis="columns")
        layout.set_rows(repeats.index[repeats], LEFT_OUT, "It repeats the header.")

    for part in (MAXIMA, KEY, TOPIC):
        found = cells.text.loc[parts.index[parts == part], free]
        if part == MAXIMA:
            found = found.where(cells.number.loc[found.index, free].notna(), "")
        found = found.loc[[line for line, row in found.iterrows() if _describes(layout, part, row, heading)]]
        if len(layout.rows_of(part)) or found.empty:
            continue
        versions = found.drop_duplicates().index
        layout.set_rows(found.index if part == TOPIC else found.index[:1], part, REASONS[part])
        # Among the summaries, a second "Maximum" is the highest mark. A second key is another test.
        if part != TOPIC and len(versions) > 1 and keyword(labels[versions[1]]) != "maximum":
            layout.doubts.append(
                UnusableFileError(
                    f"{layout.name}, {layout.at(versions[1])} gives the {part} again, differently from "
                    f"{layout.at(versions[0])}. Put each test, or each version of one, in a file of its own."
                )
            )


def _describes(layout: Layout, part: str, row: pd.Series, heading: int) -> bool:
    """As against one detail of the whole test, "Out of, 20", or a legend, "Key, 1 = right"."""
    filled = row[row != ""]
    if part == KEY:
        given = layout.cells.text.loc[layout.students[:SAMPLE]]
        return any(
            len(right) <= _LONGEST_CODE
            or ALL_ANSWERS.fullmatch(right)
            or keyword(right) in map(keyword, given[place].unique())
            for place, right in filled.items()
        )
    is_near = row.name > heading or (part == TOPIC and row.name == heading - 1)
    return len(filled) > (1 if is_near else len(row) / 2) or len(filled) == len(row) > 0


def find_key(layout: Layout) -> None:
    """Find a key without a usual label: a row of answers that is no student's, or that the totals bear out."""
    cells, students, questions = layout.cells, layout.answering(), layout.columns_of(QUESTION)
    if len(layout.rows_of(KEY)) or len(students) < 2 or questions.empty:
        return None
    lettered = questions.intersection(cells.columns_of(cells.choice | cells.worded, students[:SAMPLE]))
    if len(lettered):
        # A summary row has numbers under the letters.
        unmarked = marks_of(layout, lettered, students[:SAMPLE]).earned.isna()
        lettered = lettered[(unmarked | cells.number.loc[unmarked.index, lettered].notna()).all()]
    asked = lettered if len(lettered) else questions
    ends = [line for line in (students[0], students[-1]) if line not in layout.given_rows] * (
        len(lettered) > 0
    )
    for line in [*layout.unexplained(), *ends]:
        others, key = students.drop(line, errors="ignore")[:SAMPLE], cells.text.loc[line]
        chosen = cells.text.loc[others, asked].map(str.casefold) == key[asked].map(str.casefold)
        # A row of one sign is someone with all answers right, or all wrong.
        is_varied = key[asked][key[asked] != ""].nunique() >= min(2, len(asked) - 1)
        if (key[asked] != "").mean() < 0.75 or chosen.any().mean() < 0.5 or not is_varied:
            continue
        counts = _counts_right(layout, others, key.where(key.index.isin(asked), ""))
        is_apart = line in layout.top or _stands_apart(layout, line, others)
        if (counts and is_apart) or (
            counts is None and is_apart and len(lettered) and _is_popular(layout, line, asked)
        ):
            return _take(layout, line, KEY)
        if counts and line == students[0]:
            return _ask(
                layout, line, KEY, f"has the answers that the totals count as right. {_KEY_OR_STUDENT}"
            )
        if counts is None and line == students[0] and len(others) > 3 and _is_usual(layout, line, asked):
            return _ask(layout, line, KEY, f"has the answers that most students gave. {_KEY_OR_STUDENT}")
    return None


def _counts_right(layout: Layout, lines: pd.Index, key: pd.Series) -> bool | None:
    """Whether marking by `key` gives one of the totals. None if no column is known to be a total."""
    questions, numbers = layout.columns_of(QUESTION), layout.cells.number.loc[lines]
    keyed = questions[key[questions] != ""]
    possible = layout.columns_of(TOTAL, "", QUESTION).difference(keyed)
    for place in possible[numbers[possible].nunique() > 1]:
        counted = questions.difference([place]) if layout.columns[place] != QUESTION else keyed
        found = compare(marks_of(layout, counted, lines, key), numbers[place])
        if found and found.holds and found.made.nunique() > 1:
            return True
    return False if len(layout.columns_of(TOTAL)) else None


def _is_popular(layout: Layout, line: int, asked: pd.Index) -> bool:
    """A key agrees with the class at least as often as most students do."""
    answers = layout.cells.text.loc[layout.students[:SAMPLE].union([line]), asked].map(str.casefold)
    shared = answers.apply(lambda column: column.map(column.value_counts())).sum(axis="columns")
    return line in layout.top or shared[line] >= shared.median()


def _is_usual(layout: Layout, line: int, asked: pd.Index) -> bool:
    answers = layout.cells.text.loc[layout.students[:SAMPLE], asked].map(str.casefold)
    return bool((answers.mode() == answers.loc[line]).any().mean() >= 0.8)


def find_summaries(layout: Layout) -> None:
    """Leave out the rows without marks like the others', and those whose numbers are a statistic of the others'."""
    cells, questions = layout.cells, layout.columns_of(QUESTION)
    lines = layout.students
    key = layout.row(KEY)[questions]
    given = ~cells.blank.loc[lines, questions]
    if (key != "").any():
        is_lettered = cells.choice.loc[layout.rows_of(KEY)[0], questions].all()
        usual = cells.choice.loc[lines, questions].any(axis="columns") | (not is_lettered)
    else:
        percentages = cells.text.loc[lines, questions].map(lambda cell: cell.endswith("%")).astype(bool)
        usual = (marks_of(layout, questions, lines).earned.notna() & ~percentages).any(axis="columns")
    unusual = ~usual & given.any(axis="columns")
    if usual.sum() > unusual.sum() or (key != "").any():
        layout.set_rows(lines[unusual], LEFT_OUT, "It has no marks like the other rows'.")
    numbers = cells.number.loc[layout.students, questions[key == ""]].dropna(how="all")
    for line in _statistics(layout, numbers):
        _take(layout, line, LEFT_OUT)


def _statistics(layout: Layout, numbers: pd.DataFrame) -> Iterator[int]:
    """From the top down, so that no summary is part of what a later one sums up."""
    if len(numbers) < 3:
        return
    is_fine = (numbers % 0.25 > 0).any(axis="columns")
    footer = numbers.index[max(2, len(numbers) - _FOOTER_ROWS) :]
    suspects = footer.union(numbers.index[is_fine][: _MOST_SUSPECTS * (is_fine.mean() < 0.25)])
    written = labels_of(layout, suspects)
    labels = written.map(keyword)
    details = layout.cells.filled[layout.columns_of(*IDENTITY, CLASS)].sum(axis="columns")
    found: list[int] = []
    pending: list[
        int
    ] = []  # The highest and lowest marks could be a student's, unless a surer summary follows.
    for line in suspects.difference(list(layout.given_rows)):
        before = numbers.loc[: line - 1].drop([*found, *pending])
        # Only a student has an id or a class beside a name, and a few marks match some statistic by chance.
        if details[line] > 1 or 2 * numbers.loc[line].count() < numbers.notna().any().sum():
            pending = []
            continue
        # The first row may yet turn out to be the maxima, and each class may have summaries of its own.
        groups = (
            [before, before[1:], before.loc[max(found, default=0) :]] if len(before) else [numbers.drop(line)]
        )
        kinds = {kind for group in groups if len(group) > 1 for kind in _kinds(numbers.loc[line], group)}
        # Part marks may well be the mean of two or three rows.
        is_sure = "sure" in kinds and (not 0 < len(before) <= _FEW_ROWS or line == numbers.index[-1])
        if not is_sure and words.could_be_name(written[line]) and line - 1 not in found:
            kinds = set()
        follows = (
            bool(found) and found[-1] == numbers.index[numbers.index.get_loc(line) - 1] and line in footer
        )
        is_named = _STATISTIC_OR_NAME.get(labels[line]) in kinds
        is_apart = bool(kinds) and (follows or _stands_apart(layout, line, before.index[:SAMPLE]))
        if "sure" in kinds or is_named or (is_apart and "max" not in kinds) or (kinds and follows):
            found += [*pending, line]
            pending = []
        else:
            is_extreme = kinds & {"max", "min"} and _stands_apart(layout, line, before.index[:SAMPLE])
            pending = [*pending, line] if is_extreme else []
    yield from found


def _kinds(row: pd.Series, others: pd.DataFrame) -> set[str]:
    """Which statistics of the `others` a row is. One that no student could have scored is also "sure"."""
    known = (row.notna() & others.notna().any()).to_numpy()
    values, table = row.to_numpy()[known], others.to_numpy()[:, known]
    if not len(values):
        return set()
    highest, mean = np.nanmax(table, axis=0), np.nanmean(table, axis=0)
    share = mean / highest.clip(min=1)
    statistics = {
        "max": (highest, 0),
        "min": (np.nanmin(table, axis=0), 0),
        "sum": (np.nansum(table, axis=0), 0),
        "answered": ((~np.isnan(table)).sum(axis=0), 0),
        "count": ((table >= highest).sum(axis=0), 0),
        "median": (np.nanmedian(table, axis=0), 0),
        "mean": (mean, 0.051),
        "mean with blanks": (np.nansum(table, axis=0) / len(table), 0.051),
        "share": (share, 0.0051),
        "percentage": (100 * share, 0.51),
        "spread": (np.nanstd(table, axis=0) * np.sqrt(len(table) / (len(table) - 1)), 0.051),
    }
    kinds = {kind for kind, (made, give) in statistics.items() if (abs(values - made) <= give + 1e-9).all()}
    step = 1 if (np.nan_to_num(table) % 1 == 0).all() and len(values) > 2 else 0.25
    is_fine = ((values % step != 0) & (values != table).all(axis=0)).any()
    is_sure = (
        len(values) > 1
        and kinds - {"max", "min", "median"}
        and (is_fine or (values > 2 * highest.clip(min=1)).any())
    )
    return kinds | {"sure"} if is_sure else kinds


def find_maxima(layout: Layout) -> None:
    """Find maxima without a usual label: a row that nobody exceeds, and that is no student's."""
    students, questions = layout.answering(), layout.columns_of(QUESTION)
    if len(layout.rows_of(MAXIMA)) or students.empty or questions.empty:
        return None
    # A template has spare columns.
    questions = questions[~layout.cells.blank.loc[students, questions].all()]
    below = [line for line in sorted(layout.taken) if line > students[-1] and layout.rows[line] == LEFT_OUT]
    is_keyed = len(layout.rows_of(KEY)) > 0
    ends = [line for line in (students[0], students[-1]) if line not in layout.given_rows]
    for line in [*layout.unexplained(), *ends * (len(students) > 1 and not is_keyed), *below]:
        others = students.drop(line, errors="ignore")
        row = layout.cells.number.loc[line, questions].dropna()
        text = layout.cells.text.loc[line, row.index]
        if 3 * len(row) < 2 * len(questions) or (row <= 0).any() or text.str.endswith("%").any():
            continue
        if "%" in labels_of(layout, pd.Index([line]))[line]:
            continue
        marks = layout.cells.number.loc[others, row.index].loc[:, layout.row(KEY)[row.index] == ""]
        highest = marks.max().reindex(row.index).fillna(row if is_keyed and (row % 0.5 == 0).all() else 0)
        exceeding = (marks > row[marks.columns]).to_numpy().sum()
        # No marks check what letters are worth, but counts and percentages of right answers vary more than that.
        may_weigh = (row % 0.5 == 0).all() and (
            row[row.index.difference(marks.columns)].nunique() <= _MOST_WEIGHTS
            or _adds_up_to_total(layout, line, row)
        )
        if exceeding > 0.02 * marks.size * (line in layout.top) or (is_keyed and not may_weigh):
            continue
        # The questions' own numbers, or counts, sums and percentages of the class, are no maxima.
        is_reached = (row == highest).mean() >= 0.5
        is_near = is_reached or (row <= 2 * highest + 2).all() or _adds_up_to_total(layout, line, row)
        if line in below:
            if (is_reached or (is_near and _adds_up_to_total(layout, line, row))) and (row != highest).any():
                return _take(layout, line, MAXIMA)
        elif line in layout.top:
            is_number = words.counts_up(text.tolist()) and len(row) > 2 and (row != highest).any()
            is_sum = (row == marks.sum().reindex(row.index)).all() and (row != highest).any()
            if (is_near and not is_number and not is_sum) or text.str.startswith("/").all():
                return _take(layout, line, MAXIMA)
        elif _stands_apart(layout, line, others[:SAMPLE]) or (
            line == students[0] and _is_called_max(layout, line)
        ):
            if line == students[0]:
                return _take(layout, line, MAXIMA)
            label = labels_of(layout, pd.Index([line]))[line]
            # Someone who joined late may have only a first name here.
            may_be_late = (
                label.istitle() and label.isalpha() and line - 1 in others and (row == highest).all()
            )
            is_named = words.could_be_name(label)
            if (may_be_late and not _is_called_max(layout, line)) or (is_named and (row > highest).any()):
                _ask(layout, line, MAXIMA, _MAXIMA_OR_STUDENT)
            elif not is_named:
                _take(layout, line, MAXIMA if is_near else LEFT_OUT)
            if len(layout.rows_of(MAXIMA)):
                return None
        elif row.max() > 1 and _may_be_maxima(layout, line, row, marks):
            return _ask(layout, line, MAXIMA, _MAXIMA_OR_STUDENT)
    return None


def _adds_up_to_total(layout: Layout, line: int, row: pd.Series) -> bool:
    """As the maxima do, and the class's sums too: but those are far above anyone's total."""
    totals = layout.cells.number[layout.columns_of(TOTAL)]
    return bool(
        ((totals.loc[line] == row.sum()) & (row.sum() <= 3 * totals.loc[layout.students].max())).any()
    )


def _is_called_max(layout: Layout, line: int) -> bool:
    own = list(filter(None, layout.cells.text.loc[line, layout.columns_of(*IDENTITY, CLASS)]))
    return list(map(keyword, own)) == ["max"]


def _may_be_maxima(layout: Layout, line: int, row: pd.Series, marks: pd.DataFrame) -> bool:
    """Someone with full marks may well head the list, so it takes more than that to raise a doubt."""
    marks = marks.dropna(how="all")
    if len(marks) < 3:
        return False
    if (row > marks.max()).mean() >= 0.5 and len(marks) > 4:
        return True
    if line > marks.index[0] or layout.columns_of(*IDENTITY).empty:
        return False
    names = layout.cells.text.loc[[line, *marks.index[:SAMPLE]], layout.columns_of(*IDENTITY)]
    orders = [
        column.map(lambda name, word=word: re.sub("[0-9]+", _padded, (name.casefold().split() or [""])[word]))
        for _, column in names.items()
        for word in (0, -1)
    ]
    orders = [order for order in orders if order.nunique() > len(order) / 2]
    if any(order.is_monotonic_increasing for order in orders):
        return False
    breaks_order = len(marks) > 3 and any(order[1:].is_monotonic_increasing for order in orders)
    has_id = len(layout.columns_of(STUDENT, CLASS, DATE)) > 0
    return breaks_order or not (has_id or (marks == row).all(axis="columns").any())


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _stands_apart(layout: Layout, line: int, others: pd.Index) -> bool:
    """Whether a row lacks what all students have before their answers, or has something else there."""
    cells, questions = layout.cells, layout.columns_of(QUESTION)
    places = cells.text.columns[cells.text.columns < questions[0]].union(layout.columns_of(*IDENTITY))
    if len(others) < 2:
        return False
    own, rest = cells.text.loc[line, places], cells.text.loc[others, places]
    names = list(filter(None, own[layout.columns_of(*IDENTITY).difference(layout.columns_of(STUDENT))]))
    # The other end may have rows that are no students either.
    if len(others) > 2:
        rest = rest[1:] if line > others[0] else rest[: max(_FOOTER_ROWS // 2, len(rest) * 2 // 3)]
    filled = (rest != "").mean()
    digits = rest.map(lambda cell: any(map(str.isdecimal, cell))).mean()
    for place, cell in own.items():
        is_id = layout.columns[place] == STUDENT
        if not cell:
            is_apart = filled[place] == 1
        elif digits[place] == 1:
            is_apart = not any(map(str.isdecimal, cell)) or (
                is_id
                and bool(_PLACEHOLDER.fullmatch(cell))
                and (len(cell) > 2 or not rest[place].eq("1").any())
            )
        else:
            is_lower = (
                _is_sentence(cell) and not rest[place].map(_is_sentence).any() and not (digits == 1).any()
            )
            is_apart = len(names) < 2 and (bool(words.part_of_label(cell)) or (is_lower and cell in names))
        if is_apart:
            return True
    if names and (digits == 1).any():  # It has an id as they do.
        return False
    # An empty line parts it from the students, and from them alone.
    gaps = np.diff(others.union([line]))
    return bool(gaps[0 if line < others[0] else -1] > 1 and (gaps > 1).sum() == 1)


def _is_sentence(label: str) -> bool:
    return words.without_remark(label).rpartition(" ")[2].islower() and not words.could_be_name(label)


def find_topics(layout: Layout) -> None:
    """Find topics without a label: codes of outcomes, or words that stand under the headings or directly over them."""
    cells, questions = layout.cells, layout.columns_of(QUESTION)
    if len(layout.rows_of(TOPIC)) or not layout.has_headings or len(questions) < 2:
        return None
    headings = layout.rows_of(HEADING)
    for line in layout.unexplained():
        row = cells.text.loc[line, questions][cells.filled.loc[line, questions]]
        spelled = list(map(keyword, row))
        before = list(filter(None, cells.text.loc[line, : questions[0] - 1]))
        are_codes = len(row) > 1 and all(map(words.OUTCOME.fullmatch, spelled))
        are_words = (
            row.nunique() > 1
            and line >= headings[0] - 1
            and row.index[0] == questions[0]
            and (not before or words.has_person(before))
            and cells.worded.loc[line, row.index].all()
            and not any(
                words.SECTION.fullmatch(cell) or "://" in cell or words.is_text(cell) for cell in spelled
            )
            and not any(words.is_numbered(cell) or words.part_of_label(cell) for cell in spelled)
        )
        if are_codes or are_words:
            return _take(layout, line, TOPIC)
    return None


def _label(layout: Layout, line: int) -> str:
    label = labels_of(layout, pd.Index([line]))[line]
    return f"{quoted(label)} on {layout.at(line)}" if label else layout.at(line)


def _take(layout: Layout, line: int, part: str) -> None:
    layout.take([line], part, REASONS[part])


def note_taken(layout: Layout) -> None:
    """Say which rows were found to be no students by their values alone."""
    layout.notes.extend(
        f"Took {_label(layout, line)} for no student. {layout.reasons[line]}" for line in sorted(layout.taken)
    )


def _ask(layout: Layout, line: int, part: str, question: str) -> None:
    place = layout.place(line)
    choices = {f"{place}={part}": REASONS[part].removesuffix(".")}
    # Without a key nothing can be marked, so its row can't just be a student.
    choices |= {f"{place}={STUDENT}": "It is a student"} if part == MAXIMA else {}
    question = f"{layout.name}: {_label(layout, line)} {question}"
    layout.doubts.append(AmbiguityError(question, option="layout", choices=choices))
