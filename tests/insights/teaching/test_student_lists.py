from ktmodels.insights.teaching.levels import NEEDS_HELP, SECURE, SHAKY
from ktmodels.insights.teaching.student_lists import READY, student_lists
from tests.insights.teaching.classes import levels_of, log_of, quiz


def test_ready_to_learn_needs_every_accepted_prerequisite_secure():
    marks = {"known": 0.9, "weak": 0.2, "wobbly": 0.6}
    edges = [
        ("known", "next", "accepted"),
        ("weak", "next", "proposed"),
        ("known", "blocked", "accepted"),
        ("wobbly", "blocked", "accepted"),
        ("next", "later", "accepted"),
        ("weak", "wobbly", "accepted"),
        ("known", "unreviewed", "proposed"),
    ]
    quizzes = (quiz(0, lambda s, q, mark=mark: mark, concept, students=1) for concept, mark in marks.items())
    log = log_of(*quizzes, edges=edges)
    assert student_lists(levels_of(log), log)[["list", "concept", "note"]].to_numpy().tolist() == [
        [NEEDS_HELP, "weak", ""],
        [SHAKY, "wobbly", "after “weak”"],
        [SECURE, "known", ""],
        [READY, "next", "builds on “known”"],
    ]
