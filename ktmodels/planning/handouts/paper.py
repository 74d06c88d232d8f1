"""Practice on paper: a sheet for each student, the teacher's answer key, and a mark sheet to fill in and import."""

from collections.abc import Mapping

import pandas as pd

from ktmodels.planning.class_plan import to_teach
from ktmodels.planning.handouts.handout import PAPER, Handout, render

_WIDTHS = {
    "Name": 26,
    "No.": 5,
    "Mark": 8,
    "Out of": 8,
    "Question": 40,
    "Student": 24,
    "Quiz": 18,
    "Date": 18,
}
_MARKING = (
    "Type the marks earned: 0 for a wrong or missing answer. Leave the cell empty if no sheet came back."
)


def sheets(handout: Handout) -> bytes:
    """One HTML file in which each student's sheet starts a page. A sheet has no other name, and no estimate."""
    return render("sheets.html", handout=handout)


def answer_key(handout: Handout) -> bytes:
    """One HTML file for the teacher: what to teach first and to whom, and the answers to each sheet or quiz."""
    plans = handout.students
    return render(
        "key.html",
        handout=handout,
        on_paper=handout.format == PAPER,
        to_teach=to_teach(plans),
        left_out=plans[~plans["student"].isin(list(handout.sheets))].to_dict("records"),
    )


def mark_sheet(handout: Handout, ids: Mapping[str, str], time: pd.Timestamp | None) -> bytes:
    """A workbook in the data form, with a row for each question of each sheet and its mark left empty.

    `ids` has each student's id. The answers get the local `time`, unless the course has no dates. Unlike CSV, a
    workbook keeps an id such as 007 or 1-2 as it is.
    """
    from openpyxl.worksheet.datavalidation import DataValidation  # Slow to import.

    from ktmodels.insights.teaching.workbook import Book, safe_cell

    book = Book()
    sheet, date = book.new_sheet("Marks"), [] if time is None else [f"{time:%Y-%m-%d %H:%M}"]
    rows: list[list] = [
        [student, number, "", item.marks, item.question, ids[student], handout.title, *date]
        for student, items in handout.sheets.items()
        for number, item in enumerate(items, 1)
    ]
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABCDEFGH", _WIDTHS.values(), strict=True):
        sheet.column_dimensions[letter].width = width
    within = {"formula1": "0", "formula2": "D2", "sqref": f"C2:C{len(rows) + 2}"}
    hint = {"prompt": _MARKING, "showInputMessage": True, "showErrorMessage": True, "allow_blank": True}
    sheet.data_validations.append(DataValidation("decimal", **within, **hint))
    for row in ([name for name in _WIDTHS if date or name != "Date"], *rows):
        sheet.append([safe_cell(sheet, value) for value in row])
    return book.to_bytes()
