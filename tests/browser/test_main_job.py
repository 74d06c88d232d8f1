import http.client
import re
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pandas as pd

from ktmodels.store.workspace import Workspace

TABLES = ("answers.csv.gz", "questions.csv", "concepts.csv", "edges.csv")


def selection(tab):
    return parse_qs(urlsplit(tab.page.url).query)


def test_a_first_start_shows_the_simulated_class_and_refuses_other_hosts(visit, tmp_path):
    tab = visit(Workspace.open(tmp_path / "new"), forked=False).open()
    tab.sees("Simulated course").sees("No answers yet")
    tab.page.locator(".heatmaplayer image").first.wait_for()

    with closing(http.client.HTTPConnection(urlsplit(tab.address).netloc)) as connection:
        connection.request("GET", "/", headers={"Host": "school.example"})
        assert connection.getresponse().status == 400


def test_upload_train_and_read_a_real_course(visit, workspace, public_data):
    tab = visit(workspace).open("class").sees("There are no answers here yet").press("Upload answers")
    tab.upload(*(public_data / "dbe-kt22" / name for name in TABLES)).sees("161,953 answers read")
    tab.type("Name of the new course", "Databases").press("Import").sees("161,953 answers of 1,264 students")

    tab.go("Models").sees("You can close this tab")
    tab.page.close()
    tab = visit(workspace).open("models").sees("Calibration on held-out students")
    scores = pd.read_csv(tab.download("Download the scores"))
    assert scores["auc"].iloc[0] > scores["auc"].iloc[1] > 0.78

    tab.go("Class").sees("Students 1 to 40 of 1,264")
    plot = tab.page.locator(".st-key-class_heatmap .js-plotly-plot")
    cell = plot.locator(".scatterlayer .trace").last.locator(".point").first
    tab.point_at(cell, "likely between", force=True).point_at(cell, re.compile(r"Marks \d+/\d+"), force=True)
    cell.click(force=True)
    tab.sees("Behind the number").sees("Over time")
    chosen = selection(tab)
    assert {"course", "student"} <= set(chosen)
    tab.page.reload()
    assert selection(tab.sees("Over time")) == chosen
