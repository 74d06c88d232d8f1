"""The top of a sheet: where the students start, and each column's heading, joined from one row or several."""

import re

import pandas as pd

from ktmodels.data.readers.containers.cells import keyword
from ktmodels.data.readers.containers.sheet import HEADER_SEARCH_ROWS
from ktmodels.data.readers.formats.teacher import words
from ktmodels.data.readers.formats.teacher.layout import Cells, Layout, block
from ktmodels.data.readers.parts import HEADING, KEY, LEFT_OUT, MAXIMA, STUDENT, TOPIC

_SAMPLE = 200
_SURELY_COUNTING = 5
_MOST_DESCRIPTIONS = 2
_WITH_UNIT = re.compile(r"([(\[]?)([0-9]{1,3}(?:[.,][0-9]+)?) ?([^\W\d_]{0,8}\.?[)\]]?)")
_DESCRIBES = "It describes the questions."


def find_headings(layout: Layout) -> None:
    """Set the `layout`'s rows of headings, its `top` and its `headings`."""
    _spell_out_maxima(layout)
    cells = layout.cells
    lines = cells.text.index[:_SAMPLE]
    answers, odd = _answer_columns(cells, lines)
    given = layout.rows_of(HEADING)
    free = [line for line in lines[:HEADER_SEARCH_ROWS] if line not in layout.given_rows]
    first_student = min(
        (line for line, part in layout.given_rows.items() if part == STUDENT), default=lines[-1]
    )
    main = given[0] if len(given) else _main_row(cells, [line for line in free if line < first_student], odd)
    under = lines if main is None else lines[lines > max([main, *given])]
    naming = _naming_columns(cells, under, answers)
    start = next((line for line in under if not _describes(layout, line, naming, odd)), None)
    # A sheet of nothing but descriptions is one that isn't understood yet.
    start = (under[0] if len(under) else cells.text.index[-1] + 1) if start is None else start
    layout.top = cells.text.index[cells.text.index < start]
    layout.set_rows(layout.top, LEFT_OUT, _DESCRIBES)
    if main is not None:
        layout.set_rows([main], HEADING)
        if not len(given):
            _add_rows_that_tell_apart(layout, main, answers, odd)
        layout.headings = _joined(cells.text.loc[layout.rows_of(HEADING)])
        _head_other_columns(layout, answers)


def _spell_out_maxima(layout: Layout) -> None:
    """One row of numbers that all have the same brackets or unit, as [5] or 5p, and don't count up."""
    top, respelled = layout.cells.text.head(HEADER_SEARCH_ROWS), {}
    for line, row in zip(top.index, top.to_numpy(), strict=True):
        found = [own if (own := _WITH_UNIT.fullmatch(cell)) and own[3].strip(".") else None for cell in row]
        numbers = [own[2] for own in found if own]
        is_alike = len({(own[1], own[3].removesuffix("s")) for own in found if own}) == 1
        if is_alike and len(numbers) >= max(3, sum(map(bool, row)) / 2) and not words.counts_up(numbers):
            respelled[line] = [f"/{own[2]}" if own else cell for own, cell in zip(found, row, strict=True)]
    if len(respelled) == 1:
        layout.respell(pd.DataFrame.from_dict(respelled, orient="index", columns=top.columns))


