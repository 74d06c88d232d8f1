"""A course's small settings, such as a teacher's thresholds."""

import json
from typing import Any

from ktmodels.store.workspace import Workspace


def read_preference(workspace: Workspace, course: str, name: str, default: Any = None) -> Any:
    with workspace.reading() as db:
        row = db.execute(
            "SELECT value FROM preferences WHERE course = ? AND name = ?", [course, name]
        ).fetchone()
    return default if row is None else json.loads(row[0])


def save_preference(workspace: Workspace, course: str, name: str, value: object) -> None:
    with workspace.writing() as db:
        db.execute("INSERT OR REPLACE INTO preferences VALUES (?, ?, ?)", [course, name, json.dumps(value)])
