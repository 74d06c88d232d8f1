import re

import pandas as pd
from playwright.sync_api import expect

from harness.quizzes import add
from ktmodels.training.checks.courses import course

STUDY = """name = "Penalties"
models = ["best-lr", {model = "best-lr", label = "stiff", settings = {penalty = 1000}}]
"""


def test_from_a_study_file_to_its_tables(visit, workspace, tmp_path):
    add(workspace, course(40).answers.to_csv(index=False))
    (tmp_path / "study.toml").write_text(STUDY)
    tab = visit(workspace).open("compare").sees("No studies yet").press("From a file", role="tab")
    tab.upload(tmp_path / "study.toml").press("Run this file").sees("For your own analysis")
    assert pd.read_csv(tab.download("Download this table"))["label"].tolist() == ["best-lr", "stiff"]
    assert r"\toprule" in tab.download("As LaTeX").read_text()
    assert pd.read_csv(tab.download("Every prediction"))["student"].str.startswith("pupil-").all()

    rows = pd.read_csv(tab.download("Every prediction"))
    rows.assign(p=0.25 + rows["correct"] / 2).to_csv(tmp_path / "oracle.csv", index=False)
    tab.upload(tmp_path / "oracle.csv", to="One model's predictions")
    tab.sees("oracle.csv").type("Its label", "oracle").press("Add to the table").sees("oracle: imported")

    tab.sees("“oracle” has the highest AUC").press(re.compile("Name")).type(
        "What to call this study", "Pilot"
    ).press("Save the name")
    expect(tab.page.get_by_role("combobox", name="Study")).to_have_value(
        re.compile("^Pilot · study #.* seed 0 · held-out")
    )
    tab.press("Delete").press("Delete this study").sees("No studies yet")
