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
