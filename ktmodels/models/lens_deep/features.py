"""What the networks read beside `lens`'s features: the student's own record, and how others fared in their place.

No network is told a rare question's identity, which it would learn by heart. It reads statistics of the question
instead, which in training leave out the student's own answers.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ktmodels.models.contract import Learned, prefixed
from ktmodels.models.lens.features import Examples
from ktmodels.models.lens_deep.tally import Entries, Tally, key_of
from ktmodels.models.logistic import sigmoid
from ktmodels.models.residuals import earlier_sums, pauses


class Context(NamedTuple):
    """Answers that share all of these `parts`. Their success rate is shrunk toward that of a `wider` context.

    A part that ends in a number is that of the answer so many steps back.
    """

    parts: tuple[str, ...]
    wider: str
    prior: float  # The wider rate counts for as much as this many answers.


# Two rates are given: the `course`'s, and the question's `rate` as `lens` has it.
_CONTEXTS = {
    "tags": Context(("tags",), "course", 10),
    "question": Context(("question",), "tags", 3),
    "tags and attempt": Context(("tags", "attempt"), "tags", 20),
    "attempt": Context(("question", "attempt"), "rate", 8),
    "after tags": Context(("tags", "tags 1"), "tags", 20),
    "after tags and result": Context(("tags", "tags 1", "result 1"), "after tags", 20),
    "after two tags": Context(("tags", "tags 1", "tags 2"), "after tags", 20),
    "after three tags": Context(("tags", "tags 1", "tags 2", "tags 3"), "after two tags", 20),
    "after question": Context(("question", "question 1"), "rate", 8),
    "after answer": Context(("question", "attempt", "question 1", "result 1"), "attempt", 8),
    "after two answers": Context(
        ("question", "question 1", "result 1", "question 2", "result 2"), "rate", 15
    ),
}
# In days. A question may be reworded, or set for a test, or met by a stronger cohort.
_PERIODS = {"week": 7, "term": 56}
_PERIOD_PRIOR = 15.0
_TAKERS, _PAIRS = "takers", "pairs"

_MOST_RETRIES = 3
# The pause is given in pieces between these points, on the scale of `pauses`: from none to 18 minutes, and beyond.
_PAUSE_KNOTS = np.array([0, 1, 2, 2.5, 3, 3.5, 4, 5, 7, 20])
_LONGEST_WORK = 6.5  # on the same scale
# Pairs reach back over this many answers, and are summed in bands that start this far from the furthest.
_REACH, _BANDS = 24, (0, 12, 19, 22, 23)
_PAIR_PRIORS = (2.0, 20.0)


@dataclass(frozen=True, eq=False)
class Record:
    """What is known of the student just before each of the `examples`."""

    examples: Examples

    def features(self) -> list[np.ndarray]:
        histories, residual = self.examples.histories, self.examples.residual
        curriculum, first, retries = histories.curriculum, self._is_first_attempt, self._retries
        last, recent, _, _, lead, attempts, *_ = self._results_on_question
        columns = [
            *(
                last,
                recent,
                lead / (attempts + 1),
                np.log1p((attempts + lead) / 2),
                np.log1p((attempts - lead) / 2),
            ),
            *(retries > 0, *(retries == count + 1 for count in range(_MOST_RETRIES)), np.log1p(retries)),
            self.part("tags") == self.part("tags 1"),
            np.diff(curriculum.tag_starts)[histories.question],
            *self._pause.clip(_PAUSE_KNOTS[:-1, None], _PAUSE_KNOTS[1:, None]),
            *self._sums(self.surprise)[:4],
        ]
        by_concept = self._sums(2 * histories.correct - 1, (curriculum.tag_starts, curriculum.tag_concepts))
        for last, _, recent, _, lead, count, *_ in (self._results, by_concept):
            columns += [last, recent, lead / (count + 2), 1 / (count + 1)]
        last, _, recent, _, total, count, steps, _ = self._sums(residual, (self._each, curriculum.tag_sets))
        columns += [last, recent, total / (count + 3), np.log1p(count), np.log1p(steps)]
        # A retry says less of the student than a first attempt does.
        for kind in (first, ~first):
            sums, counts = self._sums(residual * kind), self._sums(kind.astype(float))
            columns += [sums[2], sums[3] / (counts[3] + 2), sums[4] / (counts[4] + 5), counts[2], counts[3]]
        return columns

    def part(self, name: str) -> np.ndarray:
        """A part of a `Context`, or -1 where the student has no answer so far back."""
        histories, (kind, _, back) = self.examples.histories, name.partition(" ")
        values = self._parts[kind]
        if not back:
            return values
        return np.where(histories.step >= int(back), histories.before(name, values, int(back))[:, 0], -1)

    def entries(self, *, calendar: bool) -> Iterator[tuple[str, Entries]]:
        """What these answers add to each tally, by its name."""
        histories = self.examples.histories
        student, question, correct = histories.student, histories.question, histories.correct
        ones, dated = np.ones(len(histories)), np.isfinite(histories.day)
        for name, context in _CONTEXTS.items():
            yield name, Entries(student, key_of(*map(self.part, context.parts)), (ones, correct))
        for name, days in _PERIODS.items() if calendar else ():
            period = np.nan_to_num(histories.day) // days
            yield name, Entries(student, key_of(question, period), (dated, dated * correct))

        *_, lead, count, _, _ = self._results
        timed, work = np.isfinite(self._pause), np.nan_to_num(self._pause).clip(max=_LONGEST_WORK)
        takers = lead / (count + 5), self._is_first_attempt, np.log1p(histories.step)
        yield _TAKERS, Entries(student, key_of(question), (timed, work, ones, *takers))

        # The terms of a logistic regression of each answer on one earlier surprise, the same either way round.
        earlier, surprises = histories.before("question", question, _REACH), self.earlier_surprises
        pairs = key_of(np.minimum(question[:, None], earlier), np.maximum(question[:, None], earlier))
        chance = sigmoid(self.examples.logit)
        terms = surprises * self.surprise[:, None], surprises**2 * (chance * (1 - chance))[:, None]
        yield _PAIRS, Entries(student[:, None], np.where(self._within_reach, pairs, -1), terms)

    @cached_property
    def surprise(self) -> np.ndarray:
        return self.examples.histories.correct - sigmoid(self.examples.logit)

    @cached_property
    def earlier_surprises(self) -> np.ndarray:
        """(answers, _REACH), the furthest back first."""
        return self.examples.histories.before("surprise", self.surprise, _REACH) * self._within_reach

    @property
    def _within_reach(self) -> np.ndarray:
        return self.examples.histories.step[:, None] >= np.arange(_REACH, 0, -1)

    @cached_property
    def _parts(self) -> dict[str, np.ndarray]:
        histories, was_right = self.examples.histories, self._results_on_question[0] > 0
        # The first, one after a right answer, one after a wrong answer some time ago, or a retry.
        attempt = np.select(
            [self._is_first_attempt, was_right], [0, 1], 2 + self._retries.clip(max=_MOST_RETRIES)
        )
        tags = histories.curriculum.tag_sets[histories.question]
        return {"question": histories.question, "tags": tags, "result": histories.correct, "attempt": attempt}

    @cached_property
    def _retries(self) -> np.ndarray:
        """How many answers in a row, just before this one, were to the same question."""
        return self.examples.histories.since_latest(self._results_on_question[6] != 1)

    @property
    def _is_first_attempt(self) -> np.ndarray:
        return self._results_on_question[5] == 0

    @cached_property
    def _results(self) -> np.ndarray:
        return self._sums(2 * self.examples.histories.correct - 1)

    @cached_property
    def _results_on_question(self) -> np.ndarray:
        return self._sums(2 * self.examples.histories.correct - 1, (self._each, self._each[:-1]))

    @cached_property
    def _pause(self) -> np.ndarray:
        return pauses(self.examples.histories)

    @property
    def _each(self) -> np.ndarray:
        return np.arange(len(self.examples.histories.curriculum.tags) + 1)

    def _sums(self, values: np.ndarray, groups: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        return earlier_sums(self.examples.histories, values, groups, name="whole histories")


@dataclass(frozen=True, eq=False)
class Peers:
    """How the training students fared in each context. With `calendar`, those include the week and the term."""

    tallies: Mapping[str, Tally]
    calendar: bool

    @classmethod
    def fit(cls, parts: Iterable[Examples], *, calendar: bool) -> Self:
        """Each of the `parts` holds whole students."""
        found: dict[str, list[Tally]] = {}
        for part in parts:
            for name, entries in Record(part).entries(calendar=calendar):
                found.setdefault(name, []).append(Tally.added([entries.by_student()[1]]))
        return cls({name: Tally.added(each).without_rare() for name, each in found.items()}, calendar)

    def features(
        self, record: Record, rate: np.ndarray, course_rate: float, *, without_own: bool
    ) -> list[np.ndarray]:
        """`rate` is that of each answer's question. NaN stands for what nobody showed."""
        sums = {
            name: self.tallies[name].of(entries, without_own=without_own)
            for name, entries in record.entries(calendar=self.calendar)
        }
        rates, columns = {"course": np.full(len(rate), course_rate), "rate": rate}, [_logit(rate)]
        for name, (_, wider, prior) in _CONTEXTS.items():
            answers, right = sums[name]
            rates[name] = (right + prior * rates[wider]) / (answers + prior)
            columns += [_logit(rates[name]) - _logit(rates[wider]), np.log1p(answers)]
        # Without their counts, so that a week after the training answers looks like an ordinary one.
        for answers, right in (sums[name] for name in _PERIODS if self.calendar):
            columns.append(_logit((right + _PERIOD_PRIOR * rate) / (answers + _PERIOD_PRIOR)) - _logit(rate))

        timed, work, answers, *takers = sums[_TAKERS]
        columns += [_mean(work, timed), *(_mean(total, answers) for total in takers)]
        gradient, information = sums[_PAIRS]
        return [*columns, *_from_pairs(gradient, information, record.earlier_surprises)]

    def arrays(self) -> dict[str, np.ndarray]:
        named = (prefixed(f"{name}.", tally.arrays()) for name, tally in self.tallies.items())
        return {name: values for arrays in named for name, values in arrays.items()}

    @classmethod
    def restore(cls, learned: Learned, *, calendar: bool) -> Self:
        names = [*_CONTEXTS, *(_PERIODS if calendar else ()), _TAKERS, _PAIRS]
        return cls({name: Tally.restore(learned.part(f"{name}.")) for name in names}, calendar)


def _from_pairs(gradient: np.ndarray, information: np.ndarray, surprises: np.ndarray) -> list[np.ndarray]:
    """What the latest answers say of this one, each by how the two questions went together for others."""
    columns = []
    for prior in _PAIR_PRIORS:
        slope = gradient / (information + prior)
        moves = slope * surprises  # (answers, _REACH)
        columns += [*np.add.reduceat(moves, _BANDS, axis=1).T]
    closest = np.take_along_axis(surprises, slope.argmax(1)[:, None], 1)[:, 0]
    strength = np.abs(slope)
    return [
        *columns,
        moves.max(1),
        moves.min(1),
        closest,
        slope.max(1),
        strength.sum(1),
        (moves * strength).sum(1),
    ]


def _logit(rate: np.ndarray) -> np.ndarray:
    rate = rate.clip(1e-6, 1 - 1e-6)
    return np.log(rate / (1 - rate))


def _mean(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)
