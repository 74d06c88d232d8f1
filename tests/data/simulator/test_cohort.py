import numpy as np
import pandas as pd
import pytest

from ktmodels.data.simulator import Cohort, Curriculum, SimulationSettings

EVERYONE = np.arange(400)
ADDING, MULTIPLYING, FORCES, UNASKED = range(4)
CURRICULUM = Curriculum(
    pd.DataFrame({"concept": ["adding", "multiplying", "forces", "unasked"], "domain": list("MMPP")}),
    pd.DataFrame(
        {"question": list("abcd"), "concepts": ["adding", "multiplying", "forces", "adding|forces"]}
    ).assign(difficulty=3),
    pd.DataFrame(
        [("adding", "multiplying", "prerequisite"), ("multiplying", "forces", "correlation")],
        columns=["source", "target", "kind"],
    ),
)


def everyone(value):
    return np.full(len(EVERYONE), value)


def taught(*concepts, **settings):
    cohort = Cohort(CURRICULUM, SimulationSettings(students=len(EVERYONE), **settings))
    for concept in concepts:
        cohort.teach(EVERYONE, everyone(concept), everyone(0.0))
    return cohort


def practise(cohort, question, days):
    for day in days:
        cohort.answer(EVERYONE, everyone(question), everyone(float(day)))
    return cohort


def mastery(cohort, concept, day=0):
    return cohort.true_mastery(day)[:, concept]


def test_a_prerequisite_helps_its_target_and_not_the_reverse():
    assert (mastery(taught(ADDING), MULTIPLYING) >= mastery(taught(), MULTIPLYING)).all()
    assert mastery(taught(ADDING), MULTIPLYING).mean() > mastery(taught(), MULTIPLYING).mean() + 0.02
    np.testing.assert_array_equal(
        mastery(taught(MULTIPLYING, transfer=0), ADDING), mastery(taught(transfer=0), ADDING)
    )
    np.testing.assert_array_equal(
        mastery(taught(ADDING, prerequisites=0), MULTIPLYING), mastery(taught(prerequisites=0), MULTIPLYING)
    )


def test_transfer_raises_a_concept_that_was_not_studied():
    assert mastery(taught(MULTIPLYING), FORCES).mean() > mastery(taught(), FORCES).mean() + 0.02
    np.testing.assert_array_equal(
        mastery(taught(MULTIPLYING, transfer=0), FORCES), mastery(taught(transfer=0), FORCES)
    )


def test_mastery_fades_unless_forgetting_is_off():
    fading, lasting = taught(FORCES, transfer=0), taught(FORCES, forgetting=0)
    assert (mastery(fading, FORCES, day=30) < mastery(fading, FORCES)).all()
    np.testing.assert_array_equal(mastery(lasting, FORCES, day=30), mastery(lasting, FORCES))


def test_spaced_practice_lasts_longer_than_crammed_practice():
    spaced = practise(taught(FORCES), FORCES, [7, 14, 21, 28])
    crammed = practise(taught(FORCES), FORCES, [0.1, 0.2, 0.3, 0.4])
    assert mastery(spaced, FORCES, day=58).mean() > mastery(crammed, FORCES, day=30.4).mean() + 0.03


def test_practice_changes_nothing_when_learning_is_off():
    practised = practise(taught(FORCES, learning=0), FORCES, [3, 9])
    np.testing.assert_allclose(practised.true_mastery(20), taught(FORCES, learning=0).true_mastery(20))


def test_practice_teaches_most_at_a_moderate_load():
    def gain(capacity):
        cohort = taught(FORCES, forgetting=0)
        ordinary, before = cohort.capacity, mastery(cohort, FORCES)
        cohort.capacity = ordinary * capacity
        practise(cohort, FORCES, [1]).capacity = ordinary
        return (mastery(cohort, FORCES) - before).mean()

    assert gain(capacity=1) > 1.5 * max(gain(capacity=10), gain(capacity=0.25))


def test_enough_practice_brings_nearly_everyone_to_mastery():
    cohort = practise(taught(ADDING, MULTIPLYING), ADDING, range(1, 60))
    practise(cohort, MULTIPLYING, range(60, 120))
    assert (mastery(cohort, MULTIPLYING, day=120) > 0.8).mean() > 0.9


def test_a_question_on_two_concepts_is_harder_than_one_on_its_first():
    one, two = (taught(ADDING).answer(EVERYONE, everyone(question), everyone(1.0)) for question in (0, 3))
    assert (two.chance <= one.chance).all()
    assert (two.load > one.load).all()


def test_a_concept_without_questions_has_no_mastery():
    assert np.isnan(mastery(taught(), UNASKED)).all()


def test_mastery_matches_the_results_of_an_ordinary_sitting():
    cohort = taught(ADDING, MULTIPLYING, learning=0)
    expected = mastery(cohort, MULTIPLYING, day=1).mean()
    results = []
    for place, question in enumerate([ADDING, FORCES, ADDING, *[MULTIPLYING] * 3]):
        results.append(cohort.answer(EVERYONE, everyone(question), everyone(1 + place / 1440)).chance)
    assert np.mean(results[3:]) == pytest.approx(expected, abs=0.02)


def test_an_off_day_raises_load_for_a_whole_sitting_and_no_longer():
    def loads(off_days):
        cohort = taught(ADDING, learning=0, off_days=off_days)
        return np.array([cohort.answer(EVERYONE, everyone(0), everyone(day)).load for day in (1, 1.001, 2)])

    first, same_sitting, next_day = loads(off_days=1) > loads(off_days=0)
    assert first.mean() == pytest.approx(0.12, abs=0.05)
    assert (first == same_sitting).all()
    assert next_day[first].mean() < 0.3
