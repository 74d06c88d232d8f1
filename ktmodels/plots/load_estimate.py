"""One student's estimated load over time, and what drove an estimate."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.insights.research.load_estimate import TREND_ANSWERS, Scale, driver_name, level_names
from ktmodels.models.abilities.load import LEVELS, OVER, UNDER
from ktmodels.plots import palette
from ktmodels.plots.captions import RUN, STUDENT, area, captioned
from ktmodels.plots.text import in_figure

_COLOURS = dict(zip(LEVELS, palette.LOAD, strict=True))
# So that the top level stands out without colour too.
_HATCHING = {"shape": "/", "fillmode": "overlay", "fgcolor": "white", "size": 6}
_BAR_HEIGHT = 28
# The strip of levels lies above the scale, in shares of its height.
_STRIP = 1.07, 0.1


def load_over_time(timeline: pd.DataFrame, stretches: pd.DataFrame, scale: Scale) -> go.Figure:
    """Draw one student's `timeline` from `over_time` under its `stretches`, on the ratings' `scale` if there is
    one.
    """
    lowest, highest = scale or (0.0, 1.0)
    height, names = highest - lowest, level_names(scale)
    figure = go.Figure()
    for level in LEVELS:
        own = stretches[stretches["level"] == level]
        figure.add_bar(
            x=(own["first"] + own["last"]) / 2,
            width=own["last"] - own["first"] + 1,
            base=lowest + _STRIP[0] * height,
            y=np.full(len(own), _STRIP[1] * height),
            name=names[level],
            marker={"color": _COLOURS[level], "pattern": _HATCHING if level == OVER else None},
            textfont={"color": "black"},
            text=[names[level]] * len(own),
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            hovertext=[f"{names[level]}: answers {row.first} to {row.last}" for row in own.itertuples()],
            hoverinfo="text",
        )
    figure.add_scatter(
        x=timeline["step"],
        y=lowest + timeline["load"] * height,
        name="Estimate for one answer",
        mode="markers",
        marker={"color": palette.RULE, "size": 4},
        hovertext=[
            f"<b>{in_figure(row.concept)}</b><br>Answer {row.step}: {names[row.level].lower()}"
            for row in timeline.itertuples()
        ],
        hoverinfo="text",
    )
    figure.add_scatter(
        x=timeline["step"],
        y=lowest + timeline["trend"] * height,
        name=f"Average of {TREND_ANSWERS} answers",
        mode="lines",
        line={"color": palette.SERIES[0], "width": 2.5},
        hoverinfo="skip",
    )
    if scale:
        rated = timeline[timeline["rating"].between(lowest, highest)]
        figure.add_scatter(
            x=rated["step"],
            y=rated["rating"],
            name="The student's rating",
            mode="markers",
            marker={"symbol": "diamond-open", "color": palette.SERIES[3], "size": 7},
            hovertemplate="Answer %{x}: rated %{y}<extra></extra>",
        )
    ends = [f"Lightest: {lowest:g}", f"Heaviest: {highest:g}"] if scale else ["Lower", "Higher"]
    figure.update_yaxes(
        tickvals=[lowest, lowest + height / 2, highest, lowest + (_STRIP[0] + _STRIP[1] / 2) * height],
        ticktext=[ends[0], f"{lowest + height / 2:g}" if scale else "", ends[1], "Level"],
        range=[lowest - 0.05 * height, lowest + sum(_STRIP) * height],
        showgrid=False,
        zeroline=False,
        fixedrange=True,
    )
    figure.update_xaxes(title="Answers, oldest first", range=[0.5, len(timeline) + 0.5], tickformat="d")
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"}
    figure.update_layout(uniformtext={"minsize": 11, "mode": "hide"})
    captioned(figure, "Estimated load over time", of=(RUN, STUDENT))
    return figure.update_layout(barmode="overlay", height=360, margin={"t": 30, "b": 10}, legend=legend)


def driver_bars(effects: pd.DataFrame, column: str = "size", scale: Scale = None) -> go.Figure:
    """Draw one `column` of the drivers' `effects`, `size` or `effect`, in points of `scale` with the largest on
    top.
    """
    ordered = effects.sort_values(column, key=abs)
    points = ordered[column] * (scale[1] - scale[0] if scale else 1.0)
    unit = "points of the rating scale" if scale else "shares of the whole scale"
    signed = column == "effect"
    figure = go.Figure(
        go.Bar(
            x=points,
            y=[in_figure(driver_name(driver), 60) for driver in ordered["driver"]],
            orientation="h",
            marker_color=np.where(points > 0, _COLOURS[OVER], _COLOURS[UNDER])
            if signed
            else palette.SERIES[0],
            hovertemplate="%{y}: %{x:.2f}<extra></extra>",
        )
    )
    reach = 1.1 * max(points.abs().max(), 0.05)
    figure.update_xaxes(
        title=f"← lowers the estimate · raises it →<br>({unit})" if signed else f"Average effect, in {unit}",
        range=[-reach if signed else 0, reach],
        zeroline=True,
        zerolinecolor=palette.RULE,
        fixedrange=True,
    )
    figure.update_yaxes(fixedrange=True)
    if signed:
        key = {"Lowers the estimate": area(_COLOURS[UNDER]), "Raises it": area(_COLOURS[OVER])}
        captioned(figure, "What drove the estimate of load", key, of=(RUN, STUDENT))
    else:
        key = {"Change when the signal is replaced by its typical value": area(palette.SERIES[0])}
        captioned(figure, "What the estimate of load rests on", key)
    return figure.update_layout(height=_BAR_HEIGHT * len(ordered) + 90, margin={"t": 10, "b": 10})
