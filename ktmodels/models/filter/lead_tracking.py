"""The compiled loop that follows each student's lead over their class, sitting by sitting.

A student's leads form a tree of Gaussians: ability, then each domain, then each concept. A node is
`offset + tie × its parent`, with a variance of its own. Answers on a concept loosen its tie, so that later
successes elsewhere lift it less the better it is known.

A sitting's answers are solved together, by Newton's method on that tree, so their order changes nothing. No tie is
negative, so one more right answer lowers no lead, and one more wrong answer raises none.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ktmodels.models.compiled import compiled
from ktmodels.models.filter.prediction_tracking import PROBIT, Dynamics, Wiring

_COLUMNS = 6
_OFFSET, _TIE, _VARIANCE, _PRIOR, _LEVEL, _SLOPE = range(_COLUMNS)
_AT, _INFORMATION, _SHIFT, _SOLVED, _WAS, _LEAST, _MOST, _WEIGHT, _UNDOING = range(9)
# Drift is added to the whole tree, so it waits until there is this much to add.
_ANSWERS_TO_DRIFT, _DAYS_TO_DRIFT = 5, 0.5
_MOST_STEPS, _LARGEST_STEP = 40, 1.5
_CLOSE, _CLOSE_FOR_ONE_ANSWER = 1e-6, 0.1
# When a class moves, its students do not all move alike: their standard deviation, as a share of the move.
_UNEVENNESS = 0.5
_MORE_THAN_ONE_ANSWER = 1.5  # in weight
# Most leads on a concept are near the student's others, but a few are real gaps or strengths.
_GAP_ODDS, _GAP_VARIANCE, _WEIGHT_TO_SHOW_A_GAP = 0.25, 3.0, 2.5


class Answers(NamedTuple):
    """Student s has the answers `starts[s] : starts[s + 1]`, and answer a likewise its tags, one for each concept."""

    starts: np.ndarray
    tag_starts: np.ndarray
    opens_sitting: np.ndarray
    credit: np.ndarray
    day: np.ndarray
    concept: np.ndarray  # This and the rest are for each tag.
    weight: np.ndarray
    easiness: np.ndarray  # the question's logit for the class's typical student, at that time
    doubt: np.ndarray  # its variance
    level: np.ndarray  # the class's, at that time
    slope: np.ndarray  # mastery = sigmoid(slope × (level + lead))


class Trace(NamedTuple):
    """What the loop writes. It skips any that is empty."""

    sittings: np.ndarray  # (3, tags): the lead's mean and variance before the sitting, and its mean after
    moves: np.ndarray  # (2, tags): the lead before and after the answer
    steps: np.ndarray  # (answers, concepts): every lead after each answer
    final: np.ndarray  # (2, students, concepts): every lead's mean and variance on `last_day`


class Checkpoint(NamedTuple):
    """One student's tree as it stood before a sitting."""

    tree: np.ndarray
    practised: np.ndarray
    counters: np.ndarray  # practised concepts, answers that wait for drift, and the day of the last drift

    @classmethod
    def empty(cls, parts: int) -> "Checkpoint":
        return cls(np.empty((parts, _COLUMNS)), np.empty(parts, np.int64), np.empty(3))


