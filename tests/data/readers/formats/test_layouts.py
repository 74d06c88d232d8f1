"""One class's marks, laid out in the many ways that teachers lay them out, and in any language."""

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from harness.files import as_workbook
from ktmodels import read_log
from ktmodels.data.readers import ReadOptions
from ktmodels.data.readers.parts import PARTS
from ktmodels.errors import AmbiguityError, UserError
from tests.data.readers.files import answers, noted, read, rows_of, tags

NAMES = ["Lena Ort", "Ali Veer", "Tom Aho", "Mia Sund", "Kai Berg", "Zoe Lind", "Eli Moss"]
MARKS = [[2, 1, 3], [0, 2, 3], [2, 2, 1], [1, 0, 0], [2, 1, 2], [0, 2, 0], [1, 1, 3]]
KEY, CHOSEN = "BCA", ["BAA", "DCA", "BCD", "ACB", "BCA", "CAB", "BDA"]
RIGHT = [[int(own == right) for own, right in zip(row, KEY, strict=True)] for row in CHOSEN]
ADDS_UP = "Adds up to all 7 of the file's totals."


def sheet(top, row, bottom=""):
    """`row` is written for each student, with the fields below. A semicolon ends a line."""
    rows = []
    for place, (name, marks, chosen, right) in enumerate(zip(NAMES, MARKS, CHOSEN, RIGHT, strict=True)):
        total, (first, last) = sum(marks), name.split()
        verdicts = [
            f"{letter} ({'C' if is_right else 'W'})" for letter, is_right in zip(chosen, right, strict=True)
        ]
        lists = {"marks": marks, "chosen": chosen, "right": right, "verdicts": verdicts}
        lists |= {"keyed": [f"{own} ({key})" for own, key in zip(chosen, KEY, strict=True)]}
        lists |= {"signs": ["×○"[own] for own in right]}
        rows.append(
            row.format(
                **{field: ",".join(map(str, cells)) for field, cells in lists.items()},
                **{"name": name, "first": first, "last": last, "id": 5200 + place * 37 % 101, "n": place + 1},
                **{"again": place % 4 + 1, "card": place * 5 % 23 + 4, "m": marks, "total": total},
                **{"part": sum(marks[:2]), "share": round(100 * total / 7), "count": sum(right)},
                rank=1 + sum(sum(others) > total for others in MARKS),
            )
        )
    return "\n".join([*top.split(";") * bool(top), *rows, *bottom.split(";")])


def turned(text):
    rows = [line.split(",") for line in text.strip("\n").splitlines()]
    return [list(column) for column in zip(*rows, strict=True)]


def scores(reading):
    return [list(own) for _, own in reading.answers.groupby("student", sort=False)["score"]]


def questions(reading):
    return [name.split(" / ")[-1] for name in reading.questions["question"]]


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("Фамилия,Имя,Дроби,Углы,Доли,Итого", "{last},{first},{marks},{total}"),
        ("序号,学号,姓名,第1题,第2题,第3题,总分,名次", "{n},{id},{name},{marks},{total},{rank}"),
        ("Nimi,Osa,Kulma,Ala,Pisteet,Prosentti,Sija", "{name},{marks},{total},{share},{rank}"),
        ("Isim,Toplam,Kesir,Alan,Oran", "{name},{total},{marks}"),
        ("Name,Adding,Sharing,Halving,Anteil", "{name},{marks},{share}"),
        ("Nome,1a,1b,Soma 1,2,Soma", "{name},{m[0]},{m[1]},{part},{m[2]},{total}"),
        ("Name,Q1a,Q1b,Q1,Q2,Total", "{name},{m[0]},{m[1]},{part},{m[2]},{total}"),
        ("Name,Q1,Q2,Essay,Total", "{name},{marks},{total}"),
        ("Name,Q1,Q2,,Total", "{name},{marks},{total}"),
        ("Name,Card,Adding,Sharing,Halving,Total", "{name},{card},{marks},{total}"),
        ("Name,Q1,Q2,Q3,CO1,CO2,Total", "{name},{marks},{part},{m[2]},{total}"),
        ("AnonID,State,Ended,V1,V2,V3,Total", "x{id}f,Done,3 May 2026 9:0{n},{marks},{total}"),
        ("", "{name},{marks},{total}"),
    ],
)
def test_totals_are_found_by_their_values_and_check_the_reading(top, row):
    reading = read(sheet(top, row))
    assert scores(reading) == MARKS
    assert ADDS_UP in reading.notes


