"""The graphs that a study can give a model in place of the course's own."""

import networkx as nx
import numpy as np
import pandas as pd

from ktmodels.data.form import ACCEPTED, EDGE_COLUMNS, PREREQUISITE, REJECTED
from ktmodels.graph.rules import closes_cycle
from ktmodels.training.studies.study import AS_IT_STANDS, AS_PROPOSED, AS_REVIEWED, NO_GRAPH

Edges = tuple[tuple[str, ...], ...]  # source, target, kind, status


def edges_for(graph: str, edges: pd.DataFrame, proposed: pd.DataFrame, seed: int) -> Edges:
    """Except in the course's own graph, every edge counts as accepted, so that every model reads it."""
    if graph == AS_IT_STANDS:
        return _rows(edges[edges["status"] != REJECTED])
    if graph == NO_GRAPH:
        return ()
    reviewed = _rows(edges[edges["status"] == ACCEPTED])
    if graph == AS_REVIEWED:
        return reviewed
    unreviewed = _without_cycles(_rows(proposed.assign(status=ACCEPTED)))
    return unreviewed if graph == AS_PROPOSED else _shuffled(reviewed or unreviewed, seed)


def _rows(edges: pd.DataFrame) -> Edges:
    return tuple(edges[list(EDGE_COLUMNS)].itertuples(index=False, name=None))


def _without_cycles(edges: Edges) -> Edges:
    """Rejected edges may close one. The earlier edges stay."""
    prerequisites, kept = nx.DiGraph(), []
    for source, target, kind, status in edges:
        if kind == PREREQUISITE:
            if closes_cycle(prerequisites, source, target):
                continue
            prerequisites.add_edge(source, target)
        kept.append((source, target, kind, status))
    return tuple(kept)


def _shuffled(edges: Edges, seed: int) -> Edges:
    """The same shape, with every concept in another's place."""
    concepts = sorted({concept for edge in edges for concept in edge[:2]})
    order = [concepts[place] for place in np.random.default_rng(seed).permutation(len(concepts))]
    other = dict(zip(order, order[1:] + order[:1], strict=True))
    return tuple((other[source], other[target], *rest) for source, target, *rest in edges)