@compiled()
def track(
    answers: Answers,
    last_day: float,
    wiring: Wiring,
    dynamics: Dynamics,
    checkpoint: Checkpoint,
    resumed: bool,
    settled: int,
    trace: Trace,
) -> None:
    """If `resumed`, start from `checkpoint`. Write it after the first `settled` answers, unless those are none."""
    starts, tag_starts, opens_sitting, _, day, concept_of, _, _, _, level, slope = answers
    sittings, moves, steps, final = trace
    concepts, root = len(wiring.domain_of), wiring.parts - 1
    # Plain loops throughout: an array expression here would double the time that the first start compiles.
    tree, work = np.empty((root + 1, _COLUMNS)), np.empty((root + 1, 9))
    parent, marked = np.empty(root + 1, np.int64), np.empty(root + 1, np.int64)
    practised, involved = np.empty(root + 1, np.int64), np.empty(root + 1, np.int64)
    for node in range(root + 1):
        parent[node], marked[node] = wiring.domain_of[node] if node < concepts else root, -1
    transfer = (dynamics.transfer_forward, dynamics.transfer_back, dynamics.transfer_sideways)
    stepwise = moves.size > 0 or steps.size > 0
    for node in range(concepts):
        _clear(tree, node, dynamics.concept_variance, 1.0)
    met = 0

    for student in range(len(starts) - 1):
        # Only the concepts that the last student moved are cleared: there may be far more of them than answers.
        for node in practised[:met]:
            _clear(tree, node, dynamics.concept_variance, 1.0)
            for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
                _clear(tree, wiring.link_targets[link], dynamics.concept_variance, 1.0)
        for node in range(concepts, root):
            _clear(tree, node, dynamics.domain_variance, 1.0)
        _clear(tree, root, dynamics.ability_variance, 0.0)
        first, end, met, waiting, clock = starts[student], starts[student + 1], 0, 0, np.nan
        if resumed:
            _copy(checkpoint.tree, checkpoint.practised, tree, practised)
            met, waiting = int(checkpoint.counters[0]), int(checkpoint.counters[1])
            clock = checkpoint.counters[2]
        while True:
            if first == settled and settled > 0:
                _copy(tree, practised, checkpoint.tree, checkpoint.practised)
                checkpoint.counters[0], checkpoint.counters[1], checkpoint.counters[2] = met, waiting, clock
            today = day[first] if first < end else last_day
            clock = today if math.isnan(clock) else clock
            days = today - clock if today > clock else 0.0
            if first == end:
                waiting = 0
            if waiting >= _ANSWERS_TO_DRIFT or days >= _DAYS_TO_DRIFT:
                _drift(tree, work, parent, practised[:met], concepts, waiting, days, dynamics)
                waiting, clock = 0, today
            if first == end:
                break
            last = first + 1
            while last < end and not opens_sitting[last]:
                last += 1
            waiting += last - first

            # The sitting's concepts, then their domains, then the root: each before its parent.
            count = 0
            for tag in range(tag_starts[first], tag_starts[last]):
                node = concept_of[tag]
                if marked[node] != first:
                    marked[node], involved[count], count = first, node, count + 1
                    if math.isnan(tree[node, _LEVEL]):
                        tree[node, _LEVEL], tree[node, _SLOPE] = level[tag], slope[tag]
                        practised[met], met = node, met + 1
                    was = tree[node, _LEVEL] + _mean(tree, parent, node)
                    work[node, _WAS] = tree[node, _SLOPE] / slope[tag] * was - level[tag]
                    work[node, _UNDOING] = work[node, _WAS] - _mean(tree, parent, node)
                    tree[node, _VARIANCE] += (_UNEVENNESS * (level[tag] - tree[node, _LEVEL])) ** 2
                    tree[node, _LEVEL], tree[node, _SLOPE] = level[tag], slope[tag]
                if sittings.size:
                    sittings[0, tag], sittings[1, tag] = (
                        _mean(tree, parent, node),
                        _variance(tree, parent, node),
                    )
            leaves = count
            for place in range(leaves):
                node = parent[involved[place]]
                if marked[node] != first:
                    marked[node], involved[count], count = first, node, count + 1
            involved[count], count = root, count + 1
            for place in range(count):
                node = involved[place]
                work[node, _AT] = work[node, _SOLVED] = _mean(tree, parent, node)

            if last - first > 1:
                _sum_answers(work, involved[:count], answers, first, last)
                for place in range(leaves):
                    tree[involved[place], _VARIANCE] += _room_for_gap(tree, work, parent, involved[place])

            close = _CLOSE if last - first > 1 else _CLOSE_FOR_ONE_ANSWER
            # A history shows the sitting's first answer alone, then its first two together, and so on.
            for upto in range(first + 1 if stepwise else last, last + 1):
                if moves.size:
                    for tag in range(tag_starts[upto - 1], tag_starts[upto]):
                        node = concept_of[tag]
                        moves[0, tag] = _bounded(work, node) if upto > first + 1 else work[node, _SOLVED]
                for _ in range(_MOST_STEPS):
                    _sum_answers(work, involved[:count], answers, first, upto)
                    if _newton_step(tree, work, parent, involved[:count], leaves) < close:
                        break
                if moves.size:
                    for tag in range(tag_starts[upto - 1], tag_starts[upto]):
                        moves[1, tag] = _bounded(work, concept_of[tag])
                if steps.size:
                    for node in range(concepts):
                        above = parent[node]
                        domain = (
                            work[above, _SOLVED]
                            if marked[above] == first
                            else tree[above, _OFFSET] + tree[above, _TIE] * work[root, _SOLVED]
                        )
                        steps[upto - 1, node] = tree[node, _OFFSET] + tree[node, _TIE] * domain
                    for place in range(leaves):
                        steps[upto - 1, involved[place]] = _bounded(work, involved[place])

            for place in range(count):
                node = involved[place]
                variance = tree[node, _VARIANCE]
                held = 1 / (1 + variance * work[node, _INFORMATION])
                tree[node, _OFFSET] = held * (tree[node, _OFFSET] + variance * work[node, _SHIFT])
                tree[node, _TIE] *= held
                tree[node, _VARIANCE] *= held
                if node < concepts:
                    tree[node, _OFFSET] += _bounded(work, node) - work[node, _SOLVED]
                    own_move = variance * (
                        work[node, _SHIFT] - work[node, _INFORMATION] * work[node, _SOLVED]
                    )
                    for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
                        neighbour = wiring.link_targets[link]
                        # One that was asked about too has spoken for itself.
                        if marked[neighbour] != first:
                            passed = transfer[wiring.link_kinds[link]] * own_move * tree[neighbour, _TIE]
                            tree[neighbour, _OFFSET] += passed
                            if steps.size:
                                steps[last - 1, neighbour] += passed
            for row in range(first, last):
                for tag in range(tag_starts[row], tag_starts[row + 1]):
                    tree[concept_of[tag], _VARIANCE] += dynamics.concept_drift / (
                        tag_starts[row + 1] - tag_starts[row]
                    )
                    if sittings.size:
                        sittings[2, tag] = _bounded(work, concept_of[tag])
            first = last

        if final.size:
            for node in range(concepts):
                final[0, student, node], final[1, student, node] = (
                    _mean(tree, parent, node),
                    _variance(tree, parent, node),
                )


