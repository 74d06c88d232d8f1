"""The line that stands for each status of an edge, in every figure that draws edges."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ktmodels.data.form import ACCEPTED, PROPOSED, REJECTED, SET_ASIDE
from ktmodels.graph.rules import DISPUTED
from ktmodels.plots import palette


class Stroke(NamedTuple):
    colour: str
    width: float
    dashes: tuple[int, ...]

    def line(self, width: float, scale: float = 1) -> dict[str, Any]:
        """Return it as a Plotly line of this `width`, with its dashes to this `scale`."""
        dash = ",".join(f"{scale * length:.0f}px" for length in self.dashes) or "solid"
        return {"color": self.colour, "width": width, "dash": dash}


# Colour, width and dashes all differ, so that a status can be told without colour.
STROKES = {
    ACCEPTED: Stroke(palette.NEUTRAL, 1.6, ()),
    PROPOSED: Stroke(palette.SERIES[1], 1.6, (7, 5)),
    DISPUTED: Stroke(palette.SERIES[3], 3.2, (12, 6, 2, 6)),
    SET_ASIDE: Stroke(palette.SERIES[2], 1.6, (2, 5)),
    REJECTED: Stroke(palette.NEUTRAL, 1.0, (1, 6)),
}


def statuses_among(strokes: Iterable[Stroke]) -> dict[str, Stroke]:
    """Return the entries of STROKES that these `strokes` stand for, whatever their widths."""
    drawn = {stroke.dashes for stroke in strokes}
    return {status: stroke for status, stroke in STROKES.items() if stroke.dashes in drawn}
