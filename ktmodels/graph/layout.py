"""Where the boxes of a drawing go, and how its links get round them. Graphviz works out both.

All lengths are pixels, with y downward. Graphviz is given numbers only, never a user's text.
"""

import json
import math
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, permutations
from typing import Any, NamedTuple, Self

import networkx as nx
import numpy as np
from scipy.interpolate import BPoly

from ktmodels.caches import cached
from ktmodels.errors import UserError

SCREEN = (970, 430)  # What a laptop leaves for the picture.
# Routing round boxes that are already placed takes a time that grows with the cube of their number.
_MOST_OBSTACLES = 100
_PATIENCE_SECONDS = 30
_MARGIN, _HEADING, _GAP = 8, 24, 8
_MOST_REORDERED = 4  # regions
_DETOURS = (150, 400)  # How far around a faulty route boxes are heeded, at the first try and the second.
_NARROWEST_REGION = 150
_SPACING = {"LR": "nodesep=0.125; ranksep=0.4", "TB": "nodesep=0.14; ranksep=0.36"}  # in inches of 72 pixels
_POINTS_A_CURVE = 8
_BOXES = 'node [shape=box, fixedsize=true, label=""]; edge [dir=none]'
# In a process of its own, since Graphviz is not thread-safe and holds the interpreter's lock while it works.
_GRAPHVIZ = """
import json, sys, pygraphviz
for program, text in json.load(sys.stdin):
    print(json.dumps(json.loads(pygraphviz.AGraph(string=text).draw(format="json0", prog=program))))
"""

Route = list[list[float]]
Size = tuple[float, float]


class Item(NamedTuple):
    """Something to place, in a `region` with others."""

    key: str
    region: str
    width: float
    height: float


class Link(NamedTuple):
    """A `firm` link puts its source in an earlier layer than its target. Any other only gets a route."""

    key: str
    source: str
    target: str
    firm: bool


