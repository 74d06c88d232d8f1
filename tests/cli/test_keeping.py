import re

from harness.quizzes import quiz
from ktmodels.training.splits import POOLING


def test_a_run_is_named_chosen_by_its_name_and_deleted(masterylens):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz()))
    masterylens("train", "Maths")
    assert POOLING in masterylens("train", "Maths", "--model", "bkt", "--seed", 3).stderr
    other, usual = re.findall(r"^(\w{6}),", masterylens("runs", "list", "Maths").stdout, re.MULTILINE)
    masterylens("runs", "name", "Maths", other, "Classic")
    listed = masterylens.table("runs", "list", "Maths")[
        ["name", "model", "seed", "split", "shown_to_teachers"]
    ]
    assert listed.to_numpy().tolist() == [["Classic", "bkt", 3, "5 folds", 0], ["", "lens", 0, "5 folds", 1]]

    for command in (["export", "Maths", table] for table in ("mastery", "levels", "alerts", "history")):
        assert f"Using the run lens #{usual} · seed 0" in masterylens(*command).stderr
    named = masterylens("export", "Maths", "mastery", "--run", "classic")
    assert f"Using the run Classic · bkt #{other} · seed 3" in named.stderr
    assert "teachers" not in named.stderr
    assert named.stdout == masterylens("export", "Maths", "mastery", "--model", "bkt").stdout
    assert "does not give this" in masterylens("export", "Maths", "gates", "--run", other, status=2).stderr

    assert "Teachers' pages show" in masterylens("runs", "delete", "Maths", usual, status=2).stderr
    assert "no run “Typo”" in masterylens("runs", "delete", "Maths", "Classic", "Typo", status=2).stderr
    masterylens("runs", "delete", "Maths", "Classic")
    assert masterylens.table("runs", "list", "Maths")["model"].tolist() == ["lens"]


def test_a_study_is_named_and_deleted(masterylens):
    masterylens("import", "Maths", masterylens.file("quiz.csv", quiz()))
    done = masterylens("study", "Maths", "--model", "best-lr", "--split", "folds", "--folds", 2, "--latex")
    assert POOLING in done.stderr
    assert "mean of the folds' own AUCs" in done.stdout
    (key,) = re.findall(r"^(\w{6}),", masterylens("studies", "list", "Maths").stdout, re.MULTILINE)
    masterylens("studies", "name", "Maths", key, "Pilot")
    listed = masterylens.table("studies", "list", "Maths")[["name", "split", "finished"]]
    assert listed.to_numpy().tolist() == [["Pilot", "2 folds", 1]]
    masterylens("studies", "delete", "Maths", "Pilot")
    assert masterylens.table("studies", "list", "Maths").empty
