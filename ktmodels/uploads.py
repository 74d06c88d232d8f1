"""Any file that a user brings: a graph, or a table."""

from ktmodels.data.readers import Reading, ReadOptions, Source, read_file
from ktmodels.data.readers.options import NO_OPTIONS
from ktmodels.graph.files import read_graph_file


def read_upload(source: Source, options: ReadOptions = NO_OPTIONS, *, table: str | None = None) -> Reading:
    """Without `table`, what the file holds is recognised."""
    return read_graph_file(source, options) or read_file(source, options, table=table)
