"""A course's answers: one immutable Parquet file an import."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from sqlite_utils import Database

from ktmodels.data.coding import coded
from ktmodels.data.identity import combine, without_copies
from ktmodels.store.damage import needing_sound_file
from ktmodels.store.students import merged_ids
from ktmodels.store.workspace import Workspace, new_key, write_durably

SHELF = "imports"
_LARGEST_DICTIONARY = 2**26  # bytes; beyond it, Parquet spells out every id


@dataclass(frozen=True)
class Imports:
    """All that a course's answers depend on: each file with whether it overlaps earlier ones, and merges."""

    files: tuple[tuple[Path, bool], ...]
    merges: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, workspace: Workspace, db: Database, course: str) -> Self:
        files = ((workspace.path(SHELF, row["file"]), row["overlaps"]) for row in read_imports(db, course))
        return cls(tuple(files), tuple(merged_ids(db, course).items()))

    @property
    def merged(self) -> Mapping[str, str]:
        return dict(self.merges)

    def answers(self) -> pd.DataFrame | None:
        """As one coded table, under the ids that their files gave, with `occurrence` and `batch`."""
        if not self.files:
            return None
        return without_copies(
            combine((read_answers(path), overlaps) for path, overlaps in self.files), self.merged
        )


def read_imports(db: Database, course: str) -> list[dict]:
    """Oldest first. An import has the key of the action that made it."""
    return list(db.query("SELECT * FROM imports WHERE course = ? ORDER BY rowid", [course]))


def stored_answers(workspace: Workspace, db: Database, course: str) -> pd.DataFrame | None:
    return Imports.of(workspace, db, course).answers()


def write_answers(workspace: Workspace, answers: pd.DataFrame) -> str:
    """Returns the file's name, for a row of the transaction under way."""
    return write_packed(workspace, packed(answers))


def write_packed(workspace: Workspace, content: bytes) -> str:
    file = f"{new_key()}.parquet"
    write_durably(workspace.path(SHELF, file), content)
    return file


def packed(answers: pd.DataFrame) -> bytes:
    """As Parquet, in which coded columns read back as plain text. Every category is written, used or not."""
    answers = coded(answers)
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
        write_page_checksum=True,
        store_schema=False,
    )
    return bytes(sink.getvalue())


def read_answers(path: Path) -> pd.DataFrame:
    """One import's, coded."""
    with needing_sound_file(path):
        columns = pyarrow.parquet.read_metadata(path).schema
        texts = [column.name for column in columns if column.physical_type == "BYTE_ARRAY"]
        with pyarrow.parquet.ParquetFile(
            path, read_dictionary=texts, page_checksum_verification=True
        ) as file:
            return file.read().to_pandas(ignore_metadata=True, split_blocks=True)