@pytest.mark.parametrize(
    ("top", "row", "first"),
    [
        ("Serial No,Roll No,Name,UT1-Q1,UT1-Q2,UT2-Q1", "{again},{id},{name},{marks}", "Lena Ort"),
        ("Name,Lfd,Adding,Sharing,Halving", "{name},{again},{marks}", "Lena Ort"),
        ("Card,Name,Adding,Sharing,Halving", "{card},{name},{marks}", "Lena Ort"),
        ("Nr.,Kennung,A1,A2,A3", "{n},{id},{marks}", "5200"),
        ("Vnr,Eftirnafn,Q1,Q2,Q3", "{id},{last},{marks}", "5200"),
        ("No,Q1,Q2,Q3", "{id},{marks}", "5200"),
        ("Card,Q1,Q2,Q3", "{card},{marks}", "4"),
        ("SID,Last Name,First Name,Q1,Q2,Q3", "{n},,,{marks}", "1"),
        ("Email,Name,Kod,Q1,Q2,Q3", ",,k{id},{marks}", "k5200"),
        ("Q1,Q2,Q3,Oppilas", "{marks},{name}", "Lena Ort"),
        ("Item1,Item2,Item3", "{marks}", "quiz / 1"),
        ("1,2,3", "{marks}", "quiz / 1"),
        (",V1,V2,V3", "{n},{marks}", "quiz / 1"),
    ],
)
def test_ids_and_serial_numbers_are_found_by_their_values(top, row, first):
    reading = read(sheet(top, row))
    assert scores(reading) == MARKS
    assert reading.students["student"][0] == first


@pytest.mark.parametrize("top", ["", "0,1,2", "i01,i02,i03"])
def test_a_matrix_needs_neither_ids_nor_headings(top):
    assert scores(read(sheet(top, "{right}"))) == RIGHT


@pytest.mark.parametrize(
    ("top", "row", "bottom"),
    [
        ("ID,X,Q1,Q2,Q3,Total;S0000,Total points,2,2,4,8", "S{id},,{marks},{total}", ""),
        ("ID,Q1,Q2,Q3;99999,2,2,4", "{id},{marks}", ""),
        ("Kod,Nimi,Q1,Q2,Q3;,Enintään,2,2,4", "{id},{name},{marks}", ""),
        ("Kod,Q1,Q2,Q3;Tavan,2,2,4", "{id},{marks}", ""),
        ("Nimi,Q1,Q2,Q3", "{name},{marks}", ";Enintään,2,2,4"),
        ("Enintään,2,2,4;Nimi,Q1,Q2,Q3", "{name},{marks}", ""),
        ("Nr,Nimi,Q1,Q2,Q3;,Enintään,2,2,4", "{n},{name},{marks}", ",Keskiarvo,1.14,1.29,1.71;,Paras,2,2,3"),
        (
            ",,CO,CO1,CO2,CO2;,,,UT1,,;,,Marks,Q1,Q2,Q3;Sr.,Roll,Name of pupil,2,2,4",
            "{n},{id},{name},{marks}",
            "",
        ),
        ("Name,Area,Area,Ratio;,1,2,3;,2,2,4", "{name},{marks}", ""),
    ],
)
def test_maxima_are_found_by_their_values(top, row, bottom):
    reading = read(sheet(top, row, bottom))
    assert scores(reading) == MARKS
    assert answers(reading, "max_score")[:3] == [2, 2, 4]


def test_a_first_row_that_may_be_the_maxima_or_a_student_is_asked_about():
    text = sheet("Nimi,Q1,Q2,Q3;Enintään,2,2,4", "{name},{marks}")
    with pytest.raises(AmbiguityError, match="“Enintään” on line 2") as doubt:
        read(text)
    assert [len(read(text, layout=reply).students) for reply in doubt.value.choices] == [7, 8]


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("ID,Name,Q1,Q2,Q3;5311,Una Holt,2,2,3", "{id},{name},{marks}"),
        ("Name,Q1,Q2,Q3;Una Holt,1,1,1", "{name},{right}"),
    ],
)
def test_a_student_with_full_marks_may_come_first(top, row):
    assert len(read(sheet(top, row)).students) == 8


