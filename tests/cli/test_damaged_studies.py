import re
import shlex

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.errors import UserError
from ktmodels.store.erasing import delete_student
from ktmodels.store.studies import add_study
from ktmodels.store.workspace import Workspace
from ktmodels.training.studies.study import Entry, Study

ENTRIES = (Entry("best-lr", "best-lr"),)


@pytest.fixture
def home(tmp_path):
    add(workspace := Workspace.open(tmp_path / "home"), quiz())
    return workspace


def harmed(workspace, harm):
    """A study with that harm, and a sound one."""
    study, sound = (add_study(workspace, now(workspace).course.key, Study(ENTRIES, name)) for name in "AB")
    with workspace.writing() as db:
        db.execute(f"UPDATE studies SET {harm} WHERE key = ?", [study.key])
    return study, sound


@pytest.mark.parametrize(
    "harm",
    [
        "description = substr(description, 2)",
        "description = json_remove(description, '$.versions.graph')",
        "description = json_set(description, '$.study.split', 'sideways')",
        r"""description = replace(description, '"A"', '"\ud800"')""",
        "author = CAST(x'ff' AS TEXT)",
        "name = x'00'",
        "created = 'lately'",
    ],
)
def test_a_study_s_damaged_record_is_named_spares_the_others_and_can_be_deleted(masterylens, home, harm):
    study, sound = harmed(home, harm)
    named, listing = f"record of the study {study.id} is damaged", masterylens("studies", "list", "Maths")
    assert named in listing.stderr
    assert sound.id in listing.stdout
    assert named in masterylens("studies", "name", "Maths", study.id, "Lost", status=2).stderr
    masterylens("studies", "name", "Maths", sound.id, "Sound")

    for command in re.findall("`masterylens (.*?)`", listing.stderr):
        masterylens(*shlex.split(command))
    assert (now(home).studies.damaged(), [each.name for each in now(home).studies.all()]) == ([], ["Sound"])


def test_the_same_study_takes_the_place_of_its_damaged_record(home):
    study, _ = harmed(home, "description = ''")
    assert add_study(home, study.course, study.study).key == study.key
    assert now(home).studies.damaged() == []


def test_a_study_s_damaged_record_stops_no_deletion_and_keeps_nothing_of_the_student(home):
    add(home, "student,name\ns0,Ada Lovelace")
    study, _ = harmed(home, "name = CAST('For Ada Lovelace' AS BLOB)")
    delete_student(home, study.course, now(home).roster.set_index("id")["key"]["s0"])
    assert [each.key for each in now(home).studies.damaged()] == [study.key]
    assert b"Lovelace" not in home.catalogue.read_bytes()


@pytest.mark.parametrize("table", ["scores", "predictions"])
def test_a_study_s_damaged_table_is_named(home, table):
    study, _ = harmed(home, "name = ''")
    with home.writing() as db:
        for name in ("about", f"table {table} 0"):
            db.execute("INSERT INTO study_results VALUES (?, ?, ?, x'ff')", [study.course, study.key, name])
    studies = now(home).studies
    with pytest.raises(UserError, match=f"results of the study {study.id} are damaged"):
        studies.prediction_parts(study) if table == "predictions" else studies.results(study, [table])
