"""The picture of a concept graph: its boxes, lines and regions, which the page's canvas and `graph_figure` draw."""

import math
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple, Self

import pandas as pd

from ktmodels.data.form import ACCEPTED, PREREQUISITE, PROPOSED, STANDING
from ktmodels.data.log import split_tags
from ktmodels.graph.layout import SCREEN, Box, Item, Layout, Link, lay_out, updated
from ktmodels.graph.rules import edge_name, shown_statuses
from ktmodels.insights.teaching.answer_counts import NO_DOMAIN
from ktmodels.insights.teaching.levels import mastery_colours
from ktmodels.plots import palette
from ktmodels.plots.captions import CLASS, RUN, STUDENT
from ktmodels.plots.strokes import STROKES, Stroke
from ktmodels.plots.text import label_width
from ktmodels.wording import counted, percent

FONT, FONT_SIZE = "Arial, Helvetica, sans-serif", 14
QUESTION = "question "  # A question's box has this, its concept's key and its id as its key.
MASTERY, TOO_FEW = "Mastery", "Too few answers to say"
_INK, _UNKNOWN = "#111111", "#d5d7db"
_LINE_LENGTHS = (12, 15, 18, 22)
_MOST_QUESTIONS, _TRAY = 12, 4


@dataclass(frozen=True)
class Node:
    """A concept, a topic or a question. `title` is its tooltip, and `questions` are drawn under it.

    `meaning` is that of its fill, unless that is its domain's. `name` is as the label has it, and whole.
    """

    key: str
    label: str
    title: str
    domain: str
    fill: str
    ink: str = _INK
    marked: bool = False
    questions: tuple["Node", ...] = ()
    meaning: str = ""
    name: tuple[str, str] = ("", "")

    def whole(self) -> Self:
        """Return it with nothing cut from its name, or from its questions'."""
        shown, name = self.name
        label = self.label
        if "…" in shown:
            label = label.replace(shown, "\n".join(textwrap.wrap(name, _LINE_LENGTHS[-1])), 1)
        return replace(self, label=label, questions=tuple(each.whole() for each in self.questions))


class Line(NamedTuple):
    """An edge. A `quiet` one is drawn only while it, or one of its ends, is selected."""

    link: Link
    title: str
    stroke: Stroke
    directed: bool = True
    quiet: bool = False


def domain_colours(concepts: pd.DataFrame) -> dict[str, str]:
    """Return a colour for each domain of `concepts`."""
    return dict(zip(concepts["domain"].unique(), cycle(palette.DOMAINS)))


def concept_nodes(
    concepts: pd.DataFrame, colours: Mapping[str, str], mastery: pd.Series | None = None
) -> list[Node]:
    """Return a node for each of `concepts`, in its domain's colour or in that of its `mastery`, by name."""
    nodes = [
        Node(
            key,
            _wrapped(name),
            f"{name}\n{domain or NO_DOMAIN}",
            domain,
            colours[domain],
            name=(_wrapped(name), name),
        )
        for key, name, domain in concepts[["key", "concept", "domain"]].to_numpy()
    ]
    if mastery is None:
        return nodes
    return list(map(_with_mastery, nodes, mastery.reindex(concepts["concept"])))


def topic_nodes(
    topics: pd.DataFrame, colours: Mapping[str, str], mastery: pd.Series | None = None
) -> list[Node]:
    """Return a node for each of `topics`, named after its most linked concept. Its `mastery` is their mean."""
    nodes = []
    for topic in topics.itertuples():
        count = len(topic.members)
        name = topic.domain or NO_DOMAIN if topic.whole else topic.members[0]
        more = (
            f"\n({counted(count, 'concept')})" if topic.whole else f"\nand {count - 1:,} more" * (count > 1)
        )
        title = "\n".join([*topic.members[:10], *["…"] * (count > 10)])
        region = "" if topics["whole"].all() else topic.domain
        node = Node(
            topic.key,
            _wrapped(name) + more,
            title,
            region,
            colours.get(topic.domain, _UNKNOWN),
            name=(_wrapped(name), name),
        )
        nodes.append(node if mastery is None else _with_mastery(node, mastery.reindex(topic.members).mean()))
    return nodes


