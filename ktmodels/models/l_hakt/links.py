"""The graph of concepts and questions. Concepts are numbered first, and questions after them."""

import numpy as np

from ktmodels.models.curriculum import Curriculum
from ktmodels.models.dkt_cle.links import LINK_KINDS, links_of

RELATIONS = LINK_KINDS + 2
_FROM_CONCEPT, _FROM_QUESTION = range(LINK_KINDS, RELATIONS)


def graph_links(curriculum: Curriculum) -> np.ndarray:
    """(3, links): sender, receiver and relation.

    Nothing that arrives after training sends to what was trained, so it borrows and changes nothing.
    """
    concepts, questions = curriculum.tag_concepts, len(curriculum.concepts) + curriculum.tag_questions
    to_questions = np.stack([concepts, questions, np.full_like(concepts, _FROM_CONCEPT)])
    to_concepts = np.stack([questions, concepts, np.full_like(concepts, _FROM_QUESTION)])
    trained = curriculum.tag_questions < curriculum.trained_questions
    return np.hstack([links_of(curriculum), to_questions, to_concepts[:, trained]])
