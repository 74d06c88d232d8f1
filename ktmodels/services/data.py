"""Looking after a course's data: its files, its students, its time zone and its deletion.

Files are added by `Account.import_files`, since that may start the course.
"""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ktmodels.access.roles import Right, refusal
from ktmodels.caches import COURSES_CACHED, cached, forget_cached_data
from ktmodels.data.banks.files import read_bank
from ktmodels.data.leaks import RepeatedAnswers, TellingColumn, repeated_per_concept, telling_columns
from ktmodels.data.readers import Reading, ReadOptions, Source, read_file
from ktmodels.data.readers.options import NO_OPTIONS
from ktmodels.graph.files import read_graph_file
from ktmodels.services.service import Service, requires
from ktmodels.store import editing, erasing, undoing
from ktmodels.store.class_imports import is_of_classes
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.journal import ChangedMeanwhileError
from ktmodels.store.layouts import read_layouts
from ktmodels.store.logs import choose_zone, course_log
from ktmodels.store.workspace import Workspace


def read_upload(source: Source, options: ReadOptions = NO_OPTIONS, *, table: str | None = None) -> Reading:
    """Read any file that a user brings, a question bank, a graph or a table, from `source` with these `options`.

    Without `table`, what the file holds is recognised. Nothing is stored, so this takes no right.
    """
    bank = read_bank(source, options) if table in (None, "questions") else None
    return bank or read_graph_file(source, options) or read_file(source, options, table=table)


class Imports(Service):
    """The files that the course was made from."""

    @requires(Right.UPLOAD)
    def layouts(self) -> list[str]:
        """The corrections that were made to earlier sheets, for the reading option `remembered`."""
        with self._workspace.reading() as db:
            return read_layouts(db, self._course.key)

    @requires(Right.UPLOAD)
    def all(self) -> pd.DataFrame:
        """The imports that stand, the newest first, as `key, summary, created, person`.

        The teacher of only some classes gets only their own, since a file's name can tell of others' students.
        While names are hidden, files have numbers: a name in theirs may be anyone's.
        """
        imports, gateway = undoing.list_imports(*self._place), self._gateway
        if gateway.anonymous:
            parts = (summary.rpartition(": ") for summary in imports["summary"])
            imports["summary"] = [
                f"Import {len(imports) - place}: {rest}" if name else rest
                for place, (name, _, rest) in enumerate(parts)
            ]
        return imports if gateway.classes is None else imports[imports["person"] == gateway.viewer.email]

    @requires(Right.UPLOAD)
    def undo(self, key: str) -> None:
        """Take the import with this `key` out of the course. Someone else's takes the right to erase."""
        importer = self.all().set_index("key")["person"].get(key)
        if importer is None:
            raise ChangedMeanwhileError("That has already been undone.")
        if not self._gateway.may_undo(importer):
            raise refusal("undo someone else's import")
        if (classes := self._gateway.classes) is not None and not is_of_classes(*self._place, key, classes):
            raise refusal("undo a file that holds more than your present students' answers")
        undoing.undo_import(*self._place, key)
        self._queue_refresh()

    @requires(Right.MANAGE)
    def copy_graph(self, source: str) -> None:
        """Import the concepts and edges of the course with the key `source`, which the viewer must see too."""
        self._gateway.viewer.require(Right.GRAPH, source)
        editing.copy_graph(*self._place, source=source, person=self._gateway.viewer.email)

    @requires(Right.MANAGE, Right.RESEARCH)
    def leaks(self) -> tuple[RepeatedAnswers | None, list[TellingColumn]]:
        """What in the answers can make a model look better than it is. The findings name no student."""
        repeats, telling = _leaks(self._workspace, self._course)
        if repeats:
            repeats = replace(repeats, questions=tuple(map(self._aliases.shown, repeats.questions)))
        return repeats, telling


class Students(Service):
    """Changes to the list of students. A student is given by their `key` in the gateway's `roster`."""

    @requires(Right.MANAGE)
    def edit(self, cells: Mapping[tuple[str, str], str | editing.Edit]) -> None:
        """Store these `cells`, which are keyed by a student and a column: name or class."""
        editing.edit_students(*self._place, cells)
        with self._workspace.reading() as db:  # A quiz may have lost a student's name.
            has_new_answers = course_with_key(db, self._course.key).data_version != self._course.data_version
        if has_new_answers or any(column == "class" for _, column in cells):
            self._queue_refresh()

    @requires(Right.MANAGE)
    def merge(self, *, merged: str, kept: str) -> None:
        """From now on, count the answers of `merged` as those of `kept`."""
        editing.merge_students(*self._place, merged=merged, kept=kept)
        self._queue_refresh()

    @requires(Right.MANAGE)
    def merges(self) -> pd.DataFrame:
        """The merges that stand, as their `key` and the ids that were `merged` and `kept`."""
        return editing.read_merges(*self._place)

    @requires(Right.MANAGE)
    def undo_merge(self, key: str) -> None:
        """Part the two students whom the merge with this `key` made one."""
        editing.undo_merge(*self._place, key)
        self._queue_refresh()

    @requires(Right.ERASE)
    def delete(self, student: str) -> None:
        """Erase the `student` for good, from the workspace and from this process's caches."""
        try:
            erasing.delete_student(*self._place, student)
        finally:  # The student may be gone although wiping the disk failed.
            forget_cached_data()
        self._queue_refresh()


class Settings(Service):
    """What concerns the course as a whole."""

    @requires(Right.MANAGE)
    def choose_zone(self, zone: str) -> None:
        """Set the course's time `zone`. An empty one goes back to that of the files or the browser."""
        choose_zone(*self._place, zone)
        self._queue_refresh()

    @requires(Right.ERASE)
    def delete_course(self) -> None:
        """Erase the course for good, from the workspace and from this process's caches."""
        try:
            erasing.delete_course(*self._place)
        finally:
            forget_cached_data()


@cached(COURSES_CACHED, by=lambda workspace, course: (workspace, course.data_version, course.graph_version))
def _leaks(workspace: Workspace, course: Course) -> tuple[RepeatedAnswers | None, list[TellingColumn]]:
    log = course_log(workspace, course)
    return repeated_per_concept(log), telling_columns(log)
