"""The axes' ticks and titles. Every name is whole: it is wrapped or turned, and its row or column grows to hold it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, MultipleLocator

from ktmodels.plots.paper.lettering import NORMAL, SMALL, Words
from ktmodels.plots.paper.marks import number_text, rgba
from ktmodels.plots.paper.panels import Panel, Sheet

_GRID, _FRAME = "#e6e6e6", "#808080"
_NAMES_SHARE = 0.3  # of the width, for the names of rows
_LONGEST_TURNED, _MOST_UPRIGHT_LINES, _WIDEST_CELL = 150, 4, 48
_MANY_ROWS = 15
_FAR = 1e6


def set_rows(sheet: Sheet) -> None:
    """Label the upright axes, which decide how much width is left for the panels."""
    for panel in sheet.panels.values():
        _frame(panel)
        _show(panel, "x", [], [], named=False)
    for panels in (panels for letter, panels in sheet.groups if letter == "y"):
        first, height = panels[0], sheet.height_of(panels[0])
        places, labels = _ticks(first, "y", height)
        size = SMALL if first.y.is_list and len(labels) > _MANY_ROWS else NORMAL
        labels = [label._replace(size=size).roughly_within(_NAMES_SHARE * sheet.width) for label in labels]
        needs = np.array([label.height + (2 if label.lines == 1 else 5) for label in labels])
        if first.y.is_list:
            # A thicker bar would look like a larger number.
            needs = np.full_like(needs, needs.max(initial=0)) if "bar" in first.kinds else needs
            sheet.need_height(first, _stretch(panels, "y", needs, height))
        else:
            places, labels = _thinned(places, labels, needs, _along(first, "y", places) * height)
        for panel in panels:
            _show(panel, "y", places, labels, named=_is_labelled(sheet, panel, "y"))


def set_columns(sheet: Sheet) -> None:
    """Label the level axes, now that the panels' widths are known."""
    for panels in (panels for letter, panels in sheet.groups if letter == "x"):
        first = panels[0]
        width, turned = first.box.width, False
        places, labels = _ticks(first, "x", width)
        at = _along(first, "x", places) * width
        if first.x.names is not None and len(labels):
            room = np.abs(np.diff(at)).min() - 3 if len(at) > 1 else width
            if first.has_cells and first.x.is_list and room > _WIDEST_CELL:
                wanted = max(_WIDEST_CELL, *(label.within(_WIDEST_CELL).width for label in labels))
                sheet.widen(spare := min(wanted - room, 0) * len(labels))
                room += spare / len(labels)
            for size in (NORMAL, SMALL):
                upright = [label._replace(size=size).within(room) for label in labels]
                turned = any(each.width > room + 2 or each.lines > _MOST_UPRIGHT_LINES for each in upright)
                if not turned:
                    break
            labels = (
                [each._replace(size=SMALL).within(_LONGEST_TURNED) for each in labels] if turned else upright
            )
        needs = np.array([label.height + 0.4 if turned else label.width + 5 for label in labels])
        staggered = (
            turned and first.x.is_list and first.has_cells and len(panels) == 1 and needs.sum() > width
        )
        if turned and first.x.is_list:
            # With every other name on the far side, a column needs only half a line.
            needs -= staggered * needs.min() / 2
            sheet.widen(_stretch(panels, "x", needs, width, share_out=True) - width)
        elif turned or first.x.names is None:
            places, labels = _thinned(places, labels, needs, at)
        if staggered:
            _show_on_far_side(first, places[1::2], labels[1::2])
            places, labels = places[::2], labels[::2]
        for panel in panels:
            _show(panel, "x", places, labels, named=_is_labelled(sheet, panel, "x"), turned=turned)
        if staggered:
            first.axes.xaxis.set_tick_params(length=2, pad=1)
    for panel in sheet.panels.values():
        for letter, length in zip("xy", (panel.box.width, max(panel.box.height, 60)), strict=True):
            given = panel.axis(letter).given
            if given.title.text and given.visible is not False and _is_anchor(sheet, panel, letter):
                title = Words.of(given.title.text).within(length)
                getattr(panel.axes, f"set_{letter}label")(title.text, **title.looks)


