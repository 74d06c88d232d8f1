"""Which concepts come before which, however far back."""

from collections.abc import Hashable, Iterable
from typing import Any, Generic, TypeVar

import networkx as nx
import numpy as np

Concept = TypeVar("Concept", bound=Hashable)


class Ancestry(Generic[Concept]):
    """Each concept's ancestors in a graph without cycles, or in the reversed graph its descendants.

    A set of concepts is a mask: a number with a bit for each. For a chain of 5,000, Python's sets take a gigabyte.
    """

    def __init__(self, graph: nx.DiGraph) -> None:
        self._concepts: list[Concept] = list(nx.topological_sort(graph))
        self._places = {concept: place for place, concept in enumerate(self._concepts)}
        self._ancestors = dict.fromkeys(self._concepts, 0)
        for concept in self._concepts:
            self._ancestors[concept] = self.mask(graph.pred[concept]) | self.before(graph.pred[concept])

    def __getitem__(self, concept: Concept) -> int:
        """The mask of its ancestors."""
        return self._ancestors[concept]

    def before(self, concepts: Iterable[Concept]) -> int:
        """The mask of all that comes before any of these `concepts`."""
        found = 0
        for concept in concepts:
            found |= self._ancestors[concept]
        return found

    def mask(self, concepts: Iterable[Concept]) -> int:
        found = 0
        for concept in concepts:
            found |= 1 << self._places[concept]
        return found

    def latest(self, mask: int) -> Concept:
        """A member that no other comes after."""
        return self._concepts[mask.bit_length() - 1]

    def members(self, mask: int) -> list[Concept]:
        found = []
        while mask:
            place = mask.bit_length() - 1
            found.append(self._concepts[place])
            mask ^= 1 << place
        return found


class Reach:
    """Whether one concept leads to another, for arrays of their numbers. `edges` is sparse, and may have cycles."""

    def __init__(self, edges: Any) -> None:
        from scipy.sparse.csgraph import connected_components  # Slow to import, and few commands need it.

        count, circles = connected_components(edges, connection="strong")
        sources, targets = (circles[end] for end in edges.nonzero())
        graph = nx.empty_graph(count, nx.DiGraph)
        graph.add_edges_from(np.column_stack([sources, targets])[sources != targets].tolist())
        ancestry, closed = Ancestry[int](graph), set(sources[sources == targets].tolist())
        masks = (ancestry[circle] | ancestry.mask(closed & {circle}) for circle in range(count))
        packed = b"".join(mask.to_bytes(count // 8 + 1, "little") for mask in masks)
        self._bits, self._rows = np.frombuffer(packed, np.uint8).reshape(count, -1), circles
        self._places = np.array([ancestry.mask([circle]).bit_length() - 1 for circle in circles.tolist()])

    def leads(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        byte, bit = np.divmod(self._places[sources], 8)
        return self._bits[self._rows[targets], byte] >> bit & 1 == 1
