"""A course's studies. Their fits are not runs: none is ever published, or anyone's latest.

All that a study knows of students is in `study_results`, under their keys.
"""

import hashlib
import io
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from sqlite_utils import Database

from ktmodels.data.coding import mapped
from ktmodels.errors import NotFoundError
from ktmodels.models.settings import written_settings
from ktmodels.store import jobs, naming
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.files import needing_sound_results
from ktmodels.store.journal import survivors
from ktmodels.store.records import Damaged, Records
from ktmodels.store.workspace import Workspace, timestamp
from ktmodels.training import run_file
from ktmodels.training.splits import with_pooling
from ktmodels.training.studies.results import PREDICTIONS, Results
from ktmodels.training.studies.study import (
    FOLDS,
    MOST_ENTRIES,
    MOST_SEEDS,
    STUDENTS,
    TIME,
    Study,
    StudyError,
    checked,
)
from ktmodels.training.studies.study_file import from_fields, to_fields

# Deleting a student clears this row with the others, which stops a study under way from writing more.
_STARTED = "started"
_BY_RESEARCHER = "by_researcher"
_ABOUT, _FIT, _TABLE, _IMPORTED = "about", "fit ", "table ", "imported "
# SQLite refuses a value of a gigabyte.
_ROWS_A_PART = 100_000
_CELLS_AT_ONCE = 30_000_000
_NO_RESULTS = "This study has no results, or they were deleted. Run it again."


@dataclass(frozen=True)
class StoredStudy:
    """A study of a course as it stood. The same study of other answers or another graph is another row."""

    key: str
    course: str
    study: Study
    versions: Mapping[str, str]
    created: str
    finished: bool
    by_researcher: bool = False
    author: str = ""
    name: str = ""

    @property
    def id(self) -> str:
        return naming.short_id(self.key)

    @property
    def seeds(self) -> str:
        return ", ".join(map(str, self.study.seeds))

    @property
    def changes(self) -> str:
        """The settings that were given to all of its entries of one model. Variants have theirs in their labels."""
        shared: dict[str, Mapping[str, object]] = {}
        for entry in self.study.entries:
            earlier = shared.get(entry.model_name, entry.settings)
            shared[entry.model_name] = {
                name: value for name, value in earlier.items() if entry.settings.get(name) == value
            }
        return ", ".join(dict.fromkeys(filter(None, map(written_settings, shared.values()))))

    @property
    def split(self) -> str:
        study, hidden = self.study, self.study.hide_concepts
        kinds = {
            STUDENTS: "held-out students",
            FOLDS: f"{study.folds} folds",
            TIME: f"in time{study.cut and ', to ' + study.cut[:10]}",
        }
        parts = [
            kinds[study.split],
            ":".join(f"{share:g}" for share in study.shares),
            study.split_seed and f"split seed {study.split_seed}",
            hidden
            and (
                f"{hidden:.0%} hidden" if isinstance(hidden, int | float) else f"hiding {', '.join(hidden)}"
            ),
            study.train_domains and f"trained on {', '.join(study.train_domains)}",
            study.test_domains and f"tested on {', '.join(study.test_domains)}",
            study.ahead > 1 and f"{study.ahead} steps ahead",
        ]
        return ", ".join(str(part) for part in parts if part)

    @property
    def label(self) -> str:
        seeds = f"seed{'s' * (len(self.study.seeds) > 1)} {self.seeds}"
        made = "by a researcher " * self.by_researcher + naming.to_the_minute(self.created)
        return naming.label_of(self, "study", [self.study.name, seeds, self.changes, self.split, made])

    def title(self, course: Course) -> str:
        return f"{self.name or self.study.name}, on {course.name}{' (simulated data)' if course.simulated else ''}"

    def changes_since(self, course: Course) -> list[str]:
        """What has changed in the `course` since the study was added."""
        return [part for part, version in _versions(course).items() if self.versions[part] != version]

    def keeps_its_split(self, course: Course) -> bool:
        """Whether the course's present data gives the split that the study had. Tags decide some splits."""
        changes = self.changes_since(course)
        return not changes or ("answers" not in changes and not self.study.depends_on_tags)


