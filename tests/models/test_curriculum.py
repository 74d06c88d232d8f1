import pandas as pd
import pytest

from ktmodels.data.log import Log
from ktmodels.models.curriculum import Curriculum


def log_of(**tags):
    answers = pd.DataFrame({"student": "s1", "question": list(tags), "correct": 1})
    return Log.build(answers, answers[["question"]].assign(concepts=list(tags.values())))


KNOWN = Curriculum.of(log_of(q1="Sums", q2="Ratios|Sums", q3="Speed"))


@pytest.mark.parametrize(
    ("tags", "matches"),
    [
        ({"q1": "Sums", "q9": "Verbs"}, True),
        ({"q1": "", "q2": ""}, True),
        ({"q1": "Sums", "q2": "Ratios", "q3": "Velocity"}, True),
        ({"q1": "Verbs", "q2": "Nouns", "q3": "Speed"}, False),
        ({"q8": "Sums", "q9": "Speed"}, False),
    ],
)
def test_a_course_matches_by_its_questions_and_their_tags(tags, matches):
    assert KNOWN.matches(log_of(**tags)) == matches


def test_what_is_known_keeps_its_number_when_more_arrives():
    wider = KNOWN.including(log_of(a="Angles|Speed", q1="Sums"))
    assert wider.tag_table.tolist() == [[0, -1], [1, 0], [2, -1], [3, 2]]
    assert (wider.trained_questions, wider.trained_concepts) == (3, 3)


@pytest.mark.parametrize("change", [{"trained_questions": 9}, {"trained_concepts": 1}, {"domains": []}])
def test_saved_facts_that_disagree_are_refused(change):
    with pytest.raises(ValueError, match="don't match"):
        Curriculum.from_facts(KNOWN.to_facts() | change)
