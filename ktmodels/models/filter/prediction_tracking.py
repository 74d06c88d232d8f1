"""The prediction filter's compiled loop over answers.

A student's level on a concept is ability + the offset of its domain + its own offset. Each is a Gaussian, and
each answer moves it by gain × (result − prediction). No gain is negative, so full credit can lower nothing,
and no credit can raise nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ktmodels.models.compiled import compiled

# E[sigmoid(x)] ≈ sigmoid(mean / sqrt(1 + PROBIT × variance)) for a Gaussian x.
PROBIT = math.pi / 8
STATE_COLUMNS = 5
_MEAN, _VARIANCE, _PRIOR, _FLOOR, _CLOCK = range(STATE_COLUMNS)
# Below this, four terms of the series of expm1 are right to ten digits. Most pauses are this short.
_SMALL = 0.01


class Dynamics(NamedTuple):
    """How students differ and change, in logits. The defaults hold where the answers say little."""

    ability_variance: float = 0.5
    domain_variance: float = 0.15
    concept_variance: float = 0.4
    ability_drift: float = 0.002  # variance added by each answer
    domain_drift: float = 0.002
    concept_drift: float = 0.02
    ability_staling: float = 0.01  # the rate a day at which variance returns to where it began
    concept_staling: float = 0.02
    forgetting: float = 0.005  # the rate a day at which a practised concept's offset sinks
    forgetting_depth: float = 0.2  # how far below zero it can sink
    transfer_forward: float = 0.1  # the share of a concept's move that passes to those that need it
    transfer_back: float = 0.1
    transfer_sideways: float = 0.1


class Wiring(NamedTuple):
    """Question q has the tags `tag_starts[q] : tag_starts[q + 1]`, and likewise a concept its links."""

    tag_starts: np.ndarray
    tag_concepts: np.ndarray
    domain_of: np.ndarray  # for each concept, its domain's row of the state
    parts: int  # rows of the state: one for each concept, then for each domain, and the last for ability
    link_starts: np.ndarray
    link_targets: np.ndarray
    link_kinds: np.ndarray  # 0 forward, 1 back, 2 sideways


class Asked(NamedTuple):
    """For each answer: logit = easiness + discrimination × level, where easiness has variance `doubt`."""

    easiness: np.ndarray
    discrimination: np.ndarray
    doubt: np.ndarray


class Trace(NamedTuple):
    """What the loop writes. It skips any of the last three that is empty."""

    ahead: np.ndarray  # (3, answers): the logit, and the level's mean and variance, before each answer
    moves: np.ndarray  # (2, concepts of all answers): the level before and after
    steps: np.ndarray  # (answers, concepts): every level after each answer
    final: np.ndarray  # (2, students, concepts): every level's mean and variance on `last_day`


@compiled()
def replay(
    starts: np.ndarray,
    question: np.ndarray,
    result: np.ndarray,
    day: np.ndarray,
    last_day: float,
    asked: Asked,
    wiring: Wiring,
    dynamics: Dynamics,
    state: np.ndarray,
    resumed: bool,
    trace: Trace,
) -> None:
    """`state` is (parts, STATE_COLUMNS), and ends as the last student's. If `resumed`, it holds their earlier answers.

    A row whose `result` is NaN is predicted, and changes nothing.
    """
    tag_starts, tag_concepts, domain_of, parts, link_starts, link_targets, link_kinds = wiring
    easiness, discrimination, doubt = asked
    ahead, moves, steps, final = trace
    concepts, ability = len(domain_of), parts - 1
    # Plain loops throughout: an array expression here would double the time that the first start compiles.
    unaged, share, involved = np.empty((parts, STATE_COLUMNS)), np.zeros(parts), np.empty(parts, np.int64)
    transfer = (dynamics.transfer_forward, dynamics.transfer_back, dynamics.transfer_sideways)
    # Only the parts that a student moved are cleared for the next: there may be far more concepts than answers.
    moved, is_moved, moved_count, move = np.empty(parts, np.int64), np.empty(parts, np.bool_), parts, 0
    for part in range(parts):
        moved[part], is_moved[part] = part, True

    for student in range(len(starts) - 1):
        for part in moved[: 0 if resumed else moved_count]:
            prior = dynamics.concept_variance if part < concepts else dynamics.domain_variance
            prior = dynamics.ability_variance if part == ability else prior
            state[part, _MEAN], state[part, _VARIANCE], state[part, _PRIOR] = 0.0, prior, prior
            # Nothing is forgotten before it is practised.
            state[part, _FLOOR], state[part, _CLOCK] = np.inf, np.nan
            is_moved[part] = False
        moved_count = parts if resumed else 0
        dated = resumed and not math.isnan(state[ability, _CLOCK])
        for row in range(starts[student], starts[student + 1]):
            today, is_open = day[row], math.isnan(result[row])
            if not (dated or is_open or math.isnan(today)):
                for part in moved[:moved_count]:
                    state[part, _CLOCK] = today
                dated = True
            first, last = tag_starts[question[row]], tag_starts[question[row] + 1]

            involved[0], share[ability], count = ability, 1.0, 1
            for tag in range(first, last):
                for part in (tag_concepts[tag], domain_of[tag_concepts[tag]]):
                    if share[part] == 0:
                        involved[count] = part
                        count += 1
                    share[part] += 1 / (last - first)
            level = variance = 0.0
            for place in range(count):
                part = involved[place]
                if is_open:
                    for column in range(STATE_COLUMNS):
                        unaged[place, column] = state[part, column]
                _age(state, part, today, concepts, dynamics)
                level += share[part] * state[part, _MEAN]
                variance += share[part] * share[part] * state[part, _VARIANCE]
            if moves.size:
                for tag in range(first, last):
                    moves[0, move + tag - first] = _total(state, domain_of, tag_concepts[tag], _MEAN)

            slope = discrimination[row]
            damping = 1 / math.sqrt(1 + PROBIT * (slope * slope * variance + doubt[row]))
            logit = damping * (easiness[row] + slope * level)
            chance = 1 / (1 + math.exp(-logit))
            ahead[0, row], ahead[1, row], ahead[2, row] = logit, level, variance
            if is_open:
                for place in range(count):
                    share[involved[place]] = 0.0
                    for column in range(STATE_COLUMNS):
                        state[involved[place], column] = unaged[place, column]
                continue

            for place in range(count):
                part = involved[place]
                moved_count = _note_moved(part, moved, is_moved, moved_count)
                gain = state[part, _VARIANCE] * share[part] * slope * damping
                change = gain * (result[row] - chance)
                state[part, _MEAN] += change
                state[part, _VARIANCE] -= gain * gain * chance * (1 - chance)
                if part < concepts:
                    state[part, _VARIANCE] += share[part] * dynamics.concept_drift
                    state[part, _FLOOR] = -dynamics.forgetting_depth
                    for link in range(link_starts[part], link_starts[part + 1]):
                        _age(state, link_targets[link], today, concepts, dynamics)
                        state[link_targets[link], _MEAN] += transfer[link_kinds[link]] * change
                        moved_count = _note_moved(link_targets[link], moved, is_moved, moved_count)
                else:
                    drift = dynamics.ability_drift if part == ability else dynamics.domain_drift
                    state[part, _VARIANCE] += share[part] * drift
                share[part] = 0.0

            if moves.size:
                for tag in range(first, last):
                    moves[1, move] = _total(state, domain_of, tag_concepts[tag], _MEAN)
                    move += 1
            if steps.size:
                for concept in range(concepts):
                    _age(state, concept, today, concepts, dynamics)
                    steps[row, concept] = _total(state, domain_of, concept, _MEAN)
        if final.size:
            for part in range(parts):
                _age(state, part, last_day, concepts, dynamics)
            for concept in range(concepts):
                final[0, student, concept] = _total(state, domain_of, concept, _MEAN)
                final[1, student, concept] = _total(state, domain_of, concept, _VARIANCE)


@register_jitable(forceinline=True)
def _note_moved(part: int, moved: np.ndarray, is_moved: np.ndarray, count: int) -> int:
    if is_moved[part]:
        return count
    moved[count], is_moved[part] = part, True
    return count + 1


@register_jitable(forceinline=True)
def _age(state: np.ndarray, part: int, today: float, concepts: int, dynamics: Dynamics) -> None:
    days = today - state[part, _CLOCK]
    if days > 0:
        staling = dynamics.concept_staling if part < concepts else dynamics.ability_staling
        lost = state[part, _PRIOR] - state[part, _VARIANCE]
        if lost > 0:
            state[part, _VARIANCE] += lost * _faded(staling * days)
        above = state[part, _MEAN] - state[part, _FLOOR]
        if above > 0:
            state[part, _MEAN] -= above * _faded(dynamics.forgetting * days)
    state[part, _CLOCK] = today


@register_jitable(forceinline=True)
def _faded(rate: float) -> float:
    """1 - exp(-rate)"""
    if rate < _SMALL:
        return rate * (1 - rate * (1 / 2 - rate * (1 / 6 - rate * (1 / 24))))
    return -math.expm1(-rate)


@register_jitable(forceinline=True)
def _total(state: np.ndarray, domain_of: np.ndarray, concept: int, column: int) -> float:
    return state[-1, column] + state[domain_of[concept], column] + state[concept, column]
