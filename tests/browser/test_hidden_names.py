import re
import zipfile

import pandas as pd

from harness.quizzes import add, now

SECRET = re.compile(r"quill|zoë|brack|wen\b|17\.5", re.IGNORECASE)
MARKS = "Name,Q1,Q2,Note on Quillfeather\nZoë Quillfeather,17.5,2,ill\nWen “Brack” Brackwater,3,1,\nAverage,10.25,1.5,"
TURNED = "Question,Zoë Quillfeather,Wen Brackwater,Third Student\nQ1,1,0,1\nQ2,0,1,1\nQ3,1,1,0"
BROKEN = "student,question,correct\nZoë Quillfeather,q1,Brackwater”s\nWen,q1,perhaps\nWen,q2,so"


def test_uploading_and_importing_show_nobody_while_names_are_hidden(visit, workspace, tmp_path):
    def upload(name, text):
        (tmp_path / name).write_text(text)
        return tab.upload(tmp_path / name)

    def switch():
        tab.page.get_by_text("Hide names").click()
        return tab.settle()

    def shown():
        """Also what is in boxes, in tables and in the sheet's own frame."""
        cells = tab.page.locator("td, th").all_text_contents()
        boxes = [box.input_value() for box in tab.page.locator("input[type=text]").all()]
        return SECRET.findall(" ".join([tab.page.locator("body").inner_text(), *cells, *boxes]))

    tab = visit(workspace).open("data")
    upload("Zoë Quillfeather marks.csv", MARKS).sees("2 students")
    tab.type("Name of this quiz", "Resit of Wen Brackwater")
    assert shown()
    switch().sees("File 1")
    assert shown() == []
    tab.type("Name of the new course", "Maths").press("Import").sees("Imported into Maths")
    tab.sees("File 1: 4 answers").sees("Import 1: 4 answers")
    assert shown() == []
    assert set(now(workspace).answers()["assessment"]) == {"Resit of [student]"}
    assert not SECRET.search(tab.download("Download all answers").read_text("utf-8").replace("17.5", ""))

    tab.open("data?names=hidden")
    upload("quillfeather.csv", BROKEN).sees("File 1")
    assert shown() == []
    switch().press("Remove")
    upload("turned.csv", TURNED).page.get_by_text("Read it differently").click()
    tab.settle().choose("Students from", "Wen Brackwater")
    switch().sees("File 1")
    assert shown() == []
    assert tab.page.get_by_role("combobox", name="Students from").input_value() == "Column C"

    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("Quillfeather", "Brackwater"):
            pd.DataFrame({"student": ["a"], "question": ["q"], "correct": [1]}).to_excel(
                book, sheet_name=name
            )
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as packed:
        packed.writestr("Wen/Brackwater.csv", BROKEN)
    tab.press("Remove").upload(tmp_path / "book.xlsx", tmp_path / "packed.zip").sees("Number 2").sees(
        "File 2"
    )
    assert shown() == []


def test_the_switch_hides_a_name_in_notes_in_the_course_s_name_and_in_a_box(visit, workspace):
    course, edges = "Tutoring Zoë", "source,target,kind,status\nA,B,prerequisite,proposed"
    add(workspace, "student,question,correct\nZoë Quillfeather,q,1", edges, course=course)
    gateway = now(workspace, course)
    note = pd.DataFrame({"vote": None, "note": "Quillfeather needed it"}, gateway.graph.read().edges["key"])
    gateway.review("Kim").cast_votes(note)
    tab = visit(workspace).open("review").sees("Quillfeather needed it").type("Note", "Ask Zoë")
    tab.page.get_by_text("Hide names").click()
    tab.sees("[student] needed it")
    boxes = [box.input_value() for box in tab.page.locator("input[type=text]").all()]
    assert not SECRET.search(" ".join([tab.page.locator("body").inner_text(), *boxes]))
