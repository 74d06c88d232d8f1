"""Numbers, values and lists as they read in a sentence."""

import math
import unicodedata
from collections.abc import Iterable

_LONGEST_QUOTE = 60


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """An estimate is never shown as a certain 0% or 100%."""
    return f"{min(max(share, 0.01), 0.99):.0%}"


def out_of(marks: float, possible: float) -> str:
    """Such as "12.5/15"."""
    return "/".join(f"{number:.2f}".rstrip("0").rstrip(".") for number in (marks, possible))


def points(change: float, low: float, high: float) -> str:
    size, least, most = (round(100 * share) for share in (change, low, high))
    return f"{size:+} point{'s' * (abs(size) != 1)} (likely {least:+} to {most:+})"


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(math.ceil(seconds), "second")
    return counted(round(seconds / 60), "minute")


def composed(text: str) -> str:
    """Return `text` with its accents joined to their letters, and with plain spaces for no-break ones."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def quoted(value: object) -> str:
    # JSON can spell half a character, which no page or terminal takes.
    text = " ".join(str(value).encode(errors="backslashreplace").decode().split())
    return f"“{text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + '…'}”"


def listed(values: Iterable[object], most: int = 30) -> str:
    quotes = [quoted(value) for value in values]
    rest = f" and {len(quotes) - most:,} more" if len(quotes) > most else ""
    return ", ".join(quotes[:most]) + rest
