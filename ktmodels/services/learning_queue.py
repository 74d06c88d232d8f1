"""A review queue that learns: it ranks a course's proposals by the decisions so far, and adds what they make likely."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ktmodels.caches import cached
from ktmodels.data.form import ACCEPTED, PREREQUISITE, PROPOSED, REJECTED
from ktmodels.graph.proposers import Batch, BuiltInProposer
from ktmodels.graph.proposers.contract import Concept
from ktmodels.graph.proposers.pairs import Pairs, fitted_weights
from ktmodels.graph.proposers.profiles import saved_profile
from ktmodels.graph.proposers.ranking import BATCH, LEAST_CHANCE, Decision, History, Link, Ranking
from ktmodels.store.files import DiskFullError
from ktmodels.store.proposals import Replies, decided_edges, replies_version, save_proposals
from ktmodels.store.reviewing import read_graph
from ktmodels.store.workspace import Workspace

LEARNER = "the learning queue"  # It stands where a proposal names its model.
_WITHOUT_CONFIDENCE = 0.5


def likeliest_first(workspace: Workspace, course: str, queue: pd.DataFrame) -> pd.DataFrame:
    """Return the edges of `queue` with disputes first, and then those likeliest to be right one way or the other."""
    if queue.empty:
        return queue
    review = _Review.of(workspace, course)
    chance = queue["confidence"].fillna(_WITHOUT_CONFIDENCE)
    # Someone may have renamed a concept since the queue was read.
    ranked = (queue["kind"] == PREREQUISITE) & queue[["source", "target"]].isin(list(review.names)).all(
        axis=1
    )
    chance[ranked] = np.add(*review.ranking.chances(review.history, review.links(queue[ranked]))).astype(
        float
    )
    return queue.loc[(chance + queue["disputed"]).sort_values(ascending=False, kind="stable").index]


def add_likely_edges(workspace: Workspace, course: str, least_chance: float) -> int:
    """Propose the new prerequisites that would be at the head of the queue, from `least_chance` up. Count them."""
    review = _Review.of(workspace, course)
    ranking, history, edges = review.ranking, review.history, review.prerequisites
    waiting = review.links(edges[edges["status"] == PROPOSED])
    set_aside = review.links(edges[edges["displaced"]])
    links = ranking.worth_adding(history, waiting, BATCH, least_chance, barred=set_aside)
    batch = Batch(ranking.proposals(history, links))
    return len(save_proposals(workspace, course, batch, origin=BuiltInProposer.origin, model=LEARNER).edges)


@contextmanager
def learning_from(workspace: Workspace, course: str) -> Iterator[None]:
    """Add likely edges if the decisions made inside complete a batch. A graph that no model proposed is left alone."""
    before = decided_edges(workspace, course)
    yield
    completed = decided_edges(workspace, course) // BATCH > before // BATCH
    if completed and (read_graph(workspace, course).edges["model"] != "").any():
        with suppress(DiskFullError):  # The decisions are stored all the same.
            add_likely_edges(workspace, course, LEAST_CHANCE)


@dataclass(frozen=True)
class _Review:
    """A course's review as the ranking sees it. `prerequisites` are in the order of their first votes."""

    ranking: Ranking
    names: pd.Index
    prerequisites: pd.DataFrame

    @classmethod
    def of(cls, workspace: Workspace, course: str) -> "_Review":
        graph = read_graph(workspace, course)
        concepts = tuple(
            Concept(*row) for row in graph.concepts[["concept", "domain", "description"]].to_numpy()
        )
        edges = graph.edges[graph.edges["kind"] == PREREQUISITE]
        turns = pd.Index(graph.votes["edge"].unique()).get_indexer(edges["key"])
        return cls(
            _ranking(workspace, course, concepts, replies_version(workspace, course)),
            pd.Index(graph.concepts["concept"]),
            edges.iloc[np.argsort(turns, kind="stable")],
        )

    @property
    def history(self) -> History:
        decided = self.prerequisites[self.prerequisites["status"].isin([ACCEPTED, REJECTED])]
        asked = (decided["given"] == PROPOSED) & (decided["accepts"] + decided["rejects"] > 0)
        return tuple(
            map(Decision, self.links(decided), (decided["status"] == ACCEPTED).tolist(), asked.tolist())
        )

    def links(self, edges: pd.DataFrame) -> list[Link]:
        sources, targets = (self.names.get_indexer(edges[end]) for end in ("source", "target"))
        # A confidence that came from these same clues would count them twice.
        read = self.ranking.pairs.has_profile
        own = (edges["model"] == LEARNER) | (
            (edges["origin"] == BuiltInProposer.origin) & read[sources] & read[targets]
        )
        vouched = edges["confidence"].fillna(_WITHOUT_CONFIDENCE).mask(own, 0.0)
        return list(map(Link, sources.tolist(), targets.tolist(), vouched.tolist()))


@cached(4, one_per=lambda workspace, course, *_: (workspace, course))
def _ranking(workspace: Workspace, course: str, concepts: tuple[Concept, ...], replies: object) -> Ranking:
    """`replies` changes whenever a profile may have."""
    cache = Replies(workspace, course)
    return Ranking(Pairs(concepts, [saved_profile(cache, concept) for concept in concepts]), fitted_weights())
