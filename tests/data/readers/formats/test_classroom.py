"""The quirks of Canvas, Moodle, Gradescope and Kahoot, and what all classroom exports share."""

import pytest

from harness.files import as_workbook
from ktmodels.data.matching.answers import combine, compare
from ktmodels.data.readers import Source, guess_table, read_sheet
from ktmodels.data.readers.formats.quiz import file_stem
from ktmodels.errors import UnusableFileError
from tests.data.readers.files import answers, noted, read, rows_of, times
from tests.data.readers.formats import classroom_writers
from tests.data.readers.formats.classroom_writers import Quiz


def test_canvas_gradebook_with_split_names_periods_and_decimal_commas():
    reading = read("""
        LastName;FirstName;ID;Section;Notes;Essay (71);Survey (72);Quiz (73);Current Score (2026)
        ;;;;;Manual Posting;;;
            Points Possible;;;;;2,50;0,00;1.000,00;(read only)
        A;Student;501;P2;x;2,50;1,00;N/A;90,00
        B;Student;502;P2;;EX;;999,50;90,00
        Student;Test;599;P2;;1,00;;;40,00
    """)
    assert answers(reading) == [("501", "Essay (71)", 1), ("502", "Quiz (73)", 0)]
    assert answers(reading, "assessment") == ["Essay (71)", "Quiz (73)"]
    assert rows_of(reading.students) == [("501", "Student A", "P2"), ("502", "Student B", "P2")]


def test_canvas_classic_attempts_in_one_minute_keep_their_order():
    reading = read("""
        name,id,section,submitted,attempt,"11: Solve
        it",1.0,12: Bonus,0.0,13: Banked,1.0,n correct,n incorrect,score
        Student A,501,P2,3/14/2026 9:00,2,"2\\,8",1.0,x,0.0,,,1,0,1.0
        Student A,501,P2,3/14/2026 9:00,1,3,0.0,x,0.0,,,0,1,0.0
        Test Student,599,P2,3/14/2026 8:00,1,3,0.0,x,0.0,,,0,1,0.0
    """)
    assert answers(reading) == [("501", "11", 0), ("501", "11", 1)]
    assert rows_of(reading.questions) == [("11", "", "Solve\nit", "", "")]


def test_canvas_anonymous_responses_are_numbered_from_the_oldest():
    reading = read("""
        section,section_id,submitted,11: Solve,1.0,n correct,n incorrect,score
        P2,41,2026-03-05 09:00:00 UTC,4,1.0,1,0,1.0
        P2,41,2026-03-04 09:00:00 UTC,5,0.0,0,1,0.0
    """)
    assert answers(reading, "student", "correct") == [("quiz / response 2", 1), ("quiz / response 1", 0)]


def new_quiz(total, *students):
    header = [
        "Name",
        "ID",
        *["ItemID", "ItemType", "<p>Why?</p>", "EarnedPoints", "Status"] * 2,
        "PointsPossible",
    ]
    rows = [
        [
            "",
            500 + place,
            *(cell for item, points, status in items for cell in (item, "essay", "x", points, status)),
            total,
        ]
        for place, items in enumerate(students)
    ]
    return read([header, *rows])


@pytest.mark.parametrize(
    ("total", "second", "maxima", "adds_up"),
    [
        (5, 3, {"1": 2, "2": 3}, True),
        (5, 0, {"1": 2, "2": 3}, True),
        (2, 0, {"1": 2}, True),
        (6, 3, {"1": 2, "2": 3}, False),
    ],
)
def test_new_quizzes_maxima_are_checked_against_the_total(total, second, maxima, adds_up):
    reading = new_quiz(total, [(1, 2, "Graded"), (2, second, "Graded")])
    assert reading.inferred_maxima == maxima
    assert set(answers(reading, "question")) == set(maxima)
    assert noted(reading, "but the quiz is worth") != adds_up


def test_new_quizzes_items_follow_their_ids_and_wait_for_marking():
    reading = new_quiz(2, [(1, 1, "Graded"), (2, 0, "Not Graded")], [(1, 0, "Graded"), (3, 1, "Graded")])
    assert answers(reading) == [("500", "1", 1), ("501", "1", 0), ("501", "3", 1)]
    assert list(reading.questions["text"]) == ["Why?", ""]