class Box(NamedTuple):
    """A rectangle, by its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2


class Plan(NamedTuple):
    """The `direction` of the layers, and the `rows` along an `axis` in which these `regions` are packed."""

    regions: tuple[str, ...]
    direction: str
    rows: tuple[tuple[int, ...], ...]
    axis: int


@dataclass(frozen=True, eq=False)
class Layout:
    """A box for each item and region, and for each link the points from its source's border to its target's."""

    boxes: dict[str, Box]
    regions: dict[str, Box]
    routes: dict[str, Route]
    plan: Plan | None = None

    @property
    def size(self) -> Size:
        regions = self.regions.values()
        return max(box.x + box.width for box in regions), max(box.y + box.height for box in regions)

    def moved(self, right: float, down: float) -> Self:
        """Return the same layout, further `right` and `down`."""
        boxes, regions = (
            {key: box._replace(x=box.x + right, y=box.y + down) for key, box in table.items()}
            for table in (self.boxes, self.regions)
        )
        routes = {key: np.add(route, (right, down)).round(1).tolist() for key, route in self.routes.items()}
        return type(self)(boxes, regions, routes)


@cached(32)
def lay_out(
    items: tuple[Item, ...],
    links: tuple[Link, ...],
    *,
    together: bool = False,
    plan: Plan | None = None,
    frame: tuple[float, float] = SCREEN,
) -> Layout:
    """Place `items` in layers, from left to right or from the top down, whichever fits the `frame` better.

    Each region has layers of its own and is packed beside the others, unless all are laid out `together`.
    An earlier layout's `plan` is followed, if it has the same regions.
    """
    if len(items) > _MOST_OBSTACLES:
        (drawing,) = _run("dot", [_layers(items, links, "LR")])
        return _routed(_mended(_framed(drawing, items, links), links), links)
    regions = tuple(dict.fromkeys(item.region for item in items))
    parts = (
        [items] if together else [tuple(item for item in items if item.region == name) for name in regions]
    )
    firm = [link for link in links if link.firm]
    drawings = iter(_run("dot", [_layers(part, firm, way) for way in _SPACING for part in parts]))
    laid = {way: [_framed(next(drawings), part, firm) for part in parts] for way in _SPACING}
    if plan is None or plan.regions != regions:
        sizes = {way: [part.size for part in laid[way]] for way in laid}
        plan = max(
            (
                Plan(regions, way, tuple(map(tuple, rows)), axis)
                for way in laid
                for rows, axis in _packings(sizes[way])
            ),
            key=lambda each: _fit(_extent(sizes[each.direction], each.rows, each.axis), frame),
        )
    packed = replace(_packed(laid[plan.direction], plan.rows, plan.axis), plan=plan)
    return _routed(_mended(packed, firm), links)


def updated(layout: Layout, items: tuple[Item, ...], links: tuple[Link, ...]) -> Layout:
    """Return the `layout` of these `items` with a route for each of `links`. Only a large one moves its boxes."""
    if len(items) > _MOST_OBSTACLES and any(link.key not in layout.routes for link in links):
        return lay_out(items, links)
    return _routed(layout, links)


def _layers(items: Sequence[Item], links: Sequence[Link], direction: str) -> str:
    number = {item.key: place for place, item in enumerate(items)}
    own = {place: link for place, link in enumerate(links) if link.source in number and link.target in number}
    lines = [f"rankdir={direction}; {_SPACING[direction]}; newrank=true; nslimit=8; {_BOXES}"]
    members: dict[str, list[Item]] = {}
    for item in items:
        members.setdefault(item.region, []).append(item)
    firm = nx.DiGraph((link.source, link.target) for link in own.values() if link.firm)
    for place, region in enumerate(members.values()):
        sized = "; ".join(f"{number[item.key]} [{_size(item)}]" for item in region)
        is_one_of_several = len(members) > 1
        lines.append(
            f"subgraph cluster{place} {{margin={_HEADING}; {sized}}}" if is_one_of_several else sized
        )
        # Items without links would all stand in the first layer. Unseen links make rows of them.
        loose = [number[item.key] for item in region if item.key not in firm]
        layers = len(list(nx.topological_generations(nx.condensation(firm.subgraph(i.key for i in region)))))
        row = max(layers, math.ceil(math.sqrt(len(loose))), 1)
        lines += [f"{a} -> {b} [style=invis]" for at, (a, b) in enumerate(pairwise(loose), 1) if at % row]
    lines += [
        f"{number[link.source]} -> {number[link.target]} [id={place}, constraint={str(link.firm).lower()}]"
        for place, link in own.items()
    ]
    return f"digraph {{{'; '.join(lines)}}}"


def _size(item: Item | Box) -> str:
    return f"width={item.width / 72:.4f}, height={item.height / 72:.4f}"


def _framed(drawing: dict[str, Any], items: Sequence[Item], links: Sequence[Link]) -> Layout:
    """The `drawing`'s boxes with a region around them, moved to the origin."""
    boxes, members = {}, dict[str, list[Box]]()
    for node in (each for each in drawing["objects"] if "pos" in each):
        item, (x, y) = items[int(node["name"])], _points(node["pos"])[0].tolist()
        boxes[item.key] = box = Box(x - item.width / 2, y - item.height / 2, item.width, item.height)
        members.setdefault(item.region, []).append(box)
    routes = _routes(drawing, links)
    if len(members) == 1:
        next(iter(members.values())).extend(Box(x, y, 0, 0) for route in routes.values() for x, y in route)
    regions = {
        name: _around(own, least=_NARROWEST_REGION * (len(members) == 1)) for name, own in members.items()
    }
    left, top = min(box.x for box in regions.values()), min(box.y for box in regions.values())
    return Layout(boxes, regions, routes).moved(-left, -top)


def _around(boxes: Sequence[Box], least: float) -> Box:
    left, top = min(box.x for box in boxes) - _MARGIN, min(box.y for box in boxes) - _HEADING
    right, bottom = max(box.x + box.width for box in boxes), max(box.y + box.height for box in boxes)
    return Box(left, top, max(right + _MARGIN - left, least), bottom + _MARGIN - top)


def _packings(sizes: Sequence[Size]) -> Iterator[tuple[list[list[int]], int]]:
    """Ways to put things of these `sizes` in rows, by their places, and the axis along which a row runs."""
    places = range(len(sizes))
    for order in permutations(places) if len(sizes) <= _MOST_REORDERED else [tuple(places)]:
        for axis in (0, 1):
            for most in accumulate(sizes[place][axis] for place in order):
                rows: list[list[int]] = []
                for place in order:
                    if not rows or sum(sizes[each][axis] for each in (*rows[-1], place)) > most + 1:
                        rows.append([])
                    rows[-1].append(place)
                yield rows, axis


def _extent(sizes: Sequence[Size], rows: Sequence[Sequence[int]], axis: int) -> np.ndarray:
    along = max(sum(sizes[place][axis] + _GAP for place in row) for row in rows)
    across = sum(max(sizes[place][1 - axis] + _GAP for place in row) for row in rows)
    return np.roll([along - _GAP, across - _GAP], axis)


def _fit(size: np.ndarray, frame: Size) -> float:
    """The scale at which all is in view. Of those that fit at full size, the first is as good as any."""
    return min(1, *(frame / size))


