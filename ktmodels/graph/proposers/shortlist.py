"""The concepts worth offering to an endpoint, found by shared words, so that nothing is downloaded."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ktmodels.graph.proposers.syllabus import Concept

PIECE = 4  # Letters. Pieces of words match "equation" with "equations", and need no spaces between words.


class Shortlister:
    def __init__(self, concepts: Sequence[Concept]) -> None:
        self._pieces = {concept: _pieces(concept.text) for concept in concepts}
        counts = Counter(piece for pieces in self._pieces.values() for piece in pieces)
        self._rarity = {piece: math.log(1 + len(concepts) / count) for piece, count in counts.items()}

    def nearest(self, text: str, among: Sequence[Concept], count: int) -> list[str]:
        """Names in alphabetical order, which hints at nothing and lets a server reuse its work."""
        if len(among) > count:
            pieces = _pieces(text)
            among = sorted(among, key=lambda concept: -self._overlap(pieces, concept))[:count]
        return sorted(concept.name for concept in among)

    def _overlap(self, pieces: set[str], concept: Concept) -> float:
        own = self._pieces[concept]
        return math.fsum(self._rarity[piece] for piece in pieces & own) / math.sqrt(len(own) + 1)


def _pieces(text: str) -> set[str]:
    words = [f" {word} " for word in re.findall(r"\w+", text.casefold())]
    return {word[start : start + PIECE] for word in words for start in range(max(1, len(word) - PIECE + 1))}
