"""Marks against a file's own totals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ktmodels.data.readers import ReadOptions, Source, read_sheet
from ktmodels.data.readers.formats.columns import export_rows
from ktmodels.data.readers.formats.people import identify
from ktmodels.data.readers.formats.quiz import Question, read_quiz
from ktmodels.data.readers.formats.totals import Change, Marks, compare, find_change
from ktmodels.errors import AmbiguityError
from tests.data.readers.files import noted

MAXIMA = pd.Series([1, 2, 2, 3, 4, 5], list("ABCDEF"))


def class_marks(seed=0, students=20):
    drawn = np.random.default_rng(seed).integers(0, MAXIMA + 1, (students, len(MAXIMA)))
    return pd.DataFrame(drawn, columns=MAXIMA.index)


def marks_of(table):
    return Marks.of(table.astype(str), MAXIMA.reindex(table.columns))


TOTALS = {
    "sum": lambda table: table.sum(axis=1),
    "with its maximum": lambda table: table.sum(axis=1).map("{} / 17".format),
    "percentage": lambda table: (table.sum(axis=1) / 17).map("{:.0%}".format),
    "percentage cut short": lambda table: 100 * table.sum(axis=1) // 17,
    "share": lambda table: (table.sum(axis=1) / 17).round(3),
    "out of 35, with a comma": lambda table: (table.sum(axis=1) * 35 / 17).map(
        lambda total: f"{total:.2f}".replace(".", ",")
    ),
    "count of right answers": lambda table: (table == MAXIMA).sum(axis=1),
    "share of right answers": lambda table: (100 * (table == MAXIMA).mean(axis=1)).round(1),
    "four for right, one off for wrong": lambda table: 5 * (table == MAXIMA).sum(axis=1) - 6,
}


@pytest.mark.parametrize("kind", TOTALS)
def test_marks_add_up_to_each_kind_of_total(kind):
    table = class_marks()
    assert compare(marks_of(table), TOTALS[kind](table)).agrees.all()
    assert not compare(marks_of(class_marks(seed=1)), TOTALS[kind](table)).holds


@settings(max_examples=15, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.integers(0, 1000),
    st.sampled_from(list(TOTALS)[:6]),
    st.sampled_from(["", "A", "F", "BE"]),
    st.booleans(),
)
def test_the_lost_and_extra_columns_are_found(seed, kind, lost, has_extra):
    table = class_marks(seed)
    strangers = pd.DataFrame({"Seat": range(1, 21), "Effort": class_marks(seed + 1)["D"]})
    read = table.drop(columns=list(lost)).join(strangers[["Effort"] * has_extra])
    spare = table.join(strangers).drop(columns=read.columns)
    found = find_change(marks_of(read), marks_of(spare), TOTALS[kind](table))
    assert (found[0] if found else Change()) == Change(tuple(lost), ("Effort",) * has_extra)


def test_rounded_marks_add_up_to_a_total_that_was_rounded_once():
    thirds = (class_marks() > 0) * 10 / 6
    assert compare(Marks.of(thirds.map("{:.2f}".format)), thirds.sum(axis=1).round(2)).agrees.all()


def test_a_percentage_may_leave_out_what_a_student_was_excused():
    cells = pd.DataFrame({"A": ["1", "ex", "0", "1"], "B": ["1", "2", "1", "0"]})
    assert compare(Marks.of(cells), pd.Series(["67", "100", "33", "33"])).agrees.all()


def test_absent_and_unmarked_students_are_not_counted():
    cells = pd.DataFrame({"A": ["1", "abs", "1"], "B": ["1", "abs", ""]})
    assert list(compare(Marks.of(cells), pd.Series(["2", "0", "Not yet graded"])).agrees) == [True]
    assert compare(Marks.of(cells), pd.Series(["", "", ""])) is None


def test_one_slip_in_adding_leaves_the_reading_standing():
    table = class_marks()
    found = compare(marks_of(table), table.sum(axis=1) + (table.index == 7))
    assert found.holds
    assert list(found.agrees.index[~found.agrees]) == [7]


def export_read(table, columns, **options):
    """As an export's reader would, had it taken these `columns` for the questions."""
    sheet = read_sheet(
        Source("quiz.csv", table.rename(index="s{}".format).to_csv(index_label="Name").encode())
    )
    rows = export_rows(sheet, ReadOptions(**options), {"name": "Name"})
    questions = [Question(column, "quiz", sheet.cells[column]) for column in columns]
    return read_quiz(rows, identify(rows, retakes=False), questions, totals=sheet.cells["Total"])


def test_an_exports_reading_is_confirmed_or_mended():
    table = class_marks().assign(Total=lambda table: table.sum(axis=1), Effort=class_marks(1)["D"])
    assert "Adds up to all 20 of the file's totals." in export_read(table, "ABCDEF").notes
    mended = export_read(table, [*"ABCDE", "Effort"])
    assert list(mended.questions["question"]) == [*"ABCDE", "quiz / F"]
    assert noted(mended, "Read “F” too")
    assert noted(mended, "Left out “Effort”")


def test_marks_that_nothing_makes_add_up_are_asked_about():
    table = class_marks().assign(Total=lambda table: table.sum(axis=1)).drop(columns="F")
    with pytest.raises(AmbiguityError, match=r"don't add up .* line 3 the marks make 6, .* is 11") as doubt:
        export_read(table, "ABCDE")
    assert list(doubt.value.choices) == ["ignore"]
    assert noted(export_read(table, "ABCDE", totals="ignore"), "differ from the file's totals")


def test_a_question_that_the_total_misses_is_not_dropped_unasked():
    table = class_marks().set_axis([f"Q{number}" for number in range(1, 7)], axis=1)
    columns, table = list(table), table.assign(Total=table.iloc[:, :5].sum(axis=1))
    with pytest.raises(AmbiguityError, match="They add up without “Q6”") as doubt:
        export_read(table, columns)
    assert [len(export_read(table, columns, totals=reply).questions) for reply in doubt.value.choices] == [
        5,
        6,
    ]


@pytest.mark.parametrize("slip", [1, -1])
def test_a_slip_in_the_highest_total_is_not_taken_for_a_scale(slip):
    table = pd.DataFrame({"E": [0, 1, 1, 2, 2, 3, 1, 0, 2, 3, 4], "F": [1, 1, 2, 2, 3, 3, 4, 5, 4, 1, 5]})
    totals = table.sum(axis=1)
    totals[10] += slip
    found = compare(marks_of(table), totals)
    assert found.scale == 1
    assert found.agrees.tolist() == [True] * 10 + [False]
