"""What the Data page shows of a file while names are hidden. Any of its cells, sheets or names can be a student's."""

import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any, Self

import streamlit as st

from components.server.streamlit_internals import UploadedFile
from components.shell import selection
from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.data.readers import Sheet
from ktmodels.data.readers.parts import letters
from ktmodels.data.readers.picture import HIDDEN_CELL, is_usual_heading

# A cell may have quotation marks of its own, even unmatched ones, so a quote runs to the last that closes it.
_QUOTE = re.compile(r"“((?:“[^“”]*”|.)*?)”(?![^“]*”)", re.DOTALL)
# Two notes give marks without quoting them, and a class can tell whose row, or whose best mark, that is.
_MARKS = re.compile(r"(?<=marks make ).*? is -?[0-9.]*[0-9]|(?<=highest marks: )[0-9., ]*[0-9]")
# The uploader draws its own list, before the server has heard of a file.
_WITHOUT_FILE_NAMES = """<style>
[data-testid=stFileChipName], [data-testid=stFileChipImagePreview] {display: none}
</style>"""


def are_hidden() -> bool:
    return selection.chosen("names") == HIDDEN


def hide_in_uploader() -> None:
    if are_hidden():
        st.html(_WITHOUT_FILE_NAMES)


def choice(
    widget: Callable[..., Any],
    label: str,
    shown: Mapping[str, str],
    default: str | None,
    *,
    key: str,
    **looks: Any,
) -> Any:
    """A select box or radio `widget` over the keys of `shown`, whose labels change when names are hidden.

    A browser goes on showing the label that was chosen, so each state has its own widget, which takes over the value.
    """
    own, other = (f"{key}_hidden", key) if are_hidden() else (key, f"{key}_hidden")
    start, options = st.session_state.get(other, default), list(shown)
    return widget(
        label, options, options.index(start) if start in shown else None, shown.__getitem__, key=own, **looks
    )


def headings(sheet: Sheet) -> dict[str, str]:
    """How to show each column's heading. Where students have columns, the headings are their names."""
    return {
        column: f"Column {letters(place)}" if are_hidden() and not is_usual_heading(column) else column
        for column, place in zip(sheet.cells.columns, sheet.places, strict=True)
    }


@dataclass(frozen=True)
class Discretion:
    """Makes messages about some files fit to show. `numbers` has the place of each file, by its name."""

    numbers: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of_uploads(cls, uploads: Sequence[UploadedFile]) -> Self:
        """A message names an archive's member as it would a file."""
        numbered = list(enumerate(uploads, 1))
        members = {name: number for number, upload in numbered for name in _members(upload)}
        return cls(members | {upload.name: number for number, upload in numbered})

    @classmethod
    def of_names(cls, names: Iterable[str]) -> Self:
        return cls({name: number for number, name in enumerate(names, 1)})

    def shown(self, message: object) -> str:
        """While names are hidden, the `message` has no file's name and no mark, and quotes only usual headings."""
        text = str(message)
        if not are_hidden():
            return text
        if self.numbers:
            names = "|".join(map(re.escape, sorted(self.numbers, key=len, reverse=True)))
            text = re.sub(names, lambda name: f"File {self.numbers[name[0]]}", text)
        text = _MARKS.sub(HIDDEN_CELL, text)
        return _QUOTE.sub(lambda quote: quote[0] if is_usual_heading(quote[1]) else HIDDEN_CELL, text)


def _members(upload: UploadedFile) -> list[str]:
    if are_hidden():
        with (
            suppress(zipfile.BadZipFile, ValueError, NotImplementedError),
            zipfile.ZipFile(BytesIO(upload.getvalue())) as archive,
        ):
            return [PurePosixPath(name).name for name in archive.namelist() if PurePosixPath(name).suffix]
    return []
