"""A course's answers: one immutable Parquet file an import."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from sqlite_utils import Database

from ktmodels.data.coding import coded, decoded
from ktmodels.data.matching.answers import combine, standing, without_copies
from ktmodels.data.zones import UTC
from ktmodels.store.courses import course_with_key
from ktmodels.store.files import needing_sound_file, write_durably
from ktmodels.store.students import merged_ids
from ktmodels.store.workspace import Workspace, new_key

_SUBFOLDER = "imports"
_LARGEST_DICTIONARY = 2**26  # bytes; beyond it, Parquet spells out every id


class StoredFile(NamedTuple):
    """`overlaps` says that it may repeat answers of earlier ones."""

    path: Path
    checksum: str
    overlaps: bool

    @classmethod
    def of(cls, workspace: Workspace, row: Mapping[str, Any]) -> Self:
        return cls(workspace.path(_SUBFOLDER, row["file"]), row["checksum"], row["overlaps"])

    def answers(self) -> pd.DataFrame:
        """Coded."""
        with needing_sound_file(self.path):
            content = self.path.read_bytes()
            if self.checksum and self.checksum != hashlib.sha256(content).hexdigest():
                raise ValueError("its checksum does not match")
            source = pa.BufferReader(content)
            columns = pyarrow.parquet.read_metadata(source).schema
            texts = [column.name for column in columns if column.physical_type == "BYTE_ARRAY"]
            with pyarrow.parquet.ParquetFile(source, read_dictionary=texts) as file:
                return file.read().to_pandas(ignore_metadata=True, split_blocks=True)

    def quizzes(self) -> list[str]:
        """The names of its assessments, without reading the rest."""
        with needing_sound_file(self.path), pyarrow.parquet.ParquetFile(self.path) as file:
            if "assessment" not in file.schema.names:
                return []
            return list(file.read(["assessment"])["assessment"].unique().drop_null().to_pylist())


@dataclass(frozen=True)
class Imports:
    """All that a course's answers depend on: the files, merges, `voided` statements and the zone of `local` files.

    Those are numbered from 0, and their times give no zone. That is taken to hold where it was not recorded.
    """

    files: tuple[StoredFile, ...]
    merges: tuple[tuple[str, str], ...]
    zone: str
    local: tuple[int, ...]
    voided: frozenset[str]

    @classmethod
    def of(cls, workspace: Workspace, db: Database, course: str) -> Self:
        rows, zone = read_imports(db, course), course_with_key(db, course).zone
        files = (StoredFile.of(workspace, row) for row in rows)
        local = (batch for batch, row in enumerate(rows) if not row["zoned"] and zone != UTC)
        return cls(tuple(files), tuple(merged_ids(db, course).items()), zone, tuple(local), _voided(rows))

    @property
    def merged(self) -> Mapping[str, str]:
        return dict(self.merges)

    def answers(self) -> pd.DataFrame | None:
        """As one coded table, under the ids that their files gave, with `occurrence` and `batch`. None if empty."""
        return _standing(_combined(None, self.files), self.voided, self.merged)


class AnswerReader:
    """A course's answers while further files are added in the transaction `db`. Each import is looked at once."""

    def __init__(self, workspace: Workspace, db: Database, course: str) -> None:
        self._workspace, self._db, self._course = workspace, db, course
        self._count = 0
        self._combined: pd.DataFrame | None = None
        self.voided = set[str]()

    def answers(self) -> pd.DataFrame | None:
        """As `Imports.answers`. It brings the `voided` statements up to date too."""
        rows = read_imports(self._db, self._course, skip=self._count)
        files = [StoredFile.of(self._workspace, row) for row in rows]
        self._combined = _combined(self._combined, files, self._count)
        self._count += len(rows)
        self.voided |= _voided(rows)
        return _standing(self._combined, self.voided, merged_ids(self._db, self._course))


def _voided(rows: Iterable[Mapping[str, Any]]) -> frozenset[str]:
    return frozenset(statement for row in rows for statement in row["voids"].splitlines())


def _combined(
    earlier: pd.DataFrame | None, files: Iterable[StoredFile], first: int = 0
) -> pd.DataFrame | None:
    return combine(
        earlier, ((batch, file.answers(), file.overlaps) for batch, file in enumerate(files, first))
    )


def _standing(
    combined: pd.DataFrame | None, voided: Collection[str], merged: Mapping[str, str]
) -> pd.DataFrame | None:
    if combined is None or not len(answers := standing(combined, voided)):
        return None
    return without_copies(answers, merged)


def read_imports(db: Database, course: str, *, skip: int = 0) -> list[dict]:
    """The rows of the `course`'s imports, oldest first. An import has the key of the action that made it."""
    sql = "SELECT * FROM imports WHERE course = ? ORDER BY rowid LIMIT -1 OFFSET ?"
    return list(db.query(sql, [course, skip]))


def stored_answers(workspace: Workspace, db: Database, course: str) -> pd.DataFrame | None:
    return Imports.of(workspace, db, course).answers()


def write_packed(workspace: Workspace, content: bytes) -> dict[str, str]:
    """Returns the cells that name the file, for a row of the transaction under way."""
    file = f"{new_key()}.parquet"
    write_durably(workspace.path(_SUBFOLDER, file), content)
    return {"file": file, "checksum": hashlib.sha256(content).hexdigest()}


def packed(answers: pd.DataFrame) -> bytes:
    """The `answers` as Parquet, in which coded columns read back as text. Unused categories are written too."""
    answers = coded(answers) if len(answers) else decoded(answers)  # No categories have no type.
    texts = list(answers.select_dtypes("category"))
    columns = [pa.array(column) for _, column in answers.items()]
    fields = [
        pa.field(name, column.type, nullable=column.null_count > 0)
        for name, column in zip(answers, columns, strict=True)
    ]
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(
        pa.table(columns, schema=pa.schema(fields)),
        sink,
        use_dictionary=texts,
        column_encoding=dict.fromkeys(
            answers.select_dtypes(["integer", "datetimetz"]), "DELTA_BINARY_PACKED"
        ),
        dictionary_pagesize_limit=_LARGEST_DICTIONARY,
        compression={name: "none" if name in texts else "snappy" for name in answers},
        write_statistics=False,
        store_schema=False,
    )
    return bytes(sink.getvalue())
