"""What stands under a figure: its colour bars, the key to its marks, and where it comes from."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from ktmodels.plots import palette
from ktmodels.plots.captions import Mark
from ktmodels.plots.paper import marks
from ktmodels.plots.paper.lettering import INK, NORMAL, PIXEL, SMALL, Words
from ktmodels.plots.paper.panels import COLUMN, Sheet

_BAR_LENGTH, _BAR_THICKNESS, _BAR_STEPS = 130, 5, 100
_GAP, _MARGIN = 4, 2
_SAMPLE, _AFTER_SAMPLE, _BETWEEN = 2.2, 0.6, 1.4  # in the text's size
_GREY = "#555555"


class Foot:
    """Writes one thing after another under the `sheet`, from the height `top` down."""

    def __init__(self, sheet: Sheet, top: float) -> None:
        self.sheet, self.top = sheet, top - _GAP
        self.width = max(sheet.width, COLUMN) - 2 * _MARGIN

    def colour_bars(self, scales: Iterable[marks.Scale]) -> None:
        for colours, bar in (scale for scale in scales if scale.bar):
            title = Words.of(bar.title.text or "").within(self.width - _BAR_LENGTH - 25)
            self._write(title, INK)
            corner = _MARGIN + title.width + 10, self.top - _BAR_THICKNESS - 1
            place = (*self._on_sheet(*corner), *self._on_sheet(_BAR_LENGTH, _BAR_THICKNESS))
            axes, ends = self.sheet.drawn.add_axes(place), colours.get_clim()
            # Matplotlib's own colour bar is a bitmap.
            edges = np.linspace(*ends, _BAR_STEPS + 1)
            shades = [(edges[:-1] + edges[1:]) / 2]
            axes.pcolormesh(
                edges,
                [0, 1],
                shades,
                cmap=colours.cmap,
                vmin=ends[0],
                vmax=ends[1],
                edgecolors="face",
                linewidth=0.7,
            )
            ticks = (
                MaxNLocator(5, steps=[1, 2.5, 5, 10]).tick_values(*ends)
                if bar.tickvals is None
                else bar.tickvals
            )
            texts = bar.ticktext or [marks.number_text(tick, bar.tickformat) for tick in ticks]
            axes.set_xticks(ticks, [Words.of(text).text for text in texts], fontsize=SMALL)
            axes.set(xlim=ends, yticks=[], frame_on=False)
            axes.tick_params(length=1.5, pad=1, width=0.5)
            self.top -= max(title.height, _BAR_THICKNESS + 4 + SMALL) + _GAP

    def key(self, more: Mapping[str, Mark]) -> None:
        """Key the traces and shapes that have names, and `more` marks."""
        layout, samples = self.sheet.layout, dict[str, Artist]()
        # A figure that has no legend, because its rows have the names, needs none on paper.
        rows = {
            Words.of(name).text
            for axis in self.sheet.axes.values()
            if axis.is_list and axis.names and layout.showlegend is False
            for name in axis.names[1]
        }
        extra = [go.Scatter(name=name, **mark) for name, mark in more.items()]
        for place, each in enumerate([*self.sheet.traces, *layout.shapes, *extra]):
            if (name := Words.of(each.name or "").text) and name not in rows and name not in samples:
                samples[name] = _sample(each, place)
        entries = list(samples.items())
        if not entries:
            return
        around = (_SAMPLE + _AFTER_SAMPLE + _BETWEEN) * NORMAL
        texts = [Words(name).within(self.width - around).text for name, _ in entries]
        widths = np.array([Words(text).width + around for text in texts])
        columns = max(
            count
            for count in range(1, len(texts) + 1)
            if count == 1 or sum(map(max, np.array_split(widths, count))) <= self.width + _BETWEEN * NORMAL
        )
        legend = self.sheet.drawn.legend(
            [sample for _, sample in entries],
            [""] * len(texts),
            loc="upper left",
            bbox_to_anchor=self._on_sheet(_MARGIN, self.top),
            ncols=columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            labelspacing=0.35,
            handlelength=_SAMPLE,
            handletextpad=_AFTER_SAMPLE,
            columnspacing=_BETWEEN,
        )
        # Set afterwards, as Matplotlib drops an entry whose name begins with an underscore.
        for written, text in zip(legend.get_texts(), texts, strict=True):
            written.set_text(text)
        self.top = legend.get_window_extent().y0 - _GAP

    def note(self, text: str, colour: str = _GREY) -> None:
        if text:
            words = Words(text, SMALL).within(self.width)
            self._write(words, colour)
            self.top -= words.height + _GAP

    def _write(self, words: Words, colour: str) -> None:
        self.sheet.drawn.text(
            *self._on_sheet(_MARGIN, self.top), words.text, va="top", color=colour, **words.looks
        )

    def _on_sheet(self, x: float, y: float) -> tuple[float, float]:
        return x / self.sheet.drawn.bbox.width, y / self.sheet.drawn.bbox.height


def _sample(each: Any, place: int) -> Artist:
    """Of a trace or a shape."""
    if isinstance(each, go.layout.Shape):
        if each.type == "line" or (each.type == "circle" and not each.fillcolor):
            return Line2D([], [], **marks.stroke(each.line, INK, each.opacity))
        return Patch(**marks.shape_looks(each))
    if each.type in ("heatmap", "contour"):
        colour = each.colorscale[-1][1] if each.colorscale else palette.HIGH
        if each.type == "heatmap" or each.contours.coloring in (None, "fill"):
            return Patch(facecolor=marks.rgba(colour, each.opacity), linewidth=0)
        return Line2D([], [], **marks.stroke(each.line, colour))
    colour, mode = marks.series_colour(each, place), getattr(each, "mode", None) or "lines+markers"
    if each.type == "bar":
        return Patch(facecolor=marks.rgba(colour, each.opacity), **marks.bar_edges(each))
    if mode == "text":
        return _letter(np.atleast_1d(each.text)[0])
    line = marks.stroke(each.line, colour, each.opacity)
    if "lines" not in mode:
        line |= {"linewidth": 0, "linestyle": "none"}
    if each.fill not in (None, "none"):
        fill = marks.rgba(each.fillcolor or colour, each.opacity if each.fillcolor else 0.5)
        return Patch(facecolor=fill, edgecolor=line.pop("color"), **line)
    sample = Line2D([], [], **line)
    if "markers" in mode:
        symbol = next(iter(np.atleast_1d(each.marker.symbol)), None)
        looks = marks.marker_looks(each.marker, symbol, [marks.rgba(colour)])
        fill, edge = looks["facecolors"], looks.get("edgecolors", looks["facecolors"])
        sample.set(
            marker=looks["marker"],
            markersize=np.clip(
                PIXEL * np.max(each.marker.size if each.marker.size is not None else 6, initial=0), 3.5, 7
            ),
            markerfacecolor=fill if isinstance(fill, str) else fill[0],
            markeredgecolor=next(iter(edge), "none"),
            markeredgewidth=np.max(looks["linewidths"], initial=0),
        )
    return sample


def _letter(text: str) -> Artist:
    outline = TextPath((0, 0), text, size=NORMAL)
    box = outline.get_extents()
    centred = outline.transformed(Affine2D().translate(*-box.get_points().mean(axis=0)))
    return Line2D(
        [], [], linestyle="none", marker=centred, markersize=max(*box.size, 5), color=INK, markeredgewidth=0.2
    )
