"""One concept over time, in a panel for each class."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ktmodels.insights.teaching.class_groups import NO_CLASS
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.plots import palette
from ktmodels.plots.captions import CLASS, DAY, RUN, area, captioned, dot, line
from ktmodels.plots.text import in_figure
from ktmodels.wording import counted, percent

_HEIGHT, _TICKS, _NARROW_TICKS = 250, 12, 3
_MASTERY, _RETAUGHT = palette.SERIES[0], palette.SERIES[1]


def trend_panels(
    points: pd.DataFrame, verdicts: pd.Series, thresholds: Thresholds, *, narrow: bool = False
) -> go.Figure:
    """Draw one concept's `points` from `Trends`, with `thresholds` on the axis and a panel for each class.

    `verdicts` holds the title of each class to show, and is indexed by class.
    """
    titles = [f"<b>{in_figure(name or NO_CLASS, 24)}</b><br>{verdict}" for name, verdict in verdicts.items()]
    several = len(verdicts) > 1
    figure = make_subplots(
        1,
        len(verdicts),
        shared_yaxes=True,
        horizontal_spacing=0.03,
        subplot_titles=titles if several else None,
    ).update_annotations(font_size=13)
    for column, name in enumerate(verdicts.index, 1):
        _draw(
            figure,
            points[points["class"] == name],
            column,
            max((_NARROW_TICKS if narrow else _TICKS) // len(verdicts), 1),
        )
    levels = zip(thresholds.starts, thresholds.names, strict=True)
    ticks = {start: f"{in_figure(name, 16)} {start}%" for start, name in levels} | {0: "0%", 100: "100%"}
    figure.update_yaxes(
        range=[-0.03, 1.03], tickvals=[tick / 100 for tick in ticks], ticktext=list(ticks.values())
    )
    figure.update_xaxes(fixedrange=True, showgrid=False, zeroline=False).update_yaxes(
        fixedrange=True, zeroline=False
    )
    key = {
        "Average mastery": line(_MASTERY, 3),
        "Likely range": area(palette.TOO_FEW),
        "Share of the marks earned": dot(palette.NEUTRAL),
    }
    if not points["whole"].all():
        key["Marks, where too few took part"] = dot(palette.NEUTRAL, "circle-open", 6)
    if (points["retaught"] & points["whole"]).any():
        key["Retaught"] = line(_RETAUGHT, dash="dash")
    figure.update_layout(
        height=_HEIGHT + 30 * several,
        margin={"t": 45 if several else 10, "b": 10},
        showlegend=False,
        dragmode=False,
        hoverlabel={"align": "left"},
    )
    return captioned(figure, f"{points['concept'].iloc[0]} over time", key, of=(RUN, CLASS, DAY))


def _draw(figure: go.Figure, own: pd.DataFrame, column: int, most_ticks: int) -> None:
    panel, places, whole = {"row": 1, "col": column}, np.arange(len(own)), own["whole"].to_numpy()
    texts = [
        f"<b>{in_figure(row.round)}</b><br>{row.marks:.0%} of the marks, from {counted(row.students, 'student')}<br>"
        f"Average mastery {percent(row.mastery)}, likely {percent(row.low)} to {percent(row.high)}"
        + ("" if row.whole else "<br>Too few took part to speak for the class")
        for row in own.itertuples()
    ]
    hover = {"hovertext": texts, "hoverinfo": "text"}
    band = {
        "x": [*places, *places[::-1]],
        "y": [*own["high"], *own["low"][::-1]],
        "fillcolor": palette.TOO_FEW,
    }
    figure.add_scatter(**band, fill="toself", mode="none", hoverinfo="skip", **panel)
    mastery = {"line": {"color": _MASTERY, "width": 3}, "marker": {"size": 5}}
    figure.add_scatter(x=places, y=own["mastery"], mode="lines+markers", **mastery, **hover, **panel)
    dots = {
        "color": palette.NEUTRAL,
        "size": np.where(whole, 11, 6),
        "symbol": np.where(whole, "circle", "circle-open"),
    }
    figure.add_scatter(x=places, y=own["marks"], mode="markers", marker=dots, **hover, **panel)
    for place in places[own["retaught"].to_numpy() & whole] - 0.5:
        dashes = {"color": _RETAUGHT, "dash": "dash", "width": 2}
        figure.add_scatter(x=[place] * 2, y=[0, 1], mode="lines", line=dashes, hoverinfo="skip", **panel)
        figure.add_annotation(x=place, y=0.05, text="Retaught", xanchor="left", showarrow=False, **panel)
    every = slice(None, None, -(-len(own) // most_ticks))
    names = [in_figure(name.strip("“”"), 16) for name in own["round"].iloc[every]]
    figure.update_xaxes(tickvals=places[every], ticktext=names, range=[-0.6, len(own) - 0.4], **panel)
