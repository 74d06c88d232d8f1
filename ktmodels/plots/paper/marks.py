"""Plotly's traces and shapes as Matplotlib's artists, none of which is a bitmap."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from fontTools.pens.recordingPen import RecordingPen
from fontTools.svgLib.path import parse_path
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ktmodels.errors import UserError
from ktmodels.plots import palette
from ktmodels.plots.paper.lettering import INK, PIXEL, SMALL, Words
from ktmodels.plots.paper.panels import Panel, Sheet

_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "x": "X",
    "cross": "P",
    "star": "*",
    "pentagon": "p",
}
_MARKERS |= {"x-thin": "x", "cross-thin": "+", "line-ns": "|", "line-ew": "_", "hexagon": "h"}
_MARKERS |= {"triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">"}
_DASHES = {
    "dot": (1, 2),
    "dash": (4, 3),
    "longdash": (7, 3),
    "dashdot": (4, 2, 1, 2),
    "longdashdot": (7, 2, 1, 2),
}
_STEPS = {"hv": "steps-post", "vh": "steps-pre", "hvh": "steps-mid"}
_SHADES = 1000  # of a colour scale, so that a step at 49.5% falls between two of them
# Plotly stacks kinds of trace in this order, and within a kind in the order of the figure.
_BELOW, _CELLS, _CONTOURS, _BARS, _POINTS, _ABOVE = 0.6, 1.0, 1.2, 1.4, 1.6, 2.4

Colour = tuple[float, float, float, float]


class Scale(NamedTuple):
    """A colour scale, and Plotly's description of its bar if it has one."""

    colours: ScalarMappable
    bar: Any


class Label(NamedTuple):
    """`words` at a `place` in a panel's data.

    They stand `beside` it, in that direction and at that distance, or only if they fit `inside` a box of that size.
    """

    panel: Panel
    words: Words
    place: tuple[float, float]
    beside: tuple[float, float] | None = None
    inside: tuple[float, float] | None = None
    movable: bool = False


def rgba(colour: str, opacity: float | None = None) -> Colour:
    if written := re.fullmatch(r"rgba?\((.*)\)", colour):
        red, green, blue, alpha = [*map(float, written[1].split(",")), 1.0][:4]
        red, green, blue = red / 255, green / 255, blue / 255
    else:
        red, green, blue, alpha = to_rgba(colour)
    return red, green, blue, alpha * (1 if opacity is None else opacity)


def stroke(line: Any, colour: str, opacity: float | None = None, pixel: float = PIXEL) -> dict[str, Any]:
    """Give the look of a Plotly `line`, whose colour is by default `colour`."""
    width, dash = 2 if line.width is None else line.width, line.dash or "solid"
    lengths = _DASHES.get(dash) or [float(n) / max(width, 0.1) for n in re.findall(r"[\d.]+", dash)]
    return {
        "color": rgba(line.color or colour, opacity),
        "linewidth": width * pixel,
        "linestyle": (0, tuple(lengths)) if lengths and width else "-",
    }


def series_colour(trace: Any, place: int = 0) -> str:
    named = (trace.marker.color, getattr(trace, "line", trace.marker).color)
    return next(
        (each for each in named if isinstance(each, str)), palette.SERIES[place % len(palette.SERIES)]
    )


def marker_looks(marker: Any, symbol: str | None, fill: Any) -> dict[str, Any]:
    """Give the look of points with one `symbol`, as `Axes.scatter` takes it."""
    shape = _MARKERS.get(re.sub("-open|-dot", "", symbol or ""), "o")
    width = np.multiply(0 if marker.line.width is None else marker.line.width, PIXEL)
    edge = [rgba(each) for each in np.atleast_1d(INK if marker.line.color is None else marker.line.color)]
    if "-open" in (symbol or ""):
        return {
            "marker": shape,
            "facecolors": "none",
            "edgecolors": fill,
            "linewidths": np.maximum(width, 0.6),
        }
    if shape in "x+|_":
        return {"marker": shape, "facecolors": edge, "linewidths": np.maximum(width, 0.6)}
    return {"marker": shape, "facecolors": fill, "edgecolors": edge, "linewidths": width}


