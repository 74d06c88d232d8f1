"""Evidence for given edges, and the prerequisites that the graph seems to lack."""

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse import csgraph

from ktmodels.data.form import ACCEPTED, CORRELATION, PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.graph.evidence.effect import EFFECT_COLUMNS, POINTS, estimate_effects
from ktmodels.graph.evidence.tries import FirstTries
from ktmodels.graph.evidence.verdicts import verdict

CONFIDENCE = 0.95
SAME_DOMAIN_WEIGHT = (
    10  # most prerequisites lie within a domain, so most of the allowance for errors goes there
)


def edge_evidence(log: Log, edges: pd.DataFrame) -> pd.DataFrame:
    """`effect, low, high, students, verdict` for each `source, target, kind` row, with the index of `edges`.

    The effect is in percentage points, on first tries at the target, between students who had and had not
    mastered the source beforehand. For a correlation it is the mean of both directions, in any order of
    answering. The effect and its interval are NaN where too few students can be compared.
    """
    return evidence_from(FirstTries(log), edges)


def evidence_from(tries: FirstTries, edges: pd.DataFrame) -> pd.DataFrame:
    sources, targets = (tries.concepts.get_indexer(edges[end]) for end in ("source", "target"))
    both_ways = (edges["kind"] == CORRELATION).to_numpy(bool)
    effects = np.empty((len(edges), len(EFFECT_COLUMNS)))
    effects[~both_ways] = _effects(tries, sources[~both_ways], targets[~both_ways], beforehand=True)
    ends = sources[both_ways], targets[both_ways]
    # Both directions rest on the same answers, so their errors are averaged rather than pooled.
    effects[both_ways] = np.mean([_effects(tries, *way, beforehand=False) for way in (ends, ends[::-1])], 0)
    figures = _figures(effects).set_axis(edges.index)
    return figures.assign(verdict=pd.array(list(map(verdict, figures["low"], figures["high"])), dtype="str"))


def suggest_edges(
    log: Log, false_discovery_rate: float = 0.05, classes: pd.Series | None = None
) -> pd.DataFrame:
    """`source, target, effect, low, high, students` for likely missing prerequisites, the surest first.

    Left out: pairs with an edge of any status, and pairs that accepted prerequisites already put in order.
    """
    if not 0 < false_discovery_rate < 1:
        raise UserError(f"The false discovery rate must be between 0 and 1, not {false_discovery_rate}.")
    tries = FirstTries(log, classes)
    sources, targets = np.nonzero(_open_pairs(log, tries.concepts))
    effects = _effects(tries, sources, targets, beforehand=True)
    effect, error, degrees, _ = effects.T
    domains = pd.factorize(log.concepts.set_index("concept")["domain"].reindex(tries.concepts))[0]
    weights = np.where(domains[sources] == domains[targets], SAME_DOMAIN_WEIGHT, 1)
    found = _discoveries(special.stdtr(degrees, -effect / error), weights, false_discovery_rate)
    sources, targets = sources[found], targets[found]
    surer_way = ~pd.DataFrame(np.sort([sources, targets], axis=0).T).duplicated().to_numpy()
    pairs = pd.DataFrame({"source": tries.concepts[sources], "target": tries.concepts[targets]})
    return pairs.join(_figures(effects[found]))[surer_way].reset_index(drop=True)


def _effects(tries: FirstTries, sources: np.ndarray, targets: np.ndarray, *, beforehand: bool) -> np.ndarray:
    """(pairs, EFFECT_COLUMNS). A concept without answers is -1."""
    effects = np.full((len(sources), len(EFFECT_COLUMNS)), np.nan)
    effects[:, -1] = 0
    answered = np.flatnonzero((sources >= 0) & (targets >= 0))
    for target, places in pd.Series(answered).groupby(targets[answered]):
        comparisons = tries.compare(target, sources[places], beforehand=beforehand)
        effects[places] = np.concatenate([estimate_effects(comparison) for comparison in comparisons])
    return effects


def _figures(effects: np.ndarray) -> pd.DataFrame:
    effect, error, degrees, students = effects.T
    margin = error * special.stdtrit(degrees, (1 + CONFIDENCE) / 2)
    points = pd.DataFrame({"effect": effect, "low": effect - margin, "high": effect + margin})
    return points.clip(-POINTS, POINTS).assign(students=students.astype(int))


def _open_pairs(log: Log, concepts: pd.Index) -> np.ndarray:
    """(concepts, concepts). A question that stands for itself is no concept of the graph."""
    names = pd.Index(log.concepts["concept"])
    sources, targets = (names.get_indexer(log.edges[end]) for end in ("source", "target"))
    accepted = ((log.edges["kind"] == PREREQUISITE) & (log.edges["status"] == ACCEPTED)).to_numpy()
    graph = sparse.coo_array(
        (np.ones(accepted.sum()), (sources[accepted], targets[accepted])), shape=(len(names), len(names))
    )
    settled = np.isfinite(csgraph.dijkstra(graph.tocsr(), unweighted=True))
    settled[sources, targets] = True
    places = names.get_indexer(concepts)
    # The padding is the row and column of a stand-in, whose place is -1.
    return np.pad(~(settled | settled.T), (0, 1))[np.ix_(places, places)]


def _discoveries(chances: np.ndarray, weights: np.ndarray, rate: float) -> np.ndarray:
    """The places that weighted Benjamini-Hochberg keeps, the surest first. A p-value of NaN is no test."""
    tested = np.argsort(chances / weights, kind="stable")[: np.count_nonzero(~np.isnan(chances))]
    scaled = chances[tested] / weights[tested] * weights[tested].sum()
    passing = np.flatnonzero(scaled <= rate * np.arange(1, len(tested) + 1))
    return tested[: passing.max(initial=-1) + 1]
