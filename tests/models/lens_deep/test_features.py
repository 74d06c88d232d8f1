from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from ktmodels.data.log import Log
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories
from ktmodels.models.lens.features import Examples
from ktmodels.models.lens_deep.features import Peers, Record
from ktmodels.models.lens_deep.tally import Entries, Tally, key_of
from ktmodels.training.checks.courses import course

LOG = course()
KNOWN = Curriculum.of(LOG)


def examples(log, known=KNOWN):
    """Every question is an even chance."""
    histories = Histories.of(log, known)
    return Examples(
        histories, np.zeros(len(histories)), np.zeros((len(histories), 0)), histories.correct - 0.5
    )


def features(peers, log, *, without_own=False):
    given = examples(log)
    return np.array(peers.features(Record(given), given.rate, 0.5, without_own=without_own))


def test_a_tally_leaves_out_all_of_a_students_own_answers_and_what_one_student_alone_did():
    student, keys = np.array([0, 0, 1, 2, 0, 1, 2, 2]), np.array([7, 7, 7, 7, 8, 8, 9, 9])
    entries = Entries(student, keys, [np.array([1.0, 2, 4, 8, 16, 32, 64, 128])])
    tally = Tally.added([entries.by_student()[1]]).without_rare()
    assert list(tally.keys) == [7, 8]
    assert_array_equal(tally.of(entries, without_own=False), [[15, 15, 15, 15, 48, 48, 0, 0]])
    assert_array_equal(tally.of(entries, without_own=True), [[12, 12, 11, 7, 0, 0, 0, 0]])


def test_keys_tell_every_combination_apart():
    parts = np.indices((40, 40, 40, 3)).reshape(4, -1) - 1
    assert len(np.unique(key_of(*parts))) == parts.shape[1]


def test_a_training_student_reads_what_they_would_as_a_new_one():
    own, others = LOG.of_students(LOG.students[:1]), LOG.of_students(LOG.students[1:])
    everyone, without = (Peers.fit([examples(log)], calendar=True) for log in (LOG, others))
    assert_allclose(features(everyone, own, without_own=True), features(without, own), atol=1e-4)
    assert np.nanmax(np.abs(features(everyone, own) - features(without, own))) > 0.1


def test_tallies_do_not_depend_on_how_students_are_divided_into_parts():
    halves = [examples(LOG.of_students(some)) for some in (LOG.students[:9], LOG.students[9:])]
    whole, divided = (Peers.fit(parts, calendar=True) for parts in ([examples(LOG)], halves))
    assert_allclose(features(divided, LOG), features(whole, LOG), atol=1e-4)


def test_the_calendar_says_nothing_of_a_later_year():
    later = replace(
        LOG, answers=LOG.answers.assign(timestamp=LOG.answers["timestamp"] + pd.Timedelta(days=365))
    )
    peers = Peers.fit([examples(LOG)], calendar=True)
    now, then = features(peers, LOG), features(peers, later)
    of_calendar = ~np.isclose(now, then, atol=1e-4, equal_nan=True).all(axis=1)
    assert of_calendar.sum() == 2
    assert not then[of_calendar].any()


def test_attempts_are_told_apart_and_start_afresh_with_each_student():
    answers = pd.DataFrame(
        {"student": list("sssssstt"), "question": list("aaababbb"), "correct": [0, 0, 1, 0, 1, 0, 0, 1]}
    )
    log = Log.build(answers)
    record = Record(examples(log, Curriculum.of(log)))
    assert list(record.part("attempt")) == [0, 3, 4, 0, 1, 2, 0, 3]
    assert list(record.part("result 2")) == [-1, -1, 0, 0, 1, 0, -1, -1]
