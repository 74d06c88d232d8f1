"""A file's name and bytes, from a disk or an upload."""

import gzip
import io
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

from ktmodels.data.readers import limits
from ktmodels.errors import UnusableFileError

_GZIP_MARK = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes = field(repr=False)

    @classmethod
    def from_path(cls, path: str | PathLike[str]) -> Self:
        file = Path(path).expanduser()
        try:
            if file.is_dir():
                raise UnusableFileError(f"{file} is a folder. Name a file inside it.")
            limits.check_size(file.name, file.stat().st_size, limits.MAX_FILE_BYTES)
            if file.is_file():
                return cls(file.name, file.read_bytes())
            with file.open("rb") as stream:
                return cls(file.name, _read_up_to(stream, file.name, limits.MAX_FILE_BYTES))
        except FileNotFoundError:
            raise UnusableFileError(f"There is no file {file}. Check its name and folder.") from None
        except OSError as error:
            raise UnusableFileError(f"{file} can't be opened: {error.strerror}.") from error

    def unpacked(self) -> bytes:
        """The content, without its gzip wrapping if it has one."""
        return self._unpacked

    @cached_property
    def _unpacked(self) -> bytes:
        limits.check_size(self.name, len(self.content), limits.MAX_FILE_BYTES)
        if not self.content.startswith(_GZIP_MARK):
            return self.content
        limit = limits.unpacked_limit(len(self.content), limits.MAX_UNPACKED_BYTES)
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(self.content)) as stream:
                return _read_up_to(stream, self.name, limit, unpacked=True)
        except (OSError, EOFError, zlib.error) as error:
            raise UnusableFileError(
                f"{self.name} is a damaged or incomplete gzip file. Download or export it again."
            ) from error


def _read_up_to(stream: io.BufferedIOBase, name: str, limit: int, *, unpacked: bool = False) -> bytes:
    # Counted as it comes, because neither a pipe nor gzip states its true size.
    content = io.BytesIO()
    while block := stream.read(16 * limits.MEGABYTE):
        content.write(block)
        limits.check_size(name, content.tell(), limit, unpacked=unpacked)
    return content.getvalue()
