"""What two concepts' texts and profiles say about them as a pair: whether they are related, and which comes first.

A pair's confidence depends on no third concept, and needs no model. `weights.json` holds the logistic regressions that
`benchmarks/proposer_tuning.py` fits.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import norm
from scipy.special import expit

from ktmodels.graph.proposers.contract import Concept
from ktmodels.graph.proposers.profiles import Profile, split_number, titled

WEIGHTS = Path(__file__).with_name("weights.json")
TARGETS_AT_ONCE = 512  # This bounds the memory.
SHORTEST_START, LONGEST_STEM = 3, 6  # Letters.
LONGEST_PHRASE = 6  # Words.

_SMALL_WORDS = {"a", "an", "and", "as", "by", "for", "from", "in", "of", "on", "s", "the", "to", "with"}
# Chinese and Japanese put no spaces between words, so there each character counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")

Features = dict[str, np.ndarray]


class Weights(NamedTuple):
    """By feature: for which of two concepts comes first, whether they are related, and whether an edge is right."""

    order: dict[str, float]
    related: dict[str, float]
    edge: dict[str, float]


@cache
def fitted_weights() -> Weights:
    """Return the weights that were fitted on all of the experts' graphs."""
    return Weights(**json.loads(WEIGHTS.read_bytes()))


def weighed(features: Features, weights: Mapping[str, float]) -> np.ndarray:
    """Return the log-odds that `features` give under `weights`."""
    return np.asarray(sum(weights[name] * values for name, values in features.items()))


class Clues(NamedTuple):
    """For each pair of a source and a target.

    similarity: of their meanings, or of their words where one has no profile.
    shared_words: the cosine of their texts' words, in which rare words count for more.
    shared_needs: the overlap, from 0 to 1, of what the model expects their definitions to rely on.
    gap: the target's depth less the source's.
    named, named_back: the share of the source's name that is in the target's text, and the reverse.
    quoted, quoted_back: 1 if the source's whole name is in the target's text, word for word, and the reverse.
    expected, expected_back: how strongly the model expects the source's name in the target's definition.
    numbered: 1 from "Fractions 1" to "Fractions 2", -1 the other way, and else 0.
    """

    similarity: np.ndarray
    shared_words: np.ndarray
    shared_needs: np.ndarray
    gap: np.ndarray
    named: np.ndarray
    named_back: np.ndarray
    quoted: np.ndarray
    quoted_back: np.ndarray
    expected: np.ndarray
    expected_back: np.ndarray
    numbered: np.ndarray

    def for_order(self) -> Features:
        """Each changes sign with the pair's direction, so the two directions' chances add up to 1."""
        return {
            "gap": self.gap,
            "named": self.named - self.named_back,
            "quoted": self.quoted - self.quoted_back,
            "expected": self.expected - self.expected_back,
            "numbered": self.numbered,
        }

    def for_related(self) -> Features:
        """None changes with the pair's direction."""
        return {
            "bias": np.ones_like(self.gap),
            "similarity": 5 * self.similarity,
            "shared_needs": 3 * self.shared_needs,
            "named": np.maximum(self.named, self.named_back),
            "expected": np.maximum(self.expected, self.expected_back),
            "distance": np.abs(self.gap),
        }

    def confidence(self, weights: Weights) -> np.ndarray:
        """The chance that the source is a prerequisite of the target, whether directly or through others."""
        related, first = (
            weighed(self.for_related(), weights.related),
            weighed(self.for_order(), weights.order),
        )
        return expit(related) * expit(first)


