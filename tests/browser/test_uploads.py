import pandas as pd

from tests.store.files import now

FIRST = "who;item;mark;date\ns1;q1;1;01/02/2026\ns1;q2;;01/02/2026\ns2;q1;0;02/02/2026"
UNDATED = "student,question,correct\ns3,q1,{}"


def test_a_doubtful_file_is_mapped_and_asked_about_then_undone_and_deleted(visit, workspace, tmp_path):
    def upload(name, text):
        (tmp_path / name).write_text(text)
        return tab.upload(tmp_path / name)

    def reply(text):
        tab.page.get_by_text(text).first.click()
        return tab.settle()

    tab = visit(workspace).open("data")
    upload("first.csv", FIRST).sees("no column that is plainly")
    tab.choose("Student", "who").choose("Marks", "(not in").choose("Result", "mark").sees("Please check")
    reply("Day first").sees("2 answers read, 1 row skipped")
    tab.type("Name of the new course", "Maths").press("Import").sees("Imported into Maths")
    assert pd.read_csv(tab.download("Download this table"))["line"].tolist() == [3]

    upload("second.csv", UNDATED.format(0)).press("Import").sees("second.csv: 1 answer")
    upload("third.csv", UNDATED.format(1)).press("Import").sees("Please check")
    reply("replace the earlier results").press("Import").sees("1 updated")
    assert now(workspace).answers()["correct"].tolist() == [1, 0, 1]
    tab.press("Undo").press("Undo this import")
    assert now(workspace).answers()["correct"].tolist() == [1, 0, 0]

    tab.press("Students", role="tab")
    reply("Delete a student for good").choose("Student to delete", "s2")
    reply("I understand").press("Delete this student")
    assert now(workspace).log.students.tolist() == ["s1", "s3"]
