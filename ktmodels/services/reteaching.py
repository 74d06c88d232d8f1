"""What teachers say that they taught again. Each change refreshes mastery."""

from dataclasses import fields

import pandas as pd
from sqlite_utils import Database

from ktmodels.access.grants import confirm
from ktmodels.access.roles import Right, refusal
from ktmodels.data.aliases import renamed_mark
from ktmodels.data.log import Reteaching
from ktmodels.errors import NotFoundError, UserError
from ktmodels.services.service import Service, requires
from ktmodels.store.curriculum import read_concepts
from ktmodels.store.logs import changing, course_answers, file_quizzes, read_reteaching
from ktmodels.store.workspace import Workspace, new_key, timestamp
from ktmodels.wording import quoted


class ReteachingMarks(Service):
    @requires(Right.STUDENTS)
    def all(self) -> pd.DataFrame:
        """The marks that concern the viewer's classes, the oldest first.

        The columns are `key`, the fields of `Reteaching`, and `author, created, removable`.
        """
        gateway, aliases = self._gateway, self._aliases
        with self._workspace.reading() as db:
            stored = read_reteaching(db, self._course.key)
        rows = [
            (
                key,
                *vars(renamed_mark(mark, aliases.shown)).values(),
                author * gateway.may(Right.NAMES),
                created,
                gateway.may_mark(mark.class_name and aliases.shown(mark.class_name)),
            )
            for key, mark, author, created in stored.itertuples(index=False)
            if gateway.sees_class(mark.class_name)
        ]
        columns = ["key", *(field.name for field in fields(Reteaching)), "author", "created", "removable"]
        return pd.DataFrame(rows, columns=columns, dtype=object).astype({"removable": bool})

    @requires(Right.RETEACH)
    def add(self, mark: Reteaching) -> str:
        """Store the `mark`, and return its key. If someone has made the same mark already, that one stands."""
        self._require_class(mark)
        mark = renamed_mark(mark, self._aliases.stored)
        if (mark.day is None) == (not mark.after):
            raise UserError("Give either the day on which it was taught again, or the quiz that came before.")
        (workspace, course), viewer = self._place, self._gateway.viewer
        with changing(workspace, course) as db:
            confirm(db, viewer)
            stored = read_reteaching(db, course)
            if same := stored.loc[stored["mark"] == mark, "key"].tolist():
                return same[0]
            key = new_key()
            db.table("reteaching").insert(
                {
                    "key": key,
                    "course": course,
                    "concept": _concept_key(db, course, mark.concept),
                    "class": _known_class(db, course, mark.class_name),
                    **(
                        {"day": f"{mark.day:%Y-%m-%d}"}
                        if mark.day
                        else _quiz_cells(workspace, db, course, mark.after)
                    ),
                    "author": viewer.email,
                    "created": timestamp(),
                }
            )
        self._queue_refresh()
        return key

    @requires(Right.RETEACH)
    def remove(self, key: str) -> None:
        """Remove the mark with this `key`. It is no error if someone else has just done so."""
        aliases = self._aliases
        with changing(*self._place) as db:
            confirm(db, self._gateway.viewer)
            marks = read_reteaching(db, self._course.key).set_index("key")["mark"]
            if key not in marks.index:
                return
            self._require_class(renamed_mark(marks[key], aliases.shown))
            db.table("reteaching").delete(key)
        self._queue_refresh()

    def _require_class(self, mark: Reteaching) -> None:
        if not self._gateway.may_mark(mark.class_name):
            raise refusal("record reteaching for other classes than your own")


def _concept_key(db: Database, course: str, name: str) -> str:
    keys = read_concepts(db, course).set_index("concept")["key"]
    if name not in keys.index:
        raise NotFoundError(f"The course has no concept {quoted(name)}. It may just have been renamed.")
    return keys[name]


def _known_class(db: Database, course: str, name: str | None) -> str | None:
    if name is not None and not db.table("students").count_where("course = ? AND class = ?", [course, name]):
        raise NotFoundError(f"The course has no class {quoted(name)}. It may just have been renamed.")
    return name


def _quiz_cells(workspace: Workspace, db: Database, course: str, name: str) -> dict[str, str]:
    """A file that stands for a quiz goes by its key, as its number falls when an earlier file is undone."""
    stored = course_answers(workspace, db, course)
    answers = stored.log.answers
    if "assessment" not in answers or not (own := answers["assessment"] == name).any():
        raise NotFoundError(f"The course has no quiz {quoted(name)}.")
    if "assessment" in stored.given and pd.isna(stored.given.at[own.idxmax(), "assessment"]):
        return {"after_import": list(file_quizzes(db, course))[stored.batches[own.idxmax()]]}
    return {"after_quiz": name}
