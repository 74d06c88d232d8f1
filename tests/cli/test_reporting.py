import zipfile

import pytest

from harness.quizzes import quiz

ROSTER = """student,name,class
s0,Ada Ash,7A
s1,../Con,7A
s2,Bo/Li,7A
s3,bo:li,7A
s4,<b>Cy</b>,7B
new,Di Late,7C
"""


@pytest.fixture
def masterylens(masterylens):
    roster = masterylens.file("roster.csv", ROSTER)
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz(6)), "--roster", roster)
    masterylens("train", "Maths", "--set", "predictor=filter")
    return masterylens


@pytest.mark.slow
def test_everyone_gets_a_page_or_a_file_that_names_nobody_else(masterylens):
    whole, packed = masterylens.folder / "all.html", masterylens.folder / "7A.ZIP"
    assert "7 reports" in masterylens("report", "Maths", "--out", whole).stderr
    html = whole.read_text("utf-8")
    assert html.count("<article>") == 7
    assert "<h1>&lt;b&gt;Cy&lt;/b&gt;</h1>" in html
    assert html.count("no answers from this student") == 1

    masterylens("report", "Maths", "--class", "7A", "--out", packed)
    with zipfile.ZipFile(packed) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert list(files) == [
        "7A Con report.html",
        "7A Ada Ash report.html",
        "7A Bo Li report.html",
        "7A bo li report 2.html",
    ]
    assert [name for name, page in files.items() if "Ada Ash" in page] == ["7A Ada Ash report.html"]
    assert all(page.count("<article>") == 1 and "mastery <b>" in page for page in files.values())

    for arguments, cause in [
        (("--out", masterylens.folder / "all.pdf"), "with .zip"),
        (("--class", "8", "--out", whole), "“7A”, “7B”, “7C”"),
        (("--out", masterylens.folder / "none" / "all.html"), "Choose another place"),
    ]:
        assert cause in masterylens("report", "Maths", *arguments, status=2).stderr
    assert whole.read_text("utf-8") == html