def test_moodle_in_spanish_keeps_leading_zeros():
    reading = read("""
        Apellido(s),Nombre,Número de ID,Estado,Comenzado,Finalizado,Tiempo,Calificación/9,"P. 1 /2,00",P. 2 /7
        A,Student,007,Finalizado,3 de febrero de 2026  08:15,-,-,-,"1,250",Requiere calificación
        Promedio general,,,,,,,"2,00","2,00",-
    """)
    assert answers(reading, "student", "question", "score", "max_score") == [("007", "quiz / P. 1", 1.25, 2)]
    assert times(reading) == ["2026-02-03 08:15:00"]
    assert rows_of(reading.students) == [("007", "Student A", "")]


def test_moodles_average_without_a_label_is_no_student():
    reading = read("""
        E-Mail-Adresse,Status,Begonnen,Beendet,Dauer,Bewertung/2,F 1 /1,F 2 /1
        s1@example.org,Beendet,3. März 2026  08:00,3. März 2026  08:15,15 Minuten,1,1,0
        ,,,,,1,1,0
    """)
    assert answers(reading, "student", "correct") == [("s1@example.org", 1), ("s1@example.org", 0)]
    assert rows_of(reading.skipped) == [(3, "It is a summary row.")]


@pytest.mark.slow
def test_moodle_in_another_calendar_loses_only_its_times():
    reading = read("""
        Nazwisko,Imię,Stan,Rozpoczęto,Zakończono,Czas,Ocena/1,P. 1 /1
        A,Student,Zakończone,3 bahman 1404  08:00,3 bahman 1404  08:15,15 min,1,1
        Ogólna średnia,,,,,,1,1
    """)
    assert answers(reading) == [("Student A", "quiz / P. 1", 1)]
    assert "timestamp" not in reading.answers
    assert noted(reading, "is not a date or time")


def test_gradescope_leaves_out_missing_work_worthless_questions_and_an_added_total():
    reading = read("""
        Name,SID,Email,Sections,Max Points,Status,Submission ID,1 (0.0 pts),2.1: Limits (0.25 pts),2.2 (1 pts)
        Student A,01,s1@example.org,L1,1.25,Ungraded,7,0.0,0.25,
        Student B,02,s2@example.org,L1,1.25,Missing,,,,
        Student C,03,,L2,1.25,Graded,8,0.0,0.0,1.0
        Total,,,,,,,0,0.25,1
    """)
    assert answers(reading, "student", "question", "correct", "class") == [
        ("s1@example.org", "quiz / 2.1: Limits", 1, "L1"),
        ("03", "quiz / 2.1: Limits", 0, "L2"),
        ("03", "quiz / 2.2", 1, "L2"),
    ]
    assert noted(reading, "Grading is unfinished for 1 submission")


def test_kahoot_has_a_title_and_a_day_and_leaves_out_polls_and_absent_players():
    header = ["Question Number", "Question", "Correct Answers", "Time Allotted to Answer (seconds)", "Player"]
    raw = [
        [*header, "Answer", "Correct / Incorrect", "Answer Time (seconds)"],
        [1, "Is x<sup>2</sup> &lt; x?&nbsp;<br>", "No", 20, "s1", "No", "Correct", 2],
        [1, "Is x<sup>2</sup> &lt; x?&nbsp;<br>", "No", 20, "s2", "-", "Incorrect", 20],
        [2, "Enjoying it?", "-", 20, "s1", "Yes", "Incorrect", 1],
        [3, "Which picture?", "", 20, "s1", "", "Correct", 3],
        [3, "Which picture?", "", 20, "s2", "", "Incorrect", 4],
        [3, "Which picture?", "", 20, "s3", "", "Incorrect", 20],
    ]
    final = [["Squares"], ["Rank", "Player", "Correct Answers"], [1, "s1", 2], [2, "s2", 0], [3, "s3", 0]]
    sheets = {
        "Overview": [["Squares"], ["Played on", "12 Mar 2026"]],
        "Final Scores": final,
        "Raw Report Data": raw,
    }
    reading = read(as_workbook(**sheets), "report.xlsx")
    assert answers(reading, "student", "question", "correct", "seconds") == [
        ("s1", "Is x^2 < x?", 1, 2),
        ("s1", "Which picture?", 1, 3),
        ("s2", "Is x^2 < x?", 0, 20),
        ("s2", "Which picture?", 0, 4),
    ]
    assert answers(reading, "response", "blank") == [
        ("No", False),
        (None, False),
        (None, True),
        (None, False),
    ]
    assert list(reading.questions["key"]) == ["No", ""]
    assert noted(reading, "Adds up to all 3 of the file's totals")
    assert (answers(reading, "assessment")[0], times(reading)[0]) == ("Squares", "2026-03-12 00:00:00")


