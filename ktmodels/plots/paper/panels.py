"""A figure's panels on a sheet of paper: where they stand, and what their scales are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from ktmodels.errors import UserError
from ktmodels.plots.paper.lettering import NORMAL, PIXEL, SMALL

INCH = 72
_KINDS = "scatter", "scattergl", "bar", "heatmap", "contour"
COLUMN, PAGE = 3.3 * INCH, 6.5 * INCH  # of a paper in two columns
_LONG_SERIES, _MANY_POINTS, _MANY_LETTERS = 30, 300, 50
_TALLEST = 7.8 * INCH  # leaves room for the key and a caption
_SCALED_TEXT = 14  # pixels, in a figure that is drawn to scale

Span = tuple[float, float]


@dataclass(eq=False)
class Axis:
    """One of Plotly's axes, which several panels may share. `categories` are those that its traces name."""

    name: str
    given: Any
    domain: Span
    categories: list[str]

    @property
    def letter(self) -> str:
        return self.name[0]

    @property
    def names(self) -> tuple[np.ndarray, list[str]] | None:
        """The places and markup of its ticks, if they are words and not figures."""
        if self.given.ticktext is not None:
            return self.numbers(self.given.tickvals), list(self.given.ticktext)
        return (np.arange(len(self.categories)), self.categories) if self.categories else None

    @property
    def is_list(self) -> bool:
        """Whether it is a list of named rows or columns, whose sizes mean nothing."""
        return self.names is not None and np.array_equal(self.names[0], np.arange(len(self.names[0])))

    def numbers(self, values: Any) -> np.ndarray:
        values = np.asarray(values)
        if self.categories and (values.dtype.kind in "OUT" or self.given.type == "category"):
            return pd.Index(self.categories).get_indexer(values.astype(str)).astype(float)
        return np.asarray(pd.to_numeric(values), float)


@dataclass(eq=False)
class Panel:
    """Where an `x` and a `y` axis meet."""

    x: Axis
    y: Axis
    axes: Axes
    kinds: frozenset[str]  # of its traces

    @property
    def has_cells(self) -> bool:
        return "heatmap" in self.kinds

    @property
    def box(self) -> Bbox:
        self.axes.apply_aspect()
        return self.axes.bbox

    def axis(self, letter: str) -> Axis:
        return self.x if letter == "x" else self.y

    def numbers(self, trace: Any, letter: str, count: int) -> np.ndarray:
        """Give the places of a trace's `count` points along the axis `letter`."""
        if trace[letter] is None:
            return (trace[f"{letter}0"] or 0) + (trace[f"d{letter}"] or 1) * np.arange(count, dtype=float)
        return self.axis(letter).numbers(trace[letter])