def _decode(db: Database, row: dict[str, Any]) -> StoredStudy:
    about = json.loads(row.pop("description"))
    finished = db.table("study_results").count_where("study = ? AND name = ?", [row["key"], _ABOUT])
    stored = StoredStudy(
        study=from_fields(about["study"]),
        versions={part: about["versions"][part] for part in ("answers", "graph")},
        finished=bool(finished),
        by_researcher=_BY_RESEARCHER in about,
        **row,
    )
    # Its label reads every part of the design, and JSON can spell half a character, which nothing can print.
    json.dumps([stored.label, about], ensure_ascii=False).encode()
    return stored


STUDIES = Records("studies", "study", "Compare", "To get it back, run it again.", _decode)


def add_study(
    workspace: Workspace, course: str, study: Study, *, by_researcher: bool = False, author: str = ""
) -> StoredStudy:
    """Store the study. If the same one was added before, and the course has not changed, return that one."""
    with workspace.writing() as db:
        versions = _versions(course_with_key(db, course))
        about = {"study": to_fields(checked(study)), "versions": versions}
        description = json.dumps(about | {_BY_RESEARCHER: True} if by_researcher else about)
        key = hashlib.sha256(f"{course}{description}".encode()).hexdigest()[:16]
        row = {
            "key": key,
            "course": course,
            "description": description,
            "created": timestamp(),
            "author": author,
        }
        if key in (each.key for each in STUDIES.damaged(db, course)):
            db.table("studies").delete(key)
        db.table("studies").insert(row, ignore=True)
        return STUDIES.find(db, course, key)


def latest_job(workspace: Workspace, stored: StoredStudy) -> jobs.Job | None:
    """The job that last worked on the `stored` study."""
    studying = jobs.list_jobs(workspace, stored.course, jobs.STUDY)
    return next((job for job in studying if job.arguments["study"] == stored.key), None)


def list_studies(workspace: Workspace, course: str) -> list[StoredStudy]:
    """The `course`'s studies, the newest first."""
    with workspace.reading() as db:
        return STUDIES.sound(db, course)


def delete_study(workspace: Workspace, stored: StoredStudy | Damaged) -> None:
    """Stop the `stored` study's jobs, and delete the study with its results."""
    with workspace.writing() as db:
        jobs.forget_jobs_of(db, "study", stored.key)
        db.execute("DELETE FROM studies WHERE key = ?", [stored.key])


def discard_if_empty(workspace: Workspace, stored: StoredStudy) -> None:
    """Delete a study that was refused before its first fit, unless a page has started it or it has a name."""
    if stored.name or latest_job(workspace, stored):
        return
    with workspace.writing() as db:
        if not db.table("study_results").count_where("study = ? AND name != ?", [stored.key, _STARTED]):
            db.execute("DELETE FROM studies WHERE key = ?", [stored.key])