@pytest.mark.parametrize(
    "name",
    [
        "Ratio.csv",
        "Ratio (1).CSV",
        "Ratio(1-30) (2).xlsx",
        "Copy of Ratio.csv",
        "Ratio - Copy.csv",
        "Ratio-grades (1).csv.gz",
    ],
)
def test_a_copy_has_the_same_quiz_name(name):
    assert file_stem(name) == "Ratio"


def test_a_longer_regraded_export_is_the_same_quiz_and_another_file_is_not():
    def export(name, *marks, **options):
        rows = classroom_writers.moodle(Quiz([1, 2][: len(marks)], [1.0, 1.0], marks))
        return read(list(rows), name, **options).answers

    stored = combine(None, [(0, compare(None, export("Week 1.csv", [1.0, 0.0]), name="").answers, False)])
    for again in (
        export("Week 1 (1).csv", [1.0, 1.0], [0.0, 0.0]),
        export("x.csv", [1.0, 1.0], [0.0, 0.0], assessment="Week 1"),
    ):
        addition = compare(stored, again, name="")
        assert (addition.new, addition.updated, addition.unchanged) == (2, 1, 1)
    assert set(stored["question"]).isdisjoint(export("Week 2.csv", [1.0, 0.0])["question"])


MOODLE = "Surname,First name,Email address,State,Started on,Completed,Time taken,Grade/10.00"


@pytest.mark.parametrize(
    ("export", "cure"),
    [
        ("Timestamp,Email Address,Score,2+2\n3/2/2026 9:05:11,s1@example.org,9 / 10,4", "Download responses"),
        ("Horodateur,Score,Nom,2+2\n02/03/2026 09:05:11,9 / 10,s1,4", "Download responses"),
        (
            f"{MOODLE},Question 1,Response 1,Right answer 1\nA,B,s1@example.org,Finished,,,,5,2+2,4,4",
            "Responses report.*Grades",
        ),
        (f"{MOODLE}\nA,B,s1@example.org,Finished,,,,5", "Marks for each question"),
        (
            "First name,Last name,Quiz: Ratio (Real),Last downloaded from this course\nA,B,5,1770109200",
            "Moodle's gradebook",
        ),
        ("Name,SID,Email,Exam,Exam - Max Points\ns1,1,s1@example.org,5,10", "Download Grades"),
        (
            "Name,SID,Email,Total Score,Max Points,Status,Submission ID\ns1,1,,5,10,Graded,7",
            "Download Grades",
        ),
        ("Question Id,Question Title,Answered Student Count\n1,Solve,30", "Student Analysis"),
        (
            "Squares\nFinal Scores\nRank,Player,Total Score (points),Correct Answers\n1,s1,900,1",
            "whole workbook",
        ),
        ("ID,Start time,Completion time,Email,Name,2+2\n1,,,s1@example.org,s1,4", "Make the form a quiz"),
        (
            "Presence,Student Names,Total Score (0 - 100),Number of correct answers,2+2\n,s1,100,1,4",
            "Socrative",
        ),
    ],
)
def test_an_export_without_results_for_each_question_is_refused_with_the_cure(export, cure):
    with pytest.raises(UnusableFileError, match=cure):
        read(export)
    assert guess_table(read_sheet(Source("quiz.csv", export.encode()))) == "answers"
