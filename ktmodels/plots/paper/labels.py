"""The text in and around panels. None is cut or overprinted: it is wrapped, moved aside, or lettered and keyed."""

from collections.abc import Sequence
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from ktmodels.plots.captions import Mark, line
from ktmodels.plots.paper.lettering import INK, NORMAL, SMALL, Words
from ktmodels.plots.paper.marks import Label, rgba
from ktmodels.plots.paper.panels import Panel, Sheet
from ktmodels.plots.text import in_figure

_BESIDE, _POINT_LABEL, _HEADING, _NARROWEST = 90, 75, 60, 45  # widths
_MOST_POINT_LABELS = 60
_PADDING = {"left": 1.5, "bottom": 1.5, "right": -1.5, "top": -1.5}
_LEADER: dict[str, Any] = {"color": "#555555", "linewidth": 0.5, "linestyle": (0, (1, 2))}
# Where a label is tried, nearest first.
_RADII, _ANGLES = np.meshgrid(
    np.arange(3, 240, 3), np.linspace(0, 2 * np.pi, 24, endpoint=False), indexing="ij"
)
_MOVES = np.vstack(
    [(0, 0), np.column_stack([(_RADII * np.cos(_ANGLES)).ravel(), (_RADII * np.sin(_ANGLES)).ravel()])]
)


class Labels:
    """Writes on a `sheet`.

    The `key` gains the headings that became letters, and `remarks` are for under it, such as numbered names.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.key: dict[str, Mark] = {}
        self.remarks: list[str] = []
        self._letters = (
            "".join(each) for length in count(1) for each in product(ascii_uppercase, repeat=length)
        )
        self._taken = np.empty((0, 4))
        self._notes = [_Note(sheet, each) for each in sheet.layout.annotations if each.visible is not False]

    def write_outside(self, side: str) -> None:
        """Write the annotations beside the panels (`side` x) or over and under them (y), before they are laid out."""
        for note in (note for note in self._notes if note.side == side):
            if (
                side == "y"
                and note.shift[1] > min(each.shift[1] for each in self._notes if each.side == side) + NORMAL
            ):
                self.remarks.append(note.words.text.replace("\n", " "))  # It stands above the titles.
                continue
            if side == "x" and (note.turned or note.align[1] == "top"):
                # A heading of rows is set level, as it is seldom short enough to stand beside them whole.
                room = self._span(note) * self.sheet.height_of(note.panel) / note.panel.box.height
                words = self._within(note.words, _HEADING if note.turned else _BESIDE, room)
            else:
                words = note.words.roughly_within(
                    max(note.panel.box.width, _NARROWEST) if side == "y" else _BESIDE
                )
            note.write(words).set_in_layout(True)

    def write_inside(self, labels: Sequence[Label]) -> None:
        """Write the other annotations, and the traces' `labels`, once the sheet is laid out."""
        labels = [label for label in labels if label.words.text and np.isfinite(label.place).all()]
        for label in labels:
            if not label.movable:
                self._write_in_place(label)
        for note in self._notes:
            if note.side is None:
                self._write_note(note)
        movable = [label for label in labels if label.movable]
        points = [label.panel.axes.transData.transform(label.place) for label in movable]
        for label, point in zip(movable, points, strict=True):
            reach = np.abs(label.beside or 0).max() - 1
            self._take(point - reach, point + reach)
        if is_crowd := len(movable) > _MOST_POINT_LABELS:
            self.remarks.append("; ".join(f"{at}: {label.words.text}" for at, label in enumerate(movable, 1)))
        for number, (label, point) in enumerate(zip(movable, points, strict=True), 1):
            words = Words(str(number), SMALL) if is_crowd else label.words.within(_POINT_LABEL)
            self._move_clear(_annotated(label, words), label.panel, point)

    def _write_in_place(self, label: Label) -> None:
        if label.inside is not None:
            half = np.divide(label.inside, 2)
            room = np.ptp(
                label.panel.axes.transData.transform([label.place - half, label.place + half]), axis=0
            )
            if label.words.width > room[0] or label.words.height > room[1]:
                return  # As on the page: the cell's colour or the bar's length says the same.
        _annotated(label, label.words)

    def _write_note(self, note: "_Note") -> None:
        if note.given.width or (
            note.panel.has_cells and note.align[0] == "center" and note.given.xref != "paper"
        ):
            room = note.given.width * self.sheet.pixel if note.given.width else self._span(note)
            note.write(self._within(note.words, room, note.words.size))
        elif self.sheet.to_scale or not note.words.text:
            note.write(note.words)
        else:
            point, box = note.point, note.panel.box
            rooms = {"left": box.x1 - point[0] - note.shift[0], "right": point[0] + note.shift[0] - box.x0}
            room = rooms.get(note.align[0], min(box.width, 1.5 * _POINT_LABEL))
            text = note.write(note.words.within(max(room, _NARROWEST)))
            self._move_clear(text, note.panel, None if text.arrow_patch else point)

    def _span(self, note: "_Note") -> float:
        """The room for a heading of some rows or columns: it lies between rules, or the panel's edges."""
        side, letter = (1, "y") if note.side else (0, "x")
        rules = [
            note.panel.axes.transData.transform([shape[f"{letter}0"]] * 2)[side]
            for shape in self.sheet.layout.shapes
            if shape.type == "line" and shape[f"{letter}0"] == shape[f"{letter}1"]
        ]
        away = note.point[side] - np.r_[rules, note.panel.box.get_points()[:, side]]
        return (away[away > 1].min() if note.side and note.align[1] == "top" else 2 * np.abs(away).min()) - 1

    def _within(self, heading: Words, width: float, height: float) -> Words:
        """The `heading` at a size that fits, or else a letter."""
        for size in (heading.size, min(SMALL, heading.size)):
            words = heading._replace(size=size).within(width)
            if words.width <= width and words.height <= height:
                return words
        name = in_figure(heading.text)
        if name not in self.key:
            self.key[name] = {"mode": "text", "text": next(self._letters)}
        return words._replace(text=self.key[name]["text"])

    def _take(self, low: np.ndarray, high: np.ndarray) -> None:
        self._taken = np.vstack([self._taken, np.r_[low, high]])

    def _move_clear(self, text: Annotation, panel: Panel, point: np.ndarray | None) -> None:
        """To the nearest free place, in the panel if there is one, with a line back to its `point`."""
        text.update_positions(self.sheet.canvas.get_renderer())
        box = super(Annotation, text).get_window_extent().padded(0.5)
        frame, tried = panel.box.padded(3), []
        for moves in np.split(_MOVES, [1, 100, 500]):  # Most find a place close by.
            lows, highs = box.min + moves, box.max + moves
            covers = ((lows[:, None] < self._taken[:, 2:]) & (highs[:, None] > self._taken[:, :2])).all(
                axis=2
            )
            tried += list(2 * covers.sum(axis=1) + ((lows < frame.min) | (highs > frame.max)).any(axis=1))
            if min(tried) == 0:
                break
        move = _MOVES[np.argmin(tried)]
        low, high = box.min + move, box.max + move
        text.xyann = tuple(text.xyann + move)
        self._take(low, high)
        if point is not None and np.hypot(*move) > NORMAL / 2:
            self.key["Line to a name"] = line(_LEADER["color"], 1, "dot")
            on_sheet = self.sheet.drawn.transFigure
            ends = on_sheet.inverted().transform([point, np.clip(point, low, high)])
            panel.axes.add_artist(Line2D(*ends.T, transform=on_sheet, clip_on=False, zorder=1.59, **_LEADER))


