"""Text in blocks of whole lines, which can be parsed side by side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from ktmodels.data.parallel import in_parallel
from ktmodels.data.readers import limits
from ktmodels.data.readers.text import Text
from ktmodels.errors import UnusableFileError

BLOCK_BYTES = 2 * limits.MEGABYTE

_BREAK = re.compile(rb"\r\n|[\r\n]")


@dataclass(frozen=True)
class Block:
    content: bytes = field(repr=False)  # the whole file's
    start: int
    end: int
    first_line: int
    lines: int

    @property
    def view(self) -> memoryview:
        return memoryview(self.content)[self.start : self.end]

    @property
    def text(self) -> str:
        return str(self.view, "utf-8")

    def holds(self, part: bytes) -> bool:
        return self.content.find(part, self.start, self.end) >= 0


def split_blocks(file: Text, start: int = 0) -> list[Block]:
    """From the byte `start`. Refuses too long a line, or too many."""
    content, spans = file.content, list(_spans(file, start))
    counts = in_parallel(lambda span: _count_lines(content, *span), spans, size=len(content))
    limits.check_shape(file.name, sum(counts), 1)
    firsts = accumulate(counts, initial=1)
    return [
        Block(content, *span, first, count) for span, first, count in zip(spans, firsts, counts, strict=False)
    ]


def long_row(name: str, line: int) -> UnusableFileError:
    return UnusableFileError(
        f"{name}, line {line}: the row has more than {limits.MAX_LINE_BYTES // limits.MEGABYTE} MB, which is the "
        "limit. Check that the file is a table, with a line for each row."
    )


def _spans(file: Text, start: int) -> Iterator[tuple[int, int]]:
    content = file.content
    while start < len(content):
        aim = start + BLOCK_BYTES
        line = max(start, content.rfind(b"\n", start, aim) + 1)
        line = max(line, content.rfind(b"\r", line, aim) + 1)
        found = _BREAK.search(content, aim, line + limits.MAX_LINE_BYTES + len(b"\r\n"))
        if (found.start() if found else len(content)) - line > limits.MAX_LINE_BYTES:
            raise long_row(file.name, 1 + (_count_lines(content, 0, line) if line else 0))
        end = found.end() if found else len(content)
        yield start, end
        start = end


def _count_lines(content: bytes, start: int, end: int) -> int:
    codes = np.frombuffer(content, np.uint8, end - start, start)
    breaks = codes == ord("\n")
    if content.find(b"\r", start, end) >= 0:
        breaks[:-1] |= (codes[:-1] == ord("\r")) & ~breaks[1:]
    # The last line counts, with or without its break.
    return int(np.count_nonzero(breaks[:-1])) + 1
