"""What all figures of mastery share: the colour axis, grey cells, rules between domains, and the key."""

from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ktmodels.insights.teaching.levels import MASTERY_SCALE, Thresholds
from ktmodels.plots import palette
from ktmodels.plots.captions import area

COLOUR_AXIS = {
    "colorscale": MASTERY_SCALE,
    "cmin": 0,
    "cmax": 1,
    "showscale": False,
    "colorbar": {"title": {"text": "Mastery"}, "tickformat": ".0%"},
}
CELLS_KEY = {"Too few answers to say": area(palette.TOO_FEW), "No answers yet": area("white", palette.RULE)}
_BOX = "display: inline-block; height: 14px; vertical-align: -2px; margin: 0 6px"
_EMPTY = f'<span style="{_BOX}; width: 20px; border: 1px dotted {palette.RULE}"></span>'


def grey_cells(where: np.ndarray, *, marked: bool = False, **placement: Any) -> go.Heatmap:
    """Shade the cells `where` there are too few answers to say. If `marked`, each also gets a question mark."""
    if marked:
        font = {"color": palette.NEUTRAL, "size": 10}
        placement |= {"text": np.where(where, "?", ""), "texttemplate": "%{text}", "textfont": font}
    return go.Heatmap(
        z=np.where(where, np.float32(1), np.float32("nan")),
        colorscale=[(0, palette.TOO_FEW), (1, palette.TOO_FEW)],
        showscale=False,
        hoverinfo="skip",
        **placement,
    )


def domain_spans(domains: pd.Series) -> list[tuple[str, int, int]]:
    """Each domain with its first and last place, for concepts that are grouped by domain."""
    places = pd.Series(np.arange(len(domains))).groupby(domains.to_numpy(), sort=False)
    return [(str(domain), int(span.min()), int(span.max())) for domain, span in places]


def level_scale(thresholds: Thresholds) -> list[tuple[float, str]]:
    """Make a colour scale with one flat step for each level of `thresholds`."""
    colours = thresholds.colours()
    return [(end, colours[level]) for level, ends in _level_ends(thresholds).items() for end in ends]


def legend_html(*, marks: str = "", thresholds: Thresholds | None = None, by_level: bool = False) -> str:
    """Write the key to a mastery heat map as HTML, so that it stays in view when the figure scrolls.

    With `thresholds` it names the levels, in flat colours if `by_level`. `marks` is more HTML for its end.
    """
    if thresholds is None:
        scale = [f"Mastery 0%{_swatch(_gradient(0, 1), 140)}100%"]
    else:
        scale = [
            f"{_swatch(thresholds.colours()[level] if by_level else _gradient(*ends), 36)}"
            f"<b>{escape(level)}</b> {thresholds.spans()[level]}"
            for level, ends in _level_ends(thresholds).items()
        ]
    return _key(
        [*scale, f"{_swatch(palette.TOO_FEW)}Too few answers to say", f"{_EMPTY}No answers yet"], marks
    )


def marks_legend_html() -> str:
    """Write the key to a heat map of marks as HTML."""
    return _key([f"No marks{_swatch(_gradient(0, 1), 140)}Full marks", f"{_EMPTY}Not answered"])


def _level_ends(thresholds: Thresholds) -> dict[str, tuple[float, float]]:
    # Levels go by the rounded percentage.
    ends = (0.0, *((start - 0.5) / 100 for start in thresholds.starts[1:]), 1.0)
    return dict(zip(thresholds.names, pairwise(ends), strict=True))


def _gradient(low: float, high: float) -> str:
    stops = (f"{colour} {(place - low) / (high - low):.0%}" for place, colour in MASTERY_SCALE)
    return f"linear-gradient(90deg, {', '.join(stops)})"


def _swatch(background: str, width: int = 20) -> str:
    return f'<span style="{_BOX}; width: {width}px; background: {background}"></span>'


def _key(entries: list[str], marks: str = "") -> str:
    spans = "".join(f"<span>{entry}</span>" for entry in entries)
    return f'<div style="display: flex; flex-wrap: wrap; gap: 4px 18px; font-size: 14px">{spans}{marks}</div>'


def rule(*, width: int, x: float | None = None, y: float | None = None) -> dict[str, object]:
    """A line right across a heat map, as a shape. Plotly's `add_hline` takes twenty times as long."""
    along, across, at = ("y", "x", x) if y is None else ("x", "y", y)
    ends = {
        f"{along}ref": f"{along} domain",
        f"{along}0": 0,
        f"{along}1": 1,
        f"{across}0": at,
        f"{across}1": at,
    }
    return {"type": "line", "line": {"color": palette.RULE, "width": width}, **ends}
