import json
from dataclasses import replace

import pytest

from harness.quizzes import add, now
from ktmodels.access.pseudonyms import PSEUDONYMS
from ktmodels.data.readers import ReadOptions, Source
from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import UserError
from ktmodels.models.filter.sittings import sitting_numbers
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.store.answers import Imports
from ktmodels.store.erasing import delete_student
from ktmodels.store.importing import Receipt
from ktmodels.store.undoing import list_imports, undo_import

pytestmark = pytest.mark.slow


def held(workspace):
    return sorted(map(tuple, now(workspace).answers()[["student", "question", "correct"]].to_numpy()))


def undo(workspace, place=0):
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"].iloc[place])


def stored_text(workspace):
    with workspace.reading() as db:
        files = Imports.of(workspace, db, now(workspace).course.key).files
    return "".join(file.answers().to_csv() for file in files)


def gradebook(*marks):
    rows = (f"Student {n},100{n},7B,{pair}" for n, pair in enumerate(marks))
    return "\n".join(["Student,ID,Section,Homework (12345),Test (12346)", "Points Possible,,,1,1", *rows])


def test_an_excused_mark_is_withdrawn_until_that_is_undone_or_it_is_marked_again(workspace):
    add(workspace, gradebook("0,1", "1,1"))
    before = held(workspace)
    (receipt,) = add(workspace, gradebook("EX,1", "1,1"))
    assert held(workspace) == before[1:]
    assert "1 earlier answer withdrawn" in receipt.summary
    assert Receipt.outcome("Maths", [receipt]) == "Withdrew 1 answer from Maths. No answers were added."
    add(workspace, gradebook("1,1", "1,1"))
    assert held(workspace)[0] == ("1000", "Homework (12345)", 1)
    undo(workspace)
    undo(workspace)
    assert held(workspace) == before


def test_a_student_whom_only_a_withdrawal_names_can_still_be_deleted(workspace):
    add(workspace, gradebook("0,1", "1,1"))
    add(workspace, gradebook("EX,EX", "1,1"))
    undo(workspace, 1)
    gateway = now(workspace)
    delete_student(workspace, gateway.course.key, gateway.roster.set_index("id")["key"]["1000"])
    assert "1000" not in stored_text(workspace)
    assert len(held(workspace)) == 2


def sheet(*rows):
    return "\n".join(["Name,Q1,Q2", *(f"Student {'ABCD'[n]},{row}" for n, row in enumerate(rows))])


def test_a_resit_or_a_make_up_sheet_withdraws_nothing(workspace):
    add(workspace, sheet("1,0", "0,1", "abs,"))
    add(workspace, sheet("abs,", "abs,", "1,0"))
    assert len(held(workspace)) == 6
    add(workspace, sheet("abs,", "1,1", "0,1"), repeats="new")
    assert len(held(workspace)) == 10


def test_a_teachers_sheet_excuses_a_mark_under_another_name(workspace):
    add(workspace, sheet("1,0", "0,1", "1,1"), name="quiz.csv")
    add(workspace, sheet("1,ex", "0,1", "1,1"), name="final.csv", repeats="regrade")
    assert ("Student A", "quiz / Q2", 0) not in held(workspace)
    assert len(held(workspace)) == 5


def add_read(workspace, text, change=lambda reading: reading, **options):
    reading = change(read_upload(Source("quiz.csv", text.encode()), ReadOptions(**options)))
    return Account(workspace).import_files("Maths", [reading], refresh=False)[1][0]


def test_a_file_from_before_blanks_gains_them_in_place_and_keeps_its_regrades(workspace):
    text = sheet("1,", "0,1", "1,0")
    add_read(workspace, text, lambda reading: replace(reading, withdrawn=None), blanks="ignore")
    add(workspace, sheet("1,1", "0,0", "0,1"), name="later.csv")
    add(workspace, "Name,Q1,Q2\nStudent B,1,1\nStudent C,1,0", name="quiz.csv", repeats="regrade")
    receipt = add_read(workspace, text)
    assert "1 new" in receipt.summary
    assert "Counted 1 blank as wrong" in receipt.summary
    assert ("Student B", "quiz / Q1", 1) in held(workspace)
    assert sitting_numbers(now(workspace).log_of("Student A")).tolist() == [0, 0, 1, 1]
    assert "Nothing changed" in add_read(workspace, text).summary


