"""The part of a graph that someone wants to see."""

from collections.abc import Collection

import networkx as nx
import pandas as pd

from ktmodels.data.form import CORRELATION, REJECTED
from ktmodels.graph.rules import prerequisite_graph

DISPUTED = "in dispute"


def standings(edges: pd.DataFrame) -> pd.Series:
    """Each edge's status, with disputes told apart from other proposals."""
    return edges["status"].mask(edges["disputed"], DISPUTED)


def around(edges: pd.DataFrame, concept: str, steps: int | None = None) -> set[str]:
    """The concept, its ancestors and descendants within so many steps, and what it is correlated with."""
    graph = prerequisite_graph(edges)
    graph.add_node(concept)
    related = edges[(edges["kind"] == CORRELATION) & (edges["status"] != REJECTED)]
    touching = related[(related["source"] == concept) | (related["target"] == concept)]
    return {
        *nx.single_source_shortest_path_length(graph, concept, steps),
        *nx.single_source_shortest_path_length(graph.reverse(copy=False), concept, steps),
        *touching["source"],
        *touching["target"],
    }


def among(edges: pd.DataFrame, concepts: Collection[str]) -> pd.DataFrame:
    return edges[edges["source"].isin(concepts) & edges["target"].isin(concepts)]
