"""A course's answers: one immutable Parquet file an import."""

import hashlib
from collections.abc import Mapping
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
        voided = frozenset(statement for row in rows for statement in row["voids"].splitlines())
        return cls(tuple(files), tuple(merged_ids(db, course).items()), zone, tuple(local), voided)

    @property
    def merged(self) -> Mapping[str, str]:
        return dict(self.merges)

    def answers(self) -> pd.DataFrame | None:
        """As one coded table, under the ids that their files gave, with `occurrence` and `batch`. None if empty."""
        return AnswerReader().answers(self)


class AnswerReader:
    """Reads each file once, however often it is asked for a course's answers while further files are added."""

    def __init__(self) -> None:
        self._files: tuple[StoredFile, ...] = ()
        self._combined: pd.DataFrame | None = None

    def answers(self, imports: Imports) -> pd.DataFrame | None:
        """As `Imports.answers`."""
        if imports.files[: len(self._files)] != self._files:
            self._files, self._combined = (), None
        new = list(enumerate(imports.files))[len(self._files) :]
        additions = ((batch, file.answers(), file.overlaps) for batch, file in new)
        self._files, self._combined = imports.files, combine(self._combined, additions)
        if self._combined is None or not len(answers := standing(self._combined, imports.voided)):
            return None
        return without_copies(answers, imports.merged)


def read_imports(db: Database, course: str) -> list[dict]:
    """The rows of the `course`'s imports, oldest first. An import has the key of the action that made it."""
    return list(db.query("SELECT * FROM imports WHERE course = ? ORDER BY rowid", [course]))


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