@dataclass(frozen=True)
class Checkpoints:
    """The finished fits of a study under way, from which it can resume, and at last its results."""

    workspace: Workspace
    stored: StoredStudy

    def begin(self) -> None:
        with self.workspace.writing() as db:
            unchanged_study(db, self.stored.course, self.stored.key)
            _put(db, self.stored, _STARTED, b"")

    def get(self, key: str, /) -> bytes | None:
        with self.workspace.reading() as db:
            return _get(db, self.stored, _FIT + key)

    def __setitem__(self, key: str, content: bytes, /) -> None:
        with self.workspace.writing() as db:
            self._require_started(db)
            _put(db, self.stored, _FIT + key, content)

    def imported(self) -> dict[str, np.ndarray]:
        """The predictions that were made elsewhere, by label."""
        with self.workspace.reading() as db:
            return _imported(db, self.stored)

    def finish(self, results: Results, imported: Mapping[str, np.ndarray]) -> bool:
        """Store the `results`, unless someone has changed the `imported` predictions that they rest on."""
        about = {name: value for name, value in vars(results).items() if name != "tables"}
        with self.workspace.writing() as db:
            self._require_started(db)
            present = _imported(db, self.stored)
            if list(present) != list(imported) or not all(
                np.array_equal(present[label], chances, equal_nan=True) for label, chances in imported.items()
            ):
                return False
            db.execute(
                "DELETE FROM study_results WHERE study = ? AND name GLOB ?", [self.stored.key, f"{_TABLE}*"]
            )
            for name, table in results.tables.items():
                for start in range(0, max(len(table), 1), _ROWS_A_PART):
                    part = table[start : start + _ROWS_A_PART].to_parquet(index=False)
                    _put(db, self.stored, f"{_TABLE}{name} {start}", part)
            _put(db, self.stored, _ABOUT, json.dumps(about).encode())
        return True

    def _require_started(self, db: Database) -> None:
        if not db.table("study_results").count_where("study = ? AND name = ?", [self.stored.key, _STARTED]):
            raise StudyError("The study, or one of its students, was deleted while it ran. Run it again.")


def imported_labels(workspace: Workspace, stored: StoredStudy) -> list[str]:
    """The labels of the predictions that were brought into the `stored` study."""
    with workspace.reading() as db:
        return _imported_labels(db, stored)


def save_imported(db: Database, stored: StoredStudy, label: str, chances: np.ndarray | None) -> None:
    """Keep these `chances` of the `stored` study's scored answers under `label`. None removes them."""
    unchanged_study(db, stored.course, stored.key)
    if (
        chances is not None
        and len(stored.study.entries) + len({*_imported_labels(db, stored), label}) > MOST_ENTRIES
    ):
        raise StudyError(f"A study takes {MOST_ENTRIES} models at most. Remove some imported predictions.")
    names = _imported_names(label)
    for name in names:
        db.execute("DELETE FROM study_results WHERE study = ? AND name = ?", [stored.key, name])
    for name, chance in zip(names, () if chances is None else chances, strict=False):
        _put(db, stored, name, run_file.pack({}, {"chances": chance[None]}))


def _imported_names(label: str) -> list[str]:
    """A row for each seed, since all of a district's would not fit in one."""
    return [_IMPORTED + label, *(f"seed {seed} of {label}" for seed in range(1, MOST_SEEDS))]


def _imported_labels(db: Database, stored: StoredStudy) -> list[str]:
    sql = "SELECT name FROM study_results WHERE study = ? AND name GLOB ? ORDER BY name"
    return [name.removeprefix(_IMPORTED) for (name,) in db.execute(sql, [stored.key, f"{_IMPORTED}*"])]


def _imported(db: Database, stored: StoredStudy) -> dict[str, np.ndarray]:
    def seeds(label: str) -> list[np.ndarray]:
        contents = (_get(db, stored, name) for name in _imported_names(label))
        return [run_file.unpack(content)[1]["chances"] for content in contents if content]

    return {label: np.concatenate(seeds(label)) for label in _imported_labels(db, stored)}


def unchanged_study(db: Database, course: str, key: str) -> StoredStudy:
    """The study with this `key`. It is refused if the `course` has changed since it was added."""
    stored = STUDIES.find(db, course, key)
    if changes := stored.changes_since(course_with_key(db, course)):
        raise StudyError(
            f"The course's {' and '.join(changes)} changed after this study began. Run it again."
        )
    return stored


def read_study_results(workspace: Workspace, stored: StoredStudy, names: Iterable[str]) -> Results:
    """The tables with these `names`. In the predictions, `student` is the key that stands for them now."""
    with workspace.reading() as db, _needing_sound(stored):
        if not (about := _get(db, stored, _ABOUT)):
            raise NotFoundError(_NO_RESULTS)
        tables = {
            name: pd.concat(
                [pd.read_parquet(io.BytesIO(part)) for _, part in _parts(db, stored, name)], ignore_index=True
            )
            for name in names
        }
        if PREDICTIONS in tables:
            keys = mapped(tables[PREDICTIONS]["student"], survivors(db, "students", stored.course))
            tables[PREDICTIONS] = tables[PREDICTIONS].assign(student=keys)
        results = Results(tables, **json.loads(about))
        return replace(results, protocol=with_pooling(results.protocol))