def with_questions(nodes: Sequence[Node], names: Mapping[str, str], questions: pd.DataFrame) -> list[Node]:
    """Unfold `questions` under those of `nodes` whose keys are in `names`, which gives their concepts.

    A question stands under each of its concepts, and is grey under any but its main one.
    """
    tags = split_tags(questions)
    tags = tags.assign(main=~tags.index.duplicated())[tags["concept"].isin(list(names.values()))]
    tagged = tags.join(questions[["concepts", "text"]]).sort_values("main", ascending=False, kind="stable")
    by_concept = dict(list(tagged.groupby("concept")))

    def unfolded(node: Node) -> Node:
        own = by_concept.get(names.get(node.key), tagged.iloc[:0])
        shown = own if len(own) <= _MOST_QUESTIONS else own.iloc[: _MOST_QUESTIONS - 1]
        boxes = [
            Node(
                f"{QUESTION}{node.key} {row.question}",
                label := _cut(" ".join(row.question.split()), 14),
                "\n".join([row.question, *textwrap.wrap(row.text, 45, max_lines=4, placeholder="…")]),
                node.domain,
                "#ffffff" if row.main else _UNKNOWN,
                meaning="A question" if row.main else "A question whose main concept is another",
                name=(label, row.question),
            )
            for row in shown.itertuples()
        ]
        if more := len(own) - len(shown):
            title = "Click the concept to see them all."
            boxes.append(Node(f"{QUESTION}{node.key} ", f"{more:,} more", title, node.domain, _UNKNOWN))
        return replace(node, questions=tuple(boxes))

    return list(map(unfolded, nodes))


def edge_lines(
    concepts: pd.DataFrame, edges: pd.DataFrame, quiet: Collection[str] = (), doubtful: Collection[str] = ()
) -> list[Line]:
    """Return a line for each of `edges` between `concepts`.

    Those whose keys are in `quiet` are so, and those in `doubtful` set no layers.
    """
    keys = concepts.set_index("concept")["key"].to_dict()
    firm = (edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING) & ~edges["key"].isin(doubtful)
    return [
        Line(
            Link(edge.key, keys[edge.source], keys[edge.target], edge.firm),
            f"{edge_name(edge.source, edge.target, edge.kind)}\n{edge.kind}, {edge.standing}",
            STROKES[edge.standing],
            edge.kind == PREREQUISITE,
            edge.key in quiet,
        )
        for edge in edges.assign(firm=firm, standing=shown_statuses).itertuples()
    ]


def topic_lines(links: pd.DataFrame) -> list[Line]:
    """Return a line for each of the `links` between topics, the wider the more prerequisites it stands for.

    Proposals widen no accepted line. One that stands for no accepted prerequisite is drawn as a proposal.
    """
    return [
        Line(
            Link(f"{source} to {target}", source, target, main),
            f"{counted(accepted, 'accepted prerequisite')}, {count - accepted:,} proposed",
            STROKES[ACCEPTED if accepted else PROPOSED]._replace(
                width=min(1 + math.log2(accepted or count) / 2, 3.5)
            ),
            quiet=not main,
        )
        for source, target, count, accepted, main in links.itertuples(index=False)
    ]


