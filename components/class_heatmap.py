"""Students × concepts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from components import palette
from components.mastery_marks import COLOUR_AXIS, domain_spans, grey_cells
from components.text import in_figure
from ktmodels.insights.evidence import ENOUGH, NO_DOMAIN, TOO_FEW, describe
from ktmodels.wording import counted, percent

_ROW_HEIGHT = 20
_LEAST_COLUMN_WIDTH = 17
_NAME_LENGTH = 26
_CHARACTER_WIDTH = 6
_MOST_COLUMNS_WITH_NUMBERS = 20
# Row 0 is the group's average; an empty half row would not be a cell, so a line sets it apart.
_FIRST_STUDENT_ROW = 1


def class_heatmap(table: pd.DataFrame, averages: pd.DataFrame, students: Sequence[str]) -> go.Figure:
    """One row for each of `students`, under the group's `averages`. A cell's customdata is `[row, column]`."""
    cells = table[table["student"].isin(students)].copy()
    cells["row"] = pd.Index(students).get_indexer(cells["student"]) + _FIRST_STUDENT_ROW
    cells["column"] = pd.Index(averages["concept"]).get_indexer(cells["concept"])
    shape = (len(students) + _FIRST_STUDENT_ROW, len(averages))

    mastery, too_few = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    mastery[0] = averages["mastery"]
    too_few[0] = (averages["students"] == 0) & (averages["answers"] > 0)
    mastery[cells["row"], cells["column"]] = cells["mastery"].where(cells["evidence"] == ENOUGH)
    too_few[cells["row"], cells["column"]] = cells["evidence"] == TOO_FEW

    numbers = {}
    if len(averages) <= _MOST_COLUMNS_WITH_NUMBERS:
        texts = [["" if np.isnan(value) else percent(value) for value in row] for row in mastery]
        numbers = {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11}}
    figure = go.Figure(
        [
            grey_cells(too_few, marked=True, xgap=1, ygap=1),
            go.Heatmap(z=mastery, coloraxis="coloraxis", xgap=1, ygap=1, hoverinfo="skip", **numbers),
            _average_tooltips(averages),
            _cell_tooltips(cells),
        ]
    )
    _lay_out(figure, averages, ["<b>Average</b>", *(in_figure(name, _NAME_LENGTH) for name in students)])
    return figure


def _cell_tooltips(cells: pd.DataFrame) -> go.Scatter:
    # A heat map reports no clicks, so invisible points over its cells take the pointer.
    texts = [
        "<br>".join([f"<b>{in_figure(student)}</b>", in_figure(concept), *lines])
        for student, concept, lines in zip(cells["student"], cells["concept"], describe(cells), strict=True)
    ]
    places = np.column_stack([cells["row"] - _FIRST_STUDENT_ROW, cells["column"]]).tolist()
    return _invisible_points(cells["column"], cells["row"], texts).update(customdata=places)


def _average_tooltips(averages: pd.DataFrame) -> go.Scatter:
    texts = [
        f"<b>{in_figure(concept)}</b><br>"
        + (
            f"Average mastery {percent(mastery)}<br>of the {counted(students, 'student')} with enough answers"
            if students
            else "No student has enough answers yet"
        )
        for concept, mastery, students in averages[["concept", "mastery", "students"]].itertuples(index=False)
    ]
    return _invisible_points(np.arange(len(averages)), np.zeros(len(averages)), texts)


def _invisible_points(x: Sequence[int], y: Sequence[int], texts: list[str]) -> go.Scatter:
    return go.Scatter(
        x=x,
        y=y,
        mode="markers",
        marker={"color": "rgba(0, 0, 0, 0)", "size": _ROW_HEIGHT},
        hovertext=texts,
        hoverinfo="text",
    )


def _lay_out(figure: go.Figure, concepts: pd.DataFrame, row_names: list[str]) -> None:
    top = 30 + int(0.8 * _CHARACTER_WIDTH * min(concepts["concept"].str.len().max(), _NAME_LENGTH))
    left = 80 + _CHARACTER_WIDTH * max(0, max(map(len, row_names[1:])) - 10)
    spans = domain_spans(concepts["domain"])
    has_domains = [domain for domain, _, _ in spans] != [NO_DOMAIN]
    band_rows = 1.3 if has_domains else 0
    for domain, first, last in spans if has_domains else []:
        room = (last - first + 1) * max(_LEAST_COLUMN_WIDTH, 800 // len(concepts)) // (_CHARACTER_WIDTH + 1)
        figure.add_annotation(
            x=(first + last) / 2,
            y=-0.5 - band_rows / 2,
            text=f"<b>{in_figure(domain, max(room, 2))}</b>",
            hovertext=in_figure(domain),
            showarrow=False,
        )
        if first:
            figure.add_vline(first - 0.5, line={"color": palette.RULE, "width": 2})
    figure.add_hline(0.5, line={"color": palette.RULE, "width": 2})
    quiet = {"showgrid": False, "zeroline": False, "fixedrange": True, "tickfont": {"size": 11}}
    figure.update_xaxes(
        tickvals=list(range(len(concepts))),
        ticktext=[in_figure(name, _NAME_LENGTH) for name in concepts["concept"]],
        side="top",
        tickangle=-55,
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
        margin={"l": left, "r": 80, "t": top, "b": 10},
        meta={"least_width": left + 80 + _LEAST_COLUMN_WIDTH * len(concepts)},
        hovermode="closest",
        hoverdistance=-1,
        hoverlabel={"align": "left"},
        dragmode=False,
        showlegend=False,
    )