def _packed(parts: Sequence[Layout], rows: Sequence[Sequence[int]], axis: int) -> Layout:
    """Regions grow to fill their rows, with their boxes in the middle."""
    if len(parts) == 1:
        return parts[0]
    sizes, whole, corner = [part.size for part in parts], Layout({}, {}, {}), np.zeros(2)
    length = _extent(sizes, rows, axis)[axis]
    for row in rows:
        corner[axis], cell = 0, _extent(sizes, [row], axis)
        spare = (length - cell[axis]) / len(row)
        for place in row:
            cell[axis] = sizes[place][axis] + spare
            placed = parts[place].moved(*(corner + (cell - sizes[place]) / 2).tolist())
            whole.boxes.update(placed.boxes)
            whole.routes.update(placed.routes)
            whole.regions.update(dict.fromkeys(placed.regions, Box(*corner.tolist(), *cell.tolist())))
            corner[axis] += cell[axis] + _GAP
        corner[1 - axis] += cell[1 - axis] + _GAP
    return whole


def _routed(layout: Layout, links: Sequence[Link]) -> Layout:
    missing = [link for link in links if link.key not in layout.routes]
    if not missing:
        return layout
    (drawing,) = _run("nop", [_obstacles(layout.boxes, missing)])
    return replace(layout, routes=layout.routes | _routes(drawing, missing))


def _mended(layout: Layout, links: Sequence[Link], detours: Sequence[float] = _DETOURS) -> Layout:
    """Now and then `dot` lets a link cut a corner. It is routed again, round the boxes that are near it."""
    keys, boxes = np.array(list(layout.boxes)), np.array(list(layout.boxes.values()))

    def touched(link: Link, margin: float) -> list[str]:
        return keys[_touched(np.array(layout.routes[link.key]), boxes, margin)].tolist()

    routed = [link for link in links if link.key in layout.routes]
    faulty = [link for link in routed if set(touched(link, 0)) - {link.source, link.target}]
    if not faulty or not detours:
        return layout
    graphs = [
        _obstacles({key: layout.boxes[key] for key in touched(link, detours[0])}, [link]) for link in faulty
    ]
    routes = dict(layout.routes)
    for link, drawing in zip(faulty, _run("nop", graphs), strict=True):
        routes |= _routes(drawing, [link])
    return _mended(replace(layout, routes=routes), faulty, detours[1:])


def _touched(route: np.ndarray, boxes: np.ndarray, margin: float) -> np.ndarray:
    """For each of `boxes`, whether the `route` comes within this `margin` of it."""
    first, last = boxes[:, :2] - margin, boxes[:, :2] + boxes[:, 2:] + margin
    touched = ((first < route.max(axis=0)) & (last > route.min(axis=0))).all(axis=1)
    starts, steps = route[:-1, None], np.diff(route, axis=0)[:, None] + 1e-9  # (segments, 1, 2)
    # The share of each segment at which it crosses each side's line.
    shares = (np.stack([first[touched], last[touched]])[:, None] - starts) / steps  # (2, segments, boxes, 2)
    enters, leaves = shares.min(axis=0).max(axis=-1), shares.max(axis=0).min(axis=-1)
    touched[touched] = (enters.clip(min=0) < leaves.clip(max=1)).any(axis=0)
    return touched


def _obstacles(boxes: Mapping[str, Box], links: Sequence[Link]) -> str:
    number = {key: place for place, key in enumerate(boxes)}
    lines = [
        f'splines=true; notranslate=true; esep="+3"; {_BOXES}',
        *(
            f'{number[key]} [{_size(box)}, pos="{box.centre[0]:.2f},{-box.centre[1]:.2f}"]'
            for key, box in boxes.items()
        ),
        *(f"{number[link.source]} -> {number[link.target]} [id={at}]" for at, link in enumerate(links)),
    ]
    return f"digraph {{{'; '.join(lines)}}}"


def _routes(drawing: dict[str, Any], links: Sequence[Link]) -> dict[str, Route]:
    routes = {}
    for edge in (each for each in drawing.get("edges", []) if each.get("id") and "pos" in each):
        controls = _points(edge["pos"])
        curves = len(controls) // 3
        bezier = BPoly([controls[place:][: 3 * curves : 3] for place in range(4)], range(curves + 1))
        points = bezier(np.linspace(0, curves, curves * _POINTS_A_CURVE + 1))
        routes[links[int(edge["id"])].key] = points.round(1).tolist()
    return routes


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.split()], dtype=float) * (1, -1)


def _run(program: str, graphs: Sequence[str]) -> list[dict[str, Any]]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _GRAPHVIZ],
            input=json.dumps([(program, text) for text in graphs]),
            capture_output=True,
            text=True,
            check=True,
            timeout=_PATIENCE_SECONDS,
        )
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
        raise UserError(
            "This view has too many edges to lay out. Show fewer domains or edges, or only what is near a concept."
        ) from error
    return [json.loads(line) for line in done.stdout.splitlines()]
