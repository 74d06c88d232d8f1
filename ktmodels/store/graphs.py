"""A course's graph with its review so far. There is nothing about any student in it."""

from dataclasses import dataclass

import pandas as pd
from sqlite_utils import Database

from ktmodels.graph.rules import implied
from ktmodels.store import journal
from ktmodels.store.caches import COURSES_KEPT, kept
from ktmodels.store.courses import Course, course_with_key
from ktmodels.store.curriculum import concept_names, read_concepts, read_questions
from ktmodels.store.edges import read_edges, read_votes
from ktmodels.store.merges import survivors
from ktmodels.store.workspace import Workspace, query_table

EXPORTED = ["source", "target", "kind", "status", "confidence", "origin", "reason"]


@dataclass(frozen=True, eq=False)
class StoredGraph:
    """`tag_proposals` has `question, concept, model, confidence, reason` for untagged questions, the best first."""

    concepts: pd.DataFrame
    questions: pd.DataFrame
    edges: pd.DataFrame
    votes: pd.DataFrame
    ratings: pd.DataFrame
    tag_proposals: pd.DataFrame
    actions: pd.DataFrame

    @property
    def exported_edges(self) -> pd.DataFrame:
        """An edge's origin names the model that proposed it."""
        edges = self.edges
        named = edges["origin"] + ": " + edges["model"]
        return edges.assign(origin=named.where(edges["model"] != "", edges["origin"]))[EXPORTED]


def read_graph(workspace: Workspace, course: str) -> StoredGraph:
    with workspace.reading() as db:
        return StoredGraph(
            **_of_revision(workspace, course_with_key(db, course), db),
            ratings=query_table(db, "SELECT * FROM ratings WHERE course = ?", course),
            actions=journal.read_actions(db, course, journal.GRAPH),
        )


@kept(
    COURSES_KEPT,
    by=lambda _, course, db: course,
    one_per=lambda workspace, course, db: (workspace, course.key),
)
def _of_revision(workspace: Workspace, course: Course, db: Database) -> dict[str, pd.DataFrame]:
    key = course.key
    questions, names = read_questions(db, key), concept_names(db, key)
    sql = """SELECT question, concept, model, confidence, reason FROM tag_proposals
        WHERE course = ? ORDER BY confidence DESC"""
    tags = query_table(db, sql, key)
    tags["concept"] = tags["concept"].map(survivors(db, "concepts", key)).map(names)
    untagged = questions.loc[questions["concepts"] == "", "question"]
    return {
        "concepts": read_concepts(db, key),
        "questions": questions,
        "edges": read_edges(db, key).assign(implied=implied),
        "votes": read_votes(db, key),
        "tag_proposals": tags[tags["question"].isin(untagged)].drop_duplicates(["question", "concept"]),
    }
