from datetime import date

import pandas as pd
import pytest

from harness.quizzes import add, now
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.insights.teaching.levels import Thresholds, level_grid
from ktmodels.store.shown_runs import published_run
from ktmodels.store.workspace import Workspace

pytestmark = pytest.mark.slow

CONCEPTS = {"7A": ("name", "=1+1"), "7B": ("name",)}


def term():
    """7A fails “name”, and 7B has not met “=1+1”. 7A00 comes in the first week only, and 7B07 after it."""
    rows = (
        f"{group}{s:02},{concept[0]}{week}{q},{int(((s + q) % 5 == 0) == ((group, concept) == ('7A', 'name')))},"
        f"2026-03-{2 + 7 * week:02}T23:30:00Z,{concept},{group}"
        for group, concepts in CONCEPTS.items()
        for concept in concepts
        for s in range(8)
        for week in range(3)
        for q in range(4)
        if (group, s, week > 0) not in (("7A", 0, True), ("7B", 7, False))
    )
    return "\n".join(["student,question,correct,timestamp,concepts,class", *rows])


@pytest.fixture
def workspace(masterylens):
    roster = masterylens.file("roster.csv", "student,name,class\n7A01,=Pupil,7A\n7B99,Absent,7B")
    masterylens("import", "Maths", masterylens.file("term.csv", term()), "--roster", roster)
    masterylens("train", "Maths")
    return Workspace.open(masterylens.folder / "home")


@pytest.mark.parametrize("day", [None, date(2026, 3, 9)])
def test_levels_and_alerts_are_those_of_the_class_page(masterylens, workspace, day):
    gateway = now(workspace, naming=NAMES)
    gateway.teaching.save_thresholds(Thresholds(55, 90))
    run, at = published_run(workspace, gateway.course), day and gateway.syllabus.end_of(day)
    pages = [gateway.teaching.briefing(run, frozenset([group]), at) for group in CONCEPTS]
    as_of = ("--as-of", day) if day else ()

    levels = masterylens.table("export", "Maths", "levels", *as_of)
    assert list(levels) == ["student", "name", "class", "name (concept)", "'=1+1"]
    assert levels.iloc[1, :4].tolist() == ["7A01", "'=Pupil", "7A", "Needs help"]
    shown = pd.concat(level_grid(page.mastery, gateway.roster) for page in pages)
    assert levels.replace("'=Pupil", "=Pupil").to_numpy().tolist() == shown.to_numpy().tolist()

    alerts = masterylens.table("export", "Maths", "alerts", *as_of)
    assert list(alerts) == ["alert", "class", "student", "concept", "evidence", "reason"]
    assert alerts["reason"].tolist() == [reason for page in pages for reason in page.alerts["reason"]]
    found = set(map(tuple, alerts.iloc[:, :4].to_numpy()))
    assert {("Reteach", "7A", "", "name"), ("Inactive", "7B", "7B99", "")} <= found
    assert (("Inactive", "7A", "7A00", "") in found) == (day is None)

    mastery = masterylens.table("export", "Maths", "mastery", "--student", "7A02", *as_of)
    own = pages[0].mastery.query("student == '7A02'")
    assert sorted(mastery["mastery"]) == pytest.approx(sorted(own["mastery"]))
    assert set(mastery["answers"]) == {8 if day else 12}


def test_a_concept_that_the_class_has_not_met_has_no_figure(masterylens, workspace):
    mastery = masterylens.table("export", "Maths", "mastery")
    unmet = mastery["student"].str.startswith("7B") & (mastery["concept"] == "'=1+1")
    assert unmet.sum() == 8
    for column in ("mastery", "low", "high"):
        assert (mastery[column] == "").equals(unmet)


