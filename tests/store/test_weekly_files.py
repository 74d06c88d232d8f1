import pytest

from ktmodels.errors import AmbiguityError
from tests.store.files import add, now

MOODLE = (
    "Surname,First name,Email address,State,Started on,Completed,Time taken,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00"
)


def moodle(day, *marks):
    rows = (
        f"{n},Student,s{n}@example.org,Finished,{day} March 2026  9:0{n} AM,{day} March 2026  9:2{n} AM,20 mins,"
        f"{int(pair[0]) + int(pair[1])}.00,{pair[0]}.00,{pair[1]}.00"
        for n, pair in enumerate(marks)
    )
    return "\n".join([MOODLE, *rows])


def sheet(*marks, group="7B"):
    rows = (f"Student {'ABCDEF'[n]},{group},{','.join(three)}" for n, three in enumerate(marks))
    return "\n".join(["Name,Class,Q1,Q2,Q3", "Max marks,,1,1,1", *rows])


def size(workspace):
    answers = now(workspace).answers()
    return len(answers), answers["question"].nunique(), answers["student"].nunique()


def test_q1_of_two_quizzes_is_two_questions_and_the_same_file_adds_nothing(workspace):
    add(workspace, moodle(2, "10", "11"), name="week1.csv")
    add(workspace, moodle(9, "10", "11"), name="week2.csv")
    add(workspace, moodle(9, "10", "11"), name="week2.csv")
    assert size(workspace) == (8, 4, 2)


def test_a_longer_regraded_export_under_another_name_updates_its_quiz(workspace):
    add(workspace, moodle(2, "10", "11"), name="week1.csv")
    (receipt,) = add(workspace, moodle(2, "11", "11", "00"), name="final marks.csv")
    assert "2 new, 1 updated, 3 already here" in receipt.summary
    assert size(workspace) == (6, 2, 3)
    assert len(now(workspace).log.questions) == 2


@pytest.mark.parametrize(("reply", "questions"), [("new", 2), ("another-quiz", 4)])
def test_other_results_under_a_known_name_are_asked_about(workspace, reply, questions):
    add(workspace, moodle(2, "10", "11"), name="grades.csv")
    with pytest.raises(AmbiguityError, match="already have results"):
        add(workspace, moodle(9, "01", "11"), name="grades.csv")
    add(workspace, moodle(9, "01", "11"), name="grades.csv", repeats=reply)
    add(workspace, moodle(9, "01", "11", "00"), name="grades.csv")
    assert size(workspace) == (10, questions, 3)


def test_an_undated_copy_is_asked_about_and_another_weeks_sheet_is_not(workspace):
    add(workspace, sheet("101", "011", "000"), name="week1.csv")
    add(workspace, sheet("010", "111", "100"), name="week2.csv")
    with pytest.raises(AmbiguityError, match="nearly the same results"):
        add(workspace, sheet("101", "011", "000", "111"), name="week 1 final.csv")
    add(workspace, sheet("101", "011", "000", "111"), name="week 1 final.csv", repeats="regrade")
    assert size(workspace) == (21, 6, 4)


def test_a_name_in_another_class_is_never_merged_silently(workspace):
    add(workspace, sheet("101", "011"), name="week1.csv")
    with pytest.raises(AmbiguityError, match="another class"):
        add(workspace, sheet("010", "100", group="7C"), name="week1.csv")
    add(workspace, sheet("010", "100", group="7C"), name="week1.csv", namesakes="different")
    add(workspace, sheet("111", "001", group="7C"), name="week2.csv")
    assert size(workspace) == (18, 6, 4)