@register_jitable(forceinline=True)
def _clear(tree: np.ndarray, node: int, prior: float, tie: float) -> None:
    tree[node, _OFFSET], tree[node, _TIE], tree[node, _LEVEL] = 0.0, tie, np.nan
    tree[node, _VARIANCE] = tree[node, _PRIOR] = prior


@register_jitable
def _copy(tree: np.ndarray, practised: np.ndarray, to_tree: np.ndarray, to_practised: np.ndarray) -> None:
    for node in range(len(tree)):
        to_practised[node] = practised[node]
        for column in range(_COLUMNS):
            to_tree[node, column] = tree[node, column]


@register_jitable(forceinline=True)
def _sum_answers(work: np.ndarray, involved: np.ndarray, answers: Answers, first: int, last: int) -> None:
    """For each concept, a Gaussian that matches these answers' likelihood near the present guess."""
    for node in involved:
        work[node, _INFORMATION] = work[node, _SHIFT] = work[node, _MOST] = work[node, _WEIGHT] = 0.0
        work[node, _LEAST] = 1.0
    for row in range(first, last):
        credit = answers.credit[row]
        for tag in range(answers.tag_starts[row], answers.tag_starts[row + 1]):
            node, weight = answers.concept[tag], answers.weight[tag]
            damping = 1 / math.sqrt(1 + PROBIT * answers.doubt[tag])
            chance = 1 / (1 + math.exp(-damping * (answers.easiness[tag] + work[node, _AT])))
            information = weight * damping * damping * chance * (1 - chance)
            work[node, _INFORMATION] += information
            work[node, _SHIFT] += weight * damping * (credit - chance) + information * work[node, _AT]
            work[node, _WEIGHT] += weight
            work[node, _LEAST], work[node, _MOST] = (
                min(work[node, _LEAST], credit),
                max(work[node, _MOST], credit),
            )


@register_jitable(forceinline=True)
def _room_for_gap(tree: np.ndarray, work: np.ndarray, parent: np.ndarray, concept: int) -> float:
    """The variance to add as far as the sitting's marks on a concept are too surprising for an ordinary lead."""
    information = work[concept, _INFORMATION]
    if work[concept, _WEIGHT] < _WEIGHT_TO_SHOW_A_GAP or not information > 0:
        return 0.0
    surprise = work[concept, _SHIFT] - information * work[concept, _AT]
    ordinary = information + information**2 * _variance(tree, parent, concept)
    wide = ordinary + information**2 * _GAP_VARIANCE
    ratio = math.sqrt(ordinary / wide) * math.exp(min(surprise**2 / 2 * (1 / ordinary - 1 / wide), 50.0))
    return _GAP_VARIANCE * max(_GAP_ODDS * (ratio - 1) / (1 + _GAP_ODDS * ratio), 0.0)