def test_blanks_can_be_switched_off_and_on_again(workspace):
    for blanks, answers in (("wrong", 6), ("ignore", 5), ("wrong", 6)):
        add_read(workspace, sheet("1,", "0,1", "1,0"), blanks=blanks)
        assert len(held(workspace)) == answers


def test_a_blank_that_is_marked_later_is_no_blank(workspace):
    add(workspace, sheet("1,", "0,1", "1,0"))
    add(workspace, sheet("1,1", "0,1", "1,0"), repeats="regrade")
    assert not now(workspace).answers()["blank"].any()


def moodle(*attempts):
    header = "Last name,First name,Email address,State,Started on,Completed,Time taken,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00"
    rows = [
        f"{n},Student,s{n}@example.org,Finished,2 March 2026  {start} AM,2 March 2026  {end} AM,1 min,1.00,1.00,0.00"
        if end
        else f"{n},Student,s{n}@example.org,In progress,2 March 2026  {start} AM,-,-,-,1.00,-"
        for n, start, end in attempts
    ]
    return "\n".join([header, *rows])


@pytest.mark.parametrize("step", [1, -1])
def test_a_moodle_attempt_counts_once_in_either_order(workspace, step):
    early = moodle((1, "9:01", None), (2, "9:02", None), (3, "9:03", "9:20"))
    late = moodle((1, "9:01", "9:30"), (1, "9:30", "9:40"), (2, "9:02", "9:31"), (3, "9:03", "9:20"))
    receipts = [add(workspace, text)[0] for text in [early, late][::step]]
    assert len(held(workspace)) == 8
    assert ("4 new, 2 updated" if step == 1 else "0 new, 0 updated") in receipts[1].summary
    undo(workspace)
    assert len(held(workspace)) == (4 if step == 1 else 8)


def statement(number, voids=None):
    return {
        "id": f"statement-{number}",
        "actor": {"mbox": f"mailto:s{number}@example.org"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{'voided' if voids else 'answered'}"},
        "object": {"id": f"statement-{voids}" if voids else "https://example.org/q1"},
        "result": {"success": True},
        "timestamp": f"2026-03-02T09:0{number}:00Z",
    }


def test_a_statement_is_voided_by_a_later_or_an_earlier_file(workspace):
    voiding = json.dumps([statement(8, voids=1), statement(9, voids=3)])
    with pytest.raises(UserError, match="only takes answers back"):
        add(workspace, voiding)
    add(workspace, json.dumps([statement(1), statement(2)]))
    (receipt,) = add(workspace, voiding)
    assert "1 answer withdrawn" in receipt.summary
    add(workspace, json.dumps([statement(3), statement(4)]))
    assert [row[0] for row in held(workspace)] == ["s2@example.org", "s4@example.org"]
    gateway = now(workspace)
    delete_student(workspace, gateway.course.key, gateway.roster.set_index("id")["key"]["s4@example.org"])
    assert len(held(workspace)) == 1
    undo(workspace, 1)
    assert len(held(workspace)) == 3


def test_a_voiding_file_goes_with_the_last_answers(workspace):
    add(workspace, json.dumps([statement(1), statement(2)]))
    add(workspace, json.dumps([statement(9, voids=1)]))
    add(workspace, json.dumps([statement(3)]))
    undo(workspace, 2)
    assert [row[0] for row in held(workspace)] == ["s3@example.org"]
    undo(workspace)
    assert not now(workspace).course.data_version


TYPED = """student,question,correct,response,blank,options,key,timestamp
s1,q1,1,Seven,,Seven|Eight,Seven,2026-03-02T09:00:00Z
s1,q2,0,=I am Student One,,,,2026-03-02T09:01:00Z
s2,q1,0,Eight,,Seven|Eight,Seven,2026-03-02T09:00:00Z
s2,q2,0,,true,,,2026-03-02T09:01:00Z"""


def test_typed_text_is_hidden_with_names_safe_in_a_spreadsheet_and_deleted(workspace):
    add(workspace, TYPED)
    gateway = now(workspace)
    assert gateway.log.questions[["options", "key"]].iloc[0].tolist() == ["Seven|Eight", "Seven"]
    assert set(now(workspace, naming=PSEUDONYMS).answers()["response"].dropna()) == {"Seven", "Eight"}
    exported = to_csv(gateway.answers())
    assert ",'=I am Student One," in exported
    assert "0 new, 0 updated" in add(workspace, exported)[0].summary
    delete_student(workspace, gateway.course.key, gateway.roster.set_index("id")["key"]["s1"])
    assert "Student One" not in stored_text(workspace)
