"""How the readers' messages quote, count and list."""

from collections.abc import Iterable

_LONGEST_QUOTE = 60


def quoted(value: object) -> str:
    text = " ".join(str(value).split())
    return f"“{text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + '…'}”"


def listed(values: Iterable[object], most: int = 30) -> str:
    quotes = [quoted(value) for value in values]
    rest = f" and {len(quotes) - most:,} more" if len(quotes) > most else ""
    return ", ".join(quotes[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
