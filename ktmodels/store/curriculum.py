"""A course's concepts and their levels, its questions and tags, and its edges with the votes on them.

What a person or a table of its own has set is `firm`: a column beside the answers does not overwrite it.
"""

from collections.abc import Callable, Iterable
from itertools import chain

import pandas as pd
from sqlite_utils import Database

from ktmodels.data.form import ACCEPTED, PROPOSED, QUESTION_COLUMNS, REJECTED, SET_ASIDE
from ktmodels.data.lists import join_list, split_list
from ktmodels.graph.rules import edge_identity, with_statuses
from ktmodels.store.journal import question_rows, survivors
from ktmodels.store.workspace import new_key, query_table

IMPORTED, DRAWN, SIMULATOR = "import", "person", "simulator"
# Where a merge of concepts makes two edges one, the first of these speaks for both.
_STRENGTH = {ACCEPTED: 0, REJECTED: 1, PROPOSED: 2, SET_ASIDE: 3, "": 4}
_TEXTS = ("key", "source", "target", "kind", "given", "origin", "model", "reason")
# A deleted concept keeps its row, so that the deletion can be undone. It has this as its `merged_into`.
DELETED = "deleted"
# An exported origin names the model after one of these.
_PROPOSED_BY = r"^(built-in|endpoint): (.+)"
CHANGED = "set by a reviewer"
_LEVEL_TEXTS = ("key", "concept", "domain", "model", "reason", "reviewer", "decided")


def read_concepts(db: Database, course: str) -> pd.DataFrame:
    """The `course`'s concepts that are not merged into another, as `key, concept, domain, description`."""
    sql = """SELECT key, concept, domain, description FROM concepts
        WHERE course = ? AND merged_into = '' ORDER BY rowid"""
    return query_table(db, sql, course).astype("str")


def concept_names(db: Database, course: str) -> dict[str, str]:
    """Each key's own name, also if it is merged or deleted."""
    rows = db.execute("SELECT key, concept FROM concepts WHERE course = ? ORDER BY rowid", [course])
    # Such a row holds its key after its name, which leaves the name free for another concept.
    return {key: name.removesuffix(key) for key, name in rows}


def present_concepts(db: Database, course: str) -> dict[str, str]:
    """Each concept's key, and the key that stands for it after merges. What is deleted is left out."""
    sql = "SELECT key FROM concepts WHERE course = ? AND merged_into = ?"
    deleted = {key for (key,) in db.execute(sql, [course, DELETED])}
    return {key: now for key, now in survivors(db, "concepts", course).items() if now not in deleted}


def read_tags(db: Database, course: str) -> dict[str, list[str]]:
    """Each question's concepts, as keys. Questions with the same tags share one list."""
    present = present_concepts(db, course)
    tags = dict(db.execute("SELECT question, tags FROM questions WHERE course = ? ORDER BY rowid", [course]))
    keys = {
        joined: list(dict.fromkeys(present[key] for key in joined.split() if key in present))
        for joined in set(tags.values())
    }
    return {question: keys[joined] for question, joined in tags.items()}


def read_questions(db: Database, course: str) -> pd.DataFrame:
    """The `course`'s questions, as `question, concepts, text, options, key`."""
    # A teacher's key stands in for the file's key that it replaced.
    sql = """SELECT question, text, options, ifnull((
            SELECT option FROM key_changes WHERE (course, question, file_key) = (q.course, q.question, q.answer_key)
            AND undone IS NULL AND NOT keeps_old ORDER BY rowid DESC
        ), answer_key) AS key FROM questions q WHERE course = ? ORDER BY rowid"""
    questions, names = query_table(db, sql, course), concept_names(db, course)
    tags = list(map(tuple, read_tags(db, course).values()))
    cells = {keys: join_list(map(names.__getitem__, keys)) for keys in set(tags)}
    questions.insert(1, "concepts", [cells[keys] for keys in tags])
    return questions.astype("str")


def concept_keys(
    db: Database, course: str, names: Iterable[str], *, distinct: bool = False
) -> dict[str, str]:
    """The key for each name, adding concepts that are new. A concept answers to former names that are free.

    A name that differs from a known one only in letter case is that concept, unless the names are `distinct`
    (they come from a list of concepts) and both spellings are among them.
    """
    wanted = list(dict.fromkeys(names))
    present, own = present_concepts(db, course), concept_names(db, course)
    former = db.execute("SELECT name, concept FROM former_names WHERE course = ? ORDER BY rowid", [course])
    earlier = {
        name: present[key] for name, key in (*former, *zip(own.values(), own, strict=True)) if key in present
    }
    current = {name: key for key, name in own.items() if present.get(key) == key}
    exact = current | {name: key for name, key in earlier.items() if name not in current}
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


