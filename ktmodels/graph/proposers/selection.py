"""What the built-in model proposes for one concept, or one question: the best of a judged shortlist."""

import numpy as np
from scipy.special import softmax

from ktmodels.data.form import CORRELATION, PREREQUISITE
from ktmodels.graph.proposers.contract import EdgeProposal, TagProposal
from ktmodels.graph.proposers.judge import Judge
from ktmodels.graph.proposers.opinions import PairOpinion
from ktmodels.graph.proposers.readings import NO_QUESTION, as_topic_of
from ktmodels.graph.proposers.syllabus import Concept, Question, Syllabus

# Part of each cache key: raise it with any change to the readings, the weights or the rules here.
SELECTION_VERSION = 1

SHORTLIST = 8
# About two edges a concept is what one person can review. The dependent lets a new concept precede old ones.
MOST_PREREQUISITES, MOST_DEPENDENTS, MOST_CORRELATIONS = 2, 1, 1
LEAST_FOR_PREREQUISITE, LEAST_FOR_CORRELATION, LEAST_FOR_SECOND_TAG = 0.2, 0.4, 0.3

# Fitted on a third of DBE-KT22's questions. A name that is probable after any question counts for less.
TAG_SIMILARITY_WEIGHT, TAG_TOPIC_WEIGHT, TAG_HABIT_WEIGHT = 14.0, 0.2, -0.1


def edges_of(concept: Concept, syllabus: Syllabus, judge: Judge) -> list[EdgeProposal]:
    within = [other for other in syllabus.concepts if other.domain == concept.domain and other != concept]
    across = [other for other in syllabus.concepts if other.domain != concept.domain]
    inward = judge.opinions([(other, concept) for other in judge.nearest(concept.text, within, SHORTLIST)])
    outward = [opinion.reversed() for opinion in inward]
    sideways = judge.opinions(
        [(concept, other) for other in judge.nearest(concept.text, across, MOST_CORRELATIONS)]
    )
    return [
        *(
            _edge(opinion, PREREQUISITE, opinion.confidence, opinion.reason_ordered)
            for opinion in [*_surest(inward)[:MOST_PREREQUISITES], *_surest(outward)[:MOST_DEPENDENTS]]
        ),
        *(
            _edge(opinion, CORRELATION, opinion.related, opinion.reason_related)
            for opinion in sideways
            if opinion.related >= LEAST_FOR_CORRELATION
        ),
    ]


def tags_of(question: Question, syllabus: Syllabus, judge: Judge) -> list[TagProposal]:
    similarities = judge.nearest(question.text, syllabus.concepts, SHORTLIST)
    concepts = list(similarities)
    topic, habit = judge.log_probabilities(
        [as_topic_of(concept, text) for text in (question.text, NO_QUESTION) for concept in concepts]
    ).reshape(2, -1)
    shares = softmax(
        TAG_SIMILARITY_WEIGHT * np.array(list(similarities.values()))
        + TAG_TOPIC_WEIGHT * topic
        + TAG_HABIT_WEIGHT * habit
    )
    return [
        TagProposal(
            question.name,
            concepts[row].name,
            round(float(shares[row]), 3),
            f"Similarity of meaning: {similarities[concepts[row]]:.2f}, where 1 is the same. As the topic of "
            f"this question, the model ranks it {1 + (topic > topic[row]).sum()} of {len(concepts)}.",
        )
        for place, row in enumerate(np.argsort(-shares, kind="stable")[:2])
        if place == 0 or shares[row] >= LEAST_FOR_SECOND_TAG
    ]


def _surest(opinions: list[PairOpinion]) -> list[PairOpinion]:
    likely = [one for one in opinions if one.source_first > 0.5 and one.confidence >= LEAST_FOR_PREREQUISITE]
    return sorted(likely, key=lambda one: -one.confidence)


def _edge(opinion: PairOpinion, kind: str, confidence: float, reason: str) -> EdgeProposal:
    source, target = opinion.source.concept, opinion.target.concept
    return EdgeProposal(source.name, target.name, kind, round(confidence, 3), reason)
