"""Text columns as categories. Millions of answers name only thousands of ids, and numbers are quick."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa


def arrow_text(column: pd.Series) -> pa.ChunkedArray:
    """Return a text `column` as Arrow's large strings, without copying it."""
    text = pa.array(column.astype("str")).cast(pa.large_string())  # pandas can be set to keep another kind.
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def coded_column(column: pd.Series) -> pd.Categorical:
    """Code a text `column`, with its categories in order of first appearance."""
    return pd.Categorical.from_codes(*pd.factorize(column.astype("str")), validate=False)


def decoded_column(column: pd.Categorical) -> pd.api.extensions.ExtensionArray:
    """Return a coded `column` as text. `astype` would take a second on a district's answers."""
    places = pa.array(column.codes, mask=column.codes < 0 if column.codes.min(initial=0) < 0 else None)
    return pd.array(pa.array(column.categories.astype("str")).take(places), dtype="str")


def mapped(column: pd.Series, texts: Mapping[str, str] | pd.Series) -> pd.Series:
    """Return `column.map(texts)`, which would make a Python string of every row."""
    places, distinct = pd.factorize(column)
    found = pd.Series(distinct).map(texts).astype("str")
    return pd.Series(found.array.take(places, allow_fill=True), column.index, copy=False)


def coded(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its text columns as categories."""
    texts = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.StringDtype)]
    return table.assign(**{name: coded_column(table[name]) for name in texts})


def decoded(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its categorical columns as text."""
    # A Series is taken as it is, where an array would be copied.
    texts = {
        name: pd.Series(decoded_column(table[name].array), index=table.index, copy=False)
        for name in _coded_names(table)
    }
    return table.assign(**texts)


def coded_alike(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Code `tables` so that one code means the same text in all of them."""
    tables = [coded(table) for table in tables]
    for name in {name for table in tables for name in _coded_names(table)}:
        own = {place: table[name].array for place, table in enumerate(tables) if name in table}
        codes, names = pd.factorize(pd.concat([column.categories.to_series() for column in own.values()]))
        shared = pd.CategoricalDtype(names)
        for place, column in own.items():
            own_codes, codes = np.split(codes, [len(column.categories)])
            tables[place][name] = _recoded(column, own_codes, shared)
    return tables


def renamed(column: pd.Categorical, names: Mapping[str, str]) -> pd.Categorical:
    """Rename the values of `column` by `names`, which maps old to new.

    Old categories keep their codes, so columns that were coded alike stay so.
    """
    known = column.categories.append(pd.Index(list(names.values()), dtype="str")).unique()
    codes = known.get_indexer(column.categories.to_series().replace(dict(names)))
    return _recoded(column, codes, pd.CategoricalDtype(known))


def without_unused(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` without the categories that no row has."""
    return table.assign(**{name: _only_used(table[name].array) for name in _coded_names(table)})


def _only_used(column: pd.Categorical) -> pd.Categorical:
    """As `remove_unused_categories`, which sorts the codes and so takes a second on a district's answers."""
    used = np.zeros(len(column.categories) + 1, dtype=bool)
    used[column.codes] = True
    used = used[:-1]  # A gap's code is -1.
    return (
        column
        if used.all()
        else _recoded(column, used.cumsum() - 1, pd.CategoricalDtype(column.categories[used]))
    )


def _coded_names(table: pd.DataFrame) -> list[str]:
    return [name for name, kind in table.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]


def _recoded(column: pd.Categorical, codes: np.ndarray, kind: pd.CategoricalDtype) -> pd.Categorical:
    """`codes` has the new code of each old one."""
    unchanged = np.array_equal(codes, np.arange(len(codes)))
    new = column.codes if unchanged else np.append(codes, -1).astype(np.int32)[column.codes]
    return pd.Categorical.from_codes(new, dtype=kind, validate=False)
