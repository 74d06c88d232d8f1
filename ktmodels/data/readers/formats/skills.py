"""Skills as research logs write them."""

from collections.abc import Callable, Iterable

import pandas as pd

from ktmodels.data.form import CONCEPT_SEPARATOR
from ktmodels.data.readers.rows import Rows


def joined(names: Iterable[str]) -> str:
    """A `concepts` cell. A name can't hold the separator, so that becomes a slash."""
    tidied = (name.strip().replace(CONCEPT_SEPARATOR, "/") for name in names)
    return CONCEPT_SEPARATOR.join(dict.fromkeys(filter(None, tidied)))


def gather_skills(rows: Rows, split: Callable[[str], Iterable[str]] = lambda cell: [cell]) -> None:
    """Give each row all the skills that any row names for its question. `split` parts one cell's names."""
    if "concepts" not in rows:
        return
    pairs = pd.DataFrame({"question": rows["question"], "cell": rows["concepts"]}).drop_duplicates()
    named: dict[str, list[str]] = {}
    for question, cell in pairs.itertuples(index=False):
        named.setdefault(question, []).extend(split(cell))
    rows["concepts"] = rows["question"].map({question: joined(names) for question, names in named.items()})
