"""The table of edges between concepts."""

import pandas as pd

from ktmodels.data.form import CORRELATION, EDGE_COLUMNS, EDGE_STATUSES, PREREQUISITE
from ktmodels.data.readers.curriculum import reject_separators
from ktmodels.data.readers.fields import EARLIER_NAMES, LATER_NAMES, key, keys
from ktmodels.data.readers.mapping import require, settle_mapping
from ktmodels.data.readers.options import NO_DIRECTION, SOURCE_FIRST, TARGET_FIRST, ReadOptions
from ktmodels.data.readers.reading import Reading
from ktmodels.data.readers.rows import Rows
from ktmodels.data.readers.sheet import Sheet
from ktmodels.errors import AmbiguityError, UnusableFileError
from ktmodels.wording import counted, quoted

# "requires" and "depends on" are absent: as a kind they point from the later concept to the earlier.
_KINDS = {
    **dict.fromkeys(
        (PREREQUISITE, "prerequisites", "prereq", "pre-requisite", "prerequisite of"), PREREQUISITE
    ),
    **dict.fromkeys((CORRELATION, "correlated", "related", "undirected"), CORRELATION),
    "": "",
}


def read_edges(sheet: Sheet, options: ReadOptions) -> Reading:
    mapping = settle_mapping(sheet, "edges", options.mapping)
    require(sheet, mapping, "source", "target")
    rows = Rows(sheet, mapping, options)
    rows.skip_closing_total()
    for end in ("source", "target"):
        if key(mapping[end]) in keys(f"{EARLIER_NAMES} {LATER_NAMES}"):
            # A list of concepts with their prerequisites leaves the first ones empty.
            rows.skip(rows.lines[rows[end] == ""], f"It has nothing in {rows.column(end)}.")
    for end in ("source", "target"):
        rows.reject_empty(end)
        reject_separators(rows, end)
    rows.skip(rows.lines[rows["source"] == rows["target"]], "It joins a concept to itself.")
    rows.reject_values("kind", ~rows.keywords("kind").isin(_KINDS), expected="prerequisite or correlation")
    statuses = rows.keywords("status").isin(["", *EDGE_STATUSES])
    rows.reject_values("status", ~statuses, expected="proposed, accepted or rejected")
    return rows.reading("edges", edges=_each_once(rows, _directed(rows)))


def _directed(rows: Rows) -> pd.DataFrame:
    kinds = rows.keywords("kind").map(_KINDS).astype("str")
    edges = pd.DataFrame({field: rows[field] for field in EDGE_COLUMNS})
    edges = edges.assign(kind=kinds, status=rows.keywords("status"))
    if (kinds == CORRELATION).all():
        return edges
    direction = rows.options.direction or _plain_direction(rows, kinds)
    if unstated := int((kinds == "").sum()):
        kind = CORRELATION if direction == NO_DIRECTION else PREREQUISITE
        edges["kind"] = kinds.replace("", kind)
        rows.notes.append(f"Read {counted(unstated, 'edge')} without a kind as {kind}.")
    if (directed := edges["kind"] == PREREQUISITE).any():
        if direction == TARGET_FIRST:
            edges.loc[directed, ["source", "target"]] = edges.loc[directed, ["target", "source"]].to_numpy()
        first = rows.column("target" if direction == TARGET_FIRST else "source")
        rows.notes.append(f"In a prerequisite, the concept in {first} is learned first.")
    return edges


def _plain_direction(rows: Rows, kinds: pd.Series) -> str:
    source, target = key(rows.mapping["source"]), key(rows.mapping["target"])
    named = source in keys(f"source {EARLIER_NAMES}") or target in keys(f"target {LATER_NAMES}")
    chosen = {"source", "target"} <= set(rows.options.mapping)
    # Among correlations, an empty kind may be one more of them.
    doubtful = (kinds == "") & (kinds == CORRELATION).any()
    if (named or (chosen and (kinds != "").all())) and not doubtful.any():
        return SOURCE_FIRST
    line = (doubtful if doubtful.any() else kinds != CORRELATION).idxmax()
    one, other = quoted(rows["source"][line]), quoted(rows["target"][line])
    raise AmbiguityError(
        f"{rows.place(line)} joins {one} and {other}. In such rows, which is learned first?",
        option="direction",
        choices={
            SOURCE_FIRST: f"{one}, in {rows.column('source')}",
            TARGET_FIRST: f"{other}, in {rows.column('target')}",
            **({NO_DIRECTION: "Neither: they are only related"} if (kinds == "").any() else {}),
        },
    )


def _each_once(rows: Rows, edges: pd.DataFrame) -> pd.DataFrame:
    source, target = edges["source"], edges["target"]
    turned = (edges["kind"] == CORRELATION) & (source > target)
    canonical = edges.assign(source=source.mask(turned, target), target=target.mask(turned, source))
    repeated = canonical.duplicated()
    if (disputed := canonical.duplicated(["source", "target", "kind"]) & ~repeated).any():
        line = disputed.idxmax()
        raise UnusableFileError(
            f"{rows.place(line, 'status')}: the edge from {quoted(source[line])} to {quoted(target[line])} "
            "has another status on an earlier row. Keep one row for each edge."
        )
    rows.skip(edges.index[repeated], "It repeats an earlier edge.")
    return edges[~repeated].reset_index(drop=True)
