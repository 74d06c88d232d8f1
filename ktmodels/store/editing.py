"""People's edits of concepts and the roster. Each is one transaction.

An edit of the curriculum states what its author saw, so it never overwrites someone else's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from sqlite_utils import Database

from ktmodels.errors import UserError
from ktmodels.store import journal
from ktmodels.store.answers import read_imports
from ktmodels.store.curriculum import (
    DELETED,
    concept_names,
    insert_concepts,
    read_concepts,
    read_edges,
    read_tags,
    save_concepts,
    save_edges,
)
from ktmodels.store.logs import changing
from ktmodels.store.mentions import edges_for_another_course, rename_quizzes_named_after_students
from ktmodels.store.students import read_students, standing_merges
from ktmodels.store.workspace import Workspace, new_key
from ktmodels.wording import composed, counted, listed, quoted


class Edit(NamedTuple):
    seen: str
    wanted: str


def edit_concepts(
    workspace: Workspace, course: str, person: str, edits: Mapping[tuple[str, str], Edit]
) -> None:
    """Store a `person`'s `edits`, keyed by a concept's key and a column: concept, domain or description."""
    with changing(workspace, course) as db, journal.journalled(db, course, journal.GRAPH, person) as action:
        concepts = read_concepts(db, course).set_index("key")
        for (key, column), (seen, typed) in edits.items():
            if key not in concepts.index or concepts.at[key, column] != seen.strip():
                raise _changed_meanwhile(f"the {column} {quoted(seen)}")
            wanted = typed.strip()
            if column == "concept":
                _rename(db, course, key, wanted)
                action.summary = f"Renamed {seen} to {wanted}"
            else:
                db.table("concepts").update(key, {column: wanted, "firm": True})
                action.summary = f"Changed the {column} of {concepts.at[key, 'concept']}"
        if len(edits) > 1:
            action.summary = f"Edited {counted(len({key for key, _ in edits}), 'concept')}"


def add_concepts(
    workspace: Workspace, course: str, person: str, names: Sequence[str], domain: str = ""
) -> tuple[list[str], list[str]]:
    """Add these `names` as concepts of this `domain`. Returns those that were added, and those already there."""
    wanted = [name.strip() for name in names if name.strip()]
    if not wanted:
        raise UserError("Type at least one concept, each on a line of its own.")
    with changing(workspace, course) as db, journal.journalled(db, course, journal.GRAPH, person) as action:
        known = {name.casefold(): name for name in read_concepts(db, course)["concept"]}
        there = list(dict.fromkeys(filter(None, (known.get(name.casefold()) for name in wanted))))
        if not (new := insert_concepts(db, course, wanted, domain.strip())):
            raise UserError(f"Nothing was added: the course already has {listed(there, most=5)}.")
        action.summary = f"Added {f'the concept {new[0]}' if len(new) == 1 else counted(len(new), 'concept')}"
    return new, there


def merge_concepts(workspace: Workspace, course: str, person: str, *, merged: str, kept: str) -> None:
    """The questions, edges and votes of the key `merged` become those of the key `kept`."""
    with changing(workspace, course) as db:
        with journal.journalled(db, course, journal.GRAPH, person) as action:
            names = read_concepts(db, course).set_index("key")["concept"]
            if merged == kept or not {merged, kept} <= set(names.index):
                raise UserError("Choose two different concepts of this course to merge.")
            db.table("concepts").update(merged, {"merged_into": kept})
            action.summary = f"Merged {names[merged]} into {names[kept]}"
        _free_name(db, merged)


def delete_concept(workspace: Workspace, course: str, person: str, key: str) -> None:
    """Take the concept with this `key` out of the course, with its edges. Its questions stay, without that tag."""
    with changing(workspace, course) as db:
        with journal.journalled(db, course, journal.GRAPH, person) as action:
            names = read_concepts(db, course).set_index("key")["concept"]
            if key not in names.index:
                raise journal.ChangedMeanwhileError(
                    "Someone else has just deleted, merged or renamed that concept."
                )
            db.table("concepts").update(key, {"merged_into": DELETED})
            action.summary = f"Deleted the concept {names[key]}"
        _free_name(db, key)


def undo_edit(db: Database, course: str, changes: list[journal.Change]) -> None:
    """Take back these `changes` to the curriculum, unless something has been built on them since."""
    for change in changes:
        if change.table == "concepts" and change.before and "concept" in change.before:
            _require_free(db, course, change.key, change.before["concept"])
    if journal.restore_cells(db, changes):
        raise journal.ChangedMeanwhileError("That has been edited again since. Undo the later edit first.")
    journal.remove_new_rows(db, changes, "former_names")
    for key in (change.key for change in changes if change.before and "merged_into" in change.before):
        name = concept_names(db, course)[key]
        _require_free(db, course, key, name)
        db.table("concepts").update(key, {"concept": name})
    if changes and all(change.table == "concepts" and change.before is None for change in changes):
        _take_back(db, course, {change.key for change in changes})


def copy_graph(workspace: Workspace, course: str, *, source: str, person: str = "") -> None:
    """Add another course's concepts and edges, as they stand there. It is undone like an import."""
    with changing(workspace, course) as db, journal.journalled(db, course, journal.IMPORT, person) as action:
        concepts, edges = read_concepts(db, source), edges_for_another_course(db, source)
        save_concepts(db, course, concepts, firm=False)
        save_edges(db, course, edges, origin="")
        name = db.table("courses").get(source)["name"]
        action.summary = (
            f"Graph of {name}: {counted(len(concepts), 'concept')}, {counted(len(edges), 'edge')}."
        )


