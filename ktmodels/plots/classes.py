"""A group's heat maps: students × concepts, or students × questions."""

import textwrap
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.data.readers.formats.quiz import within_quiz
from ktmodels.insights.teaching.answer_counts import ENOUGH, NO_DOMAIN, TOO_FEW, describe
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.plots import palette
from ktmodels.plots.captions import CLASS, DAY, RUN, area, captioned
from ktmodels.plots.mastery import CELLS_KEY, COLOUR_AXIS, domain_spans, grey_cells, level_scale, rule
from ktmodels.plots.text import PHONE_WIDTH, in_figure, label_width
from ktmodels.wording import counted, percent

_ROW_HEIGHT = 20
_LEAST_COLUMN_WIDTH, _LEAST_WIDTH_WITH_NUMBERS = 17, 30
_NAME_LENGTH, _NARROW_NAME_LENGTH = 26, 22
_MOST_HEADING_LINES, _LINE_HEIGHT = 3, 14
_CHARACTER_WIDTH = 6
_MOST_COLUMNS_WITH_NUMBERS = 20
_MOST_CELLS_WITH_MARKS = 900
_ROOM_FOR_LABELS = 700
# Row 0 is the group's average; an empty half row would not be a cell, so a line sets it apart.
_FIRST_STUDENT_ROW = 1


def class_heatmap(
    table: pd.DataFrame,
    averages: pd.DataFrame,
    students: Sequence[str],
    thresholds: Thresholds | None = None,
    *,
    narrow: bool = False,
) -> go.Figure:
    """Draw the mastery in `table` with a row for each of `students`, under the group's `averages`.

    `table` is a briefing's `mastery`, and `averages` its `concept_averages`. With `thresholds`, each level has one
    flat colour. A cell's customdata is its number, row by row. A `narrow` figure is for a phone.
    """
    cells = table[table["student"].isin(students)]
    cells = cells.assign(
        value=cells["mastery"].where(cells["evidence"] == ENOUGH),
        too_few=cells["evidence"] == TOO_FEW,
        lines=["<br>".join(map(in_figure, lines)) for lines in describe(cells)],
    )
    lines = [
        f"Average mastery {percent(mastery)}<br>of the {counted(count, 'student')} with enough answers"
        if pd.notna(mastery)
        else f"Too few for an average:<br>{counted(count, 'student')} with enough answers"
        for mastery, count in zip(averages["mastery"], averages["students"], strict=True)
    ]
    shares = averages["marks"] / averages["out_of"]
    lines = [
        line if pd.isna(share) else f"{line}<br>The group earned {share:.0%} of the marks"
        for line, share in zip(lines, shares, strict=True)
    ]
    too_few = averages["mastery"].isna() & (averages["answers"] > 0)
    columns = averages.assign(
        value=averages["mastery"], too_few=too_few, lines=lines, label=averages["concept"]
    )
    if thresholds is None:
        figure = _grid(cells, columns, students, lambda value: _on_scale(percent(value), value), narrow)
        return captioned(figure, "Class mastery", CELLS_KEY, of=(RUN, CLASS, DAY))
    figure = _grid(cells, columns, students, percent, narrow).update_layout(
        coloraxis={"colorscale": level_scale(thresholds), "colorbar_title_text": ""}
    )
    spans, colours = thresholds.spans(), thresholds.colours()
    levels = {f"{in_figure(name)}: mastery {spans[name]}": area(colours[name]) for name in thresholds.names}
    return captioned(figure, "Class levels", levels | CELLS_KEY, of=(RUN, CLASS, DAY))


