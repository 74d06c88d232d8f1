from ktmodels.insights.teaching.groups import small_groups, ungrouped
from ktmodels.insights.teaching.levels import NEEDS_HELP, SHAKY
from tests.insights.teaching.classes import levels_of, log_of, quiz


def test_each_student_is_in_one_even_group_with_their_own_need():
    log = log_of(
        quiz(0, lambda s, q: s >= 7, "A", students=12),
        quiz(0, lambda s, q: 0.6 if s in (0, 7, 8) else 1, "B", students=12),
        quiz(0, lambda s, q: 1 if s == 12 else None, "B", students=13, questions=1),
    )
    table = levels_of(log)
    groups = small_groups(table, log, size=5)
    sizes = groups.groupby(["group", "concept", "level"]).size().to_dict()
    assert sizes == {(1, "A", NEEDS_HELP): 4, (2, "A", NEEDS_HELP): 3, (3, "B", SHAKY): 2}
    assert groups["student"].is_unique
    assert ungrouped(table, groups) == (["s9", "s10", "s11"], ["s12"])


def test_an_accepted_prerequisite_comes_before_a_weaker_concept():
    quizzes = quiz(0, lambda s, q: 0.4, "A", students=2), quiz(0, lambda s, q: 0.1, "B", students=2)
    for status, concept in (("accepted", "A"), ("proposed", "B")):
        log = log_of(*quizzes, edges=[("A", "B", status)])
        assert set(small_groups(levels_of(log), log)["concept"]) == {concept}