@pytest.mark.parametrize(
    "bottom",
    [
        "Keskiarvo,1.1,1.3,1.7",
        "Paras,2,2,3;Huonoin,0,0,0;Yhteensä,8,9,12",
        "Onnistui,57,64,57;Hajonta,0.9,0.76,1.38",
    ],
)
def test_summaries_are_found_by_their_values(bottom):
    assert scores(read(sheet("Nimi,Q1,Q2,Q3", "{name},{marks}", f";{bottom}"))) == MARKS


@pytest.mark.parametrize(
    ("top", "row", "bottom"),
    [
        (",,b,c,a,;SID,Last Name,q1,q2,q3,Number Correct", "{id},{last},{chosen},{count}", ""),
        ("Nimi,1,2,3;,B,C,A", "{name},{chosen}", ""),
        ("Kod,I01,I02,I03,Oikein;Avain,B,C,A,", "P{id},{chosen},{count}", ""),
        ("Kod,1,2,3;0000,B,C,A", "{id},{chosen}", ""),
        ("Nr,Nimi,Osa,Kulma,Ala", "{n},{name},{chosen}", ",Avain,B,C,A"),
        ("Roll,Section1-Q1,Section1-Q2,Section2-Q1", "{id},{verdicts}", ""),
        ("Roll,Q1,Q2,Q3", "{id},{keyed}", ""),
    ],
)
def test_a_key_is_found_by_its_values_and_handed_on(top, row, bottom):
    reading = read(sheet(top, row, bottom))
    assert scores(reading) == RIGHT
    assert "".join(answers(reading, "response")) == "".join(CHOSEN)
    assert "".join(reading.questions["key"]) == KEY
    assert set(reading.questions["options"]) == {"A|B|C|D"}


def test_a_key_that_the_totals_contradict_is_not_taken():
    with pytest.raises(UserError, match="KEY"):
        read(sheet(",A,C,B,;Name,1,2,3,Score", "{name},{chosen},{count}"))


def test_two_signs_are_right_and_wrong():
    reading = read(sheet("氏名,問1,問2,問3,合計", "{name},{signs},{count}"))
    assert answers(reading, "correct") == [result for row in RIGHT for result in row]


def test_a_1_stands_for_full_marks_where_the_totals_show_it():
    rows = "".join(
        f"s{n},{a},{b},{2 * a + 5 * b}\n" for n, (a, b) in enumerate([(1, 0), (1, 1), (0, 1), (0, 0)])
    )
    assert answers(read(f"Name,Q1,Q2,Total\nPoints,2,5,7\n{rows}"), "score") == [2, 0, 2, 5, 0, 5, 0, 0]


@pytest.mark.parametrize(
    ("top", "headings", "topics"),
    [
        ("Name,Q1,,Q2;,a,b,a", ["Q1 a", "Q1 b", "Q2 a"], [""] * 3),
        (",Test 1,,Test 2;Name,Q1,Q2,Q1", ["Test 1 Q1", "Test 1 Q2", "Test 2 Q1"], [""] * 3),
        (",Area,,Ratio;Name,1,2,3", ["1", "2", "3"], ["Area", "Area", "Ratio"]),
        ("Name,Section A,,Section B;,Q1,Q2,Q3", ["Q1", "Q2", "Q3"], [""] * 3),
        ("Question,1,2,3;Bloom,L1,L2,L2;Mapping,CO1,CO1,CO2;Name,,,", ["1", "2", "3"], ["CO1", "CO1", "CO2"]),
    ],
)
def test_several_rows_of_headings_are_joined(top, headings, topics):
    reading = read(sheet(top, "{name},{marks}"))
    assert (scores(reading), reading.students["student"][0]) == (MARKS, "Lena Ort")
    assert (questions(reading), list(tags(reading).values())) == (headings, topics)