def marks_heatmap(marks: pd.DataFrame, students: Sequence[str], *, narrow: bool = False) -> go.Figure:
    """Draw the `marks` of `latest_marks` with a row for each of `students`, and questions grouped by quiz."""
    marks = marks.rename(columns={"quiz": "domain", "question": "concept", "marks": "value"})
    columns = marks.groupby(["domain", "concept"], sort=False, as_index=False)["value"].mean()
    columns["label"] = [
        question.removeprefix(within_quiz(quiz, ""))
        for quiz, question in columns[["domain", "concept"]].to_numpy()
    ]
    cells, columns = (
        rows.assign(too_few=False, lines=rows["value"].map("{:.0%} of the marks".format))
        for rows in (marks[marks["student"].isin(students)], columns)
    )
    figure = _grid(cells, columns, students, lambda value: _on_scale(f"{value:.0%}", value), narrow)
    figure.update_layout(coloraxis_colorbar_title_text="Share of the marks")
    return captioned(figure, "Class marks", {"Not answered": area("white", palette.RULE)}, of=(CLASS, DAY))


def columns_on_phone(students: Sequence[str]) -> int:
    """Count the columns that a `narrow` heat map has room for, beside the names of these `students`."""
    return max((PHONE_WIDTH - _left_margin(students, _NARROW_NAME_LENGTH)) // _LEAST_WIDTH_WITH_NUMBERS, 1)


def _left_margin(students: Sequence[str], name_length: int) -> int:
    return 15 + max(50, label_width(students, name_length))


def _on_scale(text: str, value: float) -> str:
    """White at the scale's dark ends. Plotly's own choice, grey, is faint on the colours next to them."""
    return text if 0.2 < value < 0.86 else f'<span style="color:white">{text}</span>'


def _grid(
    cells: pd.DataFrame,
    columns: pd.DataFrame,
    students: Sequence[str],
    written: Callable[[float], str],
    narrow: bool,
) -> go.Figure:
    """Both tables have `concept, value, too_few, lines`. Those of `columns` are the average's."""
    rows = pd.Index(students).get_indexer(cells["student"])
    places = pd.Index(columns["concept"]).get_indexer(cells["concept"])
    shape = (len(students) + _FIRST_STUDENT_ROW, len(columns))
    values, too_few = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    for grid, name in ((values, "value"), (too_few, "too_few")):
        grid[0], grid[rows + _FIRST_STUDENT_ROW, places] = columns[name], cells[name]

    numbers = {}
    if len(columns) <= _MOST_COLUMNS_WITH_NUMBERS:
        texts = [["" if np.isnan(value) else written(value) for value in row] for row in values]
        numbers = {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11, "color": "black"}}
    of_columns = [f"<b>{in_figure(row.concept, 80)}</b><br>{row.lines}" for row in columns.itertuples()]
    of_students = [f"<b>{in_figure(name)}</b><br>" for name in students]
    of_concepts = [f"{in_figure(name, 80)}<br>" for name in columns["concept"]]
    of_cells = [
        of_students[row] + of_concepts[place] + lines
        for row, place, lines in zip(rows, places, cells["lines"].tolist(), strict=True)
    ]
    figure = go.Figure(
        [
            grey_cells(too_few, marked=too_few.size <= _MOST_CELLS_WITH_MARKS, xgap=1, ygap=1),
            go.Heatmap(z=values, coloraxis="coloraxis", xgap=1, ygap=1, hoverinfo="skip", **numbers),
            # A heat map reports no clicks, so invisible points over its cells take the pointer.
            _invisible_points(np.arange(len(columns)), np.zeros(len(columns)), of_columns),
            _invisible_points(places, rows + _FIRST_STUDENT_ROW, of_cells, rows * len(columns) + places),
        ]
    )
    _lay_out(figure, columns, students, narrow)
    return figure


def _invisible_points(
    x: np.ndarray, y: np.ndarray, texts: list[str], cells: np.ndarray | None = None
) -> go.Scatter:
    return go.Scatter(
        customdata=cells,
        x=x,
        y=y,
        mode="markers",
        # A point takes the pointer without being drawn, and drawing thousands takes the browser seconds.
        marker={"color": "rgba(0, 0, 0, 0)", "size": _ROW_HEIGHT, "maxdisplayed": 1},
        hovertext=np.array(texts, object),
        hoverinfo="text",
    )


