"""Questions' difficulty, discrimination and options, and concepts' learning curves."""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ktmodels.insights.teaching.questions import TO_LOOK_AT
from ktmodels.plots import palette
from ktmodels.plots.captions import CLASS, DAY, area, captioned, dot, line
from ktmodels.plots.text import in_figure, wrapped
from ktmodels.wording import counted

_ROW_HEIGHT, _CURVE_HEIGHT, _CURVES_ACROSS = 24, 190, 3
_OPTION_HEIGHT, _NARROW_ROW_HEIGHT, _LEAST_WIDTH = 40, 58, 900
_PLAIN, _ODD = palette.SERIES[0], palette.SERIES[1]
_MEASURES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "difficulty": (
        "<b>Difficulty</b>: share of the marks lost",
        ".0%",
        {"range": [-0.03, 1.03], "dtick": 0.25},
    ),
    "discrimination": (
        "<b>Discrimination</b>: above 0, strong students do better",
        ".2f",
        {"range": [-1, 1], "dtick": 0.5, "zeroline": True, "zerolinecolor": palette.RULE},
    ),
}


def question_intervals(table: pd.DataFrame, *, narrow: bool = False) -> go.Figure:
    """Draw each question of a `question_table` as a dot on its likely range, for difficulty and discrimination.

    Rows are named by the `label` column of `table` if it has one, and otherwise by question. In a `narrow` figure,
    for a phone, the name and the verdict stand above each row.
    """
    figure = make_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.1 if narrow else 0.05)
    rows, odd = np.arange(len(table)), table["verdict"].isin(TO_LOOK_AT)
    for column, (measure, (title, digits, axis)) in enumerate(_MEASURES.items(), 1):
        value, low, high = (table[measure + end] for end in ("", "_low", "_high"))
        texts = [
            f"<b>{wrapped(row.question)}</b><br>{measure.capitalize()} {middle:{digits}}, likely "
            f"{least:{digits}} to {most:{digits}}<br>from {row.students:,} students"
            f"<br>{wrapped(row.guidance)}"
            for row, middle, least, most in zip(table.itertuples(), value, low, high, strict=True)
        ]
        figure.add_scatter(
            x=value,
            y=rows,
            error_x={"array": high - value, "arrayminus": value - low, "color": palette.RULE, "width": 0},
            mode="markers",
            marker={
                "size": 11,
                "color": np.where(odd, _ODD, _PLAIN),
                "symbol": np.where(odd, "diamond", "circle"),
            },
            hovertext=texts,
            hoverinfo="text",
            row=1,
            col=column,
        )
        if narrow:
            title, axis = (
                title.replace(": ", "<br>").replace("strong ", "strong<br>"),
                axis | {"dtick": 2 * axis["dtick"]},
            )
        figure.update_xaxes(title=title, tickformat=digits, col=column, **{"zeroline": False} | axis)
    labels = [in_figure(label, 52 if narrow else 36) for label in table.get("label", table["question"])]
    place = {"x": 0, "yanchor": "bottom", "yshift": 6, "align": "left"} if narrow else {"x": 1.01}
    for row, label, verdict, stands_out in zip(rows, labels, table["verdict"], odd, strict=True):
        text = f"{label}<br>" * narrow + (f"<b>{verdict}</b>" if stands_out else verdict)
        figure.add_annotation(xref="paper", xanchor="left", y=row, text=text, showarrow=False, **place)
    figure.update_xaxes(
        side="top", showgrid=True, fixedrange=True, title_font_size=12 if narrow else 13, tickangle=0
    )
    figure.update_yaxes(
        tickvals=rows,
        ticktext=labels,
        visible=not narrow,
        range=[len(table) - 0.8, -0.8] if narrow else [len(table) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
        fixedrange=True,
    )
    key = {
        "A question": dot(_PLAIN),
        "One to look at": dot(_ODD, "diamond"),
        "Likely range": line(palette.RULE),
    }
    figure.update_layout(
        height=(_NARROW_ROW_HEIGHT if narrow else _ROW_HEIGHT) * len(table) + 90,
        margin={"t": 75, "b": 10} | ({"l": 10, "r": 15} if narrow else {"r": 135}),
        meta={} if narrow else {"least_width": _LEAST_WIDTH},
        dragmode=False,
        showlegend=False,
        hoverlabel={"align": "left"},
    )
    return captioned(figure, "Difficulty and discrimination of questions", key, of=(CLASS, DAY))


def option_bars(options: pd.DataFrame, label: str = "") -> go.Figure:
    """Draw one question's rows of `Choices.options`: each option's share among stronger and weaker students.

    Where students have too few other answers to be told apart, there is one bar for everyone. A file of the
    figure names the question by this `label`, or else by its id.
    """
    halves = {"stronger": ("Stronger half", palette.HIGH), "weaker": ("Weaker half", palette.LOW)}
    if options[list(halves)].isna().any(axis=None):
        halves = {"share": ("Everyone", palette.NEUTRAL)}
    figure = go.Figure(
        [
            go.Bar(
                x=options[column],
                name=name,
                orientation="h",
                marker_color=colour,
                text=options[column].map("{:.0%}".format),
                textposition="outside",
                constraintext="none",
                cliponaxis=False,
                hovertext=[f"<b>{wrapped(wording)}</b><br>{name}" for wording in options["wording"]],
                hovertemplate="%{hovertext}: %{text}<extra></extra>",
            )
            for column, (name, colour) in halves.items()
        ]
    )
    labels = [
        (f"<b>✓ {in_figure(row.wording, 32)}</b>" if row.correct else in_figure(row.wording, 32))
        + f"<br>{counted(row.students, 'student')}, {row.share:.0%}"
        for row in options.itertuples()
    ]
    key = {"The right answer": {"mode": "text", "text": "✓"}} if options["correct"].any() else {}
    figure.update_layout(
        xaxis={"range": [0, 1.2], "visible": False, "fixedrange": True},
        yaxis={
            "tickvals": np.arange(len(options)),
            "ticktext": labels,
            "autorange": "reversed",
            "fixedrange": True,
        },
        height=_OPTION_HEIGHT * len(options) + 35,
        margin={"t": 0, "b": 35, "r": 10},
        dragmode=False,
        legend={"orientation": "h", "y": 0, "yanchor": "top", "itemclick": False, "itemdoubleclick": False},
        hoverlabel={"align": "left"},
    )
    return captioned(figure, f"Answers given to {label or options['question'].iloc[0]}", key, of=(CLASS, DAY))


def curve_panels(points: pd.DataFrame, verdicts: pd.DataFrame, *, narrow: bool = False) -> go.Figure:
    """Draw a small learning curve for each row of `verdicts`, from the `points` of `learning_curves`."""
    across = 1 if narrow else _CURVES_ACROSS
    rows = math.ceil(len(verdicts) / across)
    figure = make_subplots(
        rows,
        across,
        subplot_titles=[
            f"<b>{in_figure(row.concept, 40)}</b><br>{row.verdict}" for row in verdicts.itertuples()
        ],
        vertical_spacing=0.42 / rows,
    )
    for place, concept in enumerate(verdicts["concept"]):
        own = points[points["concept"] == concept]
        panel = dict(zip(("row", "col"), np.add(divmod(place, across), 1).tolist(), strict=True))
        figure.add_scatter(
            x=[*own["answer"], *own["answer"][::-1]],
            y=[*own["high"], *own["low"][::-1]],
            fill="toself",
            fillcolor=palette.TOO_FEW,
            mode="none",
            hoverinfo="skip",
            **panel,
        )
        figure.add_scatter(
            x=own["answer"],
            y=own["marks"],
            customdata=own["students"],
            mode="lines+markers",
            line={"color": _PLAIN},
            hovertemplate="Answer %{x}: %{y:.0%} of the marks, from %{customdata:,} students<extra></extra>",
            **panel,
        )
        figure.update_xaxes(dtick=math.ceil(len(own) / 8), range=[0.7, len(own) + 0.3], **panel)
    figure.update_annotations(font_size=13)
    figure.update_xaxes(fixedrange=True)
    figure.update_yaxes(range=[-0.03, 1.05], dtick=0.5, tickformat=".0%", fixedrange=True)
    marks = {"mode": "lines+markers", "line": {"color": _PLAIN}}
    key = {
        "Share of the marks on a student's first, second and later answers": marks,
        "Likely range": area(palette.TOO_FEW),
    }
    figure.update_layout(
        height=_CURVE_HEIGHT * rows, margin={"t": 50, "b": 10}, showlegend=False, dragmode=False
    )
    return captioned(figure, "Learning curves of concepts", key, of=(CLASS, DAY))
