"""What the built-in model proposes for one concept, or one question: a shortlist, judged, then the best."""

import numpy as np

from ktmodels.data.form import CORRELATION, PREREQUISITE
from ktmodels.graph.proposers.contract import EdgeProposal, TagProposal
from ktmodels.graph.proposers.judge import Judge
from ktmodels.graph.proposers.syllabus import Concept, Question, Syllabus

SELECTION_VERSION = 0
SHORTLIST = 8


def edges_of(concept: Concept, syllabus: Syllabus, judge: Judge) -> list[EdgeProposal]:
    within = [other for other in syllabus.concepts if other.domain == concept.domain and other != concept]
    across = [other for other in syllabus.concepts if other.domain != concept.domain]
    opinions = judge.opinions([(other, concept) for other, _ in _nearest(concept.text, within, judge)])
    edges = [
        EdgeProposal(one.source.name, concept.name, PREREQUISITE, one.confidence, one.reason)
        for one in sorted(opinions, key=lambda one: -one.confidence)[:2]
        if one.confidence > 0.4
    ]
    return edges + [
        EdgeProposal(concept.name, other.name, CORRELATION, alike, f"Similarity of meaning {alike:.2f}.")
        for other, alike in _nearest(concept.text, across, judge)[:1]
        if alike > 0.4
    ]


def tags_of(question: Question, syllabus: Syllabus, judge: Judge) -> list[TagProposal]:
    concept, alike = _nearest(question.text, list(syllabus.concepts), judge)[0]
    return [TagProposal(question.name, concept.name, max(alike, 0), f"Similarity of meaning {alike:.2f}.")]


def _nearest(text: str, among: list[Concept], judge: Judge) -> list[tuple[Concept, float]]:
    similarities = judge.similarities(text, among)
    return [(among[row], float(similarities[row])) for row in np.argsort(-similarities)[:SHORTLIST]]
