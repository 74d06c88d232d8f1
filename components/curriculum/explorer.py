"""The Graph page's picture: choosing a view of the graph, drawing it, and acting on what is clicked."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import pandas as pd
import streamlit as st

from components.curriculum import details, reviewer
from components.shell import bar
from components.shell.text import plain, show_error
from components.teach.briefings import briefing_of
from components.widgets import figure, pickers, subject
from components.widgets.canvas import show_canvas
from components.widgets.editing import saving
from ktmodels.access.roles import Right
from ktmodels.caches import cached
from ktmodels.data.form import ACCEPTED, EDGE_KINDS, PROPOSED, REJECTED, SET_ASIDE
from ktmodels.errors import UserError
from ktmodels.graph import views
from ktmodels.graph.rules import DISPUTED, shown_statuses
from ktmodels.insights.teaching.answer_counts import NO_DOMAIN
from ktmodels.insights.teaching.class_mastery import concept_averages
from ktmodels.plots import graph as plots
from ktmodels.plots.mastery import legend_html
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredGraph
from ktmodels.wording import counted

_DOMAIN, _CLASS, _STUDENT = _COLOURINGS = ("Colour by domain", "A class's mastery", "A student's mastery")
_DOUBTFUL, _ACROSS, _QUESTIONS = _EXTRAS = ("Doubtful edges", "Across domains", "Questions")
_WHOLE, _BOTH = "In the whole graph", "With what is before and after it"
# Whether what comes before a concept is shown, and what comes after it.
_REACH = {
    _WHOLE: None,
    _BOTH: (True, True),
    "Ancestors only": (True, False),
    "Descendants only": (False, True),
}
_DEPTHS = range(7)  # 0 is any.
_DRAGGING = {"Drag to move": None, **{f"Drag a {kind}": kind for kind in EDGE_KINDS}}
_MOST_DRAWN = 600  # concepts


@dataclass
class _Place:
    """Where one browser tab is in a course's graph. `opened` has the name and concepts of each topic gone into."""

    opened: tuple[tuple[str, frozenset[str]], ...] = ()
    unfolded: frozenset[str] = frozenset()
    selected: str | None = None
    details_left: bool = False
    picture: plots.Picture | None = None
    view: str = ""
    tidied: int = 0

    def select(self, key: str | None, is_right: bool = False) -> None:
        self.selected, self.details_left = key, is_right

    def tidy(self) -> None:
        self.tidied += 1


@dataclass(frozen=True, eq=False)
class _View:
    """What was chosen. `name` changes when the picture is to be laid out afresh, and shown from its start."""

    concepts: pd.DataFrame
    edges: pd.DataFrame
    quiet: frozenset[str]
    doubtful: frozenset[str]
    mastery: pd.Series | None
    found: str | None
    is_focused: bool
    as_topics: bool
    all_questions: bool
    drawn_kind: str | None
    name: str


def explore(gateway: Gateway, graph: StoredGraph) -> None:
    place: _Place = st.session_state.setdefault(f"graph_place_{gateway.course.key}", _Place())
    with st.container(gap="xsmall"):
        with st.container(gap="xsmall"):
            view = _choose_view(gateway, graph, place)
        stage = st.container(key=details.STAGE, gap=None)
    # Even a doubtful edge says that its ends belong together.
    links = views.edges_among(graph.edges, view.concepts["concept"])
    topics = _topics(view.concepts, links) if view.as_topics else None
    try:
        picture = _picture(graph, view, topics, place)
    except UserError as error:
        with stage:
            show_error(error)
        return
    place.picture, place.view = picture, view.name

    def clicked(key: str | None, is_right: bool) -> None:
        if topics is None or key not in topics["key"].array:
            place.select(key, is_right)
            return
        topic = topics.set_index("key").loc[key]
        members = graph.concepts.loc[graph.concepts["concept"].isin(topic["members"]), "key"]
        name = topic["domain"] or NO_DOMAIN if topic["whole"] else topic["members"][0]
        place.opened, place.selected = (*place.opened, (name, frozenset(members))), None

    def draw(*keys: str) -> None:
        source, target = graph.concepts.set_index("key")["concept"].reindex(keys)
        place.select(reviewer.acting(gateway).add_edge(source, target, str(view.drawn_kind)))

    with stage:
        show_canvas(
            picture,
            key="graph",
            view=view.name,
            selected=place.selected,
            found=view.found,
            covered=details.WIDTH * bool(view.found and place.selected),
            drawing=view.drawn_kind is not None and topics is None,
            on_click=clicked,
            on_draw=lambda *keys: saving(lambda: draw(*keys))(),
            on_tidy=place.tidy,
        )
        _show_details(gateway, graph, view, place)
    title = "Concept graph" if topics is None else "Graph of topics"
    figure.offer_graph(picture.around(place.selected), title, key="graph")