def _ticks(panel: Panel, letter: str, length: float) -> tuple[np.ndarray, list[Words]]:
    axis, limits = panel.axis(letter), sorted(getattr(panel.axes, f"get_{letter}lim")())
    given = axis.given
    if given.visible is False:
        return np.array([]), []
    places: Any
    if axis.names is not None:
        places, texts = axis.names
    else:
        if given.tickvals is not None:
            places = np.asarray(given.tickvals, float)
        elif given.type == "log":
            places = getattr(panel.axes, f"get_{letter}ticks")()
        elif given.dtick:
            places = MultipleLocator(given.dtick, given.tick0 or 0).tick_values(*limits)
        else:
            most = int(np.clip(length // (36 if letter == "x" else 22), 3, 8))
            places = MaxNLocator(most, steps=[1, 2, 5, 10], integer=given.tickformat == "d").tick_values(
                *limits
            )
        decimals = max((len(f"{place:.9f}".rstrip("0").partition(".")[2]) for place in places), default=0)
        form = given.tickformat or f",.{decimals}f"
        texts = [number_text(place, form) + (given.ticksuffix or "") for place in places]
    slack = 1e-9 * (limits[1] - limits[0])
    shown = np.flatnonzero((places >= limits[0] - slack) & (places <= limits[1] + slack))
    return places[shown], [Words.of(texts[at]) for at in shown]


def _along(panel: Panel, letter: str, places: np.ndarray) -> np.ndarray:
    """As shares of the axis."""
    scaled = getattr(panel.axes, f"{letter}axis").get_transform().transform
    start, end = scaled(np.array(getattr(panel.axes, f"get_{letter}lim")()))
    return (scaled(np.asarray(places, float)) - start) / (end - start)


def _thinned(
    places: np.ndarray, labels: list[Words], needs: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, list[Words]]:
    """Without the labels of a scale that would run into the one before."""
    kept: list[int] = []
    for place in np.argsort(at):
        if not kept or at[place] - at[kept[-1]] >= (needs[place] + needs[kept[-1]]) / 2 - 2:
            kept.append(place)
    return places[kept], [labels[place] for place in kept]


def _stretch(
    panels: Sequence[Panel], letter: str, needs: np.ndarray, length: float, *, share_out: bool = False
) -> float:
    """Give each row or column at least what it `needs`, and return the length that the axis then takes.

    With `share_out`, the others shrink to make up for it, as far as their own needs allow.
    """
    limits = getattr(panels[0].axes, f"get_{letter}lim")()
    span = abs(limits[1] - limits[0])
    usual = length / span
    if share_out:
        tried = np.linspace(needs.min(), max(usual, needs.min()), 100)
        totals = np.maximum(needs, tried[:, None]).sum(axis=1) + (span - len(needs)) * tried
        usual = tried[max(int(np.searchsorted(totals, length, "right")) - 1, 0)]
    sizes = np.maximum(needs, usual)
    if np.ptp(sizes) or sizes[0] != usual:
        edges = np.r_[-0.5 - _FAR, np.arange(len(sizes) + 1) - 0.5, len(sizes) - 0.5 + _FAR]
        stretched = np.r_[-_FAR * usual, 0, sizes.cumsum(), sizes.sum() + _FAR * usual]
        functions = partial(np.interp, xp=edges, fp=stretched), partial(np.interp, xp=stretched, fp=edges)
        for panel in panels:
            getattr(panel.axes, f"set_{letter}scale")("function", functions=functions)
    return sizes.sum() + (span - len(sizes)) * usual


def _is_anchor(sheet: Sheet, panel: Panel, letter: str) -> bool:
    """Of the panels that share an axis, one has its labels."""
    axis, other = panel.axis(letter), "y" if letter == "x" else "x"
    sharing = [each for each in sheet.panels.values() if each.axis(letter) is axis]
    return panel is next((each for each in sharing if each.axis(other).name == axis.given.anchor), sharing[0])


def _is_labelled(sheet: Sheet, panel: Panel, letter: str) -> bool:
    given = panel.axis(letter).given
    return False not in (given.visible, given.showticklabels) and _is_anchor(sheet, panel, letter)


def _frame(panel: Panel) -> None:
    axes = panel.axes
    axes.spines[:].set(visible=False, color=_FRAME, linewidth=0.5)
    for axis, own, sides in (
        (panel.x, axes.xaxis, ["bottom", "top"]),
        (panel.y, axes.yaxis, ["left", "right"]),
    ):
        given = axis.given
        if given.visible is False:
            continue
        side: Any = given.side if given.side in sides else sides[0]
        own.set_ticks_position(side)
        own.set_label_position(side)
        is_scale = not axis.is_list and given.showticklabels is not False
        if given.showline or (is_scale and not panel.has_cells):
            axes.spines[sides if given.mirror else [side]].set_visible(True)
        own.set_tick_params(pad=2, width=0.5, color=_FRAME)
        if given.showgrid or (given.showgrid is None and axis is panel.y and is_scale):
            own.grid(color=_GRID, linewidth=0.5)
        if given.zeroline:
            rule = axes.axvline if axis is panel.x else axes.axhline
            rule(0, color=rgba(given.zerolinecolor or _FRAME), linewidth=0.6, zorder=0.7)


def _show(
    panel: Panel,
    letter: str,
    places: Sequence[float] | np.ndarray,
    labels: Sequence[Words],
    *,
    named: bool,
    turned: bool = False,
) -> None:
    axis, given = getattr(panel.axes, f"{letter}axis"), panel.axis(letter).given
    if not named:
        # Ticks are slow to make, and only a grid would show them.
        places = places if given.showgrid is not False and not panel.axis(letter).is_list else []
        axis.set_ticks(places, [""] * len(places))
        axis.set_tick_params(length=0)
        return
    axis.set_tick_params(length=2 * (not panel.axis(letter).is_list))
    axis.set_ticks(places, [label.text for label in labels])
    for text, label in zip(axis.get_ticklabels(), labels, strict=True):
        text.set(**label.looks)
        if turned:
            _turn(text, above=given.side == "top")


def _show_on_far_side(panel: Panel, places: np.ndarray, labels: Sequence[Words]) -> None:
    axis, above = panel.axes.xaxis, panel.x.given.side != "top"
    sides = {"top": above, "labeltop": above, "bottom": not above, "labelbottom": not above}
    axis.set_tick_params("minor", length=2, pad=1, width=0.5, color=_FRAME, **sides)
    axis.set_ticks(places, [label.text for label in labels], minor=True)
    for text, label in zip(axis.get_ticklabels(minor=True), labels, strict=True):
        _turn(text, above=above)
        text.set(**label.looks)


def _turn(text: Text, *, above: bool) -> None:
    side = "left" if above else "right"
    text.set(rotation=90, rotation_mode="anchor", ha=side, va="center", multialignment=side)
