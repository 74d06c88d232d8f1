"""The lines that the built-in model is made to read. How probable it finds each ending is its opinion.

A small model answers a direct question little better than chance, but it knows which words follow which.
"""

import re
from typing import NamedTuple

from ktmodels.graph.proposers.syllabus import Concept, one_line

LONGEST_NAME = 100
LONGEST_QUESTION = 400

_BASIC_TOPICS = """The first and most basic topics of each subject.

Chemistry: Atom
Music: Note
Biology: Cell
Economics: Supply and demand
Statistics: Arithmetic mean
"""

_DEFINITIONS = """Each line gives a topic, then the concepts that its definition relies on.

Chemistry: Covalent bond - Atom, Electron, Molecule
Music: Chord progression - Chord, Scale, Key, Note
Biology: Meiosis - Chromosome, Cell, Cell division, Gamete
Statistics: Variance - Mean, Random variable, Expected value
"""

_EXAM = """Each exam question is followed by the topic that it tests.

Question: Balance the equation H2 + O2 -> H2O.
Topic: Chemical equations

Question: Which notes make up C major?
Topic: Chords

Question: A price rises by a tenth and sales halve. Describe the demand.
Topic: Price elasticity

Question:"""


class Reading(NamedTuple):
    preamble: str
    opening: str
    ending: str


def as_basic_topic(concept: Concept) -> Reading:
    return Reading(_BASIC_TOPICS, f"{_subject(concept)}:", f" {_plain_name(concept)}\n")


def in_definition(concept: Concept, *, of: Concept) -> Reading:
    opening = f"{_subject(of)}: {one_line(of.name, LONGEST_NAME)} -"
    return Reading(_DEFINITIONS, opening, f" {_plain_name(concept)},")


def as_topic_of(concept: Concept, question_text: str) -> Reading:
    return Reading(
        _EXAM, f" {one_line(question_text, LONGEST_QUESTION)}\nTopic:", f" {_plain_name(concept)}\n"
    )


def _subject(concept: Concept) -> str:
    domain = one_line(concept.domain, LONGEST_NAME) or "General"
    return domain[0].upper() + domain[1:]


def _plain_name(concept: Concept) -> str:
    """Without a closing remark in brackets, which would make any name improbable."""
    return re.sub(r" \([^()]*\)$", "", one_line(concept.name, LONGEST_NAME))
