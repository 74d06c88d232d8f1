"""Text columns as categories. Millions of answers name only thousands of ids, and numbers are quick."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ktmodels.data.parallel import by_stretch, in_parallel


def arrow_text(column: pd.Series) -> pa.ChunkedArray:
    """Without a copy."""
    text = pa.array(column.astype("str")).cast(pa.large_string())  # pandas can be set to keep another kind.
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def coded_column(column: pd.Series) -> pd.Categorical:
    """The categories are in order of first appearance."""
    encoded = arrow_text(column).dictionary_encode().combine_chunks()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    names = pd.Index(pd.array(encoded.dictionary, dtype="str"))
    return pd.Categorical.from_codes(codes.to_numpy(), names, validate=False)


def decoded_column(column: pd.Categorical) -> pd.api.extensions.ExtensionArray:
    places = pa.array(column.codes, mask=column.codes < 0 if column.codes.min(initial=0) < 0 else None)
    return pd.array(pa.array(column.categories.astype("str")).take(places), dtype="str")


def coded(table: pd.DataFrame) -> pd.DataFrame:
    texts = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.StringDtype)]
    columns = in_parallel(coded_column, [table[name] for name in texts], size=len(table))
    return table.assign(**dict(zip(texts, columns, strict=True)))


def decoded(table: pd.DataFrame) -> pd.DataFrame:
    names = _coded_names(table)
    columns = in_parallel(decoded_column, [table[name].array for name in names], size=len(table))
    # A Series is taken as it is, where an array would be copied.
    texts = (pd.Series(column, index=table.index, copy=False) for column in columns)
    return table.assign(**dict(zip(names, texts, strict=True)))


def coded_alike(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """So that one code means one text in all of the tables."""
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
    """Old categories keep their codes, so columns that were coded alike stay so."""
    known = column.categories.append(pd.Index(list(names.values()), dtype="str")).unique()
    codes = known.get_indexer(column.categories.to_series().replace(dict(names)))
    return _recoded(column, codes, pd.CategoricalDtype(known))


def without_unused(table: pd.DataFrame) -> pd.DataFrame:
    """Without the categories that no row has."""
    return table.assign(**{name: _only_used(table[name].array) for name in _coded_names(table)})


def _only_used(column: pd.Categorical) -> pd.Categorical:
    used = np.zeros(len(column.categories) + 1, dtype=bool)
    by_stretch(lambda rows: used.put(column.codes[rows], True), len(column))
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
