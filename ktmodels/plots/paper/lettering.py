"""Text on paper: its sizes, its fonts, and how it is measured and broken into lines."""

import re
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import category, east_asian_width

import matplotlib as mpl
import matplotlib.style
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from ktmodels.graph.files.graphml import in_xml
from ktmodels.plots.text import as_typed

PIXEL = 0.5  # A laptop's page of 936 pixels is a paper's of 6.5 inches.
NORMAL, SMALL = 7.0, 6.0
LEADING = 1.2
INK = "#111111"
FONT = "DejaVu Sans"  # It comes with Matplotlib.
_LONGEST_WORD = 20  # letters; a longer one may be broken
_STYLE = {
    "font.size": NORMAL,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # So that text is measured as it is printed.
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "masterylens",
} | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK)
# Matplotlib's settings and fonts are shared by all threads.
_LOCK = threading.RLock()


class Words(NamedTuple):
    """Plain text and its look."""

    text: str
    size: float = NORMAL
    weight: str = "normal"
    style: str = "normal"
    colour: str | None = None

    @classmethod
    def of(cls, markup: object, size: float = NORMAL) -> "Words":
        """Read Plotly's `markup`. Only a tag around all of it counts, as a Matplotlib text has one look."""
        text = re.sub(r'<span data-rest="([^"]*)">…</span>', r"\1", str(markup))
        whole = re.fullmatch(r'<(b|i|span)(?: style="color:\s*([^";]*);?")?>[^<]*(?:<br>[^<]*)*</\1>', text)
        tag, colour = whole.groups() if whole else (None, None)
        looks = "bold" if tag == "b" else "normal", "italic" if tag == "i" else "normal"
        return cls(printable(as_typed(text)), size, *looks, colour)

    @property
    def looks(self) -> dict[str, Any]:
        return {"fontsize": self.size, "fontweight": self.weight, "fontstyle": self.style}

    @property
    def width(self) -> float:
        families = tuple(mpl.rcParams["font.family"])
        return self.size * max(_ems(line, self.weight, families) for line in self.text.split("\n"))

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1

    @property
    def height(self) -> float:
        return self.size * (1 + LEADING * (self.lines - 1))

    def within(self, room: float) -> "Words":
        """Break it into lines no wider than `room`, or than its longest word."""
        return self._replace(text="\n".join(self._broken(line, room) for line in self.text.split("\n")))

    def roughly_within(self, room: float) -> "Words":
        """Where the layout can make more room, lines that nearly fit are better left as they are."""
        return self if self.width <= 1.2 * room else self.within(room)

    def _broken(self, line: str, room: float) -> str:
        # Chinese and Japanese may be broken anywhere.
        words = "".join(" " if east_asian_width(letter) in "WF" else letter for letter in line).split()
        least = min(max(map(len, words), default=1), _LONGEST_WORD)
        broken, letters = self._replace(text=line), len(line)
        while broken.width > room and letters > least:
            letters = max(min(letters - 1, int(letters * (room / broken.width) ** 0.5)), least)
            broken = self._replace(text="\n".join(textwrap.wrap(line, letters)))
        return broken.text


@contextmanager
def lettering(text: str) -> Iterator[list[str]]:
    """Set Matplotlib up to measure and print `text`, and give the families of the fonts that it takes."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        families = [FONT, *_other_families(lacking(text))]
        # A notebook's own style must not reach the file.
        with mpl.style.context(["default", _STYLE | {"font.family": [*families, "sans-serif"]}]):
            yield families


def printable(text: str) -> str:
    """Without the control characters, which no font has and an SVG file may not hold."""
    return "\n".join(in_xml(" ".join(line.split())) for line in text.split("\n"))


def lacking(text: Iterable[str], families: Iterable[str] = (FONT,)) -> frozenset[str]:
    """Give the letters of `text` that none of the font `families` has."""
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    letters = (letter for letter in set(text) if category(letter)[0] not in "CZ")
    return frozenset(each for each in letters if not any(font.get_char_index(ord(each)) for font in fonts))


def is_true_type(family: str) -> bool:
    table = get_font(findfont(FontProperties(family=[family]))).get_sfnt_table("maxp")
    return table is not None and table["version"][0] == 1


@lru_cache(32)
def _other_families(letters: frozenset[str]) -> list[str]:
    """Find fonts of this computer that have the `letters`, such as Chinese ones, and make them known to Matplotlib."""
    found = []
    for path in sorted(findSystemFonts()) if letters else []:
        with suppress(RuntimeError, OSError):  # Not every file is a font that FreeType can scale.
            font = FT2Font(path)
            has = {letter for letter in letters if font.get_char_index(ord(letter))}
            if has and font.scalable and not re.search("Last ?Resort|Color", font.family_name):
                found.append((path, font.family_name, has))
    families: list[str] = []
    for _, family, has in sorted(found, key=lambda each: (-len(each[2]), "Serif" in each[1])):
        if has & letters:
            families.append(family)
            letters -= has
    # Matplotlib lists the fonts once, and so misses any that were installed later.
    known = {entry.fname for entry in fontManager.ttflist}
    for path, family, _ in found:
        if family in families and path not in known:
            fontManager.addfont(path)
    return families


@lru_cache(4096)
def _ems(line: str, weight: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), weight=weight, size=100)
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 100 if line else 0
