"""Parts of a graph that can be taken in at once: what is near a concept, and the topics of a large graph."""

import math
from collections.abc import Collection, Sequence

import networkx as nx
import pandas as pd

from ktmodels.data.form import ACCEPTED, CORRELATION, PREREQUISITE, PROPOSED, STANDING
from ktmodels.graph.rules import prerequisite_graph

LIKELY = 0.6
READABLE = 60  # concepts on one screen
_TOPICS, _TOPIC_SIZE = 20, 18
_MOST_REGIONS = 6
_SLIGHT = 0.1  # of the strongest link between topics
_RESOLUTION = 2  # Above 1, Louvain's method finds more and smaller communities.


def is_doubtful(edges: pd.DataFrame) -> pd.Series:
    """Say for each of `edges` whether it is a proposal of low confidence that nobody has voted on.

    Among many concepts no one pair is likely, and a whole round can be of low confidence. So a large graph keeps
    its surest proposals, until it has as many prerequisites as linked concepts.
    """
    low = (edges["status"] == PROPOSED) & ~edges["disputed"] & (edges["confidence"] < LIKELY)
    standing = edges[(edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)]
    linked = len({*standing["source"], *standing["target"]})
    if linked <= READABLE:
        return low
    surest = standing["confidence"].mask(~low, math.inf).nlargest(linked)
    return low & ~edges.index.isin(surest.index)


def crosses_domains(edges: pd.DataFrame, concepts: pd.DataFrame) -> pd.Series:
    """Say for each of `edges` whether its ends are in different domains of `concepts`."""
    domains = concepts.set_index("concept")["domain"]
    return edges["source"].map(domains) != edges["target"].map(domains)


def edges_among(edges: pd.DataFrame, concepts: Collection[str]) -> pd.DataFrame:
    """Return those of `edges` that have both ends among `concepts`."""
    return edges[edges["source"].isin(concepts) & edges["target"].isin(concepts)]


def neighbourhood(
    edges: pd.DataFrame, concept: str, depth: int | None = None, *, before: bool = True, after: bool = True
) -> set[str]:
    """Return `concept` with what comes `before` and `after` it in `edges`, at most `depth` edges away.

    With both, its correlates are there too.
    """
    graph = prerequisite_graph(edges)
    graph.add_node(concept)
    near = {concept}
    for wanted, way in ((before, graph.reverse(copy=False)), (after, graph)):
        if wanted:
            near.update(nx.single_source_shortest_path_length(way, concept, depth))
    if before and after:
        related = edges.loc[
            (edges["kind"] == CORRELATION) & edges["status"].isin(STANDING), ["source", "target"]
        ]
        near.update(related[(related == concept).any(axis="columns")].to_numpy().ravel())
    return near


def topics(concepts: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Group `concepts` into about twenty topics, each of one domain and closely linked by `edges`.

    A row has a `key`, the `domain`, and its `members`' names, the most linked first. Where domains are many, each is
    a topic, and is `whole`.
    """
    graph = nx.Graph()
    graph.add_nodes_from(concepts["concept"].tolist())
    graph.add_edges_from(edges.loc[edges["status"].isin(STANDING), ["source", "target"]].to_numpy().tolist())
    domains = concepts["domain"].nunique()
    if domains > READABLE:
        concepts, domains = concepts.assign(domain=""), 1
    whole, rows = domains > _MOST_REGIONS, []
    for domain, names in concepts.groupby("domain", sort=False)["concept"]:
        wanted = min(round(_TOPICS * len(names) / len(concepts)), math.ceil(len(names) / _TOPIC_SIZE))
        own = names.tolist()
        for members in [own] if whole or wanted < 2 else _communities(graph, own, wanted):
            rows.append((domain, sorted(members, key=graph.degree, reverse=True), len(members) == len(own)))
    table = pd.DataFrame(rows, columns=["domain", "members", "whole"])
    return table.assign(key=[f"topic {place}" for place in table.index])


def topic_links(topics: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Count the prerequisites among `edges` that lead from one of `topics` to another, and the `accepted`.

    The `main` links are the fewest and strongest that join the topics, apart from slight ones.
    """
    topic_of = topics.explode("members").set_index("members")["key"]
    pairs = edges[(edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)]
    ends = pairs.assign(source=pairs["source"].map(topic_of), target=pairs["target"].map(topic_of))
    between = ends.assign(accepted=ends["status"] == ACCEPTED)[ends["source"] != ends["target"]]
    links = between.groupby(["source", "target"], sort=False)["accepted"].agg(count="size", accepted="sum")
    links = links.sort_values("count", ascending=False, kind="stable").reset_index()
    # Of two opposite links, the stronger is added last, and stays.
    rows = links[::-1].itertuples(name=None)
    graph = nx.Graph(
        (source, target, {"weight": count, "row": row}) for row, source, target, count, _ in rows
    )
    main = links.index.isin([about["row"] for *_, about in nx.maximum_spanning_edges(graph)])
    return links.assign(main=main & (links["count"] > _SLIGHT * links["count"].max()))


def _communities(graph: nx.Graph, names: Sequence[str], wanted: int) -> list[list[str]]:
    # By number, since the order of a set of names differs from one process to the next.
    number = {name: place for place, name in enumerate(names)}
    own = nx.empty_graph(len(names))
    own.add_edges_from((number[a], number[b]) for a, b in graph.edges(names) if b in number)
    size = math.ceil(len(names) / wanted)
    resolution = min(_RESOLUTION, wanted / 4)
    found = sorted(
        nx.community.louvain_communities(own, resolution=resolution, seed=0), key=len, reverse=True
    )
    groups = [group for group in found[:wanted] if 4 * len(group) >= size]
    group_of, loose = {member: group for group in groups for member in group}, []
    for small in sorted(found[len(groups) :], key=min):
        near = [group_of[other] for _, other in nx.edge_boundary(own, small) if other in group_of]
        if near:
            max(near, key=near.count).update(small)
        else:
            loose += sorted(small)
    # What has no structure, or is all one, goes by the order of the course's list.
    lists = [sorted(group) for group in groups if len(group) <= 0.8 * len(names)]
    loose += [member for group in groups if len(group) > 0.8 * len(names) for member in sorted(group)]
    lists += [loose[start : start + size] for start in range(0, len(loose), size)]
    named = [[names[member] for member in members] for members in lists]
    # One that is twice the size of the others is often two.
    return [
        part for own in named for part in (_communities(graph, own, 2) if len(own) > 1.6 * size else [own])
    ]
