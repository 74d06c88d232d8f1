"""The concepts and domains that rows name beside their questions."""

import pandas as pd

from ktmodels.data.form import CONCEPT_COLUMNS, CONCEPT_SEPARATOR
from ktmodels.data.readers.rows import Rows
from ktmodels.wording import counted, quoted


def names_in(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(CONCEPT_SEPARATOR)))))


def _joined(cell: str) -> str:
    return CONCEPT_SEPARATOR.join(names_in(cell))


def read_tags(rows: Rows) -> pd.Series:
    """The `concepts` field, without stray spaces, empty names and repeats."""
    tags = rows.per_value("concepts", lambda cells: cells.map(_joined).astype("str"))
    distinct = tags.drop_duplicates()
    listlike = distinct.str.contains("[,;]")
    if listlike.any() and not distinct.str.contains(CONCEPT_SEPARATOR, regex=False).any():
        rows.notes.append(
            f"Read {rows.example(listlike.idxmax(), 'concepts')} as one concept. "
            f"To name several, put {CONCEPT_SEPARATOR} between them."
        )
    return tags


def tagged_questions(rows: Rows, tags: pd.Series) -> pd.DataFrame | None:
    """Each tagged question, with every concept that its rows name, in order of first appearance."""
    pairs = pd.DataFrame({"question": rows["question"], "tags": tags})[tags != ""].drop_duplicates()
    if pairs.empty:
        return None
    if (again := pairs["question"].duplicated()).any():
        rows.notes.append(
            f"Rows name different concepts for {counted(pairs['question'][again].nunique(), 'question')}, "
            f"such as {rows.example(again.idxmax(), 'question')}. "
            "Each gets all of them; each row is still one answer."
        )
    named: dict[str, str] = {}
    for question, cell in zip(pairs["question"].tolist(), pairs["tags"].tolist(), strict=True):
        named[question] = _joined(named[question] + CONCEPT_SEPARATOR + cell) if question in named else cell
    return pd.DataFrame({"question": list(named), "concepts": list(named.values()), "text": ""}, dtype="str")


def tagged_concepts(rows: Rows, tags: pd.Series) -> pd.DataFrame | None:
    """Each concept with its domain. A row's one domain speaks first for its primary concept."""
    pairs = pd.DataFrame({"tags": tags, "domain": rows["domain"]}).drop_duplicates()
    if (untagged := (pairs["tags"] == "") & (pairs["domain"] != "")).any():
        rows.notes.append(
            "Left out the domain of rows without a concept, such as "
            f"{rows.example(untagged.idxmax(), 'domain')}."
        )
    stated: dict[str, str] = {}
    implied: dict[str, str] = {}
    disputed: dict[str, int] = {}
    for line, cell, domain_cell in pairs.itertuples(name=None):
        concepts, domains = names_in(cell), [name.strip() for name in domain_cell.split(CONCEPT_SEPARATOR)]
        for concept in concepts:
            implied[concept] = implied.get(concept) or (domains[0] if len(domains) == 1 else "")
        for concept, domain in zip(
            concepts, domains if len(domains) == len(concepts) else domains[:1], strict=False
        ):
            if domain and stated.setdefault(concept, domain) != domain:
                disputed.setdefault(concept, line)
    if disputed:
        concept, line = next(iter(disputed.items()))
        rows.notes.append(
            f"Rows give more than one domain for {counted(len(disputed), 'concept')}, such as "
            f"{quoted(concept)} on {rows.at(line)}. Each keeps its first."
        )
    table = [(concept, stated.get(concept, domain), "") for concept, domain in implied.items()]
    return pd.DataFrame(table, columns=list(CONCEPT_COLUMNS), dtype="str") if table else None