@dataclass(frozen=True, eq=False)
class Picture:
    """Nodes and lines, with their `layout`. `colours` are the regions', by domain."""

    nodes: Sequence[Node]
    lines: Sequence[Line]
    colours: Mapping[str, str]
    items: tuple[Item, ...]
    layout: Layout
    together: bool = False

    @classmethod
    def of(
        cls,
        nodes: Sequence[Node],
        lines: Sequence[Line],
        colours: Mapping[str, str],
        *,
        together: bool = False,
        before: Self | None = None,
        frame: tuple[float, float] = SCREEN,
        measure: Callable[[str], float] | None = None,
    ) -> Self:
        """Lay out `nodes` and `lines`, as `lay_out` does. If the picture `before` had the same boxes, they stay.

        Otherwise the layers still run the same way, and the regions keep their places. `measure` gives the width of a
        label in another font than the canvas's.
        """
        items = tuple(
            Item(node.key, node.domain, *_outer_size(node, measure or _label_width)) for node in nodes
        )
        links = tuple(line.link for line in lines)
        if before and before.items == items:
            return cls(nodes, lines, colours, items, updated(before.layout, items, links), together)
        plan = before.layout.plan if before else None
        return cls(
            nodes,
            lines,
            colours,
            items,
            lay_out(items, links, together=together, plan=plan, frame=frame),
            together,
        )

    @property
    def subject(self) -> tuple[str, ...]:
        """What its figure is of, besides the course. Only one that shows mastery has anything."""
        return (RUN, CLASS, STUDENT) if any(node.meaning in (MASTERY, TOO_FEW) for node in self.nodes) else ()

    def boxes(self) -> list[tuple[Node, Box]]:
        """Return every node that is drawn, questions too, with its box."""
        placed = []
        for node in self.nodes:
            outer, height = self.layout.boxes[node.key], _height(node)
            placed.append((node, outer._replace(height=height)))
            columns, tall = _columns(node), _question_height(node)
            width = (outer.width - _TRAY) / columns
            for place, question in enumerate(node.questions):
                row, column = divmod(place, columns)
                top = outer.y + height + _TRAY + row * (tall + _TRAY)
                placed.append((question, Box(outer.x + _TRAY + column * width, top, width - _TRAY, tall)))
        return placed

    def regions(self, *, whole: bool = False) -> list[tuple[str, str, Box]]:
        """Return the heading, colour and box of each domain, and of each tray of questions, which has no heading.

        Unless it is wanted `whole`, a heading is cut to fit.
        """
        domains = self.layout.regions if any(self.layout.regions) else {}
        return [
            *(
                (
                    name or NO_DOMAIN if whole else _cut(name or NO_DOMAIN, int(box.width / 8.5) - 1),
                    self.colours.get(name, _UNKNOWN),
                    box,
                )
                for name, box in domains.items()
            ),
            *(("", palette.NEUTRAL, self.layout.boxes[node.key]) for node in self.nodes if node.questions),
        ]

    def around(self, selected: str | None) -> Self:
        """Return the picture with the quiet lines that belong to the `selected` key brought forward."""
        forward = [line._replace(quiet=line.quiet and selected not in line.link[:3]) for line in self.lines]
        return replace(self, lines=forward)


def _with_mastery(node: Node, mastery: float) -> Node:
    if pd.isna(mastery):
        return replace(node, title=f"{node.title}\n{TOO_FEW}", fill=_UNKNOWN, meaning=TOO_FEW)
    colour, is_dark = mastery_colours(mastery)
    return replace(
        node,
        label=f"{node.label} {percent(mastery)}",
        title=f"{node.title}\nMastery {percent(mastery)}",
        fill=colour,
        meaning=MASTERY,
        ink="#ffffff" if is_dark else _INK,
    )


def _wrapped(name: str) -> str:
    """Two lines that are as short as can be. Only a long name takes three, and only a very long one is cut."""
    for length in _LINE_LENGTHS[:-1]:
        lines = textwrap.wrap(name, length, break_long_words=False, break_on_hyphens=False)
        if len(lines) <= 2 and max(map(len, lines), default=0) <= _LINE_LENGTHS[-2]:
            return "\n".join(lines)
    return "\n".join(textwrap.wrap(name, _LINE_LENGTHS[-1], max_lines=3, placeholder="…"))


def _cut(text: str, most: int) -> str:
    """The middle goes, since questions' ids tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def _label_width(label: str) -> float:
    return label_width(label.split("\n"), len(label)) * FONT_SIZE / 12 + 14


def _height(node: Node) -> int:
    lines = node.label.count("\n") + 1
    return lines * FONT_SIZE + 8 + 3 * max(lines - 2, 0)


def _question_height(node: Node) -> int:
    return max(map(_height, node.questions), default=0) - 2


def _columns(node: Node) -> int:
    return 1 + (len(node.questions) > 3)


def _outer_size(node: Node, measure: Callable[[str], float]) -> tuple[int, int]:
    width, height = math.ceil(measure(node.label)), _height(node)
    if not node.questions:
        return width, height
    columns, widest = _columns(node), max(math.ceil(measure(question.label)) for question in node.questions)
    rows = math.ceil(len(node.questions) / columns)
    return max(width, columns * (widest + _TRAY) + _TRAY), height + rows * (
        _question_height(node) + _TRAY
    ) + _TRAY