def number_text(value: float, form: str | None) -> str:
    """Write `value` in d3's format `form`, which is Python's but for `~`, for no trailing zeros."""
    form = form or ","
    form += "" if form[-1].isalpha() or "%" in form else ".10g"
    text = format(round(value) if form.endswith("d") else round(value, 12) + 0.0, form.replace("~", ""))
    return (re.sub(r"(\.\d*[1-9])0+\b|\.0+\b", r"\1", text) if "~" in form else text).replace("-", "−")


class Marks:
    """Draws a figure's traces on its `sheet`, and gathers their colour `scales` and the `labels` still to write."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.layout = sheet, sheet.layout
        self.scales: dict[object, Scale] = {}
        self.labels: list[Label] = []
        self._stacks: dict[tuple[Panel, float, bool], float] = {}
        kinds = {"scatter": self._scatter, "scattergl": self._scatter, "bar": self._bars}
        kinds |= {"heatmap": self._cells, "contour": self._contours}
        for place, trace in enumerate(sheet.traces):
            kinds[trace.type](sheet.panel_of(trace), trace, place)

    def _scale(self, owner: Any, values: np.ndarray, letter: str) -> ScalarMappable:
        """`owner` is a trace, whose range is named with the `letter` z, or a marker."""
        name = owner.coloraxis or len(self.scales)
        if owner.coloraxis:
            owner, letter = self.layout[owner.coloraxis], "c"
        if name not in self.scales:
            stops = owner.colorscale or [(0, "white"), (1, palette.HIGH)]
            places, colours = [place for place, _ in stops], np.array([rgba(colour) for _, colour in stops])
            shares = (np.arange(_SHADES) + 0.5) / _SHADES
            shades = np.column_stack([np.interp(shares, places, channel) for channel in colours.T])
            known = values[np.isfinite(values)]
            low, high = (known.min(), known.max()) if len(known) else (0, 1)
            if (middle := owner[f"{letter}mid"]) is not None:
                low, high = middle + np.array([-1, 1]) * max(high - middle, middle - low)
            if owner[f"{letter}min"] is not None:
                low, high = owner[f"{letter}min"], owner[f"{letter}max"]
            has_bar = (
                owner.colorbar.title.text or owner.showscale or (owner.showscale is None and letter == "z")
            )
            listed = ListedColormap(shades[:: -1 if owner.reversescale else 1])
            self.scales[name] = Scale(
                ScalarMappable(Normalize(low, high), listed), owner.colorbar if has_bar else None
            )
        return self.scales[name].colours

    def _fills(self, trace: Any, count: int, place: int) -> np.ndarray:
        marker = trace.marker
        given = np.atleast_1d(series_colour(trace, place) if marker.color is None else marker.color)
        if given.dtype.kind in "fiub":
            fills = self._scale(marker, given.astype(float), "c").to_rgba(given.astype(float))
        else:
            fills = np.array([rgba(each) for each in given]).reshape(-1, 4)
        fills = np.broadcast_to(fills, (count, 4)).copy()
        for opacity in (marker.opacity, trace.opacity):
            fills[:, 3] *= 1 if opacity is None else np.asarray(opacity)
        return fills

    def _scatter(self, panel: Panel, trace: Any, place: int) -> None:
        axes, count = panel.axes, len(trace.x if trace.y is None else trace.y) if _has_data(trace) else 0
        x, y = (panel.numbers(trace, letter, count) for letter in "xy")
        mode, colour, layer = (
            trace.mode or "lines+markers",
            series_colour(trace, place),
            _POINTS + place / 1e4,
        )
        if trace.fill in ("toself", "tozeroy"):
            fill = rgba(trace.fillcolor or colour, trace.opacity if trace.fillcolor else 0.5)
            points = np.column_stack([x, y])
            if trace.fill == "tozeroy":
                points = np.vstack([(x[0], 0), points, (x[-1], 0)])
            parts = np.split(points, np.flatnonzero(np.isnan(points).any(axis=1)))
            rings = [part[~np.isnan(part).any(axis=1)] for part in parts]
            # One path, so that a ring inside another is a hole.
            outline = Path.make_compound_path(
                *(Path([*ring, ring[0]], closed=True) for ring in rings if len(ring))
            )
            axes.add_patch(PathPatch(outline, facecolor=fill, linewidth=0, zorder=layer, in_layout=False))
        elif trace.fill not in (None, "none"):
            raise UserError(f"A fill of {trace.fill} can't be saved. Use toself.")
        if "lines" in mode:
            looks = stroke(trace.line, colour, trace.opacity, self.sheet.pixel)
            axes.plot(x, y, drawstyle=_STEPS.get(trace.line.shape, "default"), zorder=layer, **looks)
        self._error_bars(panel, trace, x, y, colour)
        sizes = (
            np.broadcast_to(6 if trace.marker.size is None else trace.marker.size, count) * self.sheet.pixel
        )
        if "markers" in mode:
            self._points(panel, trace, np.column_stack([x, y]), sizes, place)
        if "text" in mode:
            sides = np.broadcast_to(trace.textposition or "middle center", count)
            size = self.sheet.text_size(trace.textfont.size)
            for at, words in enumerate(_texts(trace, count, size, x=x, y=y)):
                way = [
                    ("right" in sides[at]) - ("left" in sides[at]),
                    ("top" in sides[at]) - ("bottom" in sides[at]),
                ]
                beside = tuple(np.multiply(way, sizes[at] / 2 + 1)) if any(way) else None
                self.labels.append(Label(panel, words, (x[at], y[at]), beside, movable=any(way)))

    def _points(self, panel: Panel, trace: Any, points: np.ndarray, sizes: np.ndarray, place: int) -> None:
        marker, fills = trace.marker, self._fills(trace, len(points), place)
        symbols = np.broadcast_to("circle" if marker.symbol is None else marker.symbol, len(points))
        # Points with no colour only take the pointer.
        seen = np.isfinite(points).all(axis=1) & ((fills[:, 3] > 0) | np.any(marker.line.width))
        for axis, at in zip((panel.x, panel.y), points.T, strict=True):
            if axis.given.range is not None and axis.given.type != "log":
                seen &= (at >= min(axis.given.range)) & (at <= max(axis.given.range))
        for symbol in pd.unique(symbols[seen]):
            own = seen & (symbols == symbol)
            looks = marker_looks(marker, symbol, fills) | {
                "s": sizes**2 * (0.7 if "diamond" in symbol else 1)
            }
            for name, values in looks.items():
                if not isinstance(values, str) and np.ndim(values) and len(values) == len(points):
                    # With one look for all, a file describes the marker once.
                    values = np.asarray(values)[own]
                    looks[name] = values[:1] if (values == values[0]).all() else values
            # One on the panel's edge is drawn whole.
            panel.axes.scatter(
                *points[own].T, clip_on=False, in_layout=False, zorder=_POINTS + place / 1e4, **looks
            )

    def _error_bars(self, panel: Panel, trace: Any, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        for bars, at, across, draw in (
            (trace.error_x, x, y, panel.axes.hlines),
            (trace.error_y, y, x, panel.axes.vlines),
        ):
            if bars.array is not None:
                above = np.asarray(bars.array, float)
                below = above if bars.arrayminus is None else np.asarray(bars.arrayminus, float)
                looks: dict[str, Any] = {
                    "colors": [rgba(bars.color or colour)],
                    "linewidths": (bars.thickness or 2) * PIXEL,
                }
                draw(across, at - below, at + above, zorder=_POINTS - 0.01, **looks)

    def _bars(self, panel: Panel, trace: Any, place: int) -> None:
        lying = trace.orientation == "h"
        count = len(trace.x if lying else trace.y)
        at, lengths = (panel.numbers(trace, letter, count) for letter in ("yx" if lying else "xy"))
        fellows = [
            each for each in self.sheet.traces if each.type == "bar" and self.sheet.panel_of(each) is panel
        ]
        across, along = "yx" if lying else "xy"
        taken = np.unique(np.concatenate([panel.numbers(each, across, len(each[along])) for each in fellows]))
        gap, mode = 0.2 if self.layout.bargap is None else self.layout.bargap, self.layout.barmode or "group"
        widths = np.full(count, (1 - gap) * (np.diff(taken).min() if len(taken) > 1 else 1))
        bases = np.broadcast_to(np.asarray(0 if trace.base is None else trace.base, float), count).copy()
        if mode == "group":
            widths /= len(fellows)
            at = at + widths * ([each is trace for each in fellows].index(True) - (len(fellows) - 1) / 2)
        elif mode != "overlay":
            for bar, length in enumerate(np.nan_to_num(lengths)):
                stack = panel, at[bar], mode == "relative" and length < 0
                bases[bar] += self._stacks.get(stack, 0)
                self._stacks[stack] = bases[bar] + length
        widths = widths if trace.width is None else np.broadcast_to(np.asarray(trace.width, float), count)
        order = slice(None, None, -1 if lying else 1)
        corners = _boxes(*[(at - widths / 2, at + widths / 2), (bases, bases + lengths)][order])
        drawn, fills = np.nan_to_num(lengths) != 0, self._fills(trace, count, place)
        bars = PolyCollection(corners[drawn], facecolors=fills[drawn], zorder=_BARS, **bar_edges(trace))
        (bars.sticky_edges.x if lying else bars.sticky_edges.y).append(0)
        panel.axes.add_collection(bars)
        ends = [at, bases + lengths][order]
        self._error_bars(panel, trace, ends[0], ends[1], INK)
        x, y = [at, lengths][order]
        for bar, words in enumerate(_texts(trace, count, SMALL, x=x, y=y) * (trace.textposition != "none")):
            if trace.textposition == "outside":
                beside = np.array([0, 2 if lengths[bar] >= 0 else -2])[order]
                self.labels.append(Label(panel, words, (ends[0][bar], ends[1][bar]), tuple(beside)))
            else:
                middle, size = corners[bar].mean(axis=0), np.ptp(corners[bar], axis=0)
                self.labels.append(Label(panel, words, tuple(middle), inside=tuple(size)))

    def _cells(self, panel: Panel, trace: Any, place: int) -> None:
        values = np.array(trace.z, float)
        x, y = panel.numbers(trace, "x", values.shape[1]), panel.numbers(trace, "y", values.shape[0])
        (left, right), (low, high) = _edges(x, 1), _edges(y, 0.92 if trace.ygap and not trace.xgap else 1)
        shades = self._scale(trace, values, "z").to_rgba(values)
        # Laid on white, since the seams between cells that show through would be lines.
        shades = np.round(255 * (1 - shades[..., 3:] * (1 - shades[..., :3]))).astype(int)
        codes = np.where(np.isnan(values), -1, shades @ [1 << 16, 1 << 8, 1])
        # Neighbours of one colour are one box, and boxes of one colour one path: a history has thousands.
        changes = (np.diff(codes, axis=1) != 0) | bool(trace.xgap)
        rows, firsts = np.nonzero(np.pad(changes, [(0, 0), (1, 0)], constant_values=True))
        lasts = np.nonzero(np.pad(changes, [(0, 0), (0, 1)], constant_values=True))[1]
        boxes, codes = _boxes((left[firsts], right[lasts]), (low[rows], high[rows])), codes[rows, firsts]
        used = np.unique(codes[codes >= 0])
        cells = PathCollection(
            [Path.make_compound_path_from_polys(boxes[codes == code]) for code in used],
            facecolors=[f"#{code:06x}" for code in used],
            edgecolors="white" if trace.xgap else "face",
            linewidths=PIXEL * trace.xgap if trace.xgap else 0.15,
            zorder=_CELLS + place / 1e4,
        )
        panel.axes.add_collection(cells, autolim=False)
        panel.axes.update_datalim([(left.min(), low.min()), (right.max(), high.max())])
        panel.axes.margins(0)
        if trace.texttemplate:
            texts = _texts(trace, values.size, SMALL, z=values.ravel())
            for (row, column), words in zip(np.ndindex(values.shape), texts, strict=True):
                size = right[column] - left[column], high[row] - low[row]
                self.labels.append(Label(panel, words, (x[column], y[row]), inside=size))

    def _contours(self, panel: Panel, trace: Any, place: int) -> None:
        values, contours = np.array(trace.z, float), trace.contours
        grid = panel.numbers(trace, "x", values.shape[1]), panel.numbers(trace, "y", values.shape[0]), values
        levels = None
        if contours.start is not None:
            step = contours.size or contours.end - contours.start or 1
            levels = np.arange(contours.start, contours.end + step / 1e6, step)
        looks: dict[str, Any] = {"levels": levels, "alpha": trace.opacity, "zorder": _CONTOURS + place / 1e4}
        scale = self._scale(trace, values, "z") if contours.coloring != "none" else None
        shades: dict[str, Any] = {"cmap": scale.cmap, "norm": scale.norm} if scale else {}
        if contours.coloring in (None, "fill", "heatmap"):
            panel.axes.contourf(*grid, extend="both", **looks, **shades)
        if contours.showlines is not False:
            line = stroke(trace.line, INK)
            colours = shades if contours.coloring == "lines" else {"colors": [line["color"]]}
            panel.axes.contour(
                *grid, linewidths=line["linewidth"], linestyles=[line["linestyle"]], **looks, **colours
            )


def bar_edges(trace: Any) -> dict[str, Any]:
    pattern, line = trace.marker.pattern, trace.marker.line
    if pattern.shape:
        return {"hatch": pattern.shape * 6, "edgecolor": rgba(pattern.fgcolor or INK), "linewidth": 0}
    return {"edgecolor": rgba(line.color or "white"), "linewidth": (line.width or 0) * PIXEL}


def shape_looks(shape: Any, pixel: float = PIXEL) -> dict[str, Any]:
    looks = stroke(shape.line, INK, shape.opacity, pixel)
    fill = rgba(shape.fillcolor, shape.opacity) if shape.fillcolor else "none"
    return {"edgecolor": looks.pop("color"), "facecolor": fill, **looks}


def draw_shapes(sheet: Sheet) -> None:
    """Draw the figure's shapes, once the `sheet` is laid out: a shape may reach across panels."""
    for shape in sheet.layout.shapes:
        panel, path = sheet.panel_at(shape.xref, shape.yref), _outline(shape)
        x, y = sheet.on_paper(panel, shape.xref, shape.yref, np.asarray(path.vertices)).T
        places = sheet.drawn.transFigure.inverted().transform(np.column_stack([x, y]))
        patch = PathPatch(
            Path(places, path.codes),
            transform=sheet.drawn.transFigure,
            zorder=_ABOVE if shape.layer in (None, "above") else _BELOW,
            clip_on="paper" not in (shape.xref, shape.yref) and not sheet.to_scale,
            **shape_looks(shape, sheet.pixel),
        )
        (panel.axes if patch.get_clip_on() or patch.zorder == _BELOW else sheet.drawn).add_artist(patch)


