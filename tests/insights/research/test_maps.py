import numpy as np
import pandas as pd

from ktmodels.insights.research.maps import _across_the_map, answers_inside, separation


def test_separation_is_about_groups_not_students():
    random = np.random.default_rng(0)
    students = np.arange(1200) // 10
    groups, noise = random.integers(0, 3, 120)[students], random.normal(0, 0.01, (1200, 2))
    assert separation(groups[:, None] + noise, groups, students)["agreement"] == 1
    by_student = separation(random.normal(size=(120, 2))[students] + noise, groups, students)
    assert by_student["low"] < by_student["chance"] < by_student["high"]


def test_a_loop_holds_the_answers_within_it():
    points = pd.DataFrame(
        {"student": list("cba"), "step": 1, "map": "", "x": [0.1, 0.8, 0.3], "y": [0.1, 0.8, 0.5]}
    )
    assert answers_inside(points, np.array([(0, 0), (1, 0), (0, 1)]))["student"].tolist() == ["a", "c"]


def test_a_wide_gap_between_islands_is_narrowed_and_nothing_else_moves():
    assert _across_the_map(np.array([100.0, 0, 1, 1, 98]), 0.02).tolist() == [1, 0, 0.2, 0.2, 0.6]
