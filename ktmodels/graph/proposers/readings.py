"""The lines that the built-in model is made to read. How probable it finds each ending is its opinion.

A small model answers a direct question little better than chance, but it knows which words follow which.
"""

from typing import NamedTuple

from ktmodels.graph.proposers.syllabus import Concept, one_line

LONGEST_NAME = 100
LONGEST_QUESTION = 400
STAGES = range(1, 10)
NO_QUESTION = "..."

_STAGES = """How far into a course each topic is taught, from 1 (the very first lesson) to 9 (the last, most \
advanced lesson).

Chemistry: Covalent bond = 4
Music: Note = 1
Biology: Epigenetics = 9
Economics: Supply and demand = 2
Statistics: Analysis of variance = 8
Chemistry: Atom = 1
Music: Chord progression = 6
Biology: Meiosis = 5
Statistics: Median = 3
Economics: Oligopoly = 7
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


def at_stage(concept: Concept, stage: int) -> Reading:
    return Reading(_STAGES, f"{_heading(concept)} = ", str(stage))


def in_definition(concept: Concept, *, of: Concept) -> Reading:
    return Reading(_DEFINITIONS, f"{_heading(of)} -", f" {_title(concept.plain_name)},")


def as_topic_of(concept: Concept, question_text: str) -> Reading:
    opening = f" {one_line(question_text, LONGEST_QUESTION)}\nTopic:"
    return Reading(_EXAM, opening, f" {_title(concept.plain_name)}\n")


def _heading(concept: Concept) -> str:
    return f"{_title(concept.domain) or 'General'}: {_title(concept.name)}"


def _title(name: str) -> str:
    """Written like the examples, or a name would be improbable for its small letter alone."""
    line = one_line(name, LONGEST_NAME)
    return line[:1].upper() + line[1:]
