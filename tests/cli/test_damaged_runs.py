import re
import shlex

import pytest

from harness.quizzes import now, quiz
from ktmodels.caches import forget_cached_data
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


def test_a_run_s_damaged_record_is_named_and_the_answers_can_still_be_exported(masterylens, tmp_path):
    masterylens("import", "Maths", masterylens.file("week1.csv", quiz()))
    masterylens("train", "Maths", "--model", "bkt")
    (run,) = now(workspace := Workspace.open(tmp_path / "home")).runs.all()
    with workspace.writing() as db:
        db.execute("UPDATE runs SET report = '7'")
    assert f"record of the run {run.id}" in masterylens("export", "Maths", "mastery", status=2).stderr
    assert len(masterylens.table("export", "Maths", "answers")) == 72
