"""Files into the data form: `Source` -> `read_sheet` -> `read_table`, or `read_log` for all in one."""

from ktmodels.data.readers.fields import FIELDS
from ktmodels.data.readers.files import read_sheet
from ktmodels.data.readers.mapping import guess_mapping, guess_table
from ktmodels.data.readers.options import CHOICES, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.sheet import Sheet
from ktmodels.data.readers.source import Source
from ktmodels.data.readers.tables import read_log, read_table

__all__ = [
    "CHOICES",
    "FIELDS",
    "ReadOptions",
    "Reading",
    "Sheet",
    "Source",
    "guess_mapping",
    "guess_table",
    "read_log",
    "read_sheet",
    "read_table",
]
