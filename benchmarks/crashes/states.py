"""All that a workspace holds, in a form that is equal for two that went through the same steps."""

import io
import json
import re
import sqlite3
import tempfile
import zlib
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import pyarrow.parquet

from benchmarks.crashes.scenarios import LEAVER, LEAVER_NAME, NEW_BACKUP, REPORT
from ktmodels.store import jobs
from ktmodels.store.restoring import restore
from ktmodels.store.workspace import Workspace
from ktmodels.training import run_file

State = dict[str, str]

# Jobs are checked by themselves, and replies are a cache that is filled call by call.
_SKIPPED_TABLES = ("jobs", "replies")
_SKIPPED_COLUMNS = ("revision", "report", "since")
_KEY = re.compile(r"\b(?:[0-9a-f]{16})+\b")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*\+00:00")
_OTHER_FILES = re.compile(
    r"catalogue\.(lock|sqlite(-wal|-shm)?)|sample\.lock|models\.json|(logs|sign-outs)/.*"
)


class HarmError(Exception):
    """Something is lost, half done or left behind."""


def state_of(folder: Path) -> State:
    """Opens the workspace in `folder`, and raises HarmError unless it is sound."""
    state = _contents(Workspace.open(folder / "workspace"))
    if (folder / NEW_BACKUP).exists():
        with tempfile.TemporaryDirectory() as elsewhere:
            state["backup"] = str(_contents(Workspace(restore(folder / NEW_BACKUP, elsewhere).folder)))
    for name in (REPORT, "workspace/models.json"):
        state[name] = (folder / name).read_text("utf-8") if (folder / name).exists() else ""
    state["sign-outs"] = str(len(list(folder.glob("workspace/sign-outs/*"))))
    return state


def require(condition: object, harm: str) -> None:
    if not condition:
        raise HarmError(harm)


def _contents(workspace: Workspace) -> State:
    with closing(sqlite3.connect(workspace.catalogue)) as db:
        require(db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "The catalogue is damaged")
        require(not db.execute("PRAGMA foreign_key_check").fetchall(), "A row refers to one that is gone")
        schema = db.execute("SELECT type, name, sql FROM sqlite_master ORDER BY name").fetchall()
        db.row_factory = lambda cursor, row: {
            column[0]: _described(cell) if isinstance(cell, bytes) else cell
            for column, cell in zip(cursor.description, row, strict=True)
            if column[0] not in _SKIPPED_COLUMNS
        }
        tables = {
            name: db.execute(f"SELECT * FROM {name}").fetchall()
            for kind, name, _ in schema
            if kind == "table"
        }
    tables["study_results"].sort(key=lambda row: row["name"])  # Resuming a study writes some again.
    state = {name: str(rows) for name, rows in tables.items() if name not in _SKIPPED_TABLES}
    imports = [f"imports/{row['file']}" for row in tables["imports"]]
    runs = [f"runs/{row['key']}.zip" for row in tables["runs"]]
    paths = (path for path in workspace.folder.rglob("*") if path.is_file())
    files = {path.relative_to(workspace.folder).as_posix(): path.read_bytes() for path in paths}
    require(files.keys() >= {*imports, *runs}, "A file is lost")
    strays = [name for name in files.keys() - {*imports, *runs} if not _OTHER_FILES.fullmatch(name)]
    require(not strays, f"A file that nothing names is left: {strays}")
    state["answers"] = str([zlib.crc32(_answers(files[name])) for name in imports])
    state["models"] = str([_described(files[name]) for name in runs])
    state["schema"] = str(schema)
    state["traces"] = str(
        [any(text.encode() in file for file in files.values()) for text in (LEAVER, LEAVER_NAME)]
    )
    for course in tables["courses"]:
        for job in jobs.list_jobs(workspace, course["key"], jobs.TRAIN):
            require(job.status != jobs.RUNNING, "A dead job shows as running")
            require(
                job.status != jobs.DONE or f"runs/{job.outcome}.zip" in runs, "A finished job's run is gone"
            )
    return _without_chance(state)


@lru_cache(256)
def _answers(content: bytes) -> bytes:
    return str(pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().to_pydict()).encode()


@lru_cache(256)
def _described(content: bytes) -> object:
    """Results and runs hold timings, so they only have to be whole and of the same shape."""
    if content.startswith(b"PAR1"):
        return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read().shape
    if content.startswith(b"PK"):
        return sorted(run_file.unpack(content)[1])
    return content and sorted(json.loads(content))


def _without_chance(state: State) -> State:
    """Keys are random, so each is numbered by its first appearance. Times are left out."""
    numbers: dict[str, str] = {}
    return {
        name: _KEY.sub(lambda key: numbers.setdefault(key[0], f"#{len(numbers)}"), _TIME.sub("time", text))
        for name, text in state.items()
    }
