"""Inputs on which `benchmarks.fuzzing` once found a crash, a stray warning or a message that can't be shown."""

import pandas as pd
import pytest

from ktmodels.data.readers import ReadOptions, Source, is_laid_out, read_sheet
from ktmodels.errors import UserError
from ktmodels.training.studies.study_file import parse_study
from tests.data.readers.files import answers, read


def test_a_zipgrade_question_may_lack_its_column_for_the_key():
    reading = read(
        "QuizName,StudentID,Earned Points,Possible Points,Key Version,Stu1,PriKey1,Points1,Mark1,Stu2,Points2,Mark2\n"
        "Cells,53,3,3,A,B,B,1,C,AC,2,C"
    )
    assert answers(reading, "score") == [1, 2]


def test_or_that_for_its_maximum():
    reading = read(
        "Quiz Name,ZipGrade ID,Stu1,Key1,EarnedPt1,Stu2,Key2,EarnedPt2,PossPt2\nCells,51,A,A,1,C,B,0,2\n"
        "Cells,52,B,A,0,B,B,2,2"
    )
    assert answers(reading, "score", "max_score") == [(1, 1), (0, 2), (0, 1), (2, 2)]


def test_zipgrade_without_a_quiz_s_name_or_without_any_mark():
    header = "StudentID,Earned Points,Possible Points,Key Version,Stu1,PriKey1,Points1,Mark1\n"
    assert answers(read(header + "53,1,1,A,B,B,1,C", format="zipgrade")) == [("53", "quiz / 1", 1)]
    with pytest.raises(UserError, match="no marked answer"):
        read(header + "53,,,,,,,", format="zipgrade")


def test_students_in_the_columns_of_a_parquet_file_read_as_in_csv():
    table = pd.DataFrame({"Name": ["Q1", "Q2", "Q3"], "Student A": [1, 0, 1], "Student B": [0, 0, 1]})
    parquet, csv = (
        read(file, students_in="columns") for file in (table.to_parquet(), table.to_csv(index=False))
    )
    assert answers(parquet) == answers(csv)
    assert answers(parquet)[:2] == [("Student A", "quiz / Q1", 1), ("Student A", "quiz / Q2", 0)]


def test_blackboard_may_lack_its_optional_columns():
    reading = read(
        "Username,Question,Answer,Possible Points,Auto Score\ns1,Why?,Oxygen,4,4\ns2,Why?,Argon,4,0"
    )
    assert answers(reading) == [("s1", "Why?", 1), ("s2", "Why?", 0)]


def test_a_key_without_students_is_no_sheet_of_marks():
    text = (
        b"question,9 mins 4 secs,concepts,text,Ali Veer,key,\nq0,Status,Adding,,,,\nq1,sheet / Q1,B,,,,\n"
        b"q2,sheet / Q1,Adding,,,,\nq4,1,Adding,,,,\nq5,Status,B,,,,\nq6,sheet / Q1,,,,B,\nsheet / Q1,1,,,,,\n"
        b"sheet / Oral,1,,,,,\nletters / Q1,Status,,,,A,\nletters / Q2,Status,,,,B,\n"
    )
    assert not is_laid_out(read_sheet(Source("questions.csv", text)), ReadOptions(), None)


def test_half_a_surrogate_pair_in_a_study_is_refused_in_words_that_can_be_shown():
    with pytest.raises(UserError, match="UTF-8") as refusal:
        parse_study(rb'{"models": ["bkt"], "name": "\ud800"}')
    assert str(refusal.value).isascii()


@pytest.mark.parametrize(
    "text",
    [
        "models = ['lens']\nsplit = 'time'\ncut = '9999-12-31 23:59:59-12:00'",
        "models = ['lens']\nshares = [8, 8, 1e308]",
        f"models = [{{model = '{'x' * 5000}', label = 'long'}}]",
        f"models = [{{model = 'lens', settings = {{{'x' * 5000} = 1}}}}]",
        f"models = [{{model = 'lens', settings = {{predictor = '{'x' * 5000}'}}}}]",
    ],
    ids=["cut", "shares", "model", "setting", "value"],
)
def test_a_study_s_far_fetched_value_is_refused_in_few_words(text):
    with pytest.raises(UserError, match=r"^.{20,600}$"):
        parse_study(text.encode())


def test_a_number_too_long_for_python_is_only_a_bad_cell():
    digits = "9" * 5000
    reading = read(f"student,question,correct,seconds\na,q,1,{digits}:00\nb,q,0,1:30")
    assert answers(reading, "seconds") == [None, 90]
    rows = [f"{number},Student {name},1,0" for number, name in zip((1, 2, digits, 4), "ABCD", strict=True)]
    assert len(read("\n".join(["No.,Name,Q1,Q2", *rows])).answers) >= 8