def _choose_view(gateway: Gateway, graph: StoredGraph, place: _Place) -> _View:
    names, course = graph.concepts.set_index("key")["concept"].to_dict(), gateway.course.key
    search = f"graph_search_{course}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        found = st.selectbox(
            "Find a concept",
            list(names),
            None,
            names.__getitem__,
            search,
            on_change=lambda: place.select(st.session_state[search]),
            placeholder="Find a concept",
            label_visibility="collapsed",
        )
        extras = st.pills(
            "Also show",
            _extras(graph),
            selection_mode="multi",
            key="graph_extras",
            label_visibility="collapsed",
        )
        colouring, kind = _DOMAIN, None
        if gateway.may(Right.STUDENTS) and gateway.course.data_version:
            colouring = st.selectbox("Colour by", _COLOURINGS, label_visibility="collapsed", width=175)
        if gateway.may(Right.CURATE):
            dragging = st.selectbox(
                "Dragging between concepts", list(_DRAGGING), label_visibility="collapsed", width=175
            )
            kind = _DRAGGING[dragging]
        with st.popover("Filter"):
            domains, edges = _filters(graph)
    concepts = graph.concepts
    if domains:
        concepts = concepts[concepts["domain"].isin(domains) | (concepts["key"] == found)]
    doubtful = frozenset(edges.loc[views.is_doubtful(edges), "key"])
    hidden = edges["key"].isin(doubtful) & (_DOUBTFUL not in extras)

    is_large, focus, everything = len(concepts) > views.READABLE, None, False
    if found or is_large or place.opened or kind:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if found:
                focus = _choose_reach(is_large)
                concepts = _near(concepts, edges[~hidden], names[found], focus)
                everything = True
            elif is_large or place.opened:
                concepts, everything = _within_topic(concepts, place)
            if kind:
                reviewer.ask_name(gateway, label_visibility="collapsed")
    mastery = None if colouring == _DOMAIN else _mastery(gateway, of_student=colouring == _STUDENT)

    as_topics = len(concepts) > (_MOST_DRAWN if everything else views.READABLE)
    across = (
        views.crosses_domains(edges, graph.concepts)
        & ~edges["disputed"]
        & (not focus and _ACROSS not in extras)
    )
    quiet = frozenset(edges.loc[hidden | across, "key"])
    edges = views.edges_among(edges[~hidden] if as_topics else edges, concepts["concept"])
    where = (found, focus) if focus else [name for name, _ in place.opened] * (not found)
    name = repr((course, where, domains, as_topics, _QUESTIONS in extras, mastery is None, place.tidied))
    return _View(
        concepts,
        edges,
        quiet,
        doubtful,
        mastery,
        found,
        bool(focus),
        as_topics,
        _QUESTIONS in extras,
        kind,
        name,
    )


def _extras(graph: StoredGraph) -> list[str]:
    there = (
        views.is_doubtful(graph.edges).any(),
        graph.concepts["domain"].nunique() > 1,
        len(graph.questions),
    )
    return list(compress(_EXTRAS, there))


def _filters(graph: StoredGraph) -> tuple[list[str], pd.DataFrame]:
    domains = st.multiselect(
        "Domains",
        graph.concepts["domain"].unique(),
        format_func=lambda name: name or NO_DOMAIN,
        key="graph_domains",
        placeholder="All",
    )
    usual, edges = [ACCEPTED, PROPOSED, DISPUTED], graph.edges
    statuses = st.pills("Status", [*usual, REJECTED, SET_ASIDE], selection_mode="multi", default=usual)
    kinds = st.pills("Kind", EDGE_KINDS, selection_mode="multi", default=EDGE_KINDS)
    with_implied = st.toggle("Edges that accepted ones imply", value=True)
    wanted = shown_statuses(edges).isin(statuses) & edges["kind"].isin(kinds)
    return domains, edges[wanted & (with_implied | edges["implied"].isna())]


def _choose_reach(is_large: bool) -> tuple[bool, bool, int | None] | None:
    """In a large graph, a concept comes with its neighbours at first."""
    looks: dict[str, Any] = {"label_visibility": "collapsed", "persist_state": "page"}
    reach = _REACH[
        st.selectbox("Show it", list(_REACH), int(is_large), key="graph_reach", width=280, **looks)
    ]
    depth = st.selectbox(
        "Depth",
        _DEPTHS,
        int(is_large),
        lambda depth: f"Depth {depth}" if depth else "Any depth",
        key="graph_depth",
        disabled=reach is None,
        width=140,
        **looks,
    )
    return reach and (*reach, depth or None)