def _heading_width(lines: list[str]) -> int:
    """Closer than the guess that is made for a margin."""
    return int(0.92 * label_width(lines, _ROOM_FOR_LABELS))


def _upright_headings(labels: pd.Series, column_width: int) -> list[list[str]]:
    """Each label's lines, or nothing if one of them does not fit its column."""
    length = max(column_width // _CHARACTER_WIDTH - 1, 1)
    headings = [textwrap.wrap(label, length, break_long_words=False) for label in labels]
    fits = all(
        len(lines) <= _MOST_HEADING_LINES and _heading_width(lines) < column_width for lines in headings
    )
    return headings if fits else []


def _lay_out(figure: go.Figure, concepts: pd.DataFrame, students: Sequence[str], narrow: bool) -> None:
    name_length = _NARROW_NAME_LENGTH if narrow else _NAME_LENGTH
    row_names = ["<b>Average</b>", *(in_figure(name, name_length) for name in students)]
    left, right = _left_margin(students, name_length), 0 if narrow else 80
    # On a laptop, a few columns leave the rest of the width empty.
    slots = len(concepts) if narrow else max(len(concepts), 4)
    column_width = (PHONE_WIDTH - left if narrow else _ROOM_FOR_LABELS) // slots
    least = _LEAST_WIDTH_WITH_NUMBERS if len(concepts) <= _MOST_COLUMNS_WITH_NUMBERS else _LEAST_COLUMN_WIDTH
    if upright := _upright_headings(concepts["label"], column_width):
        headings = ["<br>".join(map(in_figure, lines)) for lines in upright]
        angle, top = 0, 18 + _LINE_HEIGHT * max(map(len, upright))
        least = max(least, *map(_heading_width, upright))
    else:
        headings = [in_figure(name, name_length) for name in concepts["label"]]
        widest = label_width(concepts["label"], name_length)
        angle, top = (-90, widest) if narrow else (-55, 30 + int(0.67 * widest))
    spans = domain_spans(concepts["domain"])
    has_domains = [domain for domain, _, _ in spans] != [NO_DOMAIN]
    band_rows = 1.3 if has_domains else 0
    for domain, first, last in spans if has_domains else []:
        room = (last - first + 1) * max(least, column_width) // (_CHARACTER_WIDTH + 1)
        figure.add_annotation(
            x=(first + last) / 2,
            y=-0.5 - band_rows / 2,
            text=f"<b>{in_figure(domain, max(room, 2))}</b>",
            hovertext=in_figure(domain),
            showarrow=False,
        )
    between = [rule(x=first - 0.5, width=2) for _, first, _ in spans[1:]]
    figure.layout.shapes = [*between, rule(y=0.5, width=2)]
    quiet = dict.fromkeys(("showgrid", "zeroline", "automargin"), False) | {
        "fixedrange": True,
        "tickfont": {"size": 11},
    }
    figure.update_xaxes(
        tickvals=list(range(len(concepts))),
        ticktext=headings,
        side="top",
        domain=[0, len(concepts) / slots],
        tickangle=angle,
        range=[-0.5, len(concepts) - 0.5],
        **quiet,
    )
    figure.update_yaxes(
        tickvals=list(range(len(row_names))),
        ticktext=row_names,
        range=[len(row_names) - 0.5, -0.5 - band_rows],
        **quiet,
    )
    figure.update_layout(
        coloraxis=COLOUR_AXIS,
        height=top + int(_ROW_HEIGHT * (len(row_names) + band_rows)) + 10,
        margin={"l": left, "r": right, "t": top, "b": 10},
        meta={"least_width": left + right + least * slots, "names_rows": True},
        hovermode="closest",
        hoverdistance=-1,
        hoverlabel={"align": "left"},
        dragmode=False,
        showlegend=False,
    )
