"""A file's bytes as text."""

import codecs
import re
from dataclasses import dataclass, field
from functools import cached_property

import charset_normalizer
import numpy as np
import pyarrow as pa

from ktmodels.data.readers import limits
from ktmodels.data.readers.cells import with_bytes
from ktmodels.errors import UnusableFileError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# A table copied from a chat or a README comes with one.
_CODE_FENCE = re.compile(rb"```\w*")
_WINDOWS_NOTE = "Read the text as Windows-1252. If letters look wrong, save the file as “CSV UTF-8”."


@dataclass(frozen=True)
class Text:
    """`content` is UTF-8. A large table is parsed from that, and never becomes one string."""

    name: str
    content: bytes = field(repr=False)
    notes: tuple[str, ...] = ()

    @cached_property
    def opening(self) -> str:
        """Enough to recognise a format by."""
        return self.content[: limits.MAX_LINE_BYTES].decode(errors="ignore")


def decode(name: str, content: bytes) -> Text:
    notes: tuple[str, ...] = ()
    if not _is_utf8(content):
        # A sample of one byte turns off the guessing by language.
        decoded = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, steps=1, chunk_size=4, threshold=1e9, preemptive_behaviour=False
        ).best()
        if decoded is None:
            raise _not_text(name)
        content, notes = str(decoded).encode(), (_WINDOWS_NOTE,) if decoded.encoding == "cp1252" else ()
    content = content.removeprefix(codecs.BOM_UTF8)
    if (zero := content.find(b"\0")) >= 0 and content.count(b"\0", zero) < len(content) - zero:
        raise _not_text(name)
    if fence := _CODE_FENCE.match(content):
        content = content[fence.end() :].rstrip().removesuffix(b"```")
    return Text(name, content, notes)


def _is_utf8(content: bytes) -> bool:
    try:
        with_bytes(np.frombuffer(content, np.uint8), np.array([0, len(content)], np.int64)).validate(
            full=True
        )
    except pa.ArrowInvalid:
        return False
    return True


def _not_text(name: str) -> UnusableFileError:
    return UnusableFileError(
        f"{name} is not CSV text in a known encoding, an Excel workbook or a Parquet file. "
        "Save it as “CSV UTF-8”."
    )