@pytest.mark.parametrize(
    ("top", "row", "expected"),
    [
        ("Question,Q1,Q2,Q3", "{name},{marks}", MARKS),
        ("Name,Q1,Q2,Q3,Total;Out of,2,2,4,8", "{name},{marks},{total}", MARKS),
        ("Question,Adding,Sharing,Halving;Topic,A1,A1,B2", "{first},{marks}", MARKS),
        (",1,2,3", "{name},{marks}", MARKS),
        ("correct,b,c,a", "S{id}e,{chosen}", RIGHT),
        (",Which is even?,Which is odd?,Which is prime?", "{first},{right}", RIGHT),
    ],
)
def test_students_can_have_columns(top, row, expected):
    assert scores(read(turned(sheet(top, row)))) == expected


def test_a_sheet_that_could_be_either_way_round_is_asked_about():
    rows = turned(sheet("", "{first},{right}"))
    with pytest.raises(AmbiguityError, match="a row, or a column"):
        read(rows)
    assert scores(read(rows, students_in="columns")) == RIGHT


def test_a_workbooks_summary_is_passed_over_and_an_unknown_one_asked_about():
    def rows(top, row):
        return [line.split(",") for line in sheet(top, row).splitlines()]

    results = rows("Roll,S1-Q1,S1-Q2,S2-Q1", "{id},{verdicts}")
    summary = "{id},{name},{m[0]},{m[1]},{m[1]},{m[2]}"
    known = rows("ID,Name,1 Correct,1 Wrong,2 Correct,2 Wrong", summary)
    assert scores(read(as_workbook(Sheet1=known, Sheet3=results), "mock.xlsx")) == RIGHT
    with pytest.raises(AmbiguityError, match="Which should be read"):
        read(
            as_workbook(A=rows("ID,Name,1 Oikein,1 Väärin,2 Oikein,2 Väärin", summary), B=results),
            "mock.xlsx",
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2,3\n1,0,0\n1,1,0\n0,0,1", {"1": "1", "2": "1|2", "3": "3"}),
        ("1\t0\n1\t1\n0\t1", {"1": "1", "2": "1|2", "3": "2"}),
        ("item,Adding,Sharing\ni7,1,0\ni8,1,1", {"i7": "Adding", "i8": "Adding|Sharing"}),
        (",Adding,Sharing\n1,x,\n2,,X\n3,,", {"1": "Adding", "2": "Sharing", "3": ""}),
        ("Skill,Q1,Q2\nAdding,1,1\nSharing,0,1", {"Q1": "Adding", "Q2": "Adding|Sharing"}),
        ("Item,Adding,Sharing,Total\ni7,1,0,1\ni8,1,0,1\nTotal,2,0,2", {"i7": "Adding", "i8": "Adding"}),
        ("question,skill\n1,0\n2,1", {"1": "0", "2": "1"}),
    ],
)
def test_a_q_matrix_tags_the_questions(text, expected):
    assert tags(read(text, table="questions")) == expected


def test_a_q_matrix_whose_last_row_is_empty_but_for_zeros_keeps_the_others():
    assert tags(read("Question,A,B\nQ1,1,0\nQ2,0,1\nQ3,1,1\n,0,0", table="questions")) == {
        "Q1": "A",
        "Q2": "B",
        "Q3": "A|B",
    }


def test_a_q_matrix_is_not_silently_taken_for_answers():
    text = "Question,Adding,Sharing,Halving\nQ1,1,0,0\nQ2,0,1,0\nQ3,0,1,1"
    assert read(text, "q_matrix.csv").table == "questions"
    with pytest.raises(AmbiguityError, match="Q-matrix"):
        read(text)


@pytest.mark.parametrize(
    "layout",
    [
        {"1": "left-out", "2": "heading", "3": "maxima", "A": "left out", "B": "name", "C:E": "question"},
        "2=heading, 3=MAXIMA, who=name, C-E=question, A=left-out",
    ],
)
def test_any_sheet_is_read_by_the_layout_that_is_given(layout):
    reading = read(
        sheet("Name,Q1,Q2,Q3,Q4;x,who,Age,Note,Total;1,Una Holt,2,2,4", "{m[0]},{name},{marks}"),
        layout=layout,
    )
    assert (scores(reading), questions(reading)) == (MARKS, ["Age", "Note", "Total"])
    assert answers(reading, "student", "max_score")[2] == ("Lena Ort", 4)