def test_one_student_and_one_day(masterylens, workspace):
    def table(*arguments):
        return masterylens.table("export", "Maths", *arguments)

    assert table("levels", "--student", "7B01").to_numpy().tolist() == [["7B01", "", "7B", "Secure", ""]]
    assert table("alerts", "--student", "7B99")["alert"].tolist() == ["Inactive"]
    assert table("alerts", "--student", "7B01").empty
    for name in ("levels", "mastery"):
        assert table(name, "--as-of", "2 March 2026")["student"].nunique() == 15
        assert table(name, "--as-of", "9999-12-31").equals(table(name))


def test_hidden_names_stay_out_of_the_gradebook(workspace):
    gateway = now(workspace, naming=HIDDEN)
    briefing = gateway.teaching.briefing(published_run(workspace, gateway.course), frozenset(["7A"]), None)
    grid = level_grid(briefing.mastery, gateway.roster)
    assert grid["student"].str.fullmatch(r"Student \d+").all()
    assert set(grid["name"]) == {""}


def test_an_alert_about_a_part_of_a_class_names_the_part(masterylens, workspace, monkeypatch):
    monkeypatch.setattr("ktmodels.access.view.largest_group", lambda *_: 6)
    alerts = masterylens.table("export", "Maths", "alerts").set_index("alert")["class"]
    assert alerts["Reteach"] == "7A, part 1 of 2"
    assert len(masterylens.table("export", "Maths", "levels")) == 16


def test_a_day_that_cannot_be_given_is_refused_with_its_cure(masterylens, workspace):
    masterylens("import", "Undated", masterylens.file("plain.csv", "student,question,correct\ns,q,1"))
    mistakes = {
        ("Undated", "levels", "--as-of", "2026-03-02"): "have no dates",
        ("Maths", "alerts", "--as-of", "2026-03-01"): "from 2026-03-02 to 2026-03-16",
        ("Maths", "levels", "--as-of", "2026-02-30"): "is not a date",
        ("Maths", "levels", "--as-of", "03/04/2026"): "--as-of 2026-03-04 or --as-of 2026-04-03",
        ("Maths", "history", "--as-of", "2026-03-02"): "Only mastery, levels and alerts",
        ("Maths", "mastery", "--as-of", "2026-03-02", "--student", "7B07"): "no answers by 2026-03-02",
        ("Maths", "alerts", "--student", "nobody"): "no student 'nobody'",
    }
    for arguments, message in mistakes.items():
        result = masterylens("export", *arguments, status=2)
        assert message in result.stderr
        assert result.stdout == ""


def test_options_are_exported_with_their_shares(masterylens):
    rows = (f"s{s},Q,{int(given == 'A')},{given}" for s, given in enumerate(["A", "=B", "=b", "A", "A"]))
    masterylens(
        "import",
        "Maths",
        masterylens.file("quiz.csv", "\n".join(["student,question,correct,response", *rows])),
    )
    exported = masterylens("export", "Maths", "options").stdout.splitlines()
    assert exported == ["question,option,students,share,correct", "Q,A,3,0.6,1", "Q,'=B,2,0.4,0"]


@pytest.mark.parametrize("roster", [False, True])
def test_a_run_that_outlived_all_answers_gives_empty_tables_or_a_refusal(masterylens, roster):
    masterylens("import", "Maths", masterylens.file("term.csv", term()))
    masterylens("train", "Maths")
    workspace = Workspace.open(masterylens.folder / "home")
    imports = now(workspace).imports
    imports.undo(imports.all()["key"].item())
    if roster:
        add(workspace, "student,name,class\n7B99,Absent,7B")

    for table in ("mastery", "levels", "load"):
        assert "has no answers" in masterylens("export", "Maths", table, status=2).stderr
    for table in ("answers", "history", "alerts"):
        assert masterylens.table("export", "Maths", table).empty
    for name in ("reports.html", "reports.zip"):
        result = masterylens("report", "Maths", "--out", masterylens.folder / name, status=0 if roster else 2)
        assert ("Wrote 1 report" if roster else "no students to report on") in result.stderr
        assert (masterylens.folder / name).exists() == roster