def _outline(shape: Any) -> Path:
    if shape.type == "path":
        parse_path(shape.path, pen := RecordingPen())
        codes = {
            "moveTo": Path.MOVETO,
            "lineTo": Path.LINETO,
            "qCurveTo": Path.CURVE3,
            "curveTo": Path.CURVE4,
        }
        steps: list[tuple[Any, Any]] = []
        for verb, points in pen.value:
            steps += (
                [(steps[0][0], Path.CLOSEPOLY)] if verb == "closePath" else [(p, codes[verb]) for p in points]
            )
        return Path([point for point, _ in steps], [code for _, code in steps])
    start, end = np.array([[shape.x0, shape.y0], [shape.x1, shape.y1]], float)
    if shape.type == "line":
        return Path([start, end])
    unit = Path.circle((0.5, 0.5), 0.5) if shape.type == "circle" else Path.unit_rectangle()
    return Path(start + unit.vertices * (end - start), unit.codes)


def _has_data(trace: Any) -> bool:
    return trace.x is not None or trace.y is not None


def _boxes(x: Sequence[np.ndarray], y: Sequence[np.ndarray]) -> np.ndarray:
    """(boxes, 4 corners, 2), from both ends of each along `x` and `y`."""
    return np.stack([np.column_stack([x[i], y[j]]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))], axis=1)


def _edges(middles: np.ndarray, filled: float) -> tuple[np.ndarray, np.ndarray]:
    halves = filled / 2 * (np.gradient(middles) if len(middles) > 1 else 1)
    return middles - halves, middles + halves


def _texts(trace: Any, count: int, size: float, **values: np.ndarray) -> list[Words]:
    """The trace's text at each of its points, through its template if it has one."""
    if trace.text is None and not trace.texttemplate:
        return []
    texts = np.broadcast_to(np.ravel(np.array("" if trace.text is None else trace.text, object)), count)
    inside = getattr(trace, "insidetextfont", trace.textfont).color
    colour = next((each for each in (inside, trace.textfont.color) if each is not None), INK)
    colours = np.broadcast_to(colour, count)

    def written(at: int) -> Words:
        def value(field: re.Match[str]) -> str:
            return str(texts[at] or "") if field[1] == "text" else number_text(values[field[1]][at], field[2])

        words = Words.of(re.sub(r"%\{(\w+)(?::([^}]*))?\}", value, trace.texttemplate or "%{text}"), size)
        return words._replace(colour=words.colour or colours[at])

    return [written(at) for at in range(count)]
