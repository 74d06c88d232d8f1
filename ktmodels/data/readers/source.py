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
_USUAL_PACKING = 20
_BLOCK_BYTES = 16 * limits.MEGABYTE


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
                return cls(file.name, _read_pipe(stream, file.name))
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
                return _unpack(stream, self.name, limit, _USUAL_PACKING * len(self.content))
        except (OSError, EOFError, zlib.error) as error:
            raise UnusableFileError(
                f"{self.name} is a damaged or incomplete gzip file. Download or export it again."
            ) from error


def _read_pipe(stream: io.BufferedIOBase, name: str) -> bytes:
    content = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        content.write(block)
        limits.check_size(name, content.tell(), limits.MAX_FILE_BYTES)
    return content.getvalue()


def _unpack(stream: gzip.GzipFile, name: str, limit: int, likely_size: int) -> bytes:
    """Gzip does not state its true size. What passes the likely one is counted before it takes memory."""
    content, size = io.BytesIO(), 0
    while block := stream.read(_BLOCK_BYTES):
        size += len(block)
        limits.check_size(name, size, limit, unpacked=True)
        if size <= likely_size:
            content.write(block)
    if size > likely_size:
        stream.rewind()
        return stream.read(size)
    return content.getvalue()
