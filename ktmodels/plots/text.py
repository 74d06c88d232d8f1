"""Users' text in a figure: escaped, since Plotly reads markup, and cut to fit."""

import html
import re
import textwrap
from collections.abc import Iterable
from unicodedata import east_asian_width

PHONE_WIDTH = 350  # The pixels for which a `narrow` figure is laid out.
_DOLLAR = "&#36;"  # In a notebook, Plotly reads what is between two dollar signs as TeX.


def in_figure(text: str, width: int | None = None) -> str:
    """Escape `text` for Plotly's labels and tooltips, and cut it to `width` characters.

    What is cut stays in an attribute that Plotly ignores, so that a file of the figure has the whole text.
    """
    if width is not None and len(text) > width:
        rest = html.escape(text[width - 1 :]).replace("$", _DOLLAR)
        return f'{in_figure(text[: width - 1])}<span data-rest="{rest}">…</span>'
    return html.escape(text, quote=False).replace("$", _DOLLAR)


def as_typed(markup: str) -> str:
    """Undo `in_figure`, cuts included, and drop the rest of Plotly's `markup`."""
    lines = re.sub(r'<span data-rest="([^"]*)">…</span>', r"\1", markup).replace("<br>", "\n")
    return html.unescape(re.sub(r"<[^<>]*>", "", lines))


def label_width(labels: Iterable[str], most: int) -> int:
    """Guess generously how many pixels the widest of `labels` takes, when cut to `most` characters."""

    def pixels(character: str) -> int:
        return (
            12
            if east_asian_width(character) in ("W", "F")
            else 8
            if character.isupper() or character in "mw"
            else 6
        )

    return max((sum(map(pixels, label[:most])) for label in labels), default=0)


def wrapped(text: str) -> str:
    """Escape `text` and break it into at most four lines, for a tooltip."""
    return "<br>".join(map(in_figure, textwrap.wrap(text, 60, max_lines=4, placeholder="…")))
