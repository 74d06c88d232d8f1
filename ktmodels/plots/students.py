"""One student: concepts × time, and mastery now."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.insights.teaching.answer_counts import ENOUGH, ENOUGH_ANSWERS, NO_DOMAIN, describe
from ktmodels.insights.teaching.levels import MASTERY_SCALE
from ktmodels.insights.teaching.rounds import day_name
from ktmodels.insights.teaching.student_mastery import PARTLY_RIGHT, RIGHT, WRONG
from ktmodels.plots import palette
from ktmodels.plots.captions import DAY, RUN, STUDENT, captioned, dot, line
from ktmodels.plots.mastery import CELLS_KEY, COLOUR_AXIS, domain_spans, grey_cells, rule
from ktmodels.plots.text import in_figure, label_width
from ktmodels.wording import out_of

ANSWER_KEY = "<span>○ Right answer</span><span>◇ Partly right</span><span>✖ Wrong answer</span>"
_ROW_HEIGHT = 20
_NAME_LENGTH, _NARROW_NAME_LENGTH = 32, 22
_DATE_TICKS, _NARROW_DATE_TICKS = 8, 2
_LEAST_MARGIN = 100
_MARKS_PLACE, _NARROW_MARKS_PLACE = 1.2, 1.35  # on the axis of mastery
# Shape and fill both tell the results apart, on any colour beneath.
_MARKS = {
    RIGHT: {"symbol": "circle", "color": "white", "line": {"color": "black", "width": 1}},
    PARTLY_RIGHT: {"symbol": "diamond", "color": "white", "line": {"color": "black", "width": 1}},
    WRONG: {"symbol": "x", "color": "black", "line": {"color": "white", "width": 0.7}},
}


def history_heatmap(cells: pd.DataFrame, *, narrow: bool = False) -> go.Figure:
    """Draw the `cells` of `mastery_over_time`, with a row for each concept and a column for each answer."""
    concepts = cells.drop_duplicates("concept")
    cells = cells.assign(row=pd.Index(concepts["concept"]).get_indexer(cells["concept"]))
    answers = cells.pivot(index="row", columns="step", values="answers")
    mastery = cells.pivot(index="row", columns="step", values="mastery").where(answers >= ENOUGH_ANSWERS)
    steps = answers.columns.to_numpy()
    ticks = cells.drop_duplicates("step").iloc[
        :: -(-len(steps) // (_NARROW_DATE_TICKS if narrow else _DATE_TICKS))
    ]
    xaxis = {
        "title": "Answers, oldest first",
        "range": [steps[0] - 0.5, steps[-1] + 0.5],
        "tickvals": ticks["step"],
        "ticktext": [f"{tick.step}{_on(tick.time, '<br>')}" for tick in ticks.itertuples()],
        "tickangle": 0,
        "showgrid": False,
    }
    figure = go.Figure(
        [
            grey_cells(((answers > 0) & (answers < ENOUGH_ANSWERS)).to_numpy(), x0=steps[0], dx=1, ygap=1),
            go.Heatmap(
                z=mastery.to_numpy(np.float32).clip(0.01, 0.99),
                x0=steps[0],
                dx=1,
                coloraxis="coloraxis",
                ygap=1,
                hoverongaps=False,
                hovertemplate="Mastery %{z:.0%} at answer %{x:d}<extra></extra>",
            ),
        ],
        _concept_rows(concepts, xaxis, bottom=75, narrow=narrow) | {"hoverdistance": 4},
    )
    size = 10 if len(steps) <= 80 else 8 if len(steps) <= 300 else 6
    for result, mark in _MARKS.items():
        marked = cells[cells["result"] == result]
        texts = [
            f"<b>{in_figure(cell.concept)}</b><br>Answer {cell.step}{_on(cell.time)}<br>"
            f"Question {in_figure(cell.question, 60)}: {result}"
            for cell in marked.itertuples()
        ]
        figure.add_scatter(
            x=marked["step"],
            y=marked["row"],
            mode="markers",
            marker=mark | {"size": size},
            hovertext=texts,
            hoverinfo="text",
        )
    names = {RIGHT: "Right answer", PARTLY_RIGHT: "Partly right", WRONG: "Wrong answer"}
    marks = {names[result]: {"mode": "markers", "marker": _MARKS[result] | {"size": 9}} for result in names}
    return captioned(figure, "Mastery over time", marks | CELLS_KEY, of=(RUN, STUDENT, DAY))


def mastery_intervals(table: pd.DataFrame, *, narrow: bool = False) -> go.Figure:
    """Draw one student's `table` of mastery from a briefing: a dot on each likely range, beside the marks."""
    rows, marks_place = np.arange(len(table)), _NARROW_MARKS_PLACE if narrow else _MARKS_PLACE
    texts = np.array(
        [
            "<br>".join([f"<b>{in_figure(name)}</b>", *map(in_figure, lines)])
            for name, lines in zip(table["concept"], describe(table), strict=True)
        ]
    )
    gaps = np.full(len(table), np.nan)
    heading = {
        "x": marks_place,
        "y": 1,
        "yref": "paper",
        "yanchor": "bottom",
        "text": "Marks",
        "showarrow": False,
    }
    xaxis = {
        "range": [-0.02, 1.8 * marks_place - 0.8],
        "tickangle": 0,
        "tickvals": np.linspace(0, 1, 3 if narrow else 5),
        "tickformat": ".0%",
        "showgrid": True,
        "side": "top",
    }
    figure = go.Figure(
        go.Scatter(
            x=np.column_stack([table["low"], table["high"], gaps]).ravel(),
            y=np.repeat(rows, 3),
            mode="lines",
            line={"color": palette.RULE, "width": 2},
            hoverinfo="skip",
        ),
        _concept_rows(table, xaxis, bottom=10, narrow=narrow, notes=[heading]),
    )
    enough = (table["evidence"] == ENOUGH).to_numpy()
    outline = {"color": palette.NEUTRAL, "width": 1}
    sure = {"color": table["mastery"][enough], "coloraxis": "coloraxis", "size": 13, "line": outline}
    unsure = {"color": palette.TOO_FEW, "size": 9, "line": outline}
    for shown, marker in ((enough, sure), (~enough, unsure)):
        figure.add_scatter(
            x=table["mastery"][shown],
            y=rows[shown],
            mode="markers",
            marker=marker,
            hovertext=texts[shown],
            hoverinfo="text",
        )
    cross = {"symbol": "x-thin", "size": 6, "line": {"color": palette.NEUTRAL, "width": 1.5}}
    figure.add_scatter(
        x=table["marks"] / table["out_of"], y=rows, mode="markers", marker=cross, hoverinfo="skip"
    )
    figure.add_scatter(
        x=np.full(len(table), marks_place),
        y=rows,
        mode="text",
        text=list(map(out_of, table["marks"], table["out_of"])),
        textfont={"size": 11},
        hovertext=texts,
        hoverinfo="text",
    )
    key = {
        "Mastery, in its colour": dot(MASTERY_SCALE[-2][1], size=13, line=outline),
        "Too few answers to say": {"mode": "markers", "marker": unsure},
        "Likely range": line(palette.RULE),
        "Share of the marks earned": {"mode": "markers", "marker": cross},
    }
    return captioned(figure, "Student mastery", key, of=(RUN, STUDENT, DAY))


