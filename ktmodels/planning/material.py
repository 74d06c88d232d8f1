"""What the planner reads from a course: its questions with their prerequisites, and its finished answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import logit

from ktmodels.data.cognitive_load import domains_of, recent_switches
from ktmodels.data.form import ACCEPTED
from ktmodels.data.log import Log
from ktmodels.graph.ancestry import Ancestry
from ktmodels.graph.rules import prerequisite_graph, refuse_cycle
from ktmodels.models.contract import TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories

SWITCH_WINDOW = 3
_LONGEST_PAUSE_DAYS = 0.5 / 24  # a longer one starts a new sitting
_SUREST = 0.005


@dataclass(frozen=True, eq=False)
class Material:
    """Questions and concepts go by their numbers in `curriculum`.

    graph: the accepted prerequisites. A concept with no question can be neither practised nor judged, so it
        is left out, and what comes before it stands directly before what follows it.
    domain, extra_domains: each question's domain, and how many others it involves.
    minutes: each question's usual duration; NaN if the course records none.
    """

    curriculum: Curriculum
    graph: nx.DiGraph
    domain: np.ndarray
    extra_domains: np.ndarray
    minutes: np.ndarray
    untagged: np.ndarray

    @classmethod
    def of(cls, log: Log) -> Self:
        """Collect the questions, concepts and accepted prerequisites of `log`."""
        curriculum = Curriculum.of(log)
        questions = curriculum.questions
        domains = domains_of(log).loc[questions]
        seconds = log.answers.get("seconds", pd.Series(np.nan, log.answers.index))
        usual = seconds[seconds > 0].groupby(log.answers["question"]).median().reindex(questions)
        return cls(
            curriculum,
            _practisable_graph(log, curriculum),
            pd.factorize(domains["domain"])[0],
            domains["coverage"].to_numpy(float) - 1,
            usual.fillna(usual.dropna().median()).to_numpy() / 60,
            questions.isin(log.questions.loc[log.questions["concepts"] == "", "question"]),
        )

    @cached_property
    def tags(self) -> list[list[int]]:
        """Each question's concepts, the primary one first."""
        return [[tag for tag in row if tag >= 0] for row in self.curriculum.tag_table.tolist()]

    @cached_property
    def questions_on(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.curriculum.concepts]
        for question, concepts in enumerate(self.tags):
            for concept in concepts:
                found[concept].append(question)
        return found

    @cached_property
    def prerequisites(self) -> list[frozenset[int]]:
        return [frozenset(self.graph.pred[concept]) for concept in range(len(self.graph))]

    @cached_property
    def ancestry(self) -> Ancestry[int]:
        return Ancestry(self.graph)

    @cached_property
    def needs(self) -> list[frozenset[int]]:
        """For each question, the prerequisites of all of its concepts."""
        return [frozenset().union(*(self.prerequisites[tag] for tag in tags)) for tags in self.tags]

    def gates(self, question: int, wanted: int) -> int:
        """What must be ready first: its prerequisites, and any `wanted` concept further back. Both are masks."""
        return self.ancestry.mask(self.needs[question]) | self.ancestry.before(self.tags[question]) & wanted


def _practisable_graph(log: Log, curriculum: Curriculum) -> nx.DiGraph:
    named = prerequisite_graph(log.edges[log.edges["status"] == ACCEPTED])
    refuse_cycle(named)
    graph = nx.relabel_nodes(named, {name: curriculum.concepts.get_loc(name) for name in named})
    for concept in set(graph) - set(curriculum.tag_concepts.tolist()):
        graph.add_edges_from([(a, b) for a in graph.pred[concept] for b in graph.succ[concept]])
        graph.remove_node(concept)
    graph.add_nodes_from(range(len(curriculum.concepts)))
    return graph


def mastery_logit(mastery: np.ndarray | float) -> np.ndarray:
    """Give the logit of `mastery`, which is the scale on which practice adds up."""
    return logit(np.clip(mastery, _SUREST, 1 - _SUREST))


@dataclass(frozen=True, eq=False)
class Attempts:
    """Finished answers, with what was known before each and what had come just before it.

    `load` is a model's estimate for each answer, or None. The arrays have an entry for each concept of each answer.
    `concept` follows the mastery model's own tags; a concept that the course no longer has gets a higher number.
    """

    material: Material
    histories: Histories
    load: np.ndarray | None
    row: np.ndarray
    concept: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def of(cls, log: Log, material: Material, tracer: TracesMastery, loads: pd.DataFrame | None) -> Self:
        """Replay the answers of `log` through `tracer`. `loads`, if given, has `student, step, load` for each."""
        histories, history = Histories.of(log, material.curriculum), tracer.history(log)
        starts = histories.starts[log.students.get_indexer(history["student"])]
        known = histories.curriculum.concepts
        concepts = known.append(pd.Index(history["concept"].unique()).difference(known))
        steps = pd.DataFrame({"student": log.answers["student"], "step": histories.step + 1})
        return cls(
            material,
            histories,
            None
            if loads is None
            else steps.merge(loads, "left", on=["student", "step"])["load"].to_numpy(float),
            starts + history["step"].to_numpy() - 1,
            concepts.get_indexer(history["concept"]),
            history["before"].to_numpy(),
            history["after"].to_numpy(),
        )

    @cached_property
    def logit(self) -> np.ndarray:
        """For each answer, the mean logit of its concepts just before it."""
        return np.bincount(self.row, mastery_logit(self.before)) / np.bincount(self.row)

    @cached_property
    def in_sitting(self) -> np.ndarray:
        """For each answer, how many came before it in its sitting. An undated history is one sitting."""
        rows, histories = np.arange(len(self.histories)), self.histories
        begins = (histories.step == 0) | (np.diff(histories.day, prepend=np.nan) > _LONGEST_PAUSE_DAYS)
        return rows - np.maximum.accumulate(rows * begins)

    @cached_property
    def switching(self) -> np.ndarray:
        """For each answer, the share of the sitting's last few that changed domain."""
        domain = self.material.domain[self.histories.question]
        return recent_switches(domain, self.in_sitting, SWITCH_WINDOW) / SWITCH_WINDOW

    @cached_property
    def seen(self) -> np.ndarray:
        """For each answer, whether the student had met its question before."""
        pairs = self.histories.student * len(self.material.tags) + self.histories.question
        return pd.Index(pairs).duplicated()

    @cached_property
    def weakest_prerequisite(self) -> np.ndarray:
        """The least mastery, as its latest answer left it, among the concept's prerequisites. Else 1."""
        edges = pd.DataFrame(list(self.material.graph.edges), columns=["concept", "target"], dtype=int)
        asked = pd.DataFrame({"student": self.histories.student[self.row], "row": self.row})
        needed = asked.assign(target=self.concept).reset_index().merge(edges)
        known = asked.assign(concept=self.concept, mastery=self.after)
        found = pd.merge_asof(needed, known, on="row", by=["student", "concept"], allow_exact_matches=False)
        return found.groupby("index")["mastery"].min().reindex(asked.index).fillna(1.0).to_numpy()
