import re
import shlex

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.caches import forget_cached_data
from ktmodels.store.erasing import delete_student
from ktmodels.store.workspace import Workspace

HARMS = {
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:200]),
    "emptied": lambda file: file.write_bytes(b""),
    "lost": lambda file: file.unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_run_is_named_spares_the_others_and_its_cure_works(masterylens, tmp_path, harm):
    masterylens("import", "Year 7", masterylens.file("week1.csv", quiz()))
    for model in ("bkt", "lens"):
        masterylens("train", "Year 7", "--model", model)
    gateway = now(Workspace.open(tmp_path / "home"), "Year 7")
    run = gateway.runs.published()
    assert not gateway.runs.is_behind()
    HARMS[harm](tmp_path / "home" / "runs" / f"{run.key}.zip")
    forget_cached_data()

    said = masterylens("export", "Year 7", "mastery", status=2).stderr
    assert f"The lens run {run.id} of 'Year 7'" in said
    assert f"runs/{run.key}.zip" in said
    assert gateway.runs.damage(run) in masterylens("backup", tmp_path / "saved.zip", status=2).stderr
    assert len(masterylens.table("export", "Year 7", "mastery", "--model", "bkt")) == 24
    assert gateway.runs.is_behind()

    for command in re.findall("`masterylens (.*?)`", said):
        masterylens(*shlex.split(command))
    assert len(masterylens.table("export", "Year 7", "mastery")) == 24
    masterylens("backup", tmp_path / "saved.zip")


@pytest.mark.parametrize(
    "harm",
    [
        "report = '{\"model\": '",
        "report = json_remove(report, '$.seed')",
        "report = json_set(report, '$.seconds', 'long')",
        "abilities = '7'",
        "concept_names = CAST(x'ff' AS TEXT)",
        "name = x'00'",
        "seen_students = '[\"'",
    ],
)
def test_a_run_s_damaged_record_is_named_spares_the_others_and_can_be_deleted(masterylens, tmp_path, harm):
    masterylens("import", "Maths", masterylens.file("week1.csv", quiz()))
    for model in ("lens", "bkt"):
        masterylens("train", "Maths", "--model", model)
    run, sound = now(workspace := Workspace.open(tmp_path / "home")).runs.all()[:2]
    now(workspace).runs.publish(run)
    with workspace.writing() as db:
        db.execute(f"UPDATE runs SET {harm} WHERE key = ?", [run.key])

    named = f"record of the run {run.id} is damaged"
    said = masterylens("export", "Maths", "mastery").stderr
    assert named in said
    assert f"Using the run {sound.label}" in said
    assert named in masterylens("export", "Maths", "mastery", "--run", run.id, status=2).stderr
    assert named in (listing := masterylens("runs", "list", "Maths")).stderr
    assert sound.id in listing.stdout
    masterylens("runs", "name", "Maths", sound.id, "Sound")

    for command in re.findall("`masterylens (.*?)`", said):
        masterylens(*shlex.split(command))
    assert (now(workspace).runs.damaged(), now(workspace).course.published_run) == ([], None)
    assert not (workspace.folder / "runs" / f"{run.key}.zip").exists()


@pytest.mark.parametrize("cell", ["x'ff'", "CAST(x'ff' AS TEXT)", "'[' || seen_students"])
def test_a_run_s_damaged_record_stops_no_deletion_of_a_student(workspace, cell):
    add(workspace, quiz())
    run, student = now(workspace).runs.train_now(model="bkt"), now(workspace).roster["key"].iloc[0]
    with workspace.writing() as db:
        db.execute(f"UPDATE runs SET seen_students = {cell}")
    delete_student(workspace, run.course, student)
    assert [each.key for each in now(workspace).runs.damaged()] == [run.key]
    assert student.encode() not in workspace.catalogue.read_bytes()


def test_a_run_s_damaged_record_does_not_keep_a_student_s_name_in_a_quiz_s(workspace):
    rows = "".join(f"s{s},q{q},{(s + q) % 2},Ada Lovelace resit\n" for s in range(6) for q in range(4))
    add(workspace, f"student,question,correct,assessment\n{rows}")
    now(workspace).runs.train_now(model="bkt")
    with workspace.writing() as db:
        db.execute("UPDATE runs SET report = x'ff'")
    add(workspace, "student,name\ns0,Ada Lovelace")
    assert set(now(workspace).answers()["assessment"]) == {"[student] resit"}
