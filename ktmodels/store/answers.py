"""A course's answers: one immutable Parquet file an import."""

from functools import lru_cache
from pathlib import Path

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.identity import combine, without_copies
from ktmodels.store.students import merged_ids
from ktmodels.store.workspace import Workspace, new_key, write_durably

SHELF = "imports"


def read_imports(db: Database, course: str) -> list[dict]:
    """Oldest first. An import has the key of the action that made it."""
    return list(db.query("SELECT * FROM imports WHERE course = ? ORDER BY rowid", [course]))


def write_answers(workspace: Workspace, answers: pd.DataFrame) -> str:
    """Returns the file's name, for a row of the transaction under way."""
    file = f"{new_key()}.parquet"
    write_durably(workspace.path(SHELF, file), answers.to_parquet(index=False))
    return file


def stored_answers(workspace: Workspace, db: Database, course: str) -> pd.DataFrame | None:
    """All imports as one table, under the ids that their files gave, with `occurrence` and `batch`."""
    imports = read_imports(db, course)
    answers = combined_imports(
        tuple((workspace.path(SHELF, row["file"]), row["overlaps"]) for row in imports)
    )
    return None if answers is None else without_copies(answers, merged_ids(db, course))


@lru_cache(maxsize=2)
def combined_imports(files: tuple[tuple[Path, bool], ...]) -> pd.DataFrame | None:
    answers = None
    for path, overlaps in files:
        answers = combine(answers, pd.read_parquet(path), overlaps=overlaps)
    return answers
