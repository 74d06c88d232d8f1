"""Zip archives that are not workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ktmodels.data.readers import limits
from ktmodels.data.readers.source import Source
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import listed

_ENTRY_MARK = b"PK\x01\x02"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".xls", ".ods", ".parquet", ".gz"}
_PROGSNAP_TABLE = "MainTable.csv"


@dataclass(frozen=True)
class Archive:
    name: str
    content: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if self.content.count(_ENTRY_MARK) > limits.MAX_ARCHIVE_FILES:
            raise UnusableFileError(
                f"{self.name} holds more than {limits.MAX_ARCHIVE_FILES:,} files, which is the limit. "
                "Unpack it, and import the table inside."
            )

    def is_workbook(self) -> bool:
        with self._opened() as archive:
            return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())

    def paths(self) -> list[PurePosixPath]:
        """The files that could hold data, without those that macOS adds."""
        with self._opened() as archive:
            paths = map(PurePosixPath, archive.namelist())
        return [path for path in paths if path.suffix.lower() in _DATA_SUFFIXES and path.name[0] != "."]

    def member(self, path: PurePosixPath) -> Source:
        with self._opened() as archive:
            entry = next(entry for entry in archive.infolist() if PurePosixPath(entry.filename) == path)
            if entry.flag_bits & 1:
                raise UnusableFileError(f"{self.name} has a password. Unpack it, and import the file inside.")
            # Only these stop unpacking at the size asked for.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnusableFileError(
                    f"{self.name} is packed in an unusual way. Unpack it, and import the file inside."
                )
            limit = limits.unpacked_limit(len(self.content), limits.MAX_UNPACKED_BYTES)
            limits.check_size(self.name, entry.file_size, limit, unpacked=True)
            # Asking for the stated size keeps a false one from unpacking to more.
            with archive.open(entry) as stream:
                return Source(path.name, stream.read(entry.file_size))

    def chosen(self, wanted: str | None) -> Source:
        """The wanted file, or the one that plainly holds the data."""
        paths = self.paths()
        if not paths:
            raise UnusableFileError(f"{self.name} is a zip archive with no table in it. Export CSV or Excel.")
        named = [path for path in paths if (wanted or _PROGSNAP_TABLE) in (str(path), path.name)]
        if len(likely := named or paths) > 1:
            raise AmbiguityError(
                f"{self.name} holds the files {listed(likely)}. Which should be read?",
                option="sheet",
                choices={str(path): str(path) for path in likely},
            )
        return self.member(likely[0])

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError) as error:
            raise UnusableFileError(
                f"{self.name} is a damaged or incomplete workbook or zip archive. Download or save it again."
            ) from error
