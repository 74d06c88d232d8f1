"""Relative load: its spread, its parts answer by answer, the cost of switching, and the maps."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from contourpy import contour_generator
from plotly.colors import hex_to_rgb
from scipy.ndimage import gaussian_filter

from ktmodels.data.cognitive_load import GROUPS, PARTS
from ktmodels.insights.research.load_kinds import inputs_sentence, steadiness
from ktmodels.insights.research.load_map import BEFORE_PREDICTION, STATE
from ktmodels.insights.research.maps import SEPARATION
from ktmodels.plots import palette
from ktmodels.plots.captions import area, captioned, dot, line, noted
from ktmodels.plots.text import in_figure

PART_NAMES = dict(zip(PARTS, ("Hard question", "Switching domains", "Spans domains"), strict=True))
COLOURINGS = {"group": "Load group", "domain": "Domain", "correct": "Result", "cluster": "Cluster"}
_PART_COLOURS = (palette.NEUTRAL, palette.SERIES[3], palette.SERIES[0])
_GROUP_COLOURS = dict(zip(GROUPS, palette.LOAD, strict=True))
_SYMBOLS = ("circle", "square", "triangle-up", "diamond", "cross")
_STRIP_HEIGHT, _GAP = 80, 40
# A map's panels, in shares of the figure.
_MAIN, _SMALL, _BETWEEN_MAPS, _BETWEEN_GROUPS = (0.32, 1.0), (0.0, 0.26), 0.04, 0.012
_BARE = {
    "range": [-0.06, 1.06],
    "showticklabels": False,
    "showgrid": False,
    "zeroline": False,
    "showline": True,
    "mirror": True,
    "linecolor": palette.TOO_FEW,
}
_ABOVE_CORNER = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom", "showarrow": False}
_MAP_TITLES = {
    BEFORE_PREDICTION: "Map of all that the prediction layer reads",
    STATE: "Map of the state alone",
}
# Contours are found on a grid that is wide enough for all of them to close. Smoothing is in its cells.
_GRID, _SMOOTHING, _NEARLY_ALL = np.linspace(-0.12, 1.12, 100), 1.6, 0.97
_COVERED, _MIDST = 0.2, 5  # points in a cell; cells
_DENSEST = {0.8: 0.35, 0.5: 0.95}  # share of a group: opacity
_LAYOUT = {"height": 340, "margin": {"t": 30, "b": 10}, "legend": {"orientation": "h", "y": 1.12}}


def load_histogram(distribution: pd.DataFrame) -> go.Figure:
    """Draw the spread of relative load, from its `distribution`, the table of `load_distribution`."""
    figure = go.Figure()
    for group, colour in _GROUP_COLOURS.items():
        bins = distribution[distribution["group"] == group]
        figure.add_bar(x=bins["load"], y=bins["answers"], name=group.capitalize(), marker_color=colour)
    figure.update_xaxes(title="Relative load (0 to 3)").update_yaxes(title="Answers")
    figure.update_layout(_LAYOUT, barmode="stack", bargap=0.05, legend_traceorder="normal")
    return captioned(figure, "Spread of relative load", of=())


def load_bars(load: pd.DataFrame, **placement: Any) -> list[go.Bar]:
    """Stack the three parts of each answer's `load`, for one student, in a figure with `barmode="stack"`."""
    texts = [
        f"<b>Answer {row.step}: {row.group} load ({row.load:.2f})</b><br>"
        f"Difficulty level {row.difficulty}<br>Recent switches of domain: {row.switches}<br>"
        f"Domains in the question: {row.coverage}"
        for row in load.itertuples()
    ]
    # A bar of no height still costs the browser a shape. The first stays, for the key.
    drawn = {part: (load[part] > 0).to_numpy() | (np.arange(len(load)) == 0) for part in PART_NAMES}
    return [
        go.Bar(
            x=load["step"][drawn[part]],
            y=load[part][drawn[part]],
            name=name,
            marker={"color": colour, "line_width": 0},
            hovertext=np.array(texts, object)[drawn[part]],
            hoverinfo="text",
            **placement,
        )
        for (part, name), colour in zip(PART_NAMES.items(), _PART_COLOURS, strict=True)
    ]