def _near(
    concepts: pd.DataFrame, edges: pd.DataFrame, name: str, focus: tuple[bool, bool, int | None] | None
) -> pd.DataFrame:
    if focus is None:
        return concepts
    before, after, depth = focus
    near = concepts[
        concepts["concept"].isin(views.neighbourhood(edges, name, depth, before=before, after=after))
    ]
    st.caption(f"{len(near):,} of {counted(len(concepts), 'concept')}", width="content")
    return near


def _within_topic(concepts: pd.DataFrame, place: _Place) -> tuple[pd.DataFrame, bool]:
    """The concepts of the topic that is open, and whether all are to be drawn, however many."""

    def back() -> None:
        place.opened, place.selected = place.opened[:-1], None

    if place.opened:
        name, members = place.opened[-1]
        concepts = concepts[concepts["key"].isin(members)]
        st.button("Back", icon=":material/arrow_back:", on_click=back, type="tertiary")
        st.caption(f"Around **{plain(name)}**: {counted(len(concepts), 'concept')}.", width="content")
    if len(concepts) <= views.READABLE:
        return concepts, False
    if len(concepts) <= _MOST_DRAWN and st.toggle("Every concept"):
        return concepts, True
    st.caption(
        f"{len(concepts):,} concepts in topics, with the main links between them. Click a topic to open it."
    )
    return concepts, False


@cached(8, by=lambda concepts, edges: (concepts.to_csv(), *edges["key"], *edges["status"]))
def _topics(concepts: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    return views.topics(concepts, edges)


def _picture(graph: StoredGraph, view: _View, topics: pd.DataFrame | None, place: _Place) -> plots.Picture:
    if view.concepts.empty:
        raise UserError("No concept is left in this view. Go back, or change the filter.")
    colours = plots.domain_colours(graph.concepts)
    if topics is None:
        names = view.concepts.set_index("key")["concept"]
        unfolded = (names if view.all_questions else names[names.index.isin(place.unfolded)]).to_dict()
        nodes = plots.concept_nodes(view.concepts, colours, view.mastery)
        nodes = plots.with_questions(nodes, unfolded, graph.questions) if unfolded else nodes
        lines = plots.edge_lines(view.concepts, view.edges, view.quiet, view.doubtful)
    else:
        nodes = plots.topic_nodes(topics, colours, view.mastery)
        lines = plots.topic_lines(views.topic_links(topics, view.edges))
    return plots.Picture.of(
        nodes,
        lines,
        colours if view.mastery is None else {},
        together=view.is_focused,
        before=place.picture if place.view == view.name else None,
    )


def _show_details(gateway: Gateway, graph: StoredGraph, view: _View, place: _Place) -> None:
    def find(reach: str) -> None:
        st.session_state.update({f"graph_search_{gateway.course.key}": place.selected, "graph_reach": reach})
        place.details_left = False

    def fold() -> None:
        place.unfolded ^= {str(place.selected)}

    key = place.selected or ""
    edges, concepts = (table[table["key"] == key] for table in (graph.edges, graph.concepts))
    question = key.split(" ", 2)[2] if key.startswith(plots.QUESTION) else None
    questions = graph.questions[graph.questions["question"] == question]
    if edges.empty and concepts.empty and questions.empty:
        return
    with details.panel(at_left=place.details_left, on_close=lambda: place.select(None)):
        if len(edges):
            details.show_edge(gateway, graph, edges, ask_name=view.drawn_kind is None)
        elif len(questions):
            details.show_question(questions.iloc[0])
        else:
            details.show_concept(concepts.iloc[0], graph)
            with st.container(horizontal=True, gap="xsmall"):
                st.button("Its ancestors", on_click=find, args=("Ancestors only",))
                if len(graph.questions) and not view.all_questions:
                    st.button(f"{'Fold' if key in place.unfolded else 'Unfold'} questions", on_click=fold)


def _mastery(gateway: Gateway, *, of_student: bool) -> pd.Series | None:
    run = gateway.runs.published()
    if run is None or gateway.active_students.empty:
        st.info("Mastery has not been worked out yet. Open the Class page to start it.")
        return None
    students = pickers.students_of_class(gateway)
    with bar.row():
        student = pickers.student(students) if of_student else None
    st.html(legend_html())
    subject.note_run(run)
    table = briefing_of(gateway, run, students).mastery
    chosen = table[table["student"] == student] if of_student else table
    return concept_averages(chosen).set_index("concept")["mastery"]
