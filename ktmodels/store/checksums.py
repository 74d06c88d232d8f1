"""Telling that what goes into a backup is whole, and that what comes out of one is what went in.

A zip file's own checksums are renewed when it is edited. So a backup lists its own, of all that is too large or too
opaque for a restore to judge by reading it: runs and studies, with their results. An import has one in its row.
"""

import hashlib
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from ktmodels.store.answers import StoredFile
from ktmodels.store.files import needing_sound_file
from ktmodels.store.workspace import Workspace

CHECKSUMS = "checksums.json"
# By table, the order of its rows and their other columns. Rows that agree in the first share a checksum.
_ROWS = {
    "runs": (("key",), ("course", "report", "abilities", "concept_names")),
    "results": (("run", "analysis", "name"), ("course", "data_version", "content")),
    "studies": (("key",), ("course", "description")),
    "study_results": (("study", "name"), ("course", "content")),
}


@dataclass(frozen=True)
class Verdicts:
    """What a backup's `listed` checksums say of those that were `found`. Of a part that it doesn't list, nothing.

    A part is a file, as `runs/KEY.zip`, or the rows of one run or study, as `TABLE KEY`.
    """

    listed: Mapping[str, str]
    found: Mapping[str, str]

    def is_intact(self, *parts: str) -> bool:
        return all(part in self.listed for part in parts) and not self.is_edited(*parts)

    def is_edited(self, *parts: str) -> bool:
        return any(part in self.listed and self.listed[part] != self.found.get(part) for part in parts)


def row_checksums(db: Database) -> dict[str, str]:
    digests = {}
    for table, (order, others) in _ROWS.items():
        # As bytes, since a damaged cell may be no text.
        cells = ", ".join(f"CAST(ifnull({column}, '') AS BLOB)" for column in (*order, *others))
        for key, *rest in db.execute(f"SELECT {cells} FROM {table} ORDER BY {', '.join(order)}"):
            if (part := f"{table} {key.decode(errors='replace')}") not in digests:
                digests[part] = hashlib.sha256()
            for cell in rest:
                digests[part].update(hashlib.sha256(cell).digest())
    return {part: digest.hexdigest() for part, digest in digests.items()}


def file_checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Of the runs among the stored files with these `names`."""
    runs = (name for name in names if name.startswith("runs/"))
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in runs}


def import_files(workspace: Workspace, db: Database) -> dict[Path, StoredFile]:
    rows = db.query("SELECT file, checksum, overlaps FROM imports")
    return {file.path: file for file in (StoredFile.of(workspace, row) for row in rows)}


def check_file(path: Path, imports: Mapping[Path, StoredFile]) -> None:
    """Raise DamagedError unless the import or run at this `path` is whole. `imports` are the `import_files`."""
    if path in imports:
        imports[path].answers()
        return
    with needing_sound_file(path), zipfile.ZipFile(path) as run:
        if run.testzip():
            raise zipfile.BadZipFile