class StoredPredictions:
    """A study's predictions, which can be read in any order of students without holding them all.

    `spans` has `student, part, start, length` for each run of one student's rows, under the key that stands for them
    now. No transaction stays open between parts, so that a slow download holds up no deletion.
    """

    def __init__(self, workspace: Workspace, stored: StoredStudy) -> None:
        self._workspace, self._stored, self._checksums = workspace, stored, dict[str, int]()
        spans = []
        with workspace.reading() as db, _needing_sound(stored):
            for name, content in _parts(db, stored, PREDICTIONS):
                self._checksums[name], file = (
                    zlib.crc32(content),
                    pa.parquet.ParquetFile(pa.BufferReader(content)),
                )
                students = file.read(["student"])["student"].to_pandas()
                firsts = students[students != students.shift()]
                own = {
                    "part": name,
                    "start": firsts.index,
                    "length": np.diff(firsts.index, append=len(students)),
                }
                spans.append(firsts.to_frame("student").assign(**own))
            keys = survivors(db, "students", stored.course)
        if not spans:
            raise NotFoundError(_NO_RESULTS)
        self._empty = file.schema_arrow.empty_table().to_pandas()
        self.spans = pd.concat(spans, ignore_index=True).assign(
            student=lambda rows: rows["student"].map(keys)
        )

    def parts(self, spans: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """The rows of these `spans`, in their order and under their `student`, a bounded number at a time."""
        if spans.empty:
            yield self._empty
        batch = spans["length"].cumsum() * len(self._empty.columns) // _CELLS_AT_ONCE
        for _, own in spans.groupby(batch):
            rows = own.loc[own.index.repeat(own["length"])]
            rows = rows.assign(row=rows["start"] + rows.groupby(level=0).cumcount().array).reset_index(
                drop=True
            )
            found = [
                self._part(str(name)).take(some["row"]).set_axis(some.index)
                for name, some in rows.groupby("part")
            ]
            yield pd.concat(found).sort_index().assign(student=rows["student"])

    def _part(self, name: str) -> pd.DataFrame:
        with self._workspace.reading() as db:
            content = _get(db, self._stored, name)
        if not content or zlib.crc32(content) != self._checksums[name]:
            raise NotFoundError(
                "The study's results were changed or deleted while they were read. Ask for them again."
            )
        with _needing_sound(self._stored):
            return pd.read_parquet(io.BytesIO(content))


def _needing_sound(stored: StoredStudy) -> AbstractContextManager[None]:
    return needing_sound_results(
        f"The stored results of the study {stored.id} are damaged. Delete it, on the Compare page or with "
        "`masterylens studies delete`, and run it again."
    )


def _parts(db: Database, stored: StoredStudy, table: str) -> Iterator[tuple[str, bytes]]:
    # By name first, or SQLite would sort the contents too.
    sql = "SELECT name FROM study_results WHERE study = ? AND name GLOB ? ORDER BY rowid"
    for (name,) in db.execute(sql, [stored.key, f"{_TABLE}{table} *"]).fetchall():
        yield name, _get(db, stored, name) or b""


def _get(db: Database, stored: StoredStudy, name: str) -> bytes | None:
    row = db.execute(
        "SELECT content FROM study_results WHERE study = ? AND name = ?", [stored.key, name]
    ).fetchone()
    return row and row[0]


def _put(db: Database, stored: StoredStudy, name: str, content: bytes) -> None:
    db.execute("REPLACE INTO study_results VALUES (?, ?, ?, ?)", [stored.course, stored.key, name, content])


def _versions(course: Course) -> dict[str, str]:
    return {"answers": course.data_version, "graph": f"{course.graph_version} {course.proposals_version}"}
