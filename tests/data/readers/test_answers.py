"""Answers in the long form."""

import pytest

from ktmodels.errors import AmbiguityError, UnusableFileError, UserError
from tests.data.readers.files import answers, noted, read, rows_of, tags, times


def with_column(header, *cells, result=True, **options):
    first = ["student", "question", *["correct"] * result]
    return read(
        [[*first, header], *(["s1", f"q{n}", *[1] * result, cell] for n, cell in enumerate(cells))], **options
    )


def results(*cells, **options):
    return with_column("correct", *cells, result=False, **options)


def asked(option, reader):
    with pytest.raises(AmbiguityError) as doubt:
        reader()
    assert doubt.value.option == option
    return doubt.value


def test_familiar_names_are_mapped_and_ids_stay_as_typed():
    reading = read(
        "User ID,Item_Id,Is Correct,Hint count,signal pupil,Colour\n007,NA,TRUE,2,-0.5,red\n7,1.0,no,,1,"
    )
    assert answers(reading, "student", "question", "correct", "hints", "signal_pupil") == [
        ("007", "NA", 1, 2, -0.5),
        ("7", "1.0", 0, None, 1),
    ]
    assert reading.mapping["student"] == "User ID"
    assert noted(reading, "Left out the column “Colour”")


def test_unfamiliar_names_are_asked_about_and_can_be_mapped():
    text = "who,what,ok,set\ns1,Q1,1,Task 2\ns1,Q2,0,Task 2"
    assert "“who”, “what”, “ok”" in str(asked("mapping", lambda: read(text)))
    mapping = {"student": "WHO", "question": "what", "correct": "ok"}
    assert answers(read(text, mapping=mapping)) == [("s1", "Q1", 1), ("s1", "Q2", 0)]
    with pytest.raises(UserError, match="no field “colour”"):
        read(text, mapping={"colour": "ok"})


def test_two_columns_that_fit_equally_are_asked_about():
    asked("mapping", lambda: read("student_id,user_id,question,correct\n1,2,q,1"))


@pytest.mark.parametrize(
    "pair", ["1 0", "1.0 0,0", "True FALSE", "yes No", "Correct incorrect", "3/3 2/3", "100% 50%", "1 0.6"]
)
def test_results_in_many_spellings(pair):
    assert answers(results(*pair.split()), "correct") == [1, 0]


@pytest.mark.parametrize(("right", "wrong"), [("pass", "fail"), ("2", "1"), ("1", "-1")])
def test_an_unknown_pair_of_results_is_asked_about(right, wrong):
    cells = [right, wrong] * 4
    assert set(asked("right", lambda: results(*cells)).choices) == {right, wrong}
    assert answers(results(*cells, right=right), "correct") == [1, 0] * 4


def test_scores_need_a_maximum():
    asked("max_score", lambda: with_column("score", 3, 5, 0, result=False))
    assert answers(with_column("score", 3, 5, 6, result=False, max_score=5), "correct") == [0, 1, 1]
    assert answers(with_column("score", 3, 3, result=False, maxima={"q0": 3, "q1": 4}), "correct") == [1, 0]


def test_each_skipped_row_has_its_line_and_reason():
    good = "".join(f"s{n},q,1,2,2\n" for n in range(4))
    reading = read(
        f"student,question,correct,score,max_score\n{good}\n"
        "s1,q,,,\n,q,1,,\ns1,q,maybe,,\nstudent,question,correct,score,max_score\ns1,q,1,2,2,2\nTotal,,4,8,8\n"
    )
    assert len(reading.answers) == 4
    assert rows_of(reading.skipped) == [
        (7, "It has no result, so it is not an answer."),
        (8, "It has no student."),
        (9, "“maybe” is not a result such as 1, 0, true or false."),
        (10, "It repeats the header."),
        (11, "It has more cells than the header."),
        (12, "It is a summary row."),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,question,correct\n" + ",q,1\n" * 5, "line 2, column “student”: It has no student"),
        ("student,question,correct\ns1,q,\ns2,q,", "nothing to import.*line 2"),
        ("student,question,correct\n", "no rows under it"),
        ("student,question,correct,split\ns1,q,1,tst", "line 2, column “split”: “tst”"),
        (
            "student,question,correct\ns1,q,1\nquestion,student,correct\nq,s1,1",
            "line 3 starts a second table",
        ),
        ("student,question,correct,timestamp\ns1,q,1,soon", "line 2, column “timestamp”: “soon”"),
    ],
)
def test_an_unusable_file_names_the_place_and_cause(text, message):
    with pytest.raises(UnusableFileError, match=message):
        read(text)


