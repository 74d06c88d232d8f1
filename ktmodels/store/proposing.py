"""Asking a language model for edges and tags, and keeping what it says as it comes."""

from collections import Counter, UserDict
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import PREREQUISITE, PROPOSED
from ktmodels.graph.proposers import Batch, EdgeProposal, Proposer, Syllabus, TagProposal
from ktmodels.graph.rules import closes_cycle, edge_identity, prerequisite_graph
from ktmodels.progress import Progress, silent
from ktmodels.store.curriculum import read_concepts
from ktmodels.store.edges import read_edges, save_edges
from ktmodels.store.logs import changing, read_course
from ktmodels.store.workspace import Workspace
from ktmodels.wording import counted

_CYCLE, _GONE = "would have closed a circle", "concept renamed or removed meanwhile"


class Replies(UserDict[str, str]):
    """A course's cache of the model's replies. Each is stored as it comes."""

    def __init__(self, workspace: Workspace, course: str) -> None:
        self._workspace, self._course = workspace, course
        with workspace.reading() as db:
            self.data = dict(db.execute("SELECT request, reply FROM replies WHERE course = ?", [course]))

    def __setitem__(self, request: str, reply: str) -> None:
        with self._workspace.writing() as db:
            db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", [self._course, request, reply])
        self.data[request] = reply


def propose_graph(
    workspace: Workspace,
    course: str,
    proposer: Proposer,
    *,
    allow_download: bool = False,
    tags_only: bool = False,
    progress: Progress = silent,
) -> str:
    """Returns a sentence on what came of it."""
    with workspace.reading() as db:
        syllabus = Syllabus.of(read_course(workspace, db, course))
    batches = proposer.propose(
        syllabus,
        Replies(workspace, course),
        allow_download=allow_download,
        tags_only=tags_only,
        progress=progress,
    )
    edges = tags = 0
    problems: Counter[str] = Counter()
    for batch in batches:
        kept = keep_proposals(workspace, course, batch, origin=proposer.origin, model=proposer.model)
        edges, tags, problems = edges + len(kept.edges), tags + len(kept.tags), problems + kept.problems
    made = [*([] if tags_only else [counted(edges, "new edge")]), counted(tags, "new tag")]
    return f"{proposer.model} proposed {' and '.join(made)}.{problems_met(problems)}"


def problems_met(problems: Counter[str]) -> str:
    set_aside = "; ".join(f"{problem}: {count:,}" for problem, count in problems.most_common())
    return f" Problems met: {set_aside}." if problems else ""


def keep_proposals(workspace: Workspace, course: str, batch: Batch, *, origin: str, model: str) -> Batch:
    """Store and return what is new. An edge that is known, whatever was decided on it, stays as it is."""
    problems = Counter(batch.problems)
    if not batch.edges and not batch.tags:
        return batch
    with changing(workspace, course) as db:
        keys = read_concepts(db, course).set_index("concept")["key"]
        edges = [edge for edge in batch.edges if edge.source in keys and edge.target in keys]
        tags = [tag for tag in batch.tags if tag.concept in keys]
        problems[_GONE] += len(batch.edges) + len(batch.tags) - len(edges) - len(tags)
        edges = _admissible(read_edges(db, course), edges, problems)
        if edges:
            rows = pd.DataFrame(map(asdict, edges)).assign(given=PROPOSED, model=model)
            save_edges(db, course, rows, origin=origin)
        tags = [tag for tag in tags if _save_tag(db, course, tag, keys[tag.concept], model)]
    return Batch(edges, tags, +problems)


def _admissible(
    stored: pd.DataFrame, edges: Sequence[EdgeProposal], problems: Counter[str]
) -> list[EdgeProposal]:
    known = set(map(edge_identity, stored["source"], stored["target"], stored["kind"]))
    graph, admitted = prerequisite_graph(stored), []
    for edge in sorted(edges, key=lambda edge: -edge.confidence):
        identity = edge_identity(edge.source, edge.target, edge.kind)
        if identity in known:
            continue
        known.add(identity)
        if edge.kind == PREREQUISITE:
            if closes_cycle(graph, edge.source, edge.target):
                problems[_CYCLE] += 1
                continue
            graph.add_edge(edge.source, edge.target)
        admitted.append(edge)
    return admitted


def _save_tag(db: Database, course: str, tag: TagProposal, concept: str, model: str) -> bool:
    row = [course, tag.question, concept, model, tag.confidence, tag.reason]
    return db.execute("INSERT OR IGNORE INTO tag_proposals VALUES (?, ?, ?, ?, ?, ?)", row).rowcount > 0
