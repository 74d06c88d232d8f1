"""Comparing models on a course. As with runs, a researcher's study splits students by their keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pandas as pd

from ktmodels.access.roles import Right
from ktmodels.access.typed_text import require_nobody_named
from ktmodels.access.view import CourseView
from ktmodels.data.log import Log
from ktmodels.data.readers import Source
from ktmodels.errors import NotFoundError
from ktmodels.jobs import starting
from ktmodels.jobs.studies import run_stored_study
from ktmodels.progress import Progress, silent
from ktmodels.services.service import Service, require_settings, requires
from ktmodels.store import jobs, studies
from ktmodels.store.logs import course_log
from ktmodels.store.records import Damaged, undamaged
from ktmodels.store.studies import STUDIES, StoredStudy
from ktmodels.training.studies.pykt import write_pykt
from ktmodels.training.studies.results import PREDICTIONS, TABLES, Results
from ktmodels.training.studies.runners import HERE, Where
from ktmodels.training.studies.study import Study, StudyError
from ktmodels.wording import quoted


class Studies(Service):
    @requires(Right.RESEARCH)
    def all(self) -> list[StoredStudy]:
        """The course's studies, the newest first."""
        return self._shown(studies.list_studies(*self._place))

    @requires(Right.RESEARCH)
    def damaged(self) -> list[Damaged]:
        """The studies that `all` leaves out because their records can't be read."""
        return self._damaged(STUDIES)

    @requires(Right.RESEARCH)
    def find(self, text: str) -> StoredStudy | Damaged:
        """The study whose name or id is this `text`, even if it can only be deleted."""
        return self._find(STUDIES, self.all(), text)

    @requires(Right.RESEARCH)
    def called(self, text: str) -> StoredStudy:
        """The study whose name or id is this `text`."""
        return undamaged(self.find(text))

    @requires(Right.RESEARCH)
    def start(self, study: Study) -> StoredStudy:
        """Run or resume this `study` as a job, unless one is at it already."""
        viewer, study = self._gateway.viewer, _with_concepts(study, self._aliases.stored)
        self._require_nobody_named(study)
        for entry in study.entries:
            for settings in (entry.settings, entry.search):
                require_settings(viewer, entry.model_name, settings)
        stored = studies.add_study(
            *self._place, study, by_researcher=not viewer.is_owner, author=viewer.email
        )
        job = self.latest_job(stored)
        if job is None or job.status != jobs.RUNNING:
            starting.start_job(*self._place, jobs.STUDY, author=viewer.email, once=True, study=stored.key)
        return self._shown([stored])[0]

    @requires(Right.COMMAND)
    def run_now(
        self,
        study: Study,
        where: Where = HERE,
        progress: Progress = silent,
        imported: Mapping[str, Sequence[Source]] | None = None,
    ) -> StoredStudy:
        """Run or resume this `study` while the caller waits, on the workers that `where` names.

        `imported` has files of predictions by label, which are checked first. A label without files is removed.
        """
        self._require_nobody_named(study)
        read = {label: self._read(study, label, files) for label, files in (imported or {}).items() if files}
        stored = studies.add_study(*self._place, study)
        try:
            for label in imported or {}:
                if label not in (*read, *studies.imported_labels(self._workspace, stored)):
                    raise NotFoundError(f"This study has no imported predictions labelled {quoted(label)}.")
                with self._workspace.writing() as db:
                    studies.save_imported(db, stored, label, read.get(label))
            run_stored_study(*self._place, stored.key, where=where, progress=progress)
        except (NotFoundError, StudyError):
            studies.discard_if_empty(self._workspace, stored)
            raise
        return stored

    @requires(Right.RESEARCH)
    def imported(self, stored: StoredStudy) -> list[str]:
        """The labels of the predictions that were brought into the `stored` study."""
        self._gateway.require_own(stored.course)
        return studies.imported_labels(self._workspace, stored)

    @requires(Right.RESEARCH)
    def import_predictions(self, stored: StoredStudy, label: str, files: Sequence[Source]) -> None:
        """Check and keep one model's `files` of predictions, and start a job that puts them in the study's tables."""
        self._require_author(STUDIES, stored, "add predictions to")
        if label.strip() in self.imported(stored):
            raise StudyError(
                f"The study has predictions labelled {quoted(label)}. Remove them, or choose another label."
            )
        chances = self._read(stored.study, label, files, by_researcher=stored.by_researcher)
        self._update_tables(stored, {label.strip(): chances})

    @requires(Right.RESEARCH)
    def remove_predictions(self, stored: StoredStudy, label: str) -> None:
        """Take the imported predictions with this `label` out of the `stored` study."""
        self._require_author(STUDIES, stored, "remove predictions from")
        self._update_tables(stored, {label: None})

    @requires(Right.RESEARCH)
    def update_tables(self, stored: StoredStudy) -> None:
        """Start a job that compares the `stored` study's models with its imported predictions, and trains nothing."""
        self._require_author(STUDIES, stored, "change")
        self._update_tables(stored, {})

    @requires(Right.RESEARCH)
    def latest_job(self, stored: StoredStudy) -> jobs.Job | None:
        """The job that last worked on the `stored` study."""
        self._gateway.require_own(stored.course)
        return studies.latest_job(self._workspace, stored)

    @requires(Right.RESEARCH)
    def results(self, stored: StoredStudy, names: Iterable[str] = TABLES) -> Results:
        """The `stored` study's tables with these `names`. Predictions carry ids, or labels if names are hidden."""
        self._gateway.require_own(stored.course)
        names = list(names)
        results = studies.read_study_results(
            self._workspace, stored, [each for each in names if each != PREDICTIONS]
        )
        if aliases := self._aliases:
            tables = {
                name: aliases.in_table(t) if name == "slices" else t for name, t in results.tables.items()
            }
            results = replace(results, tables=tables, protocol=aliases.in_sentence(results.protocol))
        if PREDICTIONS not in names:
            return results
        predictions = pd.concat(self.prediction_parts(stored), ignore_index=True)
        return replace(results, tables={**results.tables, PREDICTIONS: predictions})

    @requires(Right.RESEARCH)
    def prediction_parts(self, stored: StoredStudy) -> Iterator[pd.DataFrame]:
        """The `stored` study's predictions, as in its `results`, in parts that fit in memory."""
        self._gateway.require_own(stored.course)
        predictions = studies.StoredPredictions(self._workspace, stored)
        parts = predictions.parts(self._gateway.visible_rows(predictions.spans, self._labels()))
        return map(self._aliases.in_table, parts)

    @requires(Right.RESEARCH)
    def pykt_export(self, study: Study, file: BinaryIO, *, by_researcher: bool = False) -> None:
        """Write the answers to `file` as a zip for pyKT, split as this `study` is, or would be if `by_researcher`."""
        log, labels = self._as_studied(by_researcher)
        study, is_labelled = (
            _with_concepts(study, self._aliases.stored),
            by_researcher or self._gateway.anonymous,
        )
        write_pykt(file, study, log, labels if is_labelled else None, self._aliases)

    @requires(Right.RESEARCH)
    def rename(self, stored: StoredStudy, name: str) -> None:
        """Give the `stored` study a `name`. It must be the viewer's own, unless they are an owner."""
        self._rename(STUDIES, stored, name)

    @requires(Right.RESEARCH)
    def delete(self, stored: StoredStudy | Damaged) -> None:
        """Stop and delete the `stored` study, which must be the viewer's own unless they are an owner."""
        self._require_author(STUDIES, stored, "delete")
        studies.delete_study(self._workspace, stored)

    def _shown(self, kept: list[StoredStudy]) -> list[StoredStudy]:
        return [
            replace(each, study=_with_concepts(each.study, self._aliases.shown))
            for each in self._as_shown(kept)
        ]

    def _update_tables(self, stored: StoredStudy, imported: Mapping[str, np.ndarray | None]) -> None:
        """In one transaction, or a crash could leave tables that are out of date and no job that says so."""
        author = self._gateway.viewer.email
        with self._workspace.writing() as db:
            for label, chances in imported.items():
                studies.save_imported(db, stored, label, chances)
            starting.start_job_within(
                self._workspace, db, stored.course, jobs.STUDY, author=author, study=stored.key, refit=False
            )

    def _require_nobody_named(self, study: Study) -> None:
        require_nobody_named(self._gateway, [study.name, *(entry.label for entry in study.entries)])

    def _read(
        self, study: Study, label: str, files: Sequence[Source], *, by_researcher: bool = False
    ) -> np.ndarray:
        from ktmodels.training.studies.imported import checked_label, read_predictions

        checked_label(study, label)
        require_nobody_named(self._gateway, [label])
        log, labels = self._as_studied(by_researcher)
        study = _with_concepts(study, self._aliases.stored)
        return read_predictions(study, log, list(files), labels, self._aliases)

    def _as_studied(self, by_researcher: bool) -> tuple[Log, pd.Series]:
        """The course's log with the students as a study knows them, and what each of those is exported as."""
        ids = CourseView(self._workspace, self._course).roster.set_index("key")["id"]
        log, labels = course_log(self._workspace, self._course), self._labels()
        return (
            (log.relabelled(ids.index.to_series(index=ids)), labels)
            if by_researcher
            else (log, labels.rename(ids))
        )

    def _labels(self) -> pd.Series:
        """What each student's key is exported as."""
        return self._gateway.roster.set_index("key")["student" if self._gateway.anonymous else "id"]


def _with_concepts(study: Study, name_for: Callable[[str], str]) -> Study:
    """A concept that it hides may be an untagged question."""
    if (
        isinstance(hidden := study.hide_concepts, int | float)
        or (names := tuple(map(name_for, hidden))) == hidden
    ):
        return study
    return replace(study, hide_concepts=names)
