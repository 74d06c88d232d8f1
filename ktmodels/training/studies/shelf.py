"""Where finished fits are stored, so that a study can resume. A fit's key covers its data and split."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Protocol

from ktmodels.data.saving import save_files


class Shelf(Protocol):
    """A store of bytes by key, like those of Python's `shelve`. A dict will do."""

    def get(self, key: str, /) -> bytes | None: ...

    def __setitem__(self, key: str, content: bytes, /) -> None: ...


@dataclass(frozen=True)
class Folder:
    """A shelf in the folder at `path`. Each fit is one file, with its predictions and no student's id."""

    path: str | PathLike[str]

    def get(self, key: str, /) -> bytes | None:
        file = Path(self.path, f"{key}.zip")
        return file.read_bytes() if file.exists() else None

    def __setitem__(self, key: str, content: bytes, /) -> None:
        Path(self.path).mkdir(mode=0o700, parents=True, exist_ok=True)
        save_files({Path(self.path, f"{key}.zip"): content})
