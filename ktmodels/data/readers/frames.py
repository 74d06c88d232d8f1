"""Tables whose columns have types: Parquet files and pandas DataFrames."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ktmodels.data.readers import limits
from ktmodels.data.readers.cells import as_text, per_value
from ktmodels.data.readers.options import POINT
from ktmodels.data.readers.sheet import Grid, Sheet, with_header
from ktmodels.errors import UnusableFileError

PARQUET_MARK = b"PAR1"

# Left to itself, pandas turns whole numbers with gaps into floats, and rounds long ids.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(name: str, content: bytes) -> Sheet:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=16_384):
            batches.append(batch)
            size += batch.nbytes
            limits.check_size(name, size, limits.MAX_UNPACKED_BYTES, unpacked=True)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        frame = table.to_pandas(ignore_metadata=True, types_mapper=_NULLABLE.get)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnusableFileError(
            f"{name} is a damaged or incomplete Parquet file. Download or export it again."
        ) from error
    return read_frame(name, frame.loc[:, ~frame.columns.str.startswith("__index_level_")])


def read_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Rows are numbered from 1, whatever the index. A named index counts as columns."""
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    limits.check_shape(name, *frame.shape)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    columns = {place: _text(column) for place, (_, column) in enumerate(frame.items())}
    grid = Grid(name, pd.DataFrame(columns, index=frame.index), "row", POINT)
    return with_header(grid, [as_text(header) for header in frame.columns])


def _text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_object_dtype(column):
        return _spelled(column)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return _arrow_text(column.dt.tz_convert(None)).add("Z").fillna("")
    if pd.api.types.is_datetime64_dtype(column) or pd.api.types.is_integer_dtype(column):
        return _arrow_text(column).fillna("")
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str").fillna("")
    return per_value(column, _spelled)


def _spelled(values: pd.Series) -> pd.Series:
    return pd.Series([as_text(value) for value in values.array], index=values.index, dtype="str")


def _arrow_text(column: pd.Series) -> pd.Series:
    return pd.Series(pd.array(pa.array(column).cast(pa.large_string()), dtype="str"), index=column.index)
