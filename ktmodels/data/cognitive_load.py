"""The load index of LT-MKT (Zhang et al. 2026, arXiv:2608.24005, sections 4.2 and 5.7).

It is relative: about a third of the training answers are "high", and with one domain it is only difficulty.
An answer's load comes from its question and the questions before it, never from any of the student's results.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ktmodels.data.coding import coded_column
from ktmodels.data.log import Log

LEVELS, WINDOW = 30, 20
FACTORS = ("difficulty", "switches", "coverage")
PARTS = tuple(f"{factor}_part" for factor in FACTORS)
LOW, MEDIUM, HIGH = GROUPS = ("low", "medium", "high")

# The course's error rate counts for as much as this many answers, so one unlucky student sets no extreme.
_PRIOR_ANSWERS = 5


def difficulty_level(error_rate: ArrayLike, levels: int = LEVELS) -> np.ndarray:
    """Return the difficulty for each `error_rate` (Eq. 7): from 1, where everyone is right, to `levels`."""
    return np.minimum((np.asarray(error_rate) * levels).astype(int), levels - 1) + 1


def recent_switches(domain: np.ndarray, step: np.ndarray, window: int = WINDOW) -> np.ndarray:
    """Eq. 8: how many of the student's last `window` answers, this one included, changed domain.

    Rows are one student's after another's, and `step` counts each student's from 0.
    """
    so_far = np.cumsum((domain != np.roll(domain, 1)) & (step > 0))
    return so_far - so_far[np.arange(len(step)) - np.minimum(step, window)]


def question_domains(
    tags: pd.DataFrame, domains: Mapping[str, str], links: Iterable[tuple[str, ...]] = ()
) -> pd.DataFrame:
    """By question: its primary concept's `domain`, and its `coverage` (Eq. 9), the domains that it involves.

    `tags` is `Log.tags`, the graph's edges from questions to concepts. Each of `links`, a pair of concepts,
    makes a question on either one involve the other's domain too.
    """
    pairs = pd.DataFrame([pair for a, b in links for pair in ((a, b), (b, a))], columns=["concept", "other"])
    linked = tags.merge(pairs.astype("str"), on="concept").assign(concept=lambda rows: rows.pop("other"))
    involved = pd.concat([tags, linked], ignore_index=True)
    named = involved["concept"].map(domains).replace("", None).astype("str")
    by_question = named.groupby(involved["question"], sort=False)
    return pd.DataFrame(
        {
            "domain": by_question.first(skipna=False).fillna(""),
            "coverage": by_question.nunique().clip(lower=1),
        }
    )


def domains_of(log: Log) -> pd.DataFrame:
    """Return `question_domains` for the tags and domains that `log` has."""
    return question_domains(log.tags, dict(zip(log.concepts["concept"], log.concepts["domain"], strict=True)))


@dataclass(frozen=True)
class LoadIndex:
    """The sum of three parts, each a factor scaled to run from 0 to 1 over the training answers.

    A factor that never varied in training adds nothing. The fields are plain JSON: `vars(index)` saves one.
    """

    error_rates: Mapping[str, float]
    usual_error_rate: float
    levels: int = LEVELS
    window: int = WINDOW
    least: tuple[float, ...] = (0.0, 0.0, 0.0)
    most: tuple[float, ...] = (0.0, 0.0, 0.0)
    tertiles: tuple[float, ...] = (0.0, 0.0)

    @classmethod
    def fit(
        cls, training: Log, domains: pd.DataFrame | None = None, *, levels: int = LEVELS, window: int = WINDOW
    ) -> Self:
        """Fit the error rates and the scale on the `training` answers.

        domains: a table from `question_domains`. By default it is that of `training`.
        levels: how many steps of difficulty there are.
        window: how many recent answers are searched for switches of domain.
        """
        asked, wrong = (
            coded_column(training.answers["question"]),
            1 - training.answers["correct"].to_numpy(float),
        )
        usual = float(wrong.mean())
        rates = (np.bincount(asked.codes, wrong) + _PRIOR_ANSWERS * usual) / (
            np.bincount(asked.codes) + _PRIOR_ANSWERS
        )
        index = cls(dict(zip(asked.categories.tolist(), rates.tolist(), strict=True)), usual, levels, window)
        kinds = index._kinds(training, domains, asked)
        factors = kinds[list(FACTORS)].to_numpy(float)
        index = replace(index, least=tuple(factors.min(0).tolist()), most=tuple(factors.max(0).tolist()))
        loads = index.parts(*factors.T).sum(-1).repeat(kinds["answers"])
        return replace(index, tertiles=tuple(np.quantile(loads, [1 / 3, 2 / 3]).tolist()))

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Self:
        """Restore an index from the `facts` that `vars(index)` gave."""
        rates = {str(question): float(rate) for question, rate in facts["error_rates"].items()}
        scale = (tuple(map(float, facts[name])) for name in ("least", "most", "tertiles"))
        return cls(
            rates, float(facts["usual_error_rate"]), int(facts["levels"]), int(facts["window"]), *scale
        )

    def table(self, log: Log, domains: pd.DataFrame | None = None) -> pd.DataFrame:
        """For each row of `log.answers`, under the same index: `student, step, question, correct, domain`,
        the three `FACTORS`, their `PARTS`, `load` (0 to 3) and `group`.
        """
        answers, known = log.answers, domains_of(log) if domains is None else domains
        places, step, factors = self._factors(log, known, coded_column(answers["question"]))
        table = answers[["student"]].assign(
            step=step + 1,
            question=answers["question"],
            correct=answers["correct"],
            domain=known["domain"].array.take(places),
            **dict(zip(FACTORS, factors, strict=True)),
        )
        return self._with_load(table)

    def tally(self, log: Log) -> pd.DataFrame:
        """Sum up `table` for `log`: a row for each mix of the `FACTORS`, with its `answers` and share `correct`."""
        return self._with_load(self._kinds(log, None, coded_column(log.answers["question"])))

    def difficulty(self, questions: pd.Series | pd.Index) -> np.ndarray:
        """Return the difficulty of each of `questions`. A new one gets the course's usual difficulty."""
        rates = [self.error_rates.get(question, self.usual_error_rate) for question in questions.tolist()]
        return difficulty_level(rates, self.levels)

    def parts(self, difficulty: ArrayLike, switches: ArrayLike, coverage: ArrayLike) -> np.ndarray:
        """Scale `difficulty`, `switches` and `coverage` to run from 0 to 1, and stack them on a last axis."""
        factors = np.stack(np.broadcast_arrays(difficulty, switches, coverage), axis=-1)
        spread = np.subtract(self.most, self.least)
        return ((factors - self.least) / np.where(spread > 0, spread, np.inf)).clip(0, 1)

    def groups(self, load: np.ndarray) -> np.ndarray:
        """Name each `load` low, medium or high. One exactly on a tertile is medium, so equal loads stay together."""
        return np.array(GROUPS)[(load >= self.tertiles[0]).astype(int) + (load > self.tertiles[1])]

    def _with_load(self, table: pd.DataFrame) -> pd.DataFrame:
        parts = self.parts(*(table[factor] for factor in FACTORS))
        load = parts.sum(-1)
        return table.assign(**dict(zip(PARTS, parts.T, strict=True)), load=load, group=self.groups(load))

    def _factors(
        self, log: Log, known: pd.DataFrame, asked: pd.Categorical
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """For each answer: its question's place in `known`, its step from 0, and the `FACTORS`."""
        rows = known.index.get_indexer(asked.categories)
        places = rows[asked.codes]
        lengths = log.answers["student"].value_counts(sort=False).to_numpy()
        step = np.arange(len(places)) - (lengths.cumsum() - lengths).repeat(lengths)
        switches = recent_switches(pd.factorize(known["domain"])[0][places], step, self.window)
        return (
            places,
            step,
            [
                self.difficulty(known.index.take(rows))[asked.codes],
                switches,
                known["coverage"].to_numpy()[places],
            ],
        )

    def _kinds(self, log: Log, domains: pd.DataFrame | None, asked: pd.Categorical) -> pd.DataFrame:
        *_, factors = self._factors(log, domains_of(log) if domains is None else domains, asked)
        shape = [factor.max() + 1 for factor in factors]
        kind = np.ravel_multi_index(factors, shape)
        answers, right = np.bincount(kind), np.bincount(kind, log.answers["correct"].to_numpy())
        met = np.flatnonzero(answers)
        mixes = dict(zip(FACTORS, np.unravel_index(met, shape), strict=True))
        return pd.DataFrame(mixes | {"answers": answers[met], "correct": right[met] / answers[met]})