def _on(time: pd.Timestamp, joint: str = ", ") -> str:
    return "" if pd.isna(time) else f"{joint}{day_name(time)}"


def _concept_rows(
    concepts: pd.DataFrame,
    xaxis: dict[str, Any],
    *,
    bottom: int,
    narrow: bool,
    notes: Sequence[dict[str, Any]] = (),
) -> dict[str, Any]:
    """The whole layout. Plotly takes several times as long to update a figure as to make it with this."""
    length = _NARROW_NAME_LENGTH if narrow else _NAME_LENGTH
    spans = domain_spans(concepts["domain"])
    has_domains = [domain for domain, _, _ in spans] != [NO_DOMAIN]
    domains = [
        {
            "x": 1,
            "xref": "paper",
            "xanchor": "left",
            "y": (first + last) / 2,
            "text": f"<b>{in_figure(domain, max(3 * (last - first + 1), 2))}</b>",
            "hovertext": in_figure(domain),
            "textangle": 90,
            "showarrow": False,
        }
        for domain, first, last in (spans if has_domains else [])
    ]
    # With margins of its own choosing, Plotly measures every label and draws it all several times over.
    fixed = {"zeroline": False, "fixedrange": True, "automargin": False}
    left = 15 + label_width(concepts["concept"], length)
    return {
        "annotations": [*domains, *notes],
        "shapes": [rule(y=first - 0.5, width=1) for _, first, _ in spans[1:]],
        "xaxis": xaxis | fixed,
        "yaxis": {
            "tickvals": list(range(len(concepts))),
            "ticktext": [in_figure(name, length) for name in concepts["concept"]],
            "tickfont": {"size": 11},
            "range": [len(concepts) - 0.5, -0.5],
            "showgrid": False,
            **fixed,
        },
        "coloraxis": COLOUR_AXIS,
        "height": _ROW_HEIGHT * len(concepts) + 100,
        "margin": {"t": 25, "r": 20, "b": bottom, "l": max(left, _LEAST_MARGIN)},
        "hovermode": "closest",
        "dragmode": False,
        "hoverlabel": {"align": "left"},
        "showlegend": False,
    }