class _Note:
    """One of Plotly's annotations, `given`. `side` is the axis along which it lies outside its panel, if it does."""

    def __init__(self, sheet: Sheet, given: Any) -> None:
        self.given, self.turned = given, abs(given.textangle or 0) == 90
        self.panel = sheet.panel_at(given.xref, given.yref, (given.x, given.y))
        self.words = Words.of(given.text or "", sheet.text_size(given.font.size or 14))
        self.shift = np.array([given.xshift or 0, given.yshift or 0]) * sheet.pixel
        self.place, self.systems, self.align, self.side = [], [], [], None
        for letter, (low, high) in (("x", ("left", "right")), ("y", ("bottom", "top"))):
            axis, ref, at = self.panel.axis(letter), given[f"{letter}ref"] or letter, given[letter]
            is_share, anchor = ref == "paper" or "domain" in ref, given[f"{letter}anchor"]
            if anchor in (None, "auto") and is_share and given.showarrow is False:
                anchor = low if at < 1 / 3 else high if at > 2 / 3 else None
            if ref == "paper":
                at = round((at - axis.domain[0]) / (axis.domain[1] - axis.domain[0]), 4)
            if is_share and (at > 1 or at < 0 or (at, anchor) in ((1, low), (0, high))):
                self.side = letter
            self.place.append(at if is_share else axis.numbers([at])[0])
            self.systems.append("axes fraction" if is_share else "data")
            self.align.append(anchor if anchor in (low, high) else "center")
        self.shift += [_PADDING.get(side, 0) for side in self.align]

    @property
    def point(self) -> np.ndarray:
        axes = self.panel.axes
        transforms = [axes.transData if system == "data" else axes.transAxes for system in self.systems]
        return np.array([transform.transform(self.place)[side] for side, transform in enumerate(transforms)])

    def write(self, words: Words) -> Annotation:
        given, shift, looks = self.given, self.shift, {}
        if given.bgcolor:
            # The page's backing suits both of its themes.
            edge = rgba(given.bordercolor) if given.bordercolor else "none"
            looks["bbox"] = {"facecolor": (1, 1, 1, 0.85), "edgecolor": edge, "linewidth": 0.5, "pad": 1}
        if given.showarrow is not False:
            tail = np.array([-10 if given.ax is None else given.ax, -30 if given.ay is None else given.ay])
            in_data = given.axref not in (None, "pixel")
            shift = self.panel.axes.transData.transform(tail) - self.point if in_data else tail * (0.5, -0.5)
            looks["arrowprops"] = {
                "arrowstyle": "-|>" if given.arrowhead else "-",
                "color": rgba(given.arrowcolor or _LEADER["color"]),
                "linewidth": (given.arrowwidth or 1) / 2,
                "shrinkA": 0,
                "shrinkB": (given.standoff or 0) / 2,
            }
        colour = INK if given.bgcolor else words.colour or given.font.color or INK
        return self.panel.axes.annotate(
            words.text,
            (self.place[0], self.place[1]),
            tuple(shift),
            xycoords=(self.systems[0], self.systems[1]),
            textcoords="offset points",
            ha=self.align[0],
            va=self.align[1],
            rotation=0 if self.turned and self.side else -(given.textangle or 0),
            color=rgba(colour),
            annotation_clip=False,
            in_layout=False,
            **words.looks,
            **looks,
        )


def _annotated(label: Label, words: Words) -> Annotation:
    right, up = np.sign(label.beside or (0, 0)).astype(int)
    return label.panel.axes.annotate(
        words.text,
        label.place,
        label.beside
        or (0, -0.06 * words.size * (words.lines > 1)),  # The box of several lines has air below.
        textcoords="offset points",
        ha=("center", "left", "right")[right],
        va=("center" if words.lines > 1 else "center_baseline", "bottom", "top")[up],
        color=rgba(words.colour or INK),
        annotation_clip=False,
        in_layout=False,
        **words.looks,
    )