def test_a_part_that_was_given_is_never_changed_to_fit_the_totals():
    text = sheet("Name,Q1,Q2,Essay,Total", "{name},{marks},{total}")
    with pytest.raises(AmbiguityError, match="don't add up"):
        read(text, layout={"Essay": "left-out"})
    assert noted(read(text, layout={"Essay": "left-out"}, totals="ignore"), "differ from the file's totals")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("Z=question", "nothing at “Z”"),
        ("2=boss", "no part “boss”"),
        ("2", "PLACE=PART"),
        ("2=key, 3=total", "can't be"),
    ],
)
def test_a_layout_that_makes_no_sense_is_refused(layout, message):
    with pytest.raises(UserError, match=message):
        read(sheet("Name,Q1,Q2,Q3", "{name},{marks}"), layout=layout)


@pytest.mark.parametrize("ids", [["Item1", "Item2", "Item3"], [0, 1, 2], ["Adding", "Sharing", "Halving"]])
def test_a_q_matrix_without_ids_tags_a_matrix_in_order(ids):
    log = read_log(
        pd.DataFrame(RIGHT, columns=ids),
        questions=pd.DataFrame({"A": [1, 0, 1], "B": [0, 1, 1]}),
        options=ReadOptions(students_in="rows"),
    )
    tagged = {name.split(" / ")[-1]: own for name, own in rows_of(log.questions[["question", "concepts"]])}
    assert tagged == dict(zip(map(str, ids), ["A", "B", "A|B"], strict=True))


def test_a_correction_is_remembered_for_a_sheet_of_the_same_pattern():
    first = sheet("Name,Q1,Q2,Essay,Q9;Una Holt,2,2,4,1", "{name},{marks},1", "Goal,1,1,1,1")
    layout = {"2": "maxima", "10": "left-out", "Essay": "question", "Q9": "left-out"}
    memory = read(first, layout=layout).memory
    assert not any(word in memory.lower() for word in ("holt", "ort", "goal", "essay"))

    later = sheet("Name,Essay,Q1,Q9;Una Holt,2,2,4", "{name},{marks}", "Ben Ask,0,0,0;Goal,1,1,1")
    reading = read(later, remembered=[memory])
    assert (scores(reading), questions(reading)) == ([*MARKS, [0, 0, 0]], ["Essay", "Q1", "Q9"])
    assert noted(reading, "earlier sheet")
    assert not noted(read(sheet("Pupil,Q1,Q2,Q3", "{name},{marks}"), remembered=[memory]), "earlier sheet")
    assert read("Name,Class\nLena Ort,7B", remembered=[memory]).table == "students"


def test_which_way_round_a_sheet_is_is_remembered():
    rows = turned(sheet("Nr,1,2,3", "{first},{marks}"))
    reading = read(rows, remembered=[read(rows, students_in="columns").memory])
    assert (scores(reading), reading.students["student"][0]) == (MARKS, "Lena")


def test_a_student_who_was_left_out_once_is_read_next_time():
    text = sheet("Name,Q1,Q2,Q3", "{name},{marks}")
    assert scores(read(text, remembered=[read(text, layout="8=left-out").memory])) == MARKS


CELLS = [
    "",
    "",
    "0",
    "1",
    "1",
    "2",
    "7.5",
    "A",
    "b",
    "Q1",
    "Q2",
    "Name",
    "Total",
    "KEY",
    "Max",
    "Lena Ort",
    "abs",
    "5200",
]


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=4, max_size=4), min_size=1, max_size=6),
    st.dictionaries(st.sampled_from("123ABC"), st.sampled_from(PARTS), max_size=2),
    st.sampled_from([None, "rows", "columns"]),
)
def test_any_grid_is_read_or_refused_with_a_message(rows, layout, students_in):
    try:
        reading = read(rows, format="teacher-sheet", layout=layout, students_in=students_in)
    except UserError as error:
        message = str(error)
    else:
        message = reading.name
    assert "quiz.csv" in message