def edit_students(workspace: Workspace, course: str, cells: Mapping[tuple[str, str], str | Edit]) -> None:
    """Store these `cells`, which are keyed by a student's key and a column: name or class.

    An `Edit` is refused if someone else has changed its cell. Plain text is stored whatever is there.
    """
    with workspace.sweeping(), changing(workspace, course) as db:
        students = read_students(db, course).set_index("key")
        for (key, column), cell in cells.items():
            if key not in students.index:
                raise journal.ChangedMeanwhileError(
                    "Someone else has just merged or deleted that student, so nothing was saved."
                )
            seen, wanted = cell if isinstance(cell, Edit) else (students.at[key, column], cell)
            if seen.strip() != students.at[key, column]:
                raise _changed_meanwhile(f"that student's {column}")
            db.table("students").update(key, {column: wanted.strip(), "firm": True})
        if any(column == "name" for _, column in cells):
            rename_quizzes_named_after_students(workspace, db, course)


def merge_students(workspace: Workspace, course: str, *, merged: str, kept: str) -> None:
    """From now on the answers of the key `merged`, later ones too, are those of the key `kept`."""
    with changing(workspace, course) as db, journal.journalled(db, course, journal.ROSTER) as action:
        if merged == kept or not {merged, kept} <= set(read_students(db, course)["key"]):
            raise UserError("Choose two different students of this course to merge.")
        db.table("students").update(merged, {"merged_into": kept})
        # No names: the record outlives a deletion, and is shown while names are hidden.
        action.summary = f"{merged} {kept}"


def read_merges(workspace: Workspace, course: str) -> pd.DataFrame:
    """The `course`'s merges of students that are not undone, as `key, merged, kept`."""
    with workspace.reading() as db:
        return standing_merges(db, course)


def undo_merge(workspace: Workspace, course: str, action: str) -> None:
    """Undo the merge with the key `action`, unless that leaves answers under an id that their file did not give."""
    with changing(workspace, course) as db:
        changes = journal.mark_undone(db, course, journal.ROSTER, action)
        resting = [row["key"] for row in read_imports(db, course) if action in row["rests_on_merges"].split()]
        if resting:
            file, _, _ = db.table("actions").get(resting[-1])["summary"].rpartition(": ")
            raise UserError(
                f"Undo the import of {file} first, and import it again once they are two students. It gave "
                "answers under one of these ids that were taken for the other's."
            )
        journal.restore_cells(db, changes)


def _rename(db: Database, course: str, key: str, typed: str) -> None:
    name, former = _concept_name(typed), concept_names(db, course)[key]
    if _is_taken(db, course, key, name):
        raise UserError(f"The name {quoted(name)} is taken. To make two concepts one, merge them.")
    db.table("former_names").insert({"key": new_key(), "course": course, "name": former, "concept": key})
    db.table("concepts").update(key, {"concept": name})


def _is_taken(db: Database, course: str, key: str, name: str) -> bool:
    others = read_concepts(db, course).query("key != @key")
    return name.casefold() in map(str.casefold, others["concept"])


def _require_free(db: Database, course: str, key: str, name: str) -> None:
    if db.table("concepts").count_where("course = ? AND concept = ? AND key != ?", [course, name, key]):
        raise journal.ChangedMeanwhileError(
            f"Another concept is now called {quoted(name)}. Rename or delete that one first."
        )


def _free_name(db: Database, key: str) -> None:
    """Outside the journal, which would put the name back without asking whether it is still free."""
    db.execute("UPDATE concepts SET concept = concept || key WHERE key = ?", [key])


def _take_back(db: Database, course: str, added: set[str]) -> None:
    names = read_concepts(db, course).set_index("key")["concept"].filter(list(added))
    ends = set(read_edges(db, course)[["source", "target"]].to_numpy().ravel())
    tagged = {key for keys in read_tags(db, course).values() for key in keys}
    if used := [name for key, name in names.items() if key in tagged or name in ends]:
        raise journal.ChangedMeanwhileError(
            f"Questions or edges now use {listed(used, most=5)}. To remove a concept with its edges, delete it."
        )
    for key in names.index:
        db.table("concepts").update(key, {"merged_into": DELETED})
        _free_name(db, key)


def _concept_name(typed: str) -> str:
    if not typed.strip():
        raise UserError("A concept needs a name.")
    return composed(typed).strip()


def _changed_meanwhile(what: str) -> journal.ChangedMeanwhileError:
    return journal.ChangedMeanwhileError(
        f"Someone else has just changed {what}, so yours was not saved. Theirs is shown now."
    )