class Sheet:
    """The panels of `figure`, as a Matplotlib figure that is `drawn` at this `width`, with a pixel for a point.

    A figure whose `meta` has `to_scale` is a drawing in its own pixels, which are only made smaller.
    """

    def __init__(self, figure: go.Figure, width: float | None) -> None:
        self.layout = figure.layout
        self.traces = [trace for trace in figure.data if trace.visible in (None, True)]
        if unknown := [trace.type for trace in self.traces if trace.type not in _KINDS]:
            raise UserError(f"A {unknown[0]} trace can't be saved. These can: {', '.join(_KINDS)}.")
        self.to_scale = bool((self.layout.meta or {}).get("to_scale"))
        pairs = sorted({_pair(trace) for trace in self.traces} or {("x", "y")})
        self.axes = {name: self._axis(name) for pair in pairs for name in pair}
        self.columns, self.rows = (self._tracks(letter) for letter in "xy")
        self.rows.reverse()
        margin = self.layout.margin
        pixels = (self.layout.height or 450) - (margin.t or 0) - (margin.b or 0)
        self.heights = np.array([PIXEL * pixels * (high - low) for low, high in self.rows])
        self.pixel, size = PIXEL, (width or self._natural_width(), self.heights.sum())
        if self.to_scale:
            self.pixel = float(
                np.clip(
                    min((width or PAGE) / self.layout.width, _TALLEST / self.layout.height),
                    SMALL / _SCALED_TEXT,
                    PIXEL,
                )
            )
            size = self.pixel * self.layout.width, self.pixel * self.layout.height
        self.drawn = Figure((size[0] / INCH, size[1] / INCH), dpi=INCH, facecolor="white")
        self.canvas = FigureCanvasAgg(self.drawn)  # It only measures.
        self._grid = self.drawn.add_gridspec(
            len(self.rows),
            len(self.columns),
            width_ratios=np.ptp(self.columns, axis=1),
            left=0,
            right=1,
            bottom=0,
            top=1,
        )
        self.panels = {pair: self._panel(*pair) for pair in pairs}

    @property
    def width(self) -> float:
        return self.drawn.bbox.width

    def text_size(self, pixels: float | None) -> float:
        return (pixels or _SCALED_TEXT) * self.pixel if self.to_scale else NORMAL if pixels else SMALL

    def panel_of(self, trace: Any) -> Panel:
        return self.panels[_pair(trace)]

    def panel_at(self, xref: str | None, yref: str | None, place: tuple[float, float] = (0, 1)) -> Panel:
        """Give the panel that these references mean. By "paper", it is the nearest to that share of the `place`."""

        def distance(panel: Panel) -> float:
            return sum(
                max(axis.domain[0] - at, at - axis.domain[1], 0)
                if ref == "paper"
                else 10 * ((ref or axis.letter).split()[0] not in (axis.name, axis.given.matches))
                + (axis.name != (ref or axis.letter).split()[0]) / 100
                for axis, ref, at in zip((panel.x, panel.y), (xref, yref), place, strict=True)
            )

        return min(self.panels.values(), key=distance)

    def on_paper(self, panel: Panel, xref: str | None, yref: str | None, points: np.ndarray) -> np.ndarray:
        """Give the places on the sheet of `points` that have these references."""
        panel.axes.apply_aspect()
        placed = np.empty(np.shape(points))
        for side, ref in enumerate((xref or "", yref or "")):
            if ref == "paper":
                ends = {
                    share: at
                    for each in self.panels.values()
                    for share, at in zip(
                        each.axis("xy"[side]).domain, each.box.get_points()[:, side], strict=True
                    )
                }
                placed[:, side] = np.interp(points[:, side], *zip(*sorted(ends.items()), strict=True))
            else:
                transform = panel.axes.transAxes if "domain" in ref else panel.axes.transData
                placed[:, side] = transform.transform(points)[:, side]
        return placed

    @cached_property
    def groups(self) -> list[tuple[str, list[Panel]]]:
        """The panels that have one scale along x or y, with that letter."""
        groups: dict[str, list[Panel]] = {}
        for panel in self.panels.values():
            for axis in (panel.x, panel.y):
                groups.setdefault(axis.given.matches or axis.name, []).append(panel)
        return [(name[0], panels) for name, panels in groups.items()]

    def set_limits(self) -> None:
        """Give each axis its range, or else one that holds the marks of all the panels that share it."""
        for letter, panels in self.groups:
            given = [panel.axis(letter).given for panel in panels]
            for panel in panels:
                panel.axes.autoscale_view()
            ends = [getattr(panel.axes, f"get_{letter}lim")() for panel in panels]
            limits = np.min(ends), np.max(ends)
            if (axis := panels[0].axis(letter)).is_list and axis.names:
                limits = min(limits[0], -0.5), max(limits[1], len(axis.names[0]) - 0.5)
            if ranges := [each.range for each in given if each.range is not None]:
                limits = np.power(10.0, ranges[0]) if given[0].type == "log" else ranges[0]
            elif given[0].autorange == "reversed":
                limits = limits[::-1]
            for panel in panels:
                panel.axes.set(**{f"{letter}lim": limits})

    def height_of(self, panel: Panel) -> float:
        """The height that `panel` will have once the sheet is laid out."""
        return self.heights[_rows(panel)].sum()

    def need_height(self, panel: Panel, height: float) -> None:
        self.heights[_rows(panel)] *= max(height / self.height_of(panel), 1)

    def widen(self, by: float) -> None:
        self.drawn.set_figwidth(max(self.width + by, COLUMN) / INCH)

    def lay_out(self) -> None:
        """Make room for what stands around the panels, and make the sheet so tall that each has its height."""
        if self.to_scale:
            return
        engine = ConstrainedLayoutEngine(h_pad=3 / INCH, w_pad=2 / INCH, hspace=0, wspace=0.03)
        # From too tall, since the engine gives up where text leaves the panels no room.
        self.drawn.set_figheight(self.heights.sum() / INCH + 6 + len(self.rows))
        for _ in range(3):
            self._grid.set_height_ratios(self.heights)
            engine.execute(self.drawn)
            for panel in self.panels.values():
                if _is_square(panel) and len(self.rows) == 1:
                    room = panel.axes.get_position(original=True).width * self.width
                    self.heights[0] = min(room * panel.axes.get_data_ratio(), 0.85 * PAGE)
            tall = {
                _rows(panel)[0]: panel.axes.get_position(original=True).height * self.drawn.bbox.height
                for panel in self.panels.values()
                if len(_rows(panel)) == 1
            }
            short = self.heights[list(tall)].sum() - sum(tall.values())
            if abs(short) < 1:
                return
            self.drawn.set_figheight((self.drawn.bbox.height + short) / INCH)
        engine.execute(self.drawn)

    def _given(self, name: str) -> Any:
        key = f"{name[0]}axis{name[1:]}"
        return self.layout[key] if key in self.layout else self.layout[f"{name[0]}axis"].__class__()

    def _axis(self, name: str) -> Axis:
        given, named = self._given(name), list[str]()
        for trace in self.traces:
            values = trace[name[0]] if name in _pair(trace) else None
            if (
                values is not None
                and len(values)
                and (isinstance(values[0], str) or given.type == "category")
            ):
                named += map(str, values)
        domain = (self._given(given.overlaying) if given.overlaying else given).domain or (0, 1)
        order = () if given.categoryarray is None else given.categoryarray
        return Axis(
            name, given, (round(domain[0], 6), round(domain[1], 6)), list(dict.fromkeys([*order, *named]))
        )

    def _tracks(self, letter: str) -> list[Span]:
        """The columns or rows of the grid: the domains that hold no other."""
        spans = {axis.domain for axis in self.axes.values() if axis.letter == letter}
        return sorted(
            span
            for span in spans
            if not any(span[0] <= low and high <= span[1] for low, high in spans - {span})
        )

    def _panel(self, x: str, y: str) -> Panel:
        def covered(tracks: list[Span], axis: Axis) -> slice:
            own = [
                at
                for at, (low, high) in enumerate(tracks)
                if axis.domain[0] <= low and high <= axis.domain[1]
            ]
            return slice(own[0], own[-1] + 1)

        across, up = self.axes[x], self.axes[y]
        axes = self.drawn.add_subplot(self._grid[covered(self.rows, up), covered(self.columns, across)])
        axes.set(facecolor="none", axisbelow=True)
        axes.set(**{f"{axis.letter}scale": "log" for axis in (across, up) if axis.given.type == "log"})
        panel = Panel(
            across, up, axes, frozenset(trace.type for trace in self.traces if _pair(trace) == (x, y))
        )
        if _is_square(panel):
            axes.set_aspect("equal")
        return panel

    def _natural_width(self) -> float:
        """One plain chart takes a column, and anything with names, cells, panels or many points the page."""
        across, up = self.axes.get("x"), self.axes.get("y")
        is_plain = (
            len(self.axes) == 2
            and across is not None
            and up is not None
            and not (up.is_list or up.given.scaleanchor)
            and np.ptp(across.given.range or 0) <= _LONG_SERIES
            and len("".join(across.names[1] if across.names else [])) <= _MANY_LETTERS
            and all(trace.type != "heatmap" for trace in self.traces)
            and sum(np.size(trace.x) for trace in self.traces if getattr(trace, "mode", "") == "markers")
            <= _MANY_POINTS
        )
        return COLUMN if is_plain else PAGE


def _pair(trace: Any) -> tuple[str, str]:
    return trace.xaxis or "x", trace.yaxis or "y"


def _rows(panel: Panel) -> list[int]:
    place = panel.axes.get_subplotspec()
    return list(place.rowspan) if place else []


def _is_square(panel: Panel) -> bool:
    return panel.y.given.scaleanchor == panel.x.name or panel.x.given.scaleanchor == panel.y.name
