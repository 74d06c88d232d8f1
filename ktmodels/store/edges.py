"""The edges of a course's graph, and the votes on them."""

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED, PROPOSED, REJECTED
from ktmodels.graph.rules import edge_identity, settle
from ktmodels.store.curriculum import concept_keys, concept_names
from ktmodels.store.merges import survivors
from ktmodels.store.workspace import new_key, query_table

IMPORTED, DRAWN, SIMULATOR = "import", "person", "simulator"
# Where a merge of concepts makes two edges one, the first of these speaks for both.
_STRENGTH = {ACCEPTED: 0, REJECTED: 1, PROPOSED: 2, "": 3}
_TEXTS = ("key", "source", "target", "kind", "given", "origin", "model", "reason")


def read_edges(db: Database, course: str) -> pd.DataFrame:
    """As `settle` gives them, with `origin, model, reason`. Raises CycleError where people's edges form one."""
    edges = _with_speakers(db, course)
    distinct = edges[(edges["key"] == edges["speaker"]) & (edges["source"] != edges["target"])]
    settled = settle(distinct.drop(columns="speaker"), _votes(db, course, edges))
    return settled.reset_index(drop=True)


def read_votes(db: Database, course: str) -> pd.DataFrame:
    """`edge, reviewer, verdict, note, created`: each reviewer's latest decision that is not undone."""
    return _votes(db, course, _with_speakers(db, course))


def edge_keys(db: Database, course: str) -> dict[tuple[str, ...], str]:
    """The key of every edge that there is or was, by its `edge_identity` in concepts' present names."""
    edges = _with_speakers(db, course)
    return dict(zip(_identities(edges), edges["speaker"], strict=True))


def save_edges(db: Database, course: str, edges: pd.DataFrame, *, origin: str) -> None:
    """Store edges under the status that they are `given`. Votes on one that is known still outrank it.

    `edges` may have the columns `origin`, `model`, `confidence` and `reason`.
    """
    keys = concept_keys(db, course, edges[["source", "target"]].to_numpy().ravel())
    names, stored = concept_names(db, course), edge_keys(db, course)
    about = edges.reindex(columns=["origin", "model", "reason"]).astype("str").fillna("")
    confidence = pd.to_numeric(edges.reindex(columns=["confidence"])["confidence"], errors="coerce")
    rows = edges[["source", "target", "kind", "given"]].join(about).assign(confidence=confidence.clip(0, 1))
    for row in rows.to_dict("records"):
        source, target = keys[row["source"]], keys[row["target"]]
        key = stored.setdefault(edge_identity(names[source], names[target], row["kind"]), new_key())
        db.execute(
            """INSERT INTO edges
            VALUES (:key, :course, :source, :target, :kind, :given, :origin, :model, :confidence, :reason)
            ON CONFLICT DO UPDATE SET given = :given,
                origin = iif(given = '', :origin, origin), model = iif(given = '', :model, model),
                confidence = coalesce(confidence, :confidence), reason = coalesce(nullif(reason, ''), :reason)""",
            row
            | {"key": key, "course": course, "source": source, "target": target}
            | {"origin": row["origin"] or origin},
        )


def _with_speakers(db: Database, course: str) -> pd.DataFrame:
    edges = query_table(db, "SELECT * FROM edges WHERE course = ? ORDER BY rowid", course).drop(
        columns="course"
    )
    names = concept_names(db, course)
    present = {key: names[survivor] for key, survivor in survivors(db, "concepts", course).items()}
    edges = edges.assign(source=edges["source"].map(present), target=edges["target"].map(present))
    edges = edges.astype(dict.fromkeys(_TEXTS, "str") | {"confidence": float})
    by_strength = edges.sort_values("given", key=lambda given: given.map(_STRENGTH), kind="stable")[::-1]
    speakers = dict(zip(_identities(by_strength), by_strength["key"], strict=True))
    return edges.assign(speaker=pd.array([speakers[identity] for identity in _identities(edges)], "str"))


def _identities(edges: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(map(edge_identity, *(edges[column].tolist() for column in ("source", "target", "kind"))))


def _votes(db: Database, course: str, edges: pd.DataFrame) -> pd.DataFrame:
    sql = """SELECT edge, person AS reviewer, verdict, note, created FROM decisions
        JOIN actions ON actions.key = action WHERE decisions.course = ? AND undone IS NULL
        ORDER BY decisions.rowid"""
    votes = query_table(db, sql, course).astype("str")
    votes["edge"] = votes["edge"].map(edges.set_index("key")["speaker"]).astype("str")
    return votes.drop_duplicates(["edge", "reviewer"], keep="last").reset_index(drop=True)
