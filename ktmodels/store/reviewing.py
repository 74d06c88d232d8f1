"""Reviewers' decisions on edges. Each is an action that is kept, and that its author can undo."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED, EDGE_KINDS, PREREQUISITE, REJECTED
from ktmodels.errors import UserError
from ktmodels.graph.rules import edge_identity, edge_name
from ktmodels.store import journal
from ktmodels.store.curriculum import read_concepts
from ktmodels.store.edges import DRAWN, edge_keys, read_edges, save_edges
from ktmodels.store.logs import changing
from ktmodels.store.workspace import Workspace, timestamp
from ktmodels.wording import counted

RATINGS = range(1, 6)


def decide(
    workspace: Workspace, course: str, reviewer: str, edges: Sequence[str], verdict: str, note: str = ""
) -> None:
    """The same vote, ACCEPTED or REJECTED, on each of these edge keys."""
    cast_votes(workspace, course, reviewer, pd.DataFrame({"vote": verdict, "note": note}, index=list(edges)))


def cast_votes(workspace: Workspace, course: str, reviewer: str, votes: pd.DataFrame) -> None:
    """Cast or change the reviewer's one `vote` on each edge key of the index, with a `note`, as one decision."""
    with changing(workspace, course) as db, deciding(db, course, reviewer) as action:
        edges = _standing(db, course, list(votes.index))
        for key, verdict, note in votes[["vote", "note"]].itertuples():
            _vote(db, course, action, key, verdict, note)
        action.summary = "; ".join(
            f"{verdict.capitalize()} {edge_name(*some.iloc[0]) if len(some) == 1 else counted(len(some), 'edge')}"
            for verdict, some in edges.groupby(votes["vote"])
        )


def add_edge(
    workspace: Workspace, course: str, reviewer: str, source: str, target: str, kind: str, note: str = ""
) -> str:
    """Accept the edge, drawing it if it is new. Returns its key."""
    with changing(workspace, course) as db, deciding(db, course, reviewer) as action:
        action.summary = f"Added {edge_name(source, target, kind)}"
        return _draw(db, course, action, (source, target, kind), note)


def reverse_edge(workspace: Workspace, course: str, reviewer: str, edge: str, note: str = "") -> None:
    """Reject a prerequisite and accept its opposite, as one decision."""
    with changing(workspace, course) as db, deciding(db, course, reviewer) as action:
        source, target, kind = _standing(db, course, [edge]).iloc[0]
        if kind != PREREQUISITE:
            raise UserError("A correlation has no direction to reverse.")
        _vote(db, course, action, edge, REJECTED, note)
        _draw(db, course, action, (target, source, kind), note)
        action.summary = f"Reversed {edge_name(source, target, kind)}"


def undo(workspace: Workspace, course: str, person: str, action: str) -> None:
    """Undo a decision or an edit of the curriculum. The record of it stays."""
    with changing(workspace, course) as db:
        author = db.table("actions").get(action)["person"]
        if db.table("decisions").count_where("action = ?", [action]) and author != _spelling(
            db, course, person
        ):
            raise UserError(f"Only {author} can undo that decision. Cast your own vote on the edge instead.")
        changes = journal.mark_undone(db, course, action, person)
        renamed = [before["concept"] for _, _, before, _ in changes if before and "concept" in before]
        taken = any(
            db.table("concepts").count_where("course = ? AND concept = ?", [course, n]) for n in renamed
        )
        if taken or journal.restore_cells(db, changes):
            raise journal.ChangedMeanwhileError(
                "That has been edited again since. Undo the later edit first."
            )
        journal.remove_new_rows(db, changes, "former_names")


def rate_model(
    workspace: Workspace,
    course: str,
    reviewer: str,
    model: str,
    *,
    rationality: int | None,
    consistency: int | None,
) -> None:
    """The reviewer's two ratings of a proposing model's graph, in place of any earlier ones."""
    if rationality not in RATINGS or consistency not in RATINGS:
        raise UserError("Give both ratings, from 1 to 5.")
    with workspace.writing() as db:
        db.execute(
            "INSERT OR REPLACE INTO ratings VALUES (?, ?, ?, ?, ?, ?)",
            [course, model, _named(db, course, reviewer), rationality, consistency, timestamp()],
        )


def deciding(db: Database, course: str, reviewer: str) -> AbstractContextManager[journal.Action]:
    return journal.journalled(
        db, course, journal.GRAPH, _named(db, course, reviewer), untouched=["questions"]
    )


def _named(db: Database, course: str, reviewer: str) -> str:
    if not reviewer.strip():
        raise UserError("Enter your name first: each decision is kept with who made it.")
    return _spelling(db, course, reviewer)


def _spelling(db: Database, course: str, person: str) -> str:
    """The name as it was first given here, so that another letter case is not a second vote."""
    name = " ".join(person.split())
    sql = "SELECT person FROM actions WHERE course = :c UNION SELECT reviewer FROM ratings WHERE course = :c"
    return next(
        (known for (known,) in db.execute(sql, {"c": course}) if known.casefold() == name.casefold()), name
    )


def _standing(db: Database, course: str, keys: Sequence[str]) -> pd.DataFrame:
    edges = read_edges(db, course).set_index("key")
    if not set(keys) <= set(edges.index):
        raise journal.ChangedMeanwhileError("Someone has just removed or merged that edge. Look at it again.")
    return edges.loc[list(keys), ["source", "target", "kind"]]


def _draw(db: Database, course: str, action: journal.Action, edge: tuple[str, str, str], note: str) -> str:
    source, target, kind = edge
    if source == target or not {source, target} <= set(read_concepts(db, course)["concept"]):
        raise UserError("An edge joins two different concepts of this course. Choose both.")
    if kind not in EDGE_KINDS:
        raise UserError(f"An edge is a {' or a '.join(EDGE_KINDS)}.")
    if edge_identity(*edge) not in edge_keys(db, course):
        drawn = pd.DataFrame([(*edge, "")], columns=["source", "target", "kind", "given"])
        save_edges(db, course, drawn, origin=DRAWN)
    key = edge_keys(db, course)[edge_identity(*edge)]
    _vote(db, course, action, key, ACCEPTED, note)
    return key


def _vote(db: Database, course: str, action: journal.Action, edge: str, verdict: str, note: str) -> None:
    if verdict not in (ACCEPTED, REJECTED):
        raise UserError(
            f"A vote is {ACCEPTED} or {REJECTED}, and a note needs one. To take a vote back, undo it."
        )
    db.execute(
        "INSERT INTO decisions VALUES (?, ?, ?, ?, ?)", [course, action.key, edge, verdict, note.strip()]
    )
