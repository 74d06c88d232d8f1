"""Keeping the teacher agent's levels as they come, and reviewers' decisions on them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from ktmodels.errors import UserError
from ktmodels.graph.levels.contract import LevelProposal, Teacher
from ktmodels.graph.levels.scale import LEVELS
from ktmodels.graph.proposers import Syllabus
from ktmodels.progress import Progress, silent
from ktmodels.store.concept_levels import read_levels
from ktmodels.store.journal import ChangedMeanwhileError
from ktmodels.store.logs import changing, read_course
from ktmodels.store.proposing import Replies, keep_proposals, problems_met
from ktmodels.store.reviewing import deciding
from ktmodels.store.workspace import Workspace, timestamp
from ktmodels.wording import counted


def list_levels(workspace: Workspace, course: str) -> pd.DataFrame:
    with workspace.reading() as db:
        return read_levels(db, course)


def propose_levels(
    workspace: Workspace,
    course: str,
    teacher: Teacher,
    *,
    allow_download: bool = False,
    progress: Progress = silent,
) -> str:
    """Returns a sentence on what came of it."""
    with workspace.reading() as db:
        syllabus = Syllabus.of(read_course(workspace, db, course))
    levels = edges = 0
    problems: Counter[str] = Counter()
    cache = Replies(workspace, course)
    for batch in teacher.propose(syllabus, cache, allow_download=allow_download, progress=progress):
        kept = keep_proposals(workspace, course, batch, origin=teacher.origin, model=teacher.model)
        edges, problems = edges + len(kept.edges), problems + kept.problems
        if batch.levels:
            levels += keep_levels(workspace, course, batch.levels, model=teacher.model)
    made = f"{counted(levels, 'level')} and {counted(edges, 'new edge')}"
    return f"{teacher.model} proposed {made}.{problems_met(problems)}"


def keep_levels(workspace: Workspace, course: str, proposals: Sequence[LevelProposal], *, model: str) -> int:
    """Returns how many were kept. A proposal replaces an earlier one, but never a reviewer's decision."""
    with changing(workspace, course) as db:
        return db.conn.executemany(
            """INSERT INTO concept_levels (key, course, proposed, model, confidence, reason)
            SELECT key, course, :level, :model, :confidence, :reason FROM concepts
            WHERE course = :course AND concept = :concept AND merged_into = ''
            ON CONFLICT DO UPDATE
            SET proposed = :level, model = :model, confidence = :confidence, reason = :reason
            WHERE decided = ''""",
            [vars(proposal) | {"course": course, "model": model} for proposal in proposals],
        ).rowcount


def decide_levels(
    workspace: Workspace, course: str, reviewer: str, chosen: Mapping[str, int | None], seen: pd.DataFrame
) -> None:
    """Give each concept key its level, as one decision. The proposed level accepts it, and None rejects it.

    `seen` is `list_levels` as the reviewer saw it, so that nobody overwrites a change unawares.
    """
    if not set(chosen.values()) <= {*LEVELS, None}:
        raise UserError(f"A level is a whole number from {min(LEVELS)} to {max(LEVELS)}.")
    with changing(workspace, course) as db:
        now, then = (
            table.set_index("key").reindex(list(chosen))[["concept", "level", "status"]]
            for table in (read_levels(db, course), seen)
        )
        if now["status"].hasnans or not now[["level", "status"]].equals(then[["level", "status"]]):
            raise ChangedMeanwhileError(
                "One of those levels has just changed, so nothing was saved. Look again."
            )
        # Rows come before the action, so that undoing it only has cells to put back.
        db.conn.executemany(
            "INSERT OR IGNORE INTO concept_levels (key, course) VALUES (?, ?)",
            [(key, course) for key in chosen],
        )
        with deciding(db, course, reviewer) as action:
            person = db.table("actions").get(action.key)["person"]
            for key, level in chosen.items():
                cells = {"chosen": level and int(level), "reviewer": person, "decided": timestamp()}
                db.table("concept_levels").update(key, cells)
                name = now.at[key, "concept"]
                action.summary = f"Gave {name} level {level}" if level else f"Rejected the level of {name}"
            if len(chosen) > 1:
                verb = "Settled" if any(chosen.values()) else "Rejected"
                action.summary = f"{verb} the levels of {counted(len(chosen), 'concept')}"