class Pairs:
    """The pairs among `concepts`, each known by its row. A concept with no profile is known by its text alone.

    `texts` and `rare_names` are matrices of (concept, word): 1 for each word of its text, and each word's share of
    its name, in which rare words count for more.
    """

    def __init__(self, concepts: Sequence[Concept], profiles: Sequence[Profile | None]) -> None:
        self.concepts = concepts
        topics, numbers = zip(*(split_number(concept.name) for concept in concepts), strict=True)
        self.series, self.numbers = pd.factorize(np.array(topics))[0], np.array(numbers)

        texts = [_stems(f"{titled(concept.name)} {concept.description}") for concept in concepts]
        names = [_stems(split_number(concept.plain_name)[0]) for concept in concepts]
        columns = _columns([*texts, *names])
        self.texts, self._names = _presence(texts, columns), _shares(names, columns)
        rarity = np.log(1 + len(concepts) / self.texts.sum(axis=0).clip(min=1))
        weighted = self.texts @ sparse.diags_array(rarity)
        self._unit_texts = sparse.diags_array(1 / norm(weighted, axis=1).clip(min=1e-6)) @ weighted
        weighted = self._names @ sparse.diags_array(rarity)
        self.rare_names = sparse.diags_array(1 / weighted.sum(axis=1).clip(min=1e-6)) @ weighted

        phrases = _columns([[" ".join(name)] for name in names if name])
        self._name_phrases = _presence([[" ".join(name)] for name in names], phrases)
        self._text_phrases = _presence([_runs(text) for text in texts], phrases)

        # After a change of encoder, the profiles that are not yet read again have vectors of another kind.
        width = next((len(profile.meaning) for profile in profiles if profile), 1)
        blank = Profile(0, {}, np.zeros(width, np.float32))
        known = [profile if profile and len(profile.meaning) == width else blank for profile in profiles]
        self.has_profile = np.array([profile is not blank for profile in known])
        self.depths = np.array([profile.depth for profile in known], np.float32)
        self.meanings = np.array([profile.meaning for profile in known])
        relies_on = [profile.relies_on for profile in known]
        starts = _columns(relies_on)
        needs = _matrix(relies_on, starts)
        self._root_needs = needs.sqrt()
        self._expected = (1000 * needs @ _matrix(_words_begun(starts, columns), columns)).log1p()

    def clues(self, sources: np.ndarray, targets: np.ndarray) -> Clues:
        """Return the clues for the pairs of rows in `sources` and `targets`."""
        products = Products(sources, targets)
        read = self.has_profile[sources] & self.has_profile[targets]
        shared_words = products(self._unit_texts, self._unit_texts)
        in_series = self.series[sources] == self.series[targets]
        return Clues(
            similarity=np.where(read, products(self.meanings, self.meanings), shared_words),
            shared_words=shared_words,
            shared_needs=products(self._root_needs, self._root_needs),
            gap=read * (self.depths[targets] - self.depths[sources]),
            named=products(self._names, self.texts),
            named_back=products(self.texts, self._names),
            quoted=products(self._name_phrases, self._text_phrases),
            quoted_back=products(self._text_phrases, self._name_phrases),
            expected=products(self._names, self._expected),
            expected_back=products(self._expected, self._names),
            numbered=in_series * np.sign(self.numbers[targets] - self.numbers[sources]),
        )

    def reasons(self, sources: np.ndarray, targets: np.ndarray) -> list[str]:
        """Put the pairs' clues into words, those that speak against an edge included."""
        reasons = []
        for source, target, *row in zip(sources, targets, *self.clues(sources, targets), strict=True):
            clues, read = Clues(*row), self.has_profile[source] and self.has_profile[target]
            first, second = (f"“{self.concepts[end].name}”" for end in (source, target))
            steps = f"{abs(clues.gap):.1f} steps {'more' if clues.gap >= 0 else 'less'} advanced"
            sentences = {
                f"Similarity of {'meaning' if read else 'wording'}: {clues.similarity:.2f}, where 1 is the same.": True,
                f"The model reads {second} as {steps if clues.gap.round(1) else 'equally advanced'}.": read,
                f"It expects {first} in a definition of {second}.": clues.expected > 3,
                f"It expects {second} in a definition of {first}.": clues.expected_back > 3,
                f"The text of {second} names {first}.": clues.quoted and not clues.numbered,
                f"The text of {first} names {second}.": clues.quoted_back and not clues.numbered,
                "They are numbered in this order.": clues.numbered > 0,
            }
            reasons.append(" ".join(sentence for sentence, holds in sentences.items() if holds))
        return reasons


class Products:
    """Takes dot products of one matrix's rows `sources` with another's rows `targets`, dense or sparse."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray) -> None:
        self._count = len(sources)
        columns, distinct = pd.factorize(targets)
        self._blocks = []
        for start in range(0, len(distinct), TARGETS_AT_ONCE):
            pairs = np.flatnonzero(columns // TARGETS_AT_ONCE == start // TARGETS_AT_ONCE)
            rows = distinct[start : start + TARGETS_AT_ONCE]
            # Only the sources of these pairs, or a few pairs would cost as much as all that there are.
            places, own = pd.factorize(sources[pairs])
            self._blocks.append((pairs, own, rows, places * len(rows) + columns[pairs] - start))

    def __call__(
        self, left: np.ndarray | sparse.csr_array, right: np.ndarray | sparse.csr_array
    ) -> np.ndarray:
        products = np.zeros(self._count, np.float32)
        for pairs, sources, targets, cells in self._blocks:
            block = left[sources] @ right[targets].T
            products[pairs] = (block if isinstance(block, np.ndarray) else block.toarray("C")).take(cells)
        return products


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|es|e|s)$", "", word)[:LONGEST_STEM]


def _stems(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(text.casefold()) if word not in _SMALL_WORDS]


def _runs(words: Sequence[str]) -> set[str]:
    lengths = range(1, LONGEST_PHRASE + 1)
    return {" ".join(words[start : start + length]) for start in range(len(words)) for length in lengths}


def _columns(rows: Iterable[Iterable[str]]) -> dict[str, int]:
    return {name: column for column, name in enumerate(sorted(set().union(*rows)))}


def _presence(rows: Sequence[Iterable[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    return _matrix([{name: 1.0 for name in row if name in columns} for row in rows], columns)


def _shares(rows: Sequence[Sequence[str]], columns: Mapping[str, int]) -> sparse.csr_array:
    return _matrix([{name: 1 / len(set(row)) for name in row} for row in rows], columns)


def _words_begun(starts: Mapping[str, int], stems: Mapping[str, int]) -> list[dict[str, float]]:
    begun: dict[str, dict[str, float]] = defaultdict(dict)
    for stem in stems:
        for length in range(SHORTEST_START, len(stem) + 1):
            begun[stem[:length]][stem] = 1.0
    return [begun[_stem(start)] for start in starts]


def _matrix(rows: Sequence[Mapping[str, float]], columns: Mapping[str, int]) -> sparse.csr_array:
    values = np.array([value for row in rows for value in row.values()], np.float32)
    places = np.array([columns[name] for row in rows for name in row], int)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((values, places, ends), shape=(len(rows), len(columns)))