def with_strip(heatmap: go.Figure, load: pd.DataFrame) -> go.Figure:
    """Copy a student's `heatmap` from `history_heatmap`, and put their relative `load` in a strip under it."""
    height = heatmap.layout.height + _STRIP_HEIGHT + _GAP
    plotted = height - 100  # less the margins and the axis
    strip_top = _STRIP_HEIGHT / plotted
    combined = go.Figure(heatmap).update_traces(showlegend=False).add_traces(load_bars(load, yaxis="y2"))
    return combined.update_layout(
        height=height,
        barmode="stack",
        bargap=0.1 if len(load) <= 80 else 0,
        xaxis={"anchor": "y2"},
        yaxis={"domain": [(_STRIP_HEIGHT + _GAP) / plotted, 1]},
        yaxis2={
            "domain": [0, strip_top],
            "range": [0, 3],
            "tickvals": [0, 1.5, 3],
            "ticktext": ["0", "<b>Relative load</b>", "3"],
            "showgrid": False,
            "fixedrange": True,
        },
        showlegend=True,
        legend={"orientation": "h", "y": strip_top, "yanchor": "bottom", "traceorder": "normal"},
    )


def switch_curve(bands: pd.DataFrame, window: int) -> go.Figure:
    """Draw success against the switches in the last `window` answers, from the `bands` of `switch_effect`."""
    figure = go.Figure()
    figure.add_scatter(
        x=bands["mean_switches"],
        y=bands["adjusted"],
        error_y={"array": bands["high"] - bands["adjusted"], "arrayminus": bands["adjusted"] - bands["low"]},
        customdata=bands[["switches", "answers", "low", "high"]],
        name="Like with like, and 95% interval",
        mode="lines+markers",
        line={"color": palette.SERIES[0]},
        hovertemplate="%{customdata[0]} switches, %{customdata[1]:,} answers<br>"
        "%{y:.1%} (%{customdata[2]:.1%} to %{customdata[3]:.1%})<extra></extra>",
    )
    figure.add_scatter(
        x=bands["mean_switches"],
        y=bands["observed"],
        name="As observed",
        mode="markers",
        marker={"color": palette.NEUTRAL, "symbol": "diamond-open", "size": 9},
        hovertemplate="%{y:.1%} as observed<extra></extra>",
    )
    figure.update_xaxes(
        title=f"Switches of domain in the last {window} answers",
        tickvals=bands["mean_switches"],
        ticktext=bands["switches"],
    )
    figure.update_yaxes(title="Share answered right", tickformat=".1~%").update_layout(_LAYOUT)
    return captioned(figure, "The cost of switching", of=())


def kinds_map(tables: Mapping[str, pd.DataFrame], colouring: str = "cluster") -> go.Figure:
    """Draw the map in the `tables` of `load_kinds`, with a `colouring` from `COLOURINGS`."""
    return noted(state_maps(tables["points"], tables["separation"], colouring), inputs_sentence(tables))


