import json

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from ktmodels.data.signals import BEHAVIOUR, SignalScale, completeness, modality_columns

ANSWERS = pd.DataFrame(
    {
        "student": ["s1", "s1", "s2", "s2"],
        "correct": [1, 0, 1, 1],
        "hints": [0.0, 3.0, np.nan, np.nan],
        "attempts": [1.0, 1.0, 1.0, 1.0],
        "signal_pupil": [2.0, 4.0, 2.0, 4.0],
    }
)


def test_sensors_count_as_behaviour():
    assert "signal_pupil" in modality_columns(ANSWERS)[BEHAVIOUR]


def test_completeness_is_by_answer_and_by_student():
    table = completeness(ANSWERS.assign(seconds=[5, np.nan, 7, 9])).set_index("column")
    assert table.loc["seconds"].tolist() == [BEHAVIOUR, 0.75, 1.0]
    assert table.loc["hints"].tolist() == ["hints", 0.5, 0.5]
    assert table.loc["bored"].tolist() == ["affect", 0.0, 0.0]


def test_absent_and_constant_columns_are_left_out():
    scale = SignalScale.fit(ANSWERS, ["hints", "bored", "attempts", "signal_pupil"])
    scores, present = scale.of(ANSWERS)
    assert scale.columns == ("hints", "signal_pupil")
    assert_allclose(scores, [[-1, -1], [1, 1], [0, -1], [0, 1]])
    assert_array_equal(present[:, 0], [True, True, False, False])


def test_later_answers_are_scored_by_the_training_answers():
    facts = json.loads(json.dumps(SignalScale.fit(ANSWERS, ["hints", "signal_pupil"]).to_facts()))
    scores, present = SignalScale.from_facts(facts).of(pd.DataFrame({"signal_pupil": [5.0, 1e9]}))
    assert_allclose(scores, [[0, 2], [0, 5]])
    assert_array_equal(present, [[False, True], [False, True]])


def test_a_scale_may_have_no_column():
    scale = SignalScale.from_facts(SignalScale.fit(ANSWERS, ["bored"]).to_facts())
    assert [found.shape for found in scale.of(ANSWERS)] == [(4, 0), (4, 0)]
