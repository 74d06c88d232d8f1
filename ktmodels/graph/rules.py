"""What makes a set of edges a valid graph."""

from collections.abc import Sequence
from functools import cache

import networkx as nx
import pandas as pd

from ktmodels.data.form import ACCEPTED, CORRELATION, PREREQUISITE, PROPOSED, REJECTED, SET_ASIDE, STANDING
from ktmodels.errors import UserError
from ktmodels.graph.ancestry import Ancestry

DISPUTED = "in dispute"
_MOST_STEPS_SHOWN = 6


class CycleError(UserError):
    """Prerequisites that would lead back to their own start."""

    def __init__(self, cycle: Sequence[str]) -> None:
        super().__init__(
            f"These prerequisites would form a circle: {' → '.join([*cycle, cycle[0]])}. "
            "Reject one of them first; an edge in dispute stands until it is settled."
        )
        self.cycle = list(cycle)


def refuse_cycle(graph: nx.DiGraph) -> None:
    """Raise a `CycleError` if `graph` has a cycle."""
    if not nx.is_directed_acyclic_graph(graph):
        raise CycleError([source for source, _ in nx.find_cycle(graph)])


def edge_identity(source: str, target: str, kind: str) -> tuple[str, ...]:
    """Return what identifies an edge of this `kind`. A correlation's `source` and `target` can be swapped."""
    return (*(sorted([source, target]) if kind == CORRELATION else [source, target]), kind)


def edge_name(source: str, target: str, kind: str) -> str:
    """Name an edge for people: `source` and `target`, with an arrow that shows its `kind`."""
    return f"{source} {'→' if kind == PREREQUISITE else '↔'} {target}"


def prerequisite_graph(edges: pd.DataFrame) -> nx.DiGraph:
    """Return the graph of those of `edges` that are prerequisites, and are neither rejected nor set aside."""
    standing = edges[(edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)]
    return nx.from_edgelist(standing[["source", "target"]].to_numpy().tolist(), nx.DiGraph)


def depths(edges: pd.DataFrame) -> dict[str, int]:
    """Return, for each concept of `edges`, the length of the longest chain of prerequisites that leads to it."""
    generations = nx.topological_generations(prerequisite_graph(edges))
    return {concept: depth for depth, concepts in enumerate(generations) for concept in concepts}


def with_statuses(
    edges: pd.DataFrame, votes: pd.DataFrame, rulings: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Add each edge's `status`, its `accepts` and `rejects`, and whether it is `disputed` or `displaced`.

    edges: `key, source, target, kind, confidence`, and the status that it was `given` on arrival, which stands
        until someone votes. An edge that a person drew has none, and is gone once no vote on it is left.
    votes: `edge, verdict`, one for each reviewer.
    rulings: `edge, verdict`, for each dispute that an owner has settled. A ruling outranks all votes.

    Statuses are worked out afresh, never stored, so undoing a decision also brings back what it set aside.
    """
    accepts, rejects = (
        edges["key"].map(votes.loc[votes["verdict"] == verdict, "edge"].value_counts()).fillna(0).astype(int)
        for verdict in (ACCEPTED, REJECTED)
    )
    ruled = edges["key"].map({} if rulings is None else rulings.set_index("edge")["verdict"]).astype("str")
    disputed = (accepts > 0) & (rejects > 0) & ruled.isna()
    status = (
        edges["given"].replace(SET_ASIDE, PROPOSED).mask(accepts > 0, ACCEPTED).mask(rejects > 0, REJECTED)
    )
    status = ruled.fillna(status.mask(disputed, PROPOSED))
    settled = edges.assign(status=status, accepts=accepts, rejects=rejects, disputed=disputed)[status != ""]
    displaced = settled.index.isin(_in_the_way(settled))
    return settled.assign(status=settled["status"].mask(displaced, SET_ASIDE), displaced=displaced)


def shown_statuses(edges: pd.DataFrame) -> pd.Series:
    """Return the status of each of `edges`, with disputes told apart from other proposals.

    A log's edges don't say which are `disputed`.
    """
    return edges["status"].mask(edges["disputed"], DISPUTED) if "disputed" in edges else edges["status"]


def implying_chains(edges: pd.DataFrame) -> pd.Series:
    """Return, for each of `edges`, a chain of other, accepted prerequisites that already implies it, or None.

    A long one has "…" in place of its last steps, since spelling out each in a deep graph takes the square of its size.
    """
    graph = prerequisite_graph(edges[edges["status"] == ACCEPTED])
    earlier = Ancestry[str](graph)
    next_after = cache(lambda concept: earlier.mask(graph.succ.get(concept, ())))
    just_before = cache(lambda concept: earlier.mask(graph.pred[concept]))

    def chain(source: str, target: str) -> list[str] | None:
        if target not in graph or not next_after(source) & earlier[target]:
            return None
        found = [source]
        for _ in range(_MOST_STEPS_SHOWN):
            if last_steps := next_after(found[-1]) & just_before(target):
                return [*found, earlier.latest(last_steps), target]
            found.append(earlier.latest(next_after(found[-1]) & earlier[target]))
        return [*found, "…", target]

    stands = (edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)
    found = [chain(*ends) for ends in edges.loc[stands, ["source", "target"]].to_numpy()]
    chains = pd.Series(found, index=edges.index[stands], dtype=object).reindex(edges.index)
    return chains.where(chains.notna(), None)


def closes_cycle(graph: nx.DiGraph, source: str, target: str) -> bool:
    """Say whether an edge from `source` to `target` would close a cycle in `graph`."""
    return source in graph and target in graph and nx.has_path(graph, target, source)


def _in_the_way(edges: pd.DataFrame) -> list[int]:
    """A reversal waits while the direction is in dispute. Then unreviewed proposals give way, the least sure first."""
    if nx.is_directed_acyclic_graph(prerequisite_graph(edges)):
        return []
    standing = edges[(edges["kind"] == PREREQUISITE) & edges["status"].isin(STANDING)]
    rows = {(edge.source, edge.target): edge for edge in standing[standing["accepts"] > 0].itertuples()}
    in_the_way: list[int] = []
    for (source, target), edge in rows.items():
        if edge.disputed and edge.Index not in in_the_way and (opposite := rows.get((target, source))):
            in_the_way.append(opposite.Index)
    unreviewed = (standing["status"] == PROPOSED) & ~standing["disputed"]
    graph = prerequisite_graph(standing[~unreviewed].drop(in_the_way))
    refuse_cycle(graph)
    # What a file brought as set aside stays so, if either of two could give way.
    sureness = standing["confidence"].fillna(-1).mask(standing["given"] == SET_ASIDE, -2)[unreviewed]
    for edge in standing.loc[sureness.sort_values(ascending=False, kind="stable").index].itertuples():
        if closes_cycle(graph, edge.source, edge.target):
            in_the_way.append(edge.Index)
        else:
            graph.add_edge(edge.source, edge.target)
    return in_the_way