def state_maps(
    points: pd.DataFrame, separation: pd.DataFrame, colouring: str = "group", method: str = ""
) -> go.Figure:
    """Draw a panel for each map in `separation`, from its `points`, over a small one for each load group.

    `colouring` is one of `COLOURINGS`. A `method` is written on the map in place of the one that made it.
    """
    figure, count = go.Figure(), len(separation)
    width = (1 - _BETWEEN_MAPS * (count - 1)) / count
    for place, row in enumerate(separation.itertuples()):
        own, left = points[points["map"] == row.map], place * (width + _BETWEEN_MAPS)
        whose = (", a new twin" if row.is_twin else ", the run") if "is_twin" in separation else ""
        title = f"<b>{row.map}</b>{whose}: separation {row.agreement:.0%}, chance {row.chance:.0%}"
        main = _panel(figure, (left, left + width), _MAIN, title)
        figure.add_annotation(text=method or row.method, x=left, y=_MAIN[0], font_size=10, **_ABOVE_CORNER)
        for (value, label, colour), symbol in zip(_series(points, colouring), cycle(_SYMBOLS), strict=False):
            shown = own[own[colouring] == value]
            figure.add_scatter(
                x=shown["x"].to_numpy(np.float32),
                y=shown["y"].to_numpy(np.float32),
                hovertext=[_about(answer) for answer in shown.itertuples()],
                hoverinfo="text",
                name=label,
                legendgroup=str(value),
                showlegend=not place,
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 4.5, "opacity": 0.7},
                unselected={"marker": {"opacity": 0.7}},
                **main,
            )
        if colouring == "cluster":
            _number_clusters(figure, own, main)
        outline, step = _densest(own, _NEARLY_ALL), (width + _BETWEEN_GROUPS) / len(GROUPS)
        for column, (group, colour) in enumerate(_GROUP_COLOURS.items()):
            members, start = own[own["group"] == group], left + column * step
            across = start, start + step - _BETWEEN_GROUPS
            small = _panel(figure, across, _SMALL, f"{group.capitalize()} load", fixedrange=True)
            quiet = {"hoverinfo": "skip", "showlegend": False, **small}
            figure.add_scatter(**outline, **line(palette.RULE, 1), **quiet)
            for share, opacity in _DENSEST.items():
                ink = _faded(colour if colouring == "group" else palette.NEUTRAL, opacity)
                figure.add_scatter(**_densest(members, share), **area(ink), **quiet)
    key = {
        f"Densest {share:.0%} of a load group": area(_faded(palette.NEUTRAL, opacity))
        for share, opacity in _DENSEST.items()
    }
    figure.update_layout(
        height=490,
        margin={"t": 26, "b": 4, "l": 2, "r": 2, "pad": 0},
        legend={"orientation": "h", "y": -0.01, "itemsizing": "constant", "traceorder": "normal"},
    )
    title = _MAP_TITLES[separation["layer"].iloc[0]] if "layer" in separation else "Map of kinds of load"
    title += f", by {COLOURINGS[colouring].lower()}"
    noted(captioned(figure, title, key | {"Outline of all answers": line(palette.RULE, 1)}), SEPARATION)
    if "layer" in separation and separation["layer"].iloc[0] == BEFORE_PREDICTION:
        noted(figure, "With load, the load factors are among the map's inputs.")
    return figure


def add_loop(figure: go.Figure, loop: np.ndarray) -> go.Figure:
    """Draw a `loop` of (x, y) corners on the `figure` of one map."""
    x, y = np.vstack([loop, loop[:1]]).T
    return figure.add_scatter(x=x, y=y, name="The loop", hoverinfo="skip", **line(palette.LOW, 2.5, "dash"))


def kind_rates(kinds: pd.DataFrame) -> go.Figure:
    """Draw the success rate of each of the `kinds` of `load_kinds`, under its name, share and stability."""
    figure = go.Figure()
    for place, row in enumerate(kinds.itertuples()):
        colour, symbol = palette.CLUSTERS[place], _SYMBOLS[place % len(_SYMBOLS)]
        known = pd.notna(row.low)
        figure.add_scatter(
            x=[row.right],
            y=[place],
            error_x={"array": [row.high - row.right], "arrayminus": [row.right - row.low], "width": 0}
            if known
            else None,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 11},
            hoverinfo="skip",
        )
        doubt = f"{row.low:.0%} to {row.high:.0%}" if known else "too few students to say how surely"
        figure.add_annotation(
            text=f"<b>{row.cluster}. {row.name}</b><br>{row.right:.0%} right ({doubt}) · {row.share:.0%} of answers · "
            f"{steadiness(row.stability)} ({row.stability:.2f})",
            x=-0.03,
            y=place,
            xanchor="left",
            yanchor="bottom",
            yshift=5,
            align="left",
            showarrow=False,
            font_size=12,
        )
    figure.update_xaxes(title="Share answered right", tickformat=".0%", range=[-0.03, 1.03], fixedrange=True)
    figure.update_yaxes(
        tickvals=list(range(len(kinds))),
        range=[len(kinds) - 0.75, -0.85],
        showticklabels=False,
        showgrid=True,
        zeroline=False,
        fixedrange=True,
    )
    figure.update_layout(
        height=min(70 + 76 * len(kinds), 490), margin={"t": 0, "b": 4, "l": 2, "r": 10}, showlegend=False
    )
    key = {"Success rate": dot(palette.NEUTRAL), "95% interval": line(palette.NEUTRAL)}
    return captioned(figure, "Success rate of each kind of load", key)


