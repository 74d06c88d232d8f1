"""Pairs of concepts to be judged: is the source a prerequisite of the target?"""

import pandas as pd

from ktmodels.data.readers.files import read_sheet
from ktmodels.data.readers.mapping import guess_mapping, require, settle_mapping
from ktmodels.data.readers.options import NO_OPTIONS
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.source import Source
from ktmodels.errors import UnusableFileError


def read_pairs(source: Source) -> pd.DataFrame:
    """`domain, source, target` for every row, in order and with repeats. The domain is optional."""
    sheet = read_sheet(source, table="edges")
    mapping = settle_mapping(sheet, "edges", {"kind": "", "status": ""})
    require(sheet, mapping, "source", "target")
    if domain := guess_mapping(sheet, "concepts").get("domain"):
        mapping["domain"] = domain
    rows = Rows(sheet, mapping, NO_OPTIONS)
    # A row left out would put the results out of step with the file.
    unusable = sheet.overlong.union(rows.lines[(rows["source"] == "") | (rows["target"] == "")])
    if len(unusable):
        raise UnusableFileError(
            f"{rows.place(unusable[0])} does not hold one source and one target. Fill in both, and put "
            "quotation marks around any name that contains the separator."
        )
    pairs = pd.DataFrame({field: rows[field] for field in ("domain", "source", "target")})
    return pairs.reset_index(drop=True)