def test_unanswered_rows_can_be_kept_without_a_result_column():
    assert answers(read("student,question\ns1,q", keep_unanswered=True)) == [("s1", "q", None)]


def test_the_quiz_can_be_named_without_changing_ids():
    assert answers(results(1, assessment="Week 1"), "assessment", "question") == [("Week 1", "q0")]


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14T14:20:00+01:00",
        "2026-03-14 13:20",
        "14.03.2026 13:20",
        "3/14/26 1:20 PM",
        "Sat, 14 Mar 2026 08:20:00 EST",
        "samedi, 14 mars 2026, 13:20",
        "20260314132000",
        "1773494400",
        "1773494400000",
    ],
)
def test_times_in_many_spellings(cell):
    assert times(with_column("timestamp", cell)) == ["2026-03-14 13:20:00"]


def test_day_and_month_are_settled_from_the_whole_column_or_asked_about():
    assert times(with_column("date", "01/02/2026", "13/02/2026"))[0] == "2026-02-01 00:00:00"
    assert "1 February 2026 or 2 January 2026" in str(
        asked("date_order", lambda: with_column("date", "01/02/2026"))
    )
    assert times(with_column("date", "01/02/2026", date_order="month-first")) == ["2026-01-02 00:00:00"]
    with pytest.raises(UnusableFileError, match=r"can only be day-first, and .* can only be month-first"):
        with_column("date", "13/02/2026", "02/13/2026")


def test_a_spreadsheets_day_numbers_are_asked_about():
    asked("time_unit", lambda: with_column("timestamp", "46095.5"))
    assert times(with_column("timestamp", "46095.5", time_unit="days")) == ["2026-03-14 12:00:00"]


def test_a_decimal_mark_is_settled_from_the_whole_column_or_asked_about():
    assert answers(with_column("seconds", "1,234", "2,5"), "seconds") == [1.234, 2.5]
    assert answers(with_column("seconds", "1,234", "2.5"), "seconds") == [1234, 2.5]
    asked("decimal", lambda: with_column("seconds", "1,234"))


def test_a_bad_measure_costs_only_its_cell():
    reading = with_column("seconds", "1:30", "2 min 5 s", "-4", "#DIV/0!", "inf", "n/a")
    assert answers(reading, "seconds") == [90, 125, None, None, None, None]
    assert noted(reading, "3 such cells")


def test_concepts_and_domains_beside_answers_describe_the_questions():
    reading = read(
        "student,question,correct,skill,subject\ns1,q1,1,Area | Ratio,Maths\ns1,q1,0,Units,Physics"
    )
    assert len(reading.answers) == 2
    assert tags(reading) == {"q1": "Area|Ratio|Units"}
    assert rows_of(reading.concepts) == [
        ("Area", "Maths", ""),
        ("Ratio", "Maths", ""),
        ("Units", "Physics", ""),
    ]


def test_ids_that_look_alike_or_rounded_are_noted():
    reading = read("student,question,correct\ns1,q,1\nS1,q,1\n1.23E+11,q,0")
    assert noted(reading, "“s1”, “S1” apart")
    assert noted(reading, "rounded long ids")


def test_a_file_without_a_header_is_not_taken_for_a_sheet_of_marks():
    asked("mapping", lambda: read("s1,Q1,1\ns1,Q2,0\ns2,Q1,1"))
    asked("mapping", lambda: read("s1,1,2\ns1,2,0\ns2,1,1\ns2,2,1"))
