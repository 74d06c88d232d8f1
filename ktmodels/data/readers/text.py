"""A file's bytes as text."""

import re
from dataclasses import dataclass, field

import charset_normalizer

from ktmodels.errors import UnusableFileError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# A table copied from a chat or a README comes with one.
_CODE_FENCE = re.compile(r"```\w*")
_WINDOWS_NOTE = "Read the text as Windows-1252. If letters look wrong, save the file as “CSV UTF-8”."


@dataclass(frozen=True)
class Text:
    name: str
    text: str = field(repr=False)
    notes: tuple[str, ...] = ()


def decode(name: str, content: bytes) -> Text:
    # A sample of one byte turns off the guessing by language, which can mistake short UTF-8 for another code.
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, steps=1, chunk_size=4, threshold=1e9, preemptive_behaviour=False
    ).best()
    if decoded is None or "\0" in str(decoded).rstrip("\0"):
        raise UnusableFileError(
            f"{name} is not CSV text in a known encoding, an Excel workbook or a Parquet file. "
            "Save it as “CSV UTF-8”."
        )
    text = str(decoded)
    if fence := _CODE_FENCE.match(text):
        text = text[fence.end() :].rstrip().removesuffix("```")
    return Text(name, text, (_WINDOWS_NOTE,) if decoded.encoding == "cp1252" else ())
