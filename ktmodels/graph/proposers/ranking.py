"""Which prerequisites an expert is likeliest to accept, given the concepts and all that has been decided so far.

A logistic regression weighs a pair's own clues and its place in the accepted graph. It starts from weights fitted
on other experts' graphs, and each decision moves it toward this course's. It needs no language model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from ktmodels.data.form import PREREQUISITE
from ktmodels.graph.ancestry import Reach
from ktmodels.graph.proposers.contract import EdgeProposal
from ktmodels.graph.proposers.pairs import Features, Pairs, Products, Weights, weighed

BATCH = 10  # Decisions between one look for new proposals and the next, and the most that a look adds.
LEAST_CHANCE = 0.05

NEIGHBOURS = 10
RANKS_KEPT = 100
CANDIDATES = 80  # Sources for each target, besides its neighbours.
PAIRS_AT_ONCE = 250_000  # This bounds the memory.
SHARPNESS = 3  # A power on rivals' scores, so that one strong rival counts for more than many weak ones.

PENALTY = 10.0  # On a weight's move from where it started. The bias, which is how strict the expert is, moves freely.
BIAS_PENALTY = 0.5
MOST_STRETCHES = 32  # Of the history, each of which is replayed on the graph as it stood before it.


class Link(NamedTuple):
    """A prerequisite between two concepts' rows. `vouched` is the confidence of a proposer that is not this one."""

    source: int
    target: int
    vouched: float = 0.0


class Decision(NamedTuple):
    """An edge that someone drew or imported is no `proposal`: it shapes the graph, but nobody was asked about it."""

    link: Link
    accepted: bool
    proposal: bool = True


History = tuple[Decision, ...]
Cells = tuple[np.ndarray, np.ndarray]  # Values, and their rows and columns.