def _answer_columns(cells: Cells, lines: pd.Index) -> tuple[pd.Index, pd.DataFrame]:
    """The columns of marks or letters, and which cells in them are something else."""
    samples = (lines[1:], lines[len(lines) // 2 :])
    marked, lettered = (
        cells.columns_of(kind, samples[0]).union(cells.columns_of(kind, samples[1]))
        for kind in (cells.mark, cells.choice)
    )
    # "No" is a mark among yeses, but a heading over numbers.
    ticks = cells.word.loc[lines].notna()
    fits = (
        cells.number.loc[lines].notna()
        | (ticks & ((ticks.sum() > 1) | (cells.text.loc[lines].map(str.casefold) != "no")))
    ) & cells.text.columns.isin(marked)
    fits |= cells.choice.loc[lines] & cells.text.columns.isin(lettered)
    answers = marked.union(lettered)
    return answers, (~fits & ~cells.blank.loc[lines])[answers]


def _main_row(cells: Cells, lines: list[int], odd: pd.DataFrame) -> int | None:
    """The row that numbers most questions, or else the fullest row of words over the marks."""
    best, best_rank, under_words = None, (0, 0, 0), False
    is_marked = 2 * cells.mark.loc[odd.index, odd.columns].sum(axis="columns") > odd.shape[1]
    usual_length = cells.filled.iloc[:_SAMPLE].sum(axis="columns").median()
    top = pd.Index(lines)
    texts, is_odd = block(cells.text, top, cells.text.columns), block(odd, top, odd.columns).astype(bool)
    for line, text, own_odd in zip(lines, texts, is_odd, strict=True):
        row = list(filter(None, text))
        has_person = words.has_person(row)
        labelled, bare = list(filter(words.is_labelled, row)), list(filter(words.is_bare, row))
        # A student may have earned 1, 2 and 3 marks.
        is_alone = len(bare) == len(row) and best != line - 1
        numbers = list(map(words.first_number, bare))
        is_long = len(bare) >= _SURELY_COUNTING and max(numbers) - min(numbers) < len(bare) + 2
        is_sure = is_long and is_marked.loc[: line - 1].sum() <= _MOST_DESCRIPTIONS
        may_count = not under_words or has_person or is_alone or is_sure
        counting = len(bare) if may_count and words.counts_up(bare) else 0
        if counting and best is not None and best_rank[0] == 2:
            counting *= has_person or len(bare) == len(row) or len(bare) >= _SURELY_COUNTING
        if counting and best is None and line != lines[0] and not has_person and odd.shape[1]:
            counting *= cells.mark.loc[: line - 1, odd.columns].mean(axis="columns").gt(0.5).sum() < 2
        # Under the class there may be a table of grades, from 1 to 6.
        if counting and is_marked.loc[: line - 1].sum() > max(is_marked.loc[line:].sum(), _SURELY_COUNTING):
            counting = 0
        worded = text[cells.text.columns.get_indexer(odd.columns)][own_odd].tolist()
        is_worded = 2 * len(worded) > odd.shape[1] and len(set(worded)) >= min(2, odd.shape[1])
        if (len(labelled) + has_person > 1 and labelled) or counting:
            rank = (2, len(labelled) + counting, len(labelled))
        elif is_worded or has_person:
            own = [cell for cell in set(worded) if not words.OUTCOME.fullmatch(keyword(cell))]
            is_early = cells.mark.loc[: line - 1, odd.columns].any(axis="columns").sum() <= len(lines) / 2
            rank = (int(is_early), len(own) + has_person, len(row))
        else:
            continue
        if rank[0] and rank > best_rank:
            best, best_rank = line, rank
        under_words |= is_worded and len(row) >= usual_length and len(set(worded)) == len(worded)
    if best is None and lines and odd.shape[1] == 0:
        return int(cells.filled.loc[lines].sum(axis="columns").idxmax())
    return best


def _naming_columns(cells: Cells, under: pd.Index, answers: pd.Index) -> pd.Index:
    """The columns in which a student has something besides answers."""
    usual = cells.text.columns[cells.filled.loc[under[len(under) // 2 :]].mean() >= 0.5]
    return usual.difference(answers)


def _describes(layout: Layout, line: int, naming: pd.Index, odd: pd.DataFrame) -> bool:
    """Whether a row under the headings is about the questions, and so is not the first student."""
    if line in layout.given_rows:
        return layout.given_rows[line] != STUDENT
    row = layout.cells.text.loc[line]
    names = list(filter(None, row[naming]))
    if (len(naming) and not names) or (names and words.part_of_label(" ".join(names))):
        return True
    worded = row[odd.columns][odd.loc[line]]
    is_worded = worded.nunique() > 1 and 2 * len(worded) > (row[odd.columns] != "").sum()
    # The headings of the students' columns may stand beside the maxima.
    heads_numbers = layout.cells.worded.loc[line] & (layout.cells.number.loc[odd.index].notna().mean() > 0.5)
    return bool(is_worded or words.has_person(names) or heads_numbers.drop(odd.columns[1:]).sum() > 1)


def _add_rows_that_tell_apart(layout: Layout, main: int, answers: pd.Index, odd: pd.DataFrame) -> None:
    """Where the main row leaves gaps or repeats itself, as under merged cells, other rows complete it."""
    cells, lines = layout.cells, [main]
    first = cells.filled.loc[main, answers].idxmax() if len(answers) else 0
    answers = answers[answers >= first]

    def told_apart(lines: list[int]) -> int:
        headings = _joined(cells.text.loc[sorted(lines)])[answers]
        return headings[headings != ""].nunique()

    for line in sorted(layout.unexplained(), key=lambda line: abs(line - main)):
        label = " ".join(filter(None, cells.text.loc[line].drop(answers)))
        numbers = cells.number.loc[line, answers].dropna()
        highest = cells.number.loc[layout.students, numbers.index].max()
        are_marks = len(numbers) > len(answers) / 2 and not (numbers < highest).any()
        is_key = (cells.choice.loc[line, answers] & ~odd.loc[line, answers]).sum() > len(answers) / 2
        if words.part_of_label(label) in (KEY, MAXIMA, TOPIC) or are_marks or is_key:
            continue
        if cells.filled.loc[line, answers].sum() > 1 and told_apart([*lines, line]) > told_apart(lines) + (
            _fills_only_gaps(cells, main, line, answers)
        ):
            lines.append(line)
    layout.set_rows(lines, HEADING)


def _fills_only_gaps(cells: Cells, main: int, line: int, answers: pd.Index) -> int:
    """How many columns at the right-hand end only `line` heads, as it may the totals. They need no joining."""
    headed = cells.filled.loc[main, answers]
    beyond = answers[answers > headed[::-1].idxmax()]
    is_dense = headed[: headed[::-1].idxmax()].loc[:].all() and headed.sum() > 1
    return int(cells.filled.loc[line, beyond].sum()) if is_dense else 0


def _joined(rows: pd.DataFrame) -> pd.Series:
    """A cell that is merged across columns has its text in the first, and stands over all that a lower row heads."""
    headings = pd.Series("", rows.columns, object)
    for _, row in rows[::-1].iterrows():
        spread = row.mask(row == "").ffill().fillna("").where(headings != "", row)
        headings = (spread + " " + headings.mask(headings == spread, "")).str.strip().astype(object)
    return headings


def _head_other_columns(layout: Layout, answers: pd.Index) -> None:
    """The headings of the students' details and of totals may stand on any row of the top."""
    cells = layout.cells
    others = cells.text.columns.difference(answers)
    top = cells.text.loc[layout.top.union(layout.rows_of(HEADING))].where(cells.worded, "")
    is_heading = layout.rows[top.index] == HEADING
    # A title, or a line of details, is further away or has fewer cells.
    near = top[(top != "").sum(axis="columns").gt(1) | is_heading]
    near = near[(near.index >= layout.rows_of(HEADING)[0] - 2)]
    fullest = (
        (near[others] != "").sum(axis="columns").add(is_heading[near.index] / 2).sort_values(kind="stable")
    )
    for place, column in near.loc[fullest.index[::-1]].items():
        own = [cell for cell in column if cell]
        known = [cell for cell in own if words.has_person([cell])]
        usable = [cell for cell in own if words.part_of_label(cell) not in (KEY, MAXIMA, TOPIC)]
        heading = layout.headings[place]
        if place in others and not words.is_numbered(heading) and not words.has_person([heading]):
            layout.headings[place] = (known or usable or [heading])[0]
        elif not heading and usable:
            layout.headings[place] = usable[0]
