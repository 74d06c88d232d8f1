"""The marks that all mastery figures share."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from components import palette

COLOUR_AXIS = {
    "colorscale": palette.MASTERY_SCALE,
    "cmin": 0,
    "cmax": 1,
    "showscale": False,
}


def grey_cells(where: np.ndarray, *, marked: bool = False, **placement: Any) -> go.Heatmap:
    """Cells with too few answers to say. Where there is room, they are `marked` with a question mark."""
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


def legend_html(*, marks: str = "") -> str:
    """The key to a mastery heat map. It is not part of the figure, so it stays in view when that scrolls."""
    gradient = ", ".join(f"{colour} {place:.0%}" for place, colour in palette.MASTERY_SCALE)
    box = "display: inline-block; height: 14px; vertical-align: -2px; margin: 0 6px; text-align: center"
    return f"""<div style="display: flex; flex-wrap: wrap; gap: 4px 24px; font-size: 14px">
        <span>Needs help 0%<span style="{box}; width: 140px; background: linear-gradient(90deg, {gradient})">
        </span>100% Secure</span>
        <span><span style="{box}; width: 20px; background: {palette.TOO_FEW}"></span>Too few answers to say</span>
        <span><span style="{box}; width: 20px; border: 1px dotted {palette.RULE}"></span>No answers yet</span>
        {marks}</div>"""
