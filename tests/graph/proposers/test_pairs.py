import numpy as np
import pytest

from ktmodels.graph.proposers import pairs
from ktmodels.graph.proposers.contract import Concept
from ktmodels.graph.proposers.pairs import Pairs, fitted_weights
from ktmodels.graph.proposers.profiles import Profile

BOTH_WAYS = np.array([0, 1]), np.array([1, 0])
SETS = Concept("Sets (maths)")


def two(first=SETS, second=None, depth=0.0, relies_on=None, meaning=(0.6, 0.8)):
    profiles = [Profile(0, {}, np.array([1.0, 0])), Profile(depth, relies_on or {}, np.array(meaning))]
    return Pairs([first, second or Concept("Join")], profiles)


def confidences(pair):
    return pair.clues(*BOTH_WAYS).confidence(fitted_weights())


@pytest.mark.parametrize(
    "pair",
    [
        two(depth=1),
        two(relies_on={"set": 0.3}),
        two(second=Concept("Join", description="Combines a set with another.")),
        two(Concept("集合"), Concept("并集", description="两个集合的全部元素")),
        two(Concept("long_division"), Concept("long_division_2"), depth=-1),
        two(Concept("Fractions 2"), Concept("Fractions 10")),
    ],
)
def test_each_clue_moves_the_direction_the_right_way(pair):
    forward, backward = confidences(pair)
    assert forward > backward
    assert forward + backward <= 1


def test_a_description_must_name_the_whole_word():
    forward, backward = confidences(two(second=Concept("Join", description="Settles an offset.")))
    assert forward == backward


def test_an_unrelated_pair_is_low_both_ways():
    assert confidences(two(meaning=(0, 1))).sum() < min(0.3, confidences(two()).sum())


def test_a_pairs_confidence_depends_on_no_third_concept(monkeypatch):
    monkeypatch.setattr(pairs, "TARGETS_AT_ONCE", 1)
    concepts = [SETS, Concept("Join", description="Of sets."), Concept("Set theory"), Concept("42")]
    profiles = [Profile(n, {"set": 0.1 * n, "theo": 0.1}, np.array([0.6, 0.8])) for n in range(3)]
    among_others = confidences(Pairs(concepts, [*profiles, None]))
    np.testing.assert_allclose(among_others, confidences(Pairs(concepts[:2], profiles[:2])))


def test_the_reason_gives_the_clues_even_where_they_speak_against_the_edge():
    _, reason = two(depth=1.25, relies_on={"set": 0.3}).reasons(*BOTH_WAYS)
    assert "reads “Sets (maths)” as 1.2 steps less advanced" in reason
    assert "expects “Sets (maths)” in a definition of “Join”" in reason


def test_a_gap_that_rounds_to_nothing_has_no_direction():
    assert all("as equally advanced." in reason for reason in two(depth=0.04).reasons(*BOTH_WAYS))
