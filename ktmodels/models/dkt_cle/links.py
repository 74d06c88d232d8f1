"""The course's graph as the links along which concepts attend to each other."""

import numpy as np

from ktmodels.data.form import PREREQUISITE
from ktmodels.models.curriculum import Curriculum

LINK_KINDS = 3
_FROM_PREREQUISITE, _FROM_DEPENDANT, _FROM_CORRELATE = range(LINK_KINDS)


def links_of(curriculum: Curriculum) -> np.ndarray:
    """(3, links): sender, receiver and kind, both ways along each edge.

    Only trained concepts send, so one that arrives later borrows from its neighbours and changes none.
    """
    number = {concept: place for place, concept in enumerate(curriculum.domains)}
    links = []
    for source, target, kind, _ in curriculum.edges:
        forward, back = (
            (_FROM_PREREQUISITE, _FROM_DEPENDANT) if kind == PREREQUISITE else [_FROM_CORRELATE] * 2
        )
        links += [(number[source], number[target], forward), (number[target], number[source], back)]
    table = np.array(links, dtype=np.int64).reshape(-1, 3)
    return table[table[:, 0] < curriculum.trained_concepts].T