def insert_concepts(db: Database, course: str, names: Iterable[str], domain: str = "") -> list[str]:
    """Add and return those of `names` that no concept has now, in any letter case. A former name counts as free."""
    taken, new = {name.casefold() for name in read_concepts(db, course)["concept"]}, dict[str, str]()
    for name in names:
        if name.casefold() not in taken:
            new.setdefault(name.casefold(), name)
    db.conn.executemany(
        "INSERT INTO concepts (key, course, concept, domain) VALUES (?, ?, ?, ?)",
        [(new_key(), course, name, domain) for name in new.values()],
    )
    return list(new.values())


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
    columns = [
        questions[name].tolist() if name in questions else [""] * len(questions) for name in QUESTION_COLUMNS
    ]
    is_firm = dict(question_rows(db, course, "question, firm", columns[0]))
    rows = [
        (question, *about, cell if firm or not is_firm.get(question) else "")
        for question, cell, *about in zip(*columns, strict=True)
        if cell or any(about) or question not in is_firm
    ]
    if not rows:
        return
    known = set(concept_names(db, course).values())
    names = {
        cell: [cell] if cell in known else split_list(cell) for cell in dict.fromkeys(row[-1] for row in rows)
    }
    keys = concept_keys(db, course, chain.from_iterable(names.values()))
    tags = {cell: " ".join(map(keys.__getitem__, own)) for cell, own in names.items()}
    updates = ", ".join(
        f"{column} = coalesce(nullif(excluded.{column}, ''), {column})"
        for column in ("text", "options", "answer_key", "tags")
    )
    db.conn.executemany(
        f"""INSERT INTO questions (key, course, question, text, options, answer_key, tags, firm)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (course, question) DO UPDATE SET {updates}, firm = iif(excluded.tags = '', firm, excluded.firm)""",
        ((new_key(), course, *row, tags[cell], firm and bool(cell)) for *row, cell in rows),
    )


def read_edges(db: Database, course: str) -> pd.DataFrame:
    """The `course`'s edges as `with_statuses` gives them, with `origin, model, reason`. A cycle raises CycleError."""
    edges = _with_speakers(db, course)
    distinct = edges[(edges["key"] == edges["speaker"]) & (edges["source"] != edges["target"])]
    decisions = _decisions(db, course, edges)
    votes, rulings = decisions[~decisions["ruling"]], decisions[decisions["ruling"]]
    return with_statuses(distinct.drop(columns="speaker"), votes, rulings).reset_index(drop=True)


def with_typed_text(edges: pd.DataFrame, changed: Callable[[list[str]], list[str]]) -> pd.DataFrame:
    """The `edges` with the reasons and origins that people gave `changed`.

    A model's stay. It has heard of no student, and repeats concepts' names, by which an expert could try some out.
    """
    edges, by_people = edges.copy(), edges["model"] == ""
    is_typed = by_people & ~edges["origin"].isin([IMPORTED, DRAWN, SIMULATOR])
    for column, rows in (("reason", by_people), ("origin", is_typed)):
        edges.loc[rows, column] = pd.array(changed(edges.loc[rows, column].tolist()), "str")
    return edges


def read_decisions(db: Database, course: str) -> pd.DataFrame:
    """Each reviewer's latest vote on an edge that is not undone, and each edge's latest ruling.

    The columns are `edge, reviewer, verdict, note, created, action, ruling`.
    """
    return _decisions(db, course, _with_speakers(db, course))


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
    named = about["origin"].str.extract(_PROPOSED_BY).set_axis(["origin", "model"], axis="columns")
    about = named[about["model"] == ""].combine_first(about)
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


def read_levels(db: Database, course: str) -> pd.DataFrame:
    """`key, concept, domain, level, status, proposed, model, confidence, reason, reviewer, decided`.

    One row for each concept. `level` is the one that stands, and is missing where none does. `status` is
    empty where nothing was proposed or decided.
    """
    sql = """SELECT key, concept, domain, iif(decided != '', chosen, proposed) AS level,
            proposed, model, confidence, reason, reviewer, decided
        FROM concepts LEFT JOIN concept_levels USING (key, course)
        WHERE course = ? AND merged_into = '' ORDER BY concepts.rowid"""
    types = dict.fromkeys(_LEVEL_TEXTS, "str") | {"level": "Int64", "proposed": "Int64", "confidence": float}
    levels = query_table(db, sql, course).astype(types).fillna(dict.fromkeys(_LEVEL_TEXTS, ""))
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


def _with_speakers(db: Database, course: str) -> pd.DataFrame:
    edges = query_table(db, "SELECT * FROM edges WHERE course = ? ORDER BY rowid", course).drop(
        columns="course"
    )
    names = concept_names(db, course)
    present = {key: names[now] for key, now in present_concepts(db, course).items()}
    edges = edges.assign(source=edges["source"].map(present), target=edges["target"].map(present))
    edges = edges.dropna(subset=["source", "target"])
    edges = edges.astype(dict.fromkeys(_TEXTS, "str") | {"confidence": float})
    by_strength = edges.sort_values("given", key=lambda given: given.map(_STRENGTH), kind="stable")[::-1]
    speakers = dict(zip(_identities(by_strength), by_strength["key"], strict=True))
    return edges.assign(speaker=pd.array([speakers[identity] for identity in _identities(edges)], "str"))


def _identities(edges: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(map(edge_identity, *(edges[column].tolist() for column in ("source", "target", "kind"))))


def _decisions(db: Database, course: str, edges: pd.DataFrame) -> pd.DataFrame:
    sql = """SELECT edge, person AS reviewer, verdict, note, created, action, ruling FROM decisions
        JOIN actions ON actions.key = action WHERE decisions.course = ? AND undone IS NULL
        ORDER BY decisions.rowid"""
    rows = query_table(db, sql, course)
    rows = rows.astype(dict.fromkeys(rows, "str") | {"ruling": bool})
    rows["edge"] = rows["edge"].map(edges.set_index("key")["speaker"]).astype("str")
    # An edge has one ruling, whichever owner gave it.
    replaced = rows.assign(reviewer=rows["reviewer"].mask(rows["ruling"])).duplicated(
        ["edge", "reviewer"], "last"
    )
    return rows[~replaced & rows["edge"].notna()].reset_index(drop=True)