@register_jitable(forceinline=True)
def _newton_step(
    tree: np.ndarray, work: np.ndarray, parent: np.ndarray, involved: np.ndarray, leaves: int
) -> float:
    """Pass what the answers say up the tree, and the solution down. Returns the largest change."""
    for node in involved[:-1]:
        information, tie = work[node, _INFORMATION], tree[node, _TIE]
        held = 1 / (1 + tree[node, _VARIANCE] * information)
        work[parent[node], _INFORMATION] += held * tie * tie * information
        work[parent[node], _SHIFT] += held * tie * (work[node, _SHIFT] - information * tree[node, _OFFSET])
    largest = 0.0
    for place in range(len(involved) - 1, -1, -1):
        node = involved[place]
        expected = tree[node, _OFFSET] + tree[node, _TIE] * work[parent[node], _SOLVED]
        variance = tree[node, _VARIANCE]
        work[node, _SOLVED] = (expected + variance * work[node, _SHIFT]) / (
            1 + variance * work[node, _INFORMATION]
        )
        if place < leaves:
            change = work[node, _SOLVED] - work[node, _AT]
            largest = max(largest, abs(change))
            work[node, _AT] += change / max(1.0, abs(change) / _LARGEST_STEP)
    return largest


@register_jitable(forceinline=True)
def _bounded(work: np.ndarray, concept: int) -> float:
    """Whatever the class did, full marks on a concept never lower it, and no marks never raise it.

    A lone answer only holds off the class's move: the sitting's other answers may still outweigh it.
    """
    solved, lift = work[concept, _SOLVED], work[concept, _WAS] - work[concept, _SOLVED]
    if work[concept, _WEIGHT] < _MORE_THAN_ONE_ANSWER:
        lift = min(max(lift, min(work[concept, _UNDOING], 0.0)), max(work[concept, _UNDOING], 0.0))
    if work[concept, _MOST] == 1 == work[concept, _LEAST]:
        return solved + max(lift, 0.0)
    if work[concept, _MOST] == 0 == work[concept, _LEAST]:
        return solved + min(lift, 0.0)
    return solved


@register_jitable
def _drift(
    tree: np.ndarray,
    work: np.ndarray,
    parent: np.ndarray,
    practised: np.ndarray,
    concepts: int,
    answers: int,
    days: float,
    dynamics: Dynamics,
) -> None:
    """Widen the tree for the answers and the days that have passed, and let practised concepts fade."""
    root, stale = len(tree) - 1, -math.expm1(-dynamics.ability_staling * days)
    for node in range(concepts, root + 1):
        work[node, _AT], work[node, _INFORMATION] = _mean(tree, parent, node), _variance(tree, parent, node)
    for node in range(root, concepts - 1, -1):
        drift = dynamics.ability_drift if node == root else dynamics.domain_drift
        added = answers * drift + stale * max(tree[node, _PRIOR] - tree[node, _VARIANCE], 0.0)
        work[node, _SHIFT] = added
        if node != root:
            _follow(tree, work, node, root)
            work[node, _SHIFT] += work[root, _SHIFT]
        tree[node, _VARIANCE] += added
    stale, faded = -math.expm1(-dynamics.concept_staling * days), -math.expm1(-dynamics.forgetting * days)
    for node in practised:
        _follow(tree, work, node, parent[node])
        tree[node, _VARIANCE] += stale * max(tree[node, _PRIOR] - tree[node, _VARIANCE], 0.0)
        above = (
            tree[node, _OFFSET] + (tree[node, _TIE] - 1) * work[parent[node], _AT] + dynamics.forgetting_depth
        )
        tree[node, _OFFSET] -= faded * max(above, 0.0)


@register_jitable(forceinline=True)
def _follow(tree: np.ndarray, work: np.ndarray, node: int, parent: int) -> None:
    """A node shares all of its parent's drift, which tightens its tie again. Its mean stays."""
    added, loose = work[parent, _SHIFT], 1 - tree[node, _TIE]
    new = added / (added + work[parent, _INFORMATION])
    tree[node, _OFFSET] -= loose * new * work[parent, _AT]
    tree[node, _TIE] += loose * new
    tree[node, _VARIANCE] += loose * loose * added * (1 - new)


@register_jitable(forceinline=True)
def _mean(tree: np.ndarray, parent: np.ndarray, node: int) -> float:
    above = tree[parent[node], _OFFSET] + tree[parent[node], _TIE] * tree[-1, _OFFSET]
    return tree[node, _OFFSET] + tree[node, _TIE] * above


@register_jitable(forceinline=True)
def _variance(tree: np.ndarray, parent: np.ndarray, node: int) -> float:
    above = tree[parent[node], _VARIANCE] + tree[parent[node], _TIE] ** 2 * tree[-1, _VARIANCE]
    return tree[node, _VARIANCE] + tree[node, _TIE] ** 2 * above
