"""Each concept's level: what a language model proposed, and what a reviewer made of it."""

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED, PROPOSED, REJECTED
from ktmodels.store.workspace import query_table

CHANGED = "set by a reviewer"
_TEXTS = ("key", "concept", "domain", "model", "reason", "reviewer", "decided")


def read_levels(db: Database, course: str) -> pd.DataFrame:
    """`key, concept, domain, level, status, proposed, model, confidence, reason, reviewer, decided`.

    One row for each concept. `level` is the one that stands, and is missing where none does. `status` is
    empty where nothing was proposed or decided.
    """
    sql = """SELECT key, concept, domain, iif(decided != '', chosen, proposed) AS level,
            proposed, model, confidence, reason, reviewer, decided
        FROM concepts LEFT JOIN concept_levels USING (key, course)
        WHERE course = ? AND merged_into = '' ORDER BY concepts.rowid"""
    types = dict.fromkeys(_TEXTS, "str") | {"level": "Int64", "proposed": "Int64", "confidence": float}
    levels = query_table(db, sql, course).astype(types).fillna(dict.fromkeys(_TEXTS, ""))
    status = pd.Series(CHANGED, levels.index).case_when(
        [
            ((levels["decided"] == "") & levels["level"].isna(), ""),
            (levels["decided"] == "", PROPOSED),
            (levels["level"].isna(), REJECTED),
            ((levels["level"] == levels["proposed"]).fillna(False).astype(bool), ACCEPTED),
        ]
    )
    levels.insert(4, "status", status)
    return levels


def standing_levels(db: Database, course: str, by: str = "concept") -> dict[str, int]:
    """The levels that are not rejected, by each concept's name or by its "key"."""
    sql = f"""SELECT {by}, iif(decided != '', chosen, proposed) AS level
        FROM concepts JOIN concept_levels USING (key, course)
        WHERE course = ? AND merged_into = '' AND level IS NOT NULL ORDER BY concepts.rowid"""
    return dict(db.execute(sql, [course]))
