"""The user's answers to the questions that an ambiguous file raises."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ktmodels.errors import UserError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
POINT, COMMA = "point", "comma"
SOURCE_FIRST, TARGET_FIRST, NO_DIRECTION = "source-first", "target-first", "none"

CHOICES = {
    "date_order": (DAY_FIRST, MONTH_FIRST),
    "time_unit": ("seconds", "milliseconds", "days"),
    "decimal": (POINT, COMMA),
    "direction": (SOURCE_FIRST, TARGET_FIRST, NO_DIRECTION),
}


@dataclass(frozen=True)
class ReadOptions:
    """`CHOICES` has the values of those options that take only a few.

    mapping: field -> column, in place of the guess. "" leaves the field out.
    sheet: the name of a workbook's sheet.
    date_order: how to read 01/02/2026.
    time_unit: what a numeric time counts: seconds or milliseconds since 1970, or a spreadsheet's days.
    max_score: full credit, for scores that have no maximum of their own.
    right: which of a result column's two values means a right answer.
    decimal: the decimal mark, for numbers such as 1,234.
    direction: which end of an edge is learned first.
    """

    mapping: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    max_score: float | None = None
    right: str | None = None
    decimal: str | None = None
    direction: str | None = None

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise UserError(f"The {option.replace('_', ' ')} is {' or '.join(choices)}, not “{value}”.")
        if self.max_score is not None and not 0 < self.max_score < math.inf:
            raise UserError(f"The maximum score must be a number above 0, not {self.max_score}.")


NO_OPTIONS = ReadOptions()