def _panel(
    figure: go.Figure, across: tuple[float, float], up: tuple[float, float], title: str, **looks: Any
) -> dict[str, str]:
    """Add a pair of bare axes under a `title`, and give the names by which a trace goes into them."""
    count = sum(axis.domain is not None for axis in figure.select_xaxes())
    number = count + 1 if count else ""
    bare = _BARE | looks
    figure.layout[f"xaxis{number}"] = bare | {"domain": np.clip(across, 0, 1), "anchor": f"y{number}"}
    figure.layout[f"yaxis{number}"] = bare | {"domain": up, "anchor": f"x{number}"}
    figure.add_annotation(text=title, x=across[0], y=up[1], font_size=13, **_ABOVE_CORNER)
    return {"xaxis": f"x{number}", "yaxis": f"y{number}"}


def _about(answer: Any) -> str:
    return (
        f"<b>{in_figure(answer.student, 40)}</b>, answer {answer.step}<br>{in_figure(answer.question, 40)}: "
        f"{'right' if answer.correct else 'wrong'}<br>{answer.group} load; "
        f"{getattr(answer, 'kind', f'cluster {answer.cluster}').lower()}"
    )


def _number_clusters(figure: go.Figure, points: pd.DataFrame, axes: Mapping[str, str]) -> None:
    """In the midst of each one's largest part, since its mean may lie in another, and its densest spot on an islet."""
    for cluster, members in points.groupby("cluster"):
        # Each patch that it covers counts once, however many points pile up on it.
        covered = gaussian_filter(_density(members).clip(max=_COVERED), _MIDST, mode="constant")
        y, x = np.unravel_index(covered.argmax(), covered.shape)
        figure.add_annotation(
            text=f"<b>{cluster}</b>",
            x=_GRID[x],
            y=_GRID[y],
            xref=axes["xaxis"],
            yref=axes["yaxis"],
            showarrow=False,
            font={"color": "black", "size": 12},
            bgcolor="white",
            bordercolor=palette.CLUSTERS[cluster - 1],
            borderwidth=2,
        )


def _density(points: pd.DataFrame) -> np.ndarray:
    half = (_GRID[1] - _GRID[0]) / 2
    edges = np.append(_GRID - half, _GRID[-1] + half)
    return gaussian_filter(np.histogram2d(points["y"], points["x"], edges)[0], _SMOOTHING, mode="constant")


def _densest(points: pd.DataFrame, share: float) -> dict[str, np.ndarray]:
    """The `x` and `y` of the contour around the densest `share` of the points, with gaps between its pieces."""
    density = _density(points)
    cells = np.sort(density, axis=None)[::-1]
    level = cells[np.searchsorted(cells.cumsum(), share * cells.sum())]
    (found,) = contour_generator(_GRID, _GRID, density, line_type="ChunkCombinedNan").lines(level)[0]
    x, y = np.empty((2, 0)) if found is None else found.astype(np.float32).T
    return {"x": x, "y": y}


def _faded(colour: str, opacity: float) -> str:
    return "rgba({}, {}, {}, {})".format(*hex_to_rgb(colour), opacity)


def _series(points: pd.DataFrame, colouring: str) -> list[tuple[object, str, str]]:
    """Each value of this column, with its label and colour."""
    if colouring == "group":
        return [(group, f"{group.capitalize()} load", colour) for group, colour in _GROUP_COLOURS.items()]
    if colouring == "correct":
        return [(1, "Right", palette.HIGH), (0, "Wrong", palette.LOW)]
    if colouring == "cluster":
        return [
            (
                row.cluster,
                f"{row.cluster}. {row.kind}" if "kind" in points else f"Cluster {row.cluster}",
                palette.CLUSTERS[row.cluster - 1],
            )
            for row in points.drop_duplicates("cluster").sort_values("cluster").itertuples()
        ]
    return [
        (value, in_figure(value or "No domain", 40), colour)
        for value, colour in zip(sorted(points[colouring].unique()), cycle(palette.CLUSTERS), strict=False)
    ]
