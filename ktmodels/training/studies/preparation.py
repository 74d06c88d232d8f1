"""A study made ready to run on one log: its folds, the data that workers get, and each entry's graph."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np
import pandas as pd

from ktmodels.data.form import (
    ACCEPTED,
    EDGE_COLUMNS,
    NUMBER_COLUMNS,
    PREREQUISITE,
    REJECTED,
    REQUIRED_COLUMNS,
    SIGNAL_PREFIX,
)
from ktmodels.data.log import Log
from ktmodels.graph.rules import closes_cycle
from ktmodels.models.registry import model_class
from ktmodels.models.sources import PackedModel
from ktmodels.training.studies.folds import VALIDATION, Folds, plan_folds
from ktmodels.training.studies.study import (
    AS_IT_STANDS,
    AS_PROPOSED,
    AS_REVIEWED,
    NO_GRAPH,
    Entry,
    Study,
    StudyError,
    checked,
)
from ktmodels.training.studies.task import Edges, Task, WorkerData

_MODELLED = (*REQUIRED_COLUMNS, "timestamp", *NUMBER_COLUMNS)


@dataclass(frozen=True, eq=False)
class PreparedStudy:
    """A study with its folds on one log.

    `log` keeps the caller's ids, and lines up with `worker_data.log`, which names no student. `digest` is of the
    data and split, and `code` has that of each entry's model, by label.
    """

    study: Study
    log: Log
    folds: Folds
    worker_data: WorkerData
    digest: str
    proposed: pd.DataFrame
    code: Mapping[str, str]

    @classmethod
    def of(cls, study: Study, log: Log, proposed: pd.DataFrame | None = None) -> Self:
        """Check `study` and split `log` for it.

        `proposed` is the graph before its review, the surest edges first. By default it is every edge.
        """
        folds = plan_folds(checked(study), log)
        if log.edges.empty and any(entry.graph not in (AS_IT_STANDS, NO_GRAPH) for entry in study.entries):
            raise StudyError(
                "This study varies the graph, and the course has no edges. Import or propose some."
            )
        if any(entry.trials for entry in study.entries):
            _require_mixed_validation(log, folds)
        if proposed is None:
            proposed = log.edges.sort_values("status", key=lambda status: status == REJECTED, kind="stable")
        packed = {
            model: PackedModel.of(model_class(model)) for model in {each.model for each in study.entries}
        }
        code = {entry.label: packed[entry.model].code for entry in study.entries}
        worker_data = WorkerData(
            _without_identities(log), folds.roles, {each.code: each for each in packed.values()}, study.ahead
        )
        return cls(study, log, folds, worker_data, _digest(worker_data), proposed, code)

    @property
    def fold_numbers(self) -> range:
        return range(len(self.folds.roles))

    def task(
        self,
        entry: Entry,
        changes: Mapping[str, object],
        seed: int,
        fold: int,
        device: str,
        *,
        is_trial: bool,
    ) -> Task:
        """Describe one fit of `entry`, with `changes` to its settings."""
        edges = edges_for(entry.graph, self.log.edges, self.proposed, seed)
        code, settings = self.code[entry.label], entry.all_settings(changes)
        return Task(self.digest, code, entry.model_name, settings, edges, seed, fold, is_trial, device)


def _require_mixed_validation(log: Log, folds: Folds) -> None:
    if any(log.answers.loc[roles == VALIDATION, "correct"].nunique() < 2 for roles in folds.roles):
        raise StudyError(
            "A search needs validation students with both right and wrong answers. "
            "Import more answers, or run the study without a search."
        )


def _without_identities(log: Log) -> Log:
    """Only the columns that models read, so that no class, name or other text of a student comes along."""
    signals = sorted(column for column in log.answers if column.startswith(SIGNAL_PREFIX))
    answers = log.answers[[column for column in (*_MODELLED, *signals) if column in log.answers]]
    places, students = pd.factorize(answers["student"])
    numbers = pd.RangeIndex(len(students)).astype("str").array.take(places)
    answers = answers.reset_index(drop=True).assign(student=numbers)
    return Log(answers, log.questions.assign(options="", key=""), log.concepts, log.edges[:0], log.levels)


def _digest(worker_data: WorkerData) -> str:
    log, digest = worker_data.log, hashlib.sha256(worker_data.roles.tobytes())
    for table in (log.answers, log.questions.sort_values("question"), log.concepts.sort_values("concept")):
        digest.update(repr(list(table)).encode())
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    if worker_data.ahead > 1:
        digest.update(b"%d ahead" % worker_data.ahead)
    for level in sorted(log.levels.items()):
        digest.update(repr(level).encode())
    return digest.hexdigest()[:16]


def edges_for(graph: str, edges: pd.DataFrame, proposed: pd.DataFrame, seed: int) -> Edges:
    """Give the edges of the kind of `graph` that an entry asks for, from the course's `edges` and those `proposed`.

    Except in the course's own graph, every edge counts as accepted, so that every model reads it. `seed` decides
    the shuffled graph.
    """
    if graph == AS_IT_STANDS:
        return _rows(edges[edges["status"] != REJECTED])
    if graph == NO_GRAPH:
        return ()
    reviewed = _rows(edges[edges["status"] == ACCEPTED])
    if graph == AS_REVIEWED:
        return reviewed
    unreviewed = _without_cycles(_rows(proposed.assign(status=ACCEPTED)))
    return unreviewed if graph == AS_PROPOSED else _shuffled(reviewed or unreviewed, seed)


def _rows(edges: pd.DataFrame) -> Edges:
    return tuple(edges[list(EDGE_COLUMNS)].itertuples(index=False, name=None))


def _without_cycles(edges: Edges) -> Edges:
    """Rejected edges may close one. The earlier edges stay."""
    prerequisites, acyclic = nx.DiGraph(), []
    for source, target, kind, status in edges:
        if kind == PREREQUISITE:
            if closes_cycle(prerequisites, source, target):
                continue
            prerequisites.add_edge(source, target)
        acyclic.append((source, target, kind, status))
    return tuple(acyclic)


def _shuffled(edges: Edges, seed: int) -> Edges:
    """The same shape, with every concept in another's place."""
    concepts = sorted({concept for edge in edges for concept in edge[:2]})
    order = [concepts[place] for place in np.random.default_rng(seed).permutation(len(concepts))]
    other = dict(zip(order, order[1:] + order[:1], strict=True))
    return tuple((other[source], other[target], *rest) for source, target, *rest in edges)
