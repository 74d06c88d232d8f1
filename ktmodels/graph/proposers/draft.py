"""The graph that one round of proposals has made so far."""

from collections.abc import Iterable

import networkx as nx

from ktmodels.data.form import PREREQUISITE
from ktmodels.graph.proposers.contract import Batch, EdgeProposal

CYCLES = "prerequisites that would have formed a circle"


class Draft:
    def __init__(self) -> None:
        self.prerequisites = nx.DiGraph()
        self._correlations = nx.Graph()

    def admit(self, edges: Iterable[EdgeProposal], batch: Batch) -> None:
        """Add to `batch` the edges that are new and close no cycle (the paper's Eq. 6), surest first."""
        for edge in sorted(edges, key=lambda edge: -edge.confidence):
            graph = self.prerequisites if edge.kind == PREREQUISITE else self._correlations
            graph.add_nodes_from([edge.source, edge.target])
            if graph.has_edge(edge.source, edge.target):
                continue
            if edge.kind == PREREQUISITE and nx.has_path(graph, edge.target, edge.source):
                batch.problems[CYCLES] += 1
                continue
            graph.add_edge(edge.source, edge.target)
            batch.edges.append(edge)
