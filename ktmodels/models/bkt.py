"""Bayesian Knowledge Tracing (Corbett and Anderson, 1994), with forgetting.

One student's answers on one concept are a hidden Markov chain, in which the concept is known or not:

    chance = known × (1 − slip) + (1 − known) × guess
    next known = posterior × (1 − forget) + (1 − posterior) × learn

An answer counts for each of its concepts. All of them predict it before any is updated, and its chance is the
mean of theirs. So a concept's own chance is that of a typical question with its tag, which is mastery.

A table has a row for each concept and the columns `PARAMETERS`, all strictly between 0 and 1. It is fitted by
expectation maximisation within bounds, for the whole course and then for each concept.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numba.extending import register_jitable

from ktmodels.data.log import Log
from ktmodels.models.compiled import compiled
from ktmodels.models.contract import Experiments, Learned, Model, TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.resuming import Forecasts
from ktmodels.models.settings import setting
from ktmodels.progress import Progress, Step, silent, stage

PARAMETERS = ("initial", "learn", "forget", "guess", "slip")
INITIAL, LEARN, FORGET, GUESS, SLIP = range(len(PARAMETERS))

# In the order of `PARAMETERS`. The course's own parameters are shrunk toward these.
_USUAL = np.array([0.5, 0.1, 0.02, 0.25, 0.1])
# No state is ever certain, so no history is impossible.
_LEAST = 1e-6
# Together under 1, or knowing now would make knowing next time less likely.
_MOST_LEARN, _MOST_FORGET = 0.6, 0.3
# Knowing raises the chance of a right answer by at least this.
_LEAST_ADVANTAGE = 0.05
_MOST_ROUNDS = 200
_LEAST_GAIN = 0.005  # in log likelihood


@dataclass(frozen=True)
class BKTSettings:
    forgetting: bool = setting(True, "Whether a known concept can be lost between two answers on it.")
    most_guess: float = setting(
        0.5, "The highest chance of a right answer without knowing.", min=0.05, max=0.9
    )
    most_slip: float = setting(
        0.5, "The highest chance of a wrong answer despite knowing.", min=0.05, max=0.5
    )
    shrinkage: float = setting(
        5.0, "For a concept, the whole course's parameters count as this many answers.", min=0.01, max=1000.0
    )
    starts: int = setting(3, "Starting points to fit from. Each concept keeps its best.", min=1, max=100)


class BKT(Model, TracesMastery, Forecasts):
    name = "bkt"
    summary = "The classic baseline: each concept is known or not, and can be learned and forgotten."
    Settings = BKTSettings
    uses_device = False
    experiments = Experiments(
        ablations={"no forgetting": {"forgetting": False}},
        search={"most_guess": (0.3, 0.5, 0.9), "most_slip": (0.1, 0.3, 0.5), "shrinkage": (1.0, 5.0, 25.0)},
    )

    def fit(self, log: Log, validation: Log | None = None, progress: Progress = silent) -> Self:
        self.curriculum = Curriculum.of(log)
        histories = Histories.of(log, self.curriculum)
        results = [histories.correct, histories.credit][: 1 + histories.has_partial_credit]
        tables = [
            fit_table(
                Chains.of(histories, result),
                self.curriculum.trained_concepts,
                self.settings,
                self.seed,
                stage(progress, place / len(results), (place + 1) / len(results)),
            )
            for place, result in enumerate(results)
        ]
        self.table, self.credit_table = tables[0], tables[-1]
        return self

    def predict(self, log: Log) -> np.ndarray:
        histories = Histories.of(log, self.curriculum)
        before, _ = _chances(histories, histories.correct, self.table)
        rows, _ = histories.tagged
        return np.bincount(rows, before) / np.bincount(rows)

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum).until(day_of(at))
        rows, concepts = histories.tagged
        latest = np.full((histories.students, len(histories.curriculum.concepts)), -1)
        np.maximum.at(latest, (histories.student[rows], concepts), np.arange(len(rows)))
        mastery = self._mastery_after(histories, latest)
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, histories, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        histories = Histories.of(log, self.curriculum)
        return history_table(log, histories, *_chances(histories, histories.credit, self.credit_table))

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        histories = Histories.of(log, self.curriculum)
        rows, concepts = histories.tagged
        own = np.full((len(histories), len(histories.curriculum.concepts)), -1)
        own[rows, concepts] = np.arange(len(rows))
        return timeline_table(log, histories, self._mastery_after(histories, np.maximum.accumulate(own)))

    def learned(self) -> Learned:
        arrays = {"table": self.table, "credit_table": self.credit_table}
        return Learned({"curriculum": self.curriculum.to_facts()}, arrays)

    def restore(self, learned: Learned) -> Self:
        self.curriculum = Curriculum.from_facts(learned.facts["curriculum"])
        shape = (self.curriculum.trained_concepts + 1, len(PARAMETERS))
        self.table, self.credit_table = (learned.array(name, *shape) for name in ("table", "credit_table"))
        if not all(((table > 0) & (table < 1)).all() for table in (self.table, self.credit_table)):
            raise ValueError("its parameters are not probabilities")
        return self

    def _mastery_after(self, histories: Histories, latest: np.ndarray) -> np.ndarray:
        """`latest` is (..., concepts): the place of an answer in `histories.tagged`, or -1 for none yet."""
        table = _for_every_concept(self.credit_table, histories)
        mastery = np.tile(chance_of(table[:, INITIAL], table), (len(latest), 1))
        _, after = _chances(histories, histories.credit, self.credit_table)
        mastery[latest >= 0] = after[latest[latest >= 0]]
        return mastery


def _chances(histories: Histories, result: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Before and after, for each concept of each answer."""
    table = _for_every_concept(table, histories)
    before, after = follow(Chains.of(histories, result), table)
    by_tag = table[histories.tagged[1]]
    return chance_of(before, by_tag), chance_of(after, by_tag)


