"""A course's concepts, its questions, and the tags between them.

What a person or a table of its own has set is `firm`: a column beside the answers does not overwrite it.
"""

from collections.abc import Iterable
from itertools import chain

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import CONCEPT_SEPARATOR, QUESTION_COLUMNS
from ktmodels.store.merges import survivors
from ktmodels.store.workspace import new_key, query_table


def read_concepts(db: Database, course: str) -> pd.DataFrame:
    sql = """SELECT key, concept, domain, description FROM concepts
        WHERE course = ? AND merged_into = '' ORDER BY rowid"""
    return query_table(db, sql, course).astype("str")


def concept_names(db: Database, course: str) -> dict[str, str]:
    """Each key's own name, merged or not."""
    return dict(db.execute("SELECT key, concept FROM concepts WHERE course = ? ORDER BY rowid", [course]))


def read_tags(db: Database, course: str) -> dict[str, list[str]]:
    """Each question's concepts, as keys. Questions with the same tags share one list."""
    survivor = survivors(db, "concepts", course)
    tags = dict(db.execute("SELECT question, tags FROM questions WHERE course = ? ORDER BY rowid", [course]))
    keys = {
        joined: list(dict.fromkeys(survivor[key] for key in joined.split())) for joined in set(tags.values())
    }
    return {question: keys[joined] for question, joined in tags.items()}


def read_questions(db: Database, course: str) -> pd.DataFrame:
    sql = "SELECT question, text FROM questions WHERE course = ? ORDER BY rowid"
    questions, names = query_table(db, sql, course), concept_names(db, course)
    joined = [CONCEPT_SEPARATOR.join(map(names.__getitem__, keys)) for keys in read_tags(db, course).values()]
    questions.insert(1, "concepts", joined)
    return questions.astype("str")


def concept_keys(
    db: Database, course: str, names: Iterable[str], *, distinct: bool = False
) -> dict[str, str]:
    """The key for each name, adding concepts that are new. A concept still answers to its former names.

    A name that differs from a known one only in letter case is that concept, unless the names are `distinct`
    (they come from a list of concepts) and both spellings are among them.
    """
    wanted = list(dict.fromkeys(names))
    survivor = survivors(db, "concepts", course)
    former = db.execute("SELECT name, concept FROM former_names WHERE course = ? ORDER BY rowid", [course])
    own = ((name, key) for key, name in concept_names(db, course).items())
    exact = {name: survivor[key] for name, key in (*former, *own)}
    claimed = set(wanted) if distinct else set()
    folded = {name.casefold(): key for name, key in reversed(exact.items()) if name not in claimed}
    for name in wanted:
        if name in exact:
            continue
        if name.casefold() not in folded:
            folded[name.casefold()] = key = new_key()
            db.execute("INSERT INTO concepts (key, course, concept) VALUES (?, ?, ?)", [key, course, name])
        exact[name] = folded.pop(name.casefold()) if distinct else folded[name.casefold()]
    return {name: exact[name] for name in wanted}


def save_concepts(db: Database, course: str, concepts: pd.DataFrame, *, firm: bool) -> None:
    """An empty cell leaves what is stored."""
    keys = concepts["concept"].map(concept_keys(db, course, concepts["concept"], distinct=firm))
    for column in ("domain", "description"):
        db.conn.executemany(
            f"""UPDATE concepts SET {column} = :value, firm = max(firm, :firm)
            WHERE key = :key AND (:firm OR NOT firm OR {column} = '')""",
            (
                {"key": key, "value": value, "firm": firm}
                for key, value in zip(keys, concepts[column], strict=True)
                if value
            ),
        )


def save_questions(db: Database, course: str, questions: pd.DataFrame, *, firm: bool) -> None:
    """Given concepts replace a question's tags. An empty cell leaves what is stored."""
    sql = "SELECT question, firm FROM questions WHERE course = ?"
    is_firm = dict(db.execute(sql, [course]))
    rows = [
        (question, text, cell if firm or not is_firm.get(question) else "")
        for question, cell, text in zip(*(questions[name].tolist() for name in QUESTION_COLUMNS), strict=True)
        if cell or text or question not in is_firm
    ]
    names = {cell: cell.split(CONCEPT_SEPARATOR) for *_, cell in rows if cell}
    keys = concept_keys(db, course, chain.from_iterable(names.values()))
    tags = {cell: " ".join(map(keys.__getitem__, own)) for cell, own in names.items()}
    db.conn.executemany(
        """INSERT INTO questions (key, course, question, text, tags, firm) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (course, question) DO UPDATE SET text = coalesce(nullif(excluded.text, ''), text),
            tags = coalesce(nullif(excluded.tags, ''), tags), firm = iif(excluded.tags = '', firm, excluded.firm)""",
        (
            (new_key(), course, question, text, tags.get(cell, ""), firm and bool(cell))
            for question, text, cell in rows
        ),
    )
