import pandas as pd

from ktmodels.insights.student_mastery import answer_trail, explain, mastery_over_time, weakest_concept
from tests.insights.teaching.classes import levels_of, log_of, quiz

LOG = log_of(
    quiz(0, lambda s, q: [1, 0.5, 0][q], "A", students=1, questions=3),
    quiz(1, lambda s, q: 0, "B", students=1, questions=1),
)
HISTORY = LOG.answers.merge(LOG.tags)[["student", "question", "concept", "correct"]]
TRAIL = answer_trail(HISTORY.assign(step=[1, 2, 3, 4], before=0.5, after=0.7), LOG)
CURRENT = levels_of(LOG)


def test_the_trail_tells_partial_credit_apart():
    assert TRAIL["result"].tolist() == ["right", "partly right", "wrong", "wrong"]


def test_a_span_counts_earlier_answers_and_omits_concepts_not_yet_met():
    timeline = pd.DataFrame({"A": [0.1, 0.2, 0.3, 0.4], "B": 0.5}, index=pd.RangeIndex(1, 5, name="step"))
    cells = mastery_over_time(timeline, TRAIL, LOG, range(2, 4))
    assert cells[["concept", "mastery", "answers"]].to_numpy().tolist() == [["A", 0.2, 2], ["A", 0.3, 3]]


def test_the_weakest_concept_has_enough_answers():
    assert weakest_concept(CURRENT) == "A"


def test_the_explanation_gives_the_range_the_tally_and_any_later_fall():
    sure, guess = (
        " ".join(explain(row, TRAIL[TRAIL["concept"] == row["concept"]])) for _, row in CURRENT.iterrows()
    )
    for words in ("about 50%", "between 40% and 60%", "1 right, 1 partly right, 1 wrong", "fallen"):
        assert words in sure
    assert guess.startswith("Too few answers to say")