class Ranking:
    """Ranks prerequisites among the concepts of `pairs`, starting from `weights`."""

    def __init__(self, pairs: Pairs, weights: Weights) -> None:
        self.pairs, self._weights = pairs, weights
        self._size = size = len(pairs.concepts)
        self._closest = np.full((size, RANKS_KEPT), -1, np.float32)
        self._namings, self._as_source, self._as_target = np.zeros((3, size))
        self._depths = np.zeros(size)
        neighbours, candidates, confidences, claims = [], [], [], []
        domains = pd.factorize(np.array([concept.domain for concept in pairs.concepts]))[0]
        for domain in range(domains.max() + 1):
            members = np.flatnonzero(domains == domain)
            self._depths[members] = pairs.depths[members] - pairs.depths[members].mean()
            for targets in np.array_split(members, 1 + len(members) ** 2 // PAIRS_AT_ONCE):
                nearest, likeliest, confidence = self._survey(members, targets)
                confidences.append((confidence, likeliest))
                claims.append(self._claims_on(members, targets))
                neighbours.append(nearest)
                candidates += [nearest[:2], nearest[1::-1], likeliest]
        sources, targets, ranks = np.hstack(neighbours)
        self._like = sparse.csr_array((1 / (ranks + 2), (targets, sources)), (size, size), np.float32)
        self._steps = _joined(confidences, (size, size)).power(2)
        self._unclaimed = _joined(claims, pairs.texts.shape)
        series = pd.Series(pairs.numbers).groupby([domains, pairs.series])
        self._place_in_series = series.rank(method="dense").to_numpy()
        self._continued = pairs.numbers < series.transform("max").to_numpy()
        cells = np.unique(np.ravel_multi_index(tuple(np.hstack(candidates)), (size, size)))
        self._sources, self._targets = np.divmod(cells, size)
        self._candidates_own: Features = {}
        meanings = pairs.meanings - pairs.meanings.mean(axis=0)
        # A new decision changes only the last stretch, and several calls follow each decision.
        self._replayed = lru_cache(4 * MOST_STRETCHES)(self._replay)
        self._learned = lru_cache(2)(self._learn)
        self._graph = lru_cache(2)(lambda history: _Graph.of(history, pairs, self._like, meanings))

    def chances(self, history: History, links: Sequence[Link]) -> tuple[np.ndarray, np.ndarray]:
        """Return the chance that each of `links` is accepted after `history`, and the chance that it is reversed."""
        both = [*links, *(Link(link.target, link.source) for link in links)]
        sources, targets, _ = _columns(both)
        chances = expit(weighed(self.features(history, both), self._learned(history)))
        if links:
            graph, count = self._graph(history), len(links)
            # An edge can't be accepted against the accepted order, nor reversed into one that was rejected.
            chances *= ~graph.reach.leads(targets, sources)
            chances[count:] *= graph.rejected[sources[count:], targets[count:]] == 0
        forward, backward = np.split(chances, 2)
        return forward, backward

    def likeliest_new(
        self, history: History, waiting: Sequence[Link], count: int, barred: Sequence[Link] = ()
    ) -> list[Link]:
        """Return the `count` likeliest pairs that are not in `history`, `waiting` or `barred`, and close no cycle."""
        sources, targets = self._sources, self._targets
        if not self._candidates_own:
            self._candidates_own = self._own_features(sources, targets, np.zeros(len(sources)))
        features = self._candidates_own | self._graph(history).features(sources, targets)
        odds = weighed(features, self._learned(history))
        known = {link[:2] for link in (*waiting, *barred, *(decision.link for decision in history))}
        standing = nx.DiGraph([link[:2] for link in (*waiting, *(d.link for d in history if d.accepted))])
        standing.add_nodes_from(range(self._size))
        found: list[Link] = []
        for row in np.argsort(-odds, kind="stable"):
            ends = int(sources[row]), int(targets[row])
            if len(found) == count:
                break
            if ends not in known and not nx.has_path(standing, *ends[::-1]):
                standing.add_edge(*ends)
                found.append(Link(*ends))
        return found

    def worth_adding(
        self, history: History, waiting: Sequence[Link], count: int, least: float, barred: Sequence[Link] = ()
    ) -> list[Link]:
        """Return the new pairs that would be among the first `count` of the queue, with a chance of `least`.

        The other parameters are those of `likeliest_new`.
        """
        links = [*waiting, *self.likeliest_new(history, waiting, 2 * count, barred)]
        either_way = np.add(*self.chances(history, links))
        first = np.argsort(-either_way, kind="stable")[:count]
        return [links[row] for row in first if row >= len(waiting) and either_way[row] >= least]

    def proposals(self, history: History, links: Sequence[Link]) -> list[EdgeProposal]:
        """Return `links` as proposals, each with its chance after `history` and its reason."""
        sources, targets, _ = _columns(links)
        names = [concept.name for concept in self.pairs.concepts]
        reasons, graph = self.pairs.reasons(sources, targets), self._graph(history)
        return [
            EdgeProposal(
                names[link.source],
                names[link.target],
                PREREQUISITE,
                round(float(chance), 3),
                graph.precedent(link, names) + reason,
            )
            for link, chance, reason in zip(links, self.chances(history, links)[0], reasons, strict=True)
        ]

    def features(self, history: History, links: Sequence[Link]) -> Features:
        """Return all that is weighed about each of `links`, after `history`."""
        sources, targets, vouched = _columns(links)
        return self._own_features(sources, targets, vouched) | self._graph(history).features(sources, targets)

    def _survey(self, members: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Compare `targets` with all `members` of their domain.

        Returns the rows `source, target, rank` of their nearest, `source, target` of their likeliest sources, and the
        confidences of those.
        """
        source_grid, target_grid = np.meshgrid(members, targets)  # (targets, members)
        clues = self.pairs.clues(source_grid.ravel(), target_grid.ravel())
        others = source_grid != target_grid
        similarity = np.where(others, clues.similarity.reshape(others.shape), -1)
        confidence = others * clues.confidence(self._weights).reshape(others.shape)
        self._as_source[members] += (confidence**SHARPNESS).sum(axis=0)
        self._as_target[targets] = (confidence**SHARPNESS).sum(axis=1)
        self._namings[members] += (others & (clues.quoted.reshape(others.shape) > 0)).sum(axis=0)

        by_similarity = np.argsort(-similarity, kind="stable")[:, : min(RANKS_KEPT, len(members) - 1)]
        self._closest[targets, : by_similarity.shape[1]] = np.take_along_axis(similarity, by_similarity, 1)
        by_confidence = np.argsort(-confidence, kind="stable")[:, : min(CANDIDATES, len(members) - 1)]
        nearest, likeliest = (
            np.reshape(
                np.broadcast_arrays(members[order], targets[:, None], np.arange(order.shape[1])), (3, -1)
            )
            for order in (by_similarity[:, :NEIGHBOURS], by_confidence)
        )
        return nearest, likeliest[:2], np.take_along_axis(confidence, by_confidence, 1).ravel()

    def _claims_on(self, members: np.ndarray, targets: np.ndarray) -> Cells:
        """For each word in the texts of `targets`, the inverse of how well the names of other `members` account for it.

        "Linear" in "Bayesian linear regression" speaks less for "Linear algebra" if "Linear regression" is a concept.
        """
        texts, names = self.pairs.texts[targets], self.pairs.rare_names[members]
        named = (texts @ names.T).power(SHARPNESS) * (targets[:, None] != members)
        rows, words = texts.nonzero()
        claimed = (named @ names.sign()).toarray()[rows, words]
        return 1 / (claimed + 0.05), np.array([targets[rows], words])

    def _own_features(self, sources: np.ndarray, targets: np.ndarray, vouched: np.ndarray) -> Features:
        clues = self.pairs.clues(sources, targets)
        products, names = Products(sources, targets), self.pairs.rare_names
        strength = clues.confidence(self._weights) ** SHARPNESS + 1e-6
        of_target, of_source = (
            np.log(strength / np.maximum(total, strength)) / SHARPNESS
            for total in (self._as_target[targets] + 1e-4, self._as_source[sources] + 1e-4)
        )
        # A source from another domain was not among the claims.
        share_of_words = products(names, self.pairs.texts) ** SHARPNESS * products(names, self._unclaimed)
        # The margin keeps a concept from outranking itself by a rounding error.
        source_rank, target_rank = (
            np.log1p((self._closest[rows] > clues.similarity[:, None] + 1e-5).sum(axis=1))
            for rows in (targets, sources)
        )
        place = self._place_in_series
        features = {
            "bias": np.ones(len(sources)),
            "vouched": vouched,
            "similarity": 5 * clues.similarity,
            "source_rank": source_rank,
            "target_rank": target_rank,
            "shared_words": 3 * clues.shared_words,
            "shared_needs": 5 * clues.shared_needs,
            "direction": np.tanh(clues.gap / 2),
            "source_depth": self._depths[sources],
            "named": clues.named,
            "named_back": clues.named_back,
            "named_whole": clues.named > 0.99,
            "quoted": clues.quoted,
            "quoted_back": clues.quoted_back,
            "source_often_named": np.log1p(self._namings[sources]),
            "expected": clues.expected,
            "numbered": clues.numbered,
            "skips_a_number": (clues.numbered > 0) & (place[targets] - place[sources] > 1),
            "leaves_a_series_early": (clues.numbered == 0) & self._continued[sources],
            "share_of_target": of_target,
            "share_of_source": of_source,
            "share_of_words": share_of_words.clip(max=1),
            "shared_neighbours": 3 * np.sqrt(products(self._like, self._like)),
            "likely_in_two": np.log1p(products(self._steps, self._steps.T.tocsr())),
        }
        return {name: values.astype(np.float32) for name, values in features.items()}

    def _learn(self, history: History) -> dict[str, float]:
        """Each decision is judged on the graph before it. The graph since would give its outcome away."""
        start = self._weights.edge
        accepted = np.array([decision.accepted for decision in history if decision.proposal])
        if not len(accepted):
            return start
        stretch = BATCH
        while stretch * MOST_STRETCHES < len(history):
            stretch *= 2
        rows = [
            self._replayed(history[: first + stretch], first)
            for first in range(0, len(history), stretch)
            if any(decision.proposal for decision in history[first : first + stretch])
        ]
        penalties = {name: BIAS_PENALTY if name == "bias" else PENALTY for name in start}
        return fit_logistic(
            {name: np.concatenate([row[name] for row in rows]) for name in start}, accepted, start, penalties
        )

    def _replay(self, history: History, first: int) -> Features:
        return self.features(
            history[:first], [decision.link for decision in history[first:] if decision.proposal]
        )


def fit_logistic(
    features: Features,
    outcomes: np.ndarray,
    start: dict[str, float],
    penalties: dict[str, float],
    counts: np.ndarray | float = 1.0,
) -> dict[str, float]:
    """Fit weights to `features` and `outcomes`, each row `counts` times, under normal priors around `start`.

    `penalties` are the priors' precisions. A feature that `start` lacks starts at 0.
    """
    from scipy.optimize import minimize  # It is slow to import, and every page imports this package.

    table = np.array(list(features.values()), float)  # (features, rows)
    prior = np.array([start.get(name, 0.0) for name in features])
    precision = np.array([penalties[name] for name in features])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = weights @ table, precision * (weights - prior)
        surprise = (counts * (np.logaddexp(0, odds) - outcomes * odds)).sum()
        return surprise + pull @ (weights - prior) / 2, table @ (counts * (expit(odds) - outcomes)) + pull

    def curvature(weights: np.ndarray) -> np.ndarray:
        chances = expit(weights @ table)
        return (table * counts * chances * (1 - chances)) @ table.T + np.diag(precision)

    fitted = minimize(loss, prior, jac=True, hess=curvature, method="trust-exact", options={"gtol": 0.01}).x
    return dict(zip(features, fitted.tolist(), strict=True))


@dataclass(frozen=True)
class _Graph:
    """Matrices of (source, target). A concept's row of `like` weighs its nearest neighbours in meaning.

    `meanings` are the concepts' embeddings, less the course's mean.
    """

    accepted: sparse.csr_array
    rejected: sparse.csr_array
    reach: Reach
    pairs: Pairs
    like: sparse.csr_array
    meanings: np.ndarray

    @classmethod
    def of(cls, history: History, pairs: Pairs, like: sparse.csr_array, meanings: np.ndarray) -> "_Graph":
        accepted, rejected = (
            sparse.csr_array((np.ones(len(sources), np.float32), (sources, targets)), like.shape)
            for sources, targets, _ in (
                _columns([decision.link for decision in history if decision.accepted == verdict])
                for verdict in (True, False)
            )
        )
        return cls(accepted, rejected, Reach(accepted), pairs, like, meanings)

    def features(self, sources: np.ndarray, targets: np.ndarray) -> Features:
        """Each product counts the concepts that stand in one relation to the source and another to the target."""
        products, like = Products(sources, targets), self.like
        dependents, prerequisites = self.accepted, self.accepted.T.tocsr()
        not_dependents, not_prerequisites = self.rejected, self.rejected.T.tocsr()
        itself = sparse.eye_array(like.shape[0], format="csr")
        counts = {
            "source_dependents": dependents.sum(axis=1)[sources],
            "source_rejections": not_dependents.sum(axis=1)[sources],
            "target_prerequisites": prerequisites.sum(axis=1)[targets],
            "target_rejections": not_prerequisites.sum(axis=1)[targets],
            "shared_prerequisites": products(prerequisites, prerequisites),
            "needed_with_a_prerequisite": products(dependents @ prerequisites, prerequisites),
            "dependent_rejected_before_target": products(dependents, not_prerequisites),
            "prerequisite_rejected_before_target": products(prerequisites, not_prerequisites),
            "rejected_before_a_dependent": products(not_dependents, dependents),
        }
        likenesses = {
            "precedes_targets_like": products(dependents, like),
            "leads_to_targets_like": self._reached(sources, like[targets]),
            "rejected_before_targets_like": products(not_dependents, like),
            "sources_like_precedes": products(like, prerequisites),
            "sources_like_follows": products(like, dependents),
            "likes_are_linked": products(like @ dependents, like),
        }
        of_dependents, of_prerequisites = (
            3 * (related @ self.meanings) / related.sum(axis=1).clip(min=1)[:, None]
            for related in (dependents, prerequisites)
        )
        names, texts = self.pairs.rare_names, self.pairs.texts
        unexplained = texts - texts * (prerequisites @ names).sign()
        return (
            {name: np.log1p(values) for name, values in counts.items()}
            | {name: np.sqrt(values) for name, values in likenesses.items()}
            | {
                "target_is_like_dependents": products(of_dependents, self.meanings),
                "source_is_like_prerequisites": products(self.meanings, of_prerequisites),
                "target_has_none": counts["target_prerequisites"] == 0,
                "named_in_unexplained_words": products(names, unexplained),
                "implied_in_two": products(dependents, prerequisites) > 0,
                "implied": self._reached(sources, prerequisites[targets]) > 0,
                # Large, so that a few decisions show whether this expert rejects an edge or reverses it.
                "opposite_rejected": 4 * products(not_prerequisites, itself),
            }
        )

    def _reached(self, sources: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
        """For each of `sources`, the sum of its row of `weights` over the concepts that it leads to."""
        cells = weights.tocoo()
        reached = cells.data * self.reach.leads(sources[cells.row], cells.col)
        return np.bincount(cells.row, reached, len(sources)).astype(np.float32)

    def precedent(self, link: Link, names: Sequence[str]) -> str:
        """Name the accepted edge that is most like `link`, if there is one."""
        alike = (self.accepted[[link.source]] * self.like[[link.target]]).toarray()[0]
        if not alike.any():
            return ""
        source, similar, target = (f"“{names[row]}”" for row in (link.source, alike.argmax(), link.target))
        return f"{source} is accepted before {similar}, which is close to {target}. "


def _joined(parts: Sequence[Cells], shape: tuple[int, int]) -> sparse.csr_array:
    values, places = map(np.hstack, zip(*parts, strict=True))
    return sparse.csr_array((values, tuple(places)), shape, np.float32)


def _columns(links: Sequence[Link]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sources, targets, vouched = np.array(links, float).reshape(-1, 3).T
    return sources.astype(int), targets.astype(int), vouched
