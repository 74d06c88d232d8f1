"""What the answers say about the graph's edges, and which prerequisites the graph seems to lack.

The effect of an edge is how much better students do on its target for having mastered its source, at equal
ability. Ability is only measured with noise. An ordinary regression therefore allows for too little of it, and
credits the rest to the source, so that any two concepts look linked. Here the noise is estimated from the
disagreement between two separate measures of ability, and taken out: an errors-in-variables regression.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse import csgraph

from ktmodels.data.coding import coded_column
from ktmodels.data.form import ACCEPTED, CORRELATION, PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.data.sorting import repeats_in
from ktmodels.errors import UserError

CONFIDENCE = 0.95
# Most prerequisites lie within a domain, so most of the false discovery rate is spent there.
SAME_DOMAIN_WEIGHT = 10

SUPPORTED, NOT_SUPPORTED, AGAINST, NOT_ENOUGH_DATA = VERDICTS = (
    "supported",
    "not supported",
    "against",
    "not enough data",
)
WIDEST_USEFUL_INTERVAL = 30  # points: a wider one around zero leaves room for a strong prerequisite

_CONCLUSIONS = {
    SUPPORTED: "The answers support this edge.",
    NOT_SUPPORTED: "The answers show no clear link, which does not make the edge wrong.",
    AGAINST: "The answers go against this edge.",
    NOT_ENOUGH_DATA: "There is not enough data to tell.",
}

TARGET_TRIES = 5  # later ones show what practice on the target added, not what the student brought to it
DIFFICULTY_ROUNDS = 5
CELLS_AT_ONCE = 200_000  # students × sources, which bounds the memory

# What an answer measures, given a target. Roles 0 and 1 are the two halves of ability.
_TRIED, _UNUSED = 2, 3
_ROLES = 4

MASTERED = 0.8  # of the credit on the source's questions
MIN_STUDENTS = 10
MIN_GROUP = 3  # students who had mastered the source, and students who had not
MIN_DEGREES = 5  # of freedom, which classes use up
MAX_LEVERAGE = 0.9
POINTS = 100
EFFECT_COLUMNS = ["effect", "error", "degrees", "students"]

_TERMS = 3  # the source, ability and its square
_COIN_VARIANCE = 0.25
_ROUNDING = 1e-9


def edge_evidence(log: Log, edges: pd.DataFrame) -> pd.DataFrame:
    """Measure what the answers in `log` say about `edges`, a table of `source, target, kind`.

    The result has `effect, low, high, students, verdict`, and the index of `edges`. The effect is in percentage
    points, on first tries at the target, between students who had and had not mastered the source beforehand.
    For a correlation it is the mean of both directions, in any order of answering. The effect and its interval
    are NaN where too few students can be compared.
    """
    return evidence_from(FirstTries(log), edges)


@dataclass(frozen=True, eq=False)
class Comparison:
    """One target against several sources. A result is mean credit above what its questions usually earn.

    source, target: (sources, students) results, NaN where the student has no such answers.
    halves: (2, sources, students): two separate measures of ability, from questions on neither concept.
    usual: (sources,): the credit that a source's questions usually earn.
    classes: (students,) numbers.
    """

    source: np.ndarray
    target: np.ndarray
    halves: np.ndarray
    usual: np.ndarray
    classes: np.ndarray


class FirstTries:
    """A student's first answer to each question. A concept is its place in `concepts`."""

    def __init__(self, log: Log, classes: pd.Series | None = None) -> None:
        """`classes`, by student, are a roster's. Without one they are those beside the answers."""
        student, asked = (coded_column(log.answers[name]) for name in ("student", "question"))
        first = np.ones(len(student), bool)
        first[repeats_in([student.codes, asked.codes]).rows] = False
        # Answers dated alike share a step, since their order is unknown. Undated ones go by their rows.
        times = log.answers.reindex(columns=["timestamp"])["timestamp"]
        self._step = (times != times.shift()).to_numpy().cumsum(dtype=np.int32)[first]
        self._student, students = student.codes[first], len(student.categories)
        question, questions, credit = asked.codes[first], asked.categories, log.credit[first]
        usual = _usual_credit(self._student, question, credit)
        self._surplus = credit - usual
        self._classes = np.zeros(students, int)
        if classes is not None:
            self._classes = pd.factorize(classes.reindex(student.categories), use_na_sentinel=False)[0]
        elif "class" in log.answers:
            named = pd.Series(coded_column(log.answers["class"])[first]).groupby(self._student).first()
            self._classes = pd.factorize(named, use_na_sentinel=False)[0]

        tags = log.tags.assign(question=questions.get_indexer(log.tags["question"]))
        tags = tags[tags["question"] >= 0].drop_duplicates().sort_values("question", kind="stable")
        concept, self.concepts = pd.factorize(tags["concept"])
        shape = len(self.concepts), len(questions)
        tagged = sparse.csc_array((np.ones(len(tags), bool), (concept, tags["question"])), shape=shape)
        self._answers_on = tagged[:, question].tocsr()  # (concepts, answers)
        self._usual = self._answers_on @ usual / np.diff(self._answers_on.indptr)

        # Whole concepts go to a half, so that a knack for one concept is not taken for ability.
        primary = concept[~tags["question"].duplicated().to_numpy()]
        self._half = (pd.factorize(primary)[0] % 2).astype(np.int8)[question]
        self._in_halves = _sums(
            self._half.astype(int) * students + self._student, self._surplus, (2, students)
        )

    def compare(self, target: int, sources: np.ndarray, *, beforehand: bool) -> Iterator[Comparison]:
        """With `beforehand`, the first few tries at the target against what came before them; else all.

        A question on both concepts counts for neither. The sources come in batches, in their order.
        """
        on_target = np.sort(self._answers_on.indices[slice(*self._answers_on.indptr[target : target + 2])])
        students, firsts, places = np.unique(self._student[on_target], return_index=True, return_inverse=True)
        columns = np.full(len(self._classes), -1)
        columns[students] = np.arange(len(students))

        # Only the answers on the target and its sources are gone through, however large the course.
        role_on_target = np.full(len(on_target), _TRIED)
        if beforehand:
            role_on_target[np.arange(len(on_target)) - firsts[places] >= TARGET_TRIES] = _UNUSED
        in_all, moved = (
            _sums(roles * len(students) + places, self._surplus[on_target], (_ROLES, 1, len(students)))
            for roles in (role_on_target, self._half[on_target].astype(int))
        )
        in_all[:, :_TRIED] = self._in_halves[:, :, None, students] - moved[:, :_TRIED]

        size = max(CELLS_AT_ONCE // len(students), 1)
        for batch in np.split(sources, range(size, len(sources), size)):
            entries = self._answers_on[batch]
            row = np.repeat(np.arange(len(batch)), np.diff(entries.indptr))
            column = columns[self._student[entries.indices]]
            row, answer, column = (values[column >= 0] for values in (row, entries.indices, column))
            place = np.searchsorted(on_target, answer).clip(max=len(on_target) - 1)
            role = np.where(on_target[place] == answer, role_on_target[place], self._half[answer])
            shape = len(batch), len(students)
            cells, surplus = row * len(students) + column, self._surplus[answer]
            on_source = _sums(role * np.prod(shape) + cells, surplus, (_ROLES, *shape))
            off_source = _mean(in_all[:, :_UNUSED] - on_source[:, :_UNUSED])
            counted = (
                self._step[answer] < self._step[on_target[firsts]][column] if beforehand else role != _TRIED
            )
            yield Comparison(
                source=_mean(_sums(cells[counted], surplus[counted], shape)),
                target=off_source[_TRIED],
                halves=off_source[:_TRIED],
                usual=self._usual[batch],
                classes=self._classes[students],
            )


def evidence_from(tries: FirstTries, edges: pd.DataFrame) -> pd.DataFrame:
    """Return `edge_evidence` for `edges` from `tries`, which can be made once for many calls."""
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
    """Find prerequisites that the graph of `log` seems to lack, the surest first.

    false_discovery_rate: the share of the suggestions that may be expected to be chance.
    classes: each student's class. By default it is the one beside their answers.

    The result has `source, target, effect, low, high, students`. It leaves out pairs with an edge of any status,
    and pairs that accepted prerequisites already put in order.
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
        effects[places] = np.concatenate([_estimate_effects(comparison) for comparison in comparisons])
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


def verdict(low: float, high: float) -> str:
    """Return the one of `VERDICTS` that an effect's interval, from `low` to `high`, stands for."""
    if low > 0:
        return SUPPORTED
    if high < 0:
        return AGAINST
    return NOT_SUPPORTED if high - low <= WIDEST_USEFUL_INTERVAL else NOT_ENOUGH_DATA


def describe(row: Any) -> str:
    """Put a `row` of `edge_evidence` or `suggest_edges` into words. A correlation's row also needs its `kind`."""
    if math.isnan(row.effect):
        return (
            f"{_CONCLUSIONS[NOT_ENOUGH_DATA]} Measuring an association takes {MIN_STUDENTS} or more students "
            "who answered on both concepts and on others, some strong and some weak."
        )
    known, tried = "the first concept", "the second"
    if getattr(row, "kind", None) == CORRELATION:
        known, tried = "either concept", "the other"
    return (
        f"{_CONCLUSIONS[verdict(row.low, row.high)]} Among {row.students:,.0f} students, those who had "
        f"mastered {known} did {abs(row.effect):.1f} points {'worse' if row.effect < 0 else 'better'} on "
        f"first tries at {tried} than others of the same overall ability "
        f"(95% interval {row.low:+.1f} to {row.high:+.1f}). This is an association, not proof of a cause."
    )


def _sums(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(2, *shape): the total of the values in each cell, and their number."""
    sums = [np.bincount(cells, weights, np.prod(shape)) for weights in (values, None)]
    return np.reshape(sums, (2, *shape))


def _mean(sums: np.ndarray) -> np.ndarray:
    total, count = sums
    return total / np.where(count > 0, count, np.nan)


def _usual_credit(student: np.ndarray, question: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """What an average student earns on each answer's question, even if only strong ones were set it."""
    tries = sparse.coo_array((np.ones(len(credit)), (student, question)), shape=_extent(student, question))
    own, takers = tries.sum(axis=1), tries.sum(axis=0)
    earned, given = np.bincount(student, credit), np.bincount(question, credit)
    usual = given / takers
    for _ in range(DIFFICULTY_ROUNDS):
        usual = (given - tries.T @ ((earned - tries @ usual) / own)) / takers
    return usual[question]


def _extent(*numbers: np.ndarray) -> tuple[int, ...]:
    return tuple(int(each.max(initial=-1)) + 1 for each in numbers)


def _estimate_effects(comparison: Comparison) -> np.ndarray:
    """(sources, EFFECT_COLUMNS): points, their standard error and its degrees of freedom, or NaN."""
    members = sparse.csr_array(
        (np.ones(len(comparison.classes)), (comparison.classes, np.arange(len(comparison.classes))))
    )
    measured = ~np.isnan(comparison.source + comparison.target + comparison.halves.sum(axis=0))
    class_sizes = measured @ members.T
    classmates = class_sizes.take(comparison.classes, axis=1)
    used = measured & (classmates > 1)  # (sources, students)
    students = used.sum(axis=1)
    degrees = students - (class_sizes > 1).sum(axis=1) - _TERMS
    mastered = used & (comparison.usual[:, None] + comparison.source > MASTERED - _ROUNDING)
    smaller_group = np.minimum(mastered.sum(axis=1), students - mastered.sum(axis=1))
    enough = (students >= MIN_STUDENTS) & (smaller_group >= MIN_GROUP) & (degrees >= MIN_DEGREES)

    effects = np.full((len(students), len(EFFECT_COLUMNS)), np.nan)
    effects[:, -1] = students
    if not enough.any():
        return effects
    used, mastered, degrees = used[enough], mastered[enough], degrees[enough]
    class_share = used / np.maximum(classmates[enough], 1)

    def within_class(values: np.ndarray) -> np.ndarray:
        values = np.where(used, values, 0)
        return values - (values @ members.T).take(comparison.classes, axis=1) * class_share

    source, halves = comparison.source[enough], comparison.halves[:, enough]
    known = within_class(source)
    # Results level off near full credit, so two easy concepts would share what a straight line leaves.
    one, other = (np.stack([known, within_class(half), within_class(half**2)], axis=1) for half in halves)
    target = within_class(comparison.target[enough])
    slope, error = _corrected_slope((one + other) / 2, (one - other) / 2, target, class_share, degrees)

    # The slope uses every student's exact result, which finds more than splitting them in two would.
    gap = POINTS * (source.mean(axis=1, where=mastered) - source.mean(axis=1, where=used & ~mastered))
    effects[enough, :-1] = np.column_stack([slope * gap, error * gap, degrees])
    return effects


def _corrected_slope(
    terms: np.ndarray, noise: np.ndarray, target: np.ndarray, class_share: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first term's slope in (terms termsᵀ − noise noiseᵀ) slopes = terms target, and its error.

    terms, noise: (sources, terms, students). target, class_share: (sources, students).
    """
    # In this basis the terms are orthonormal and the noise is diagonal, so each direction is solved alone.
    whitening = np.linalg.inv(np.linalg.cholesky(terms @ terms.mT + _ROUNDING * np.eye(_TERMS))).mT
    noise_share, directions = np.linalg.eigh(whitening.mT @ (noise @ noise.mT) @ whitening)
    basis = whitening @ directions
    # A direction that seems to be all noise keeps as much signal as chance could have hidden.
    most = 1 - 2 / np.sqrt(degrees[:, None])
    signal_share = 1 - np.minimum(noise_share, most)
    terms, noise = (
        basis.mT @ terms,
        (basis * np.sqrt(most / np.maximum(noise_share, most))[:, None]).mT @ noise,
    )

    slopes = np.matvec(terms, target) / signal_share
    residual = target - np.vecmat(slopes, terms)
    weights = basis[:, 0] / signal_share
    pull = np.vecmat(weights, terms)  # of each student's result on the slope

    # The larger of two variances: the robust one (HC3) is too small by luck when students are few, and
    # the classical one when their spread is uneven. One coin toss is added, so a perfect fit is not certain.
    leverage = np.minimum(class_share + (terms**2).sum(axis=1), MAX_LEVERAGE)
    influence = pull * residual / (1 - leverage) + np.vecmat(weights, noise) * np.vecmat(slopes, noise)
    classical = np.vecdot(pull, pull) * (np.vecdot(residual, residual) + _COIN_VARIANCE) / degrees
    error = np.sqrt(np.maximum(np.vecdot(influence, influence), classical))
    # Where the source varies only between classes, or only with ability, there is nothing to compare.
    comparable = np.vecdot(basis[:, 0], basis[:, 0]) < _ROUNDING**-0.5
    return np.where(comparable, np.vecdot(basis[:, 0], slopes), np.nan), error
