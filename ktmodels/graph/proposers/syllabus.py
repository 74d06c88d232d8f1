"""All that a language model may be told about a course. It holds nothing about any student."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ktmodels.data.form import CONCEPT_SEPARATOR
from ktmodels.data.log import Log


@dataclass(frozen=True)
class Concept:
    name: str
    domain: str = ""
    description: str = ""

    @property
    def text(self) -> str:
        return f"{self.name}. {self.description}" if self.description else self.name

    @property
    def plain_name(self) -> str:
        """As it would stand in a sentence: "Power (physics)" is "Power"."""
        return re.sub(r" \([^()]*\)$", "", self.name)


@dataclass(frozen=True)
class Question:
    """`concepts` are its tags, the primary one first."""

    name: str
    text: str
    concepts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Syllabus:
    """Concepts with no domain count as one domain. Only questions that have text are kept."""

    concepts: tuple[Concept, ...]
    questions: tuple[Question, ...] = ()

    @classmethod
    def of(cls, log: Log) -> Self:
        concepts = log.concepts[["concept", "domain", "description"]].itertuples(index=False)
        questions = log.questions[["question", "text", "concepts"]].itertuples(index=False)
        return cls(
            tuple(Concept(*row) for row in concepts),
            tuple(
                Question(name, text, tuple(tags.split(CONCEPT_SEPARATOR)) if tags else ())
                for name, text, tags in questions
                if text.strip()
            ),
        )

    @cached_property
    def by_name(self) -> dict[str, Concept]:
        return {concept.name: concept for concept in self.concepts}

    @property
    def untagged(self) -> list[Question]:
        """The questions to find a concept for: none, if there is no concept to choose."""
        return [question for question in self.questions if self.concepts and not question.concepts]

    @property
    def linkable(self) -> tuple[Concept, ...]:
        """The concepts to find edges for: none, if there are not two."""
        return self.concepts if len(self.concepts) > 1 else ()


def one_line(text: str, limit: int) -> str:
    """Users' text as it goes into a prompt: it can't start a line of its own, nor crowd out the rest."""
    return " ".join(text.split())[:limit]