def _for_every_concept(table: np.ndarray, histories: Histories) -> np.ndarray:
    """A concept that no training student answered takes the last row, which is the whole course's."""
    return table.take(np.arange(len(histories.curriculum.concepts)), axis=0, mode="clip")


class Chains(NamedTuple):
    """Chain k has the places `starts[k] : starts[k + 1]` of `result` and `tag`."""

    starts: np.ndarray
    concept: np.ndarray  # of each chain
    result: np.ndarray
    tag: np.ndarray  # the place in `Histories.tagged`

    @classmethod
    def of(cls, histories: Histories, result: np.ndarray) -> Self:
        rows, concepts = histories.tagged
        chain = histories.student[rows] * len(histories.curriculum.concepts) + concepts
        tag = np.argsort(chain, kind="stable")
        firsts = np.flatnonzero(np.diff(chain[tag], prepend=-1))
        return cls(np.append(firsts, len(tag)), concepts[tag[firsts]], result[rows[tag]], tag)


def chance_of(known: np.ndarray, table: np.ndarray) -> np.ndarray:
    return known * (1 - table[:, SLIP]) + (1 - known) * table[:, GUESS]


@compiled()
def follow(chains: Chains, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of knowing, before and after, in the order of `Histories.tagged`."""
    before, after = np.empty(len(chains.tag)), np.empty(len(chains.tag))
    for chain in range(len(chains.concept)):
        known, learn, forget, guess, slip = table[chains.concept[chain]]
        for place in range(chains.starts[chain], chains.starts[chain + 1]):
            before[chains.tag[place]] = known
            if not math.isnan(chains.result[place]):  # An open row changes nothing.
                posterior, _ = _observe(known, chains.result[place], guess, slip)
                known = posterior * (1 - forget) + (1 - posterior) * learn
            after[chains.tag[place]] = known
    return before, after


@compiled()
def expected_counts(
    chains: Chains, table: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each parameter's event happened and could have, and each concept's log likelihood.

    Concepts that are not `wanted` get zeros.
    """
    events, occasions, likelihood = np.zeros(table.shape), np.zeros(table.shape), np.zeros(len(table))
    posteriors = np.empty(np.diff(chains.starts).max())
    for chain in range(len(chains.concept)):
        concept = chains.concept[chain]
        if not wanted[concept]:
            continue
        results = chains.result[chains.starts[chain] : chains.starts[chain + 1]]
        known, learn, forget, guess, slip = table[concept]
        for step in range(len(results)):
            posteriors[step], marginal = _observe(known, results[step], guess, slip)
            known = posteriors[step] * (1 - forget) + (1 - posteriors[step]) * learn
            likelihood[concept] += math.log(marginal)

        # Backward: `smoothed` is the probability of knowing, given the whole chain.
        smoothed = posteriors[len(results) - 1]
        for step in range(len(results) - 1, -1, -1):
            if step < len(results) - 1:
                kept, lost = posteriors[step] * (1 - forget), posteriors[step] * forget
                following = kept + (1 - posteriors[step]) * learn
                stayed, forgot = smoothed * kept / following, (1 - smoothed) * lost / (1 - following)
                events[concept, LEARN] += smoothed - stayed
                events[concept, FORGET] += forgot
                smoothed = stayed + forgot
                occasions[concept, LEARN] += 1 - smoothed
                occasions[concept, FORGET] += smoothed
            events[concept, GUESS] += (1 - smoothed) * results[step]
            events[concept, SLIP] += smoothed * (1 - results[step])
            occasions[concept, GUESS] += 1 - smoothed
            occasions[concept, SLIP] += smoothed
        events[concept, INITIAL] += smoothed
        occasions[concept, INITIAL] += 1
    return events, occasions, likelihood


@register_jitable
def _observe(known: float, result: float, guess: float, slip: float) -> tuple[float, float]:
    """Bayes' rule: the posterior, and the likelihood of the result."""
    if_known = known * _likelihood(1 - slip, result)
    marginal = if_known + (1 - known) * _likelihood(guess, result)
    return if_known / marginal, marginal


@register_jitable
def _likelihood(chance: float, result: float) -> float:
    """Partial credit counts as that share of a right answer, and the rest of a wrong one."""
    if 0 < result < 1:
        return chance**result * (1 - chance) ** (1 - result)
    return chance if result == 1 else 1 - chance


def fit_table(
    chains: Chains, concepts: int, settings: BKTSettings, seed: int, progress: Progress
) -> np.ndarray:
    """A row for each concept, then the course's row, which serves for concepts that nobody answered."""
    as_one = chains._replace(concept=np.zeros_like(chains.concept))
    course, _ = _climb(as_one, _USUAL[None], _USUAL, settings)
    random = np.random.default_rng(seed)
    best, best_score = course.repeat(concepts, axis=0), np.full(concepts, -np.inf)
    for finished in range(settings.starts):
        progress(Step((finished + 1) / (settings.starts + 1), "Fitting each concept"))
        start = random.uniform(0.1, 1.9, best.shape) * _USUAL if finished else best
        table, score = _climb(chains, start, course[0], settings)
        best, best_score = np.where((score > best_score)[:, None], table, best), np.maximum(score, best_score)
    return np.vstack([best, course])


def _climb(
    chains: Chains, start: np.ndarray, centre: np.ndarray, settings: BKTSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The mode nearest to `start`, under Beta priors around `centre`, and each concept's log posterior."""
    table, weight = _bounded(start, settings), settings.shrinkage
    score, moving = np.full(len(table), -np.inf), np.ones(len(table), bool)
    for _ in range(_MOST_ROUNDS):
        events, occasions, likelihood = expected_counts(chains, table, moving)
        reached = likelihood + weight * (centre * np.log(table) + (1 - centre) * np.log1p(-table)).sum(axis=1)
        score, moving = np.where(moving, reached, score), moving & (reached > score + _LEAST_GAIN)
        if not moving.any():
            break
        table[moving] = _bounded((events + weight * centre) / (occasions + weight), settings)[moving]
    return table, score


def _bounded(table: np.ndarray, settings: BKTSettings) -> np.ndarray:
    most = np.array([1 - _LEAST, _MOST_LEARN, _MOST_FORGET, settings.most_guess, settings.most_slip])
    if not settings.forgetting:
        most[FORGET] = _LEAST
    table = table.clip(_LEAST, most)
    table[:, GUESS] = np.minimum(table[:, GUESS], 1 - _LEAST_ADVANTAGE - table[:, SLIP])
    return table
