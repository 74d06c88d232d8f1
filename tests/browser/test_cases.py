import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from harness.quizzes import add, now
from ktmodels.graph.rules import edge_name
from ktmodels.insights.research import cases
from ktmodels.jobs.analyses import analyse
from ktmodels.jobs.training import train_course
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.cahf_lg.model import CahfLg
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import train
from tests.conftest import CHECKOUT


@pytest.fixture
def run(workspace, monkeypatch):
    log = course()
    answers = log.answers[["student", "question", "correct"]]
    answers = answers.assign(
        split=answers["student"].map(lambda name: "test" if name > "pupil-017" else "train")
    )
    add(
        workspace, *(table.to_csv(index=False) for table in (answers, log.questions, log.concepts, log.edges))
    )
    train_course(workspace, now(workspace).course.key, settings={})
    run = train_course(workspace, now(workspace).course.key, model=LTMKT.name, settings=LTMKT.quick_settings)
    monkeypatch.setattr(cases, "_LEAST_RISE", 1e-6)  # Two epochs teach little transfer.
    analyse(workspace, run, cases.ANALYSIS)
    return run


def value(tab, name, role="combobox"):
    return tab.page.get_by_role(role, name=name).first.input_value()


def work(tab):
    """All that must be kept: the span and both figures' numbers, the step and the student."""
    tab.sees("The what-if differs most in")
    tables = [tab.download(f"Download the {name}").read_text() for name in ("what-if", "other run")]
    return [*tables, value(tab, "Answer", "spinbutton"), value(tab, "Student")]


def test_it_opens_on_a_found_case_and_shows_the_review_as_it_stands(visit, workspace, run):
    tab = visit(workspace)
    tab.page.set_viewport_size({"width": 1366, "height": 768})
    tab.open("case_study").sees("Transfer at answer").sees("(accepted)").sees(
        "never learned from this student"
    )
    figure = tab.page.locator(".st-key-case")
    for part in (figure, tab.page.get_by_role("button", name="Next")):
        expect(part).to_be_in_viewport(ratio=1)
    assert figure.locator(".ytick [style*=bold]").text_content() in value(tab, "Found case")
    assert set(pd.read_csv(tab.download("Download the states"))["correct"]) == {0, 1}
    tab.sees("Edge proposed, unreviewed")

    edges = now(workspace).graph.read().edges["key"].tolist()
    now(workspace).review("First").decide(edges, "accepted")
    now(workspace).review("Second").decide(edges, "rejected")
    tab.press("Previous").sees("(in dispute)").sees("Edge in dispute")
    assert not tab.page.get_by_text("Edge accepted").count()
    for table in ("Download the attention", "Download this table"):
        assert set(pd.read_csv(tab.download(table))["status"].dropna()) == {"in dispute"}

    tab.choose("Student", "pupil-000").sees("in the run's training or validation set")
    elsewhere = train(course(30, seed=5), LTMKT.name, settings=LTMKT.quick_settings)
    loaded = now(workspace).runs.upload(elsewhere.to_bytes())
    analyse(workspace, loaded, cases.ANALYSIS)
    tab.press("Next").choose("Run", "loaded").sees("not known whether the run learned from this student")
    assert not tab.go("Class").page.get_by_text("not what teachers see").count()

    tab.page.set_viewport_size({"width": 390, "height": 844})
    tab.open("case_study").sees("Edge in dispute")
    assert value(tab, "Found case").startswith(("Overload", "Surprise"))  # Every transfer is now in dispute.
    assert figure.bounding_box()["width"] <= 390


def test_work_on_a_case_is_kept_and_two_people_save_theirs(visit, workspace, run):
    tab, other = (visit(workspace).open("case_study").sees("Transfer at answer") for _ in range(2))
    tab.go("Class").go("Case study").press("Span").page.get_by_role("slider").first.press("ArrowRight")
    tab.settle().page.keyboard.press("Escape")
    tab.press("Previous").choose("Flip answers", "Answer").choose("Drop edges", "Ratios → Speed")
    kept = work(tab.choose("Other run", "lens").sees("Mastery: what-if minus actual"))
    table = pd.read_csv(tab.download("Download the what-if"))
    assert table.loc[table["correct"] != table["correct_what_if"], "step"].nunique() == 1
    assert table["step"].nunique() == 11
    assert not any(name in tab.page.url for name in ("pupil", "Ratios", "Speed"))

    tab.page.go_back()
    expect(tab.page.locator("h1")).to_have_text("Class")
    assert work(tab.settle().go("Case study")) == kept
    expect(tab.go("Class").page.locator("h1")).to_have_text("Class")
    tab.settle().page.reload()
    assert work(tab.sees("Case study").go("Case study")) == kept

    for person, note in ((tab, "Worth a look"), (other, "Mine too")):
        person.type("Note", note)
    other.press("Save case").sees("Saved, with")
    tab.press("Save case").sees("Saved, with")
    assert now(workspace).cases.all()["note"].tolist() == ["Worth a look", "Mine too"]
    other.press("Next").press("Saved cases").sees("Worth a look").press("Reopen")
    assert work(other) == kept
    assert not other.go("Class").page.get_by_text("not what teachers see").count()

    tab.type("Note", "About this student")
    shown = value(tab, "Run")
    train_course(workspace, run.course, model=LTMKT.name, settings=LTMKT.quick_settings, seed=1)
    assert value(tab.press("Next"), "Run") == shown
    now(workspace).students.delete(now(workspace).roster.set_index("student").at[kept[-1], "key"])
    tab.press("Next").sees("This is someone else")
    assert value(tab, "Note", "textbox") == ""


def test_a_case_keeps_its_run_its_work_and_its_finding(visit, workspace, run):
    key = run.course
    train_course(workspace, key, model=LTMKT.name, settings=LTMKT.quick_settings, seed=1)
    for seed in (2, 3):
        train_course(workspace, key, model=CahfLg.name, settings=CahfLg.quick_settings, seed=seed)
    for each in now(workspace).runs.all(WeighsModalities):
        analyse(workspace, each, "gates")
    tab = visit(workspace).open(f"case_study?research_run={run.key}").sees("Transfer at answer")
    tab.choose("Flip answers", "Answer").sees("The what-if differs most in")
    first, table = value(tab, "Student"), tab.download("Download the what-if").read_text()

    tab.go("Modality gates").choose("Run", "seed 2").go("Case study")
    assert "seed 0" in value(tab, "Run")
    tab.choose("Student", "pupil-000").press("Previous").choose("Student", first)
    assert tab.sees("The what-if differs most in").download("Download the what-if").read_text() == table
    tab.page.reload()
    assert tab.sees("The what-if differs most in").download("Download the what-if").read_text() == table
    assert "seed 2" in value(tab.go("Modality gates"), "Run")


@pytest.mark.slow
def test_a_case_that_a_review_pushes_off_the_list_keeps_its_finding(workspace, run, monkeypatch):
    def page(folder):
        import pathlib

        from components.research import case_view
        from harness.quizzes import now
        from ktmodels.store.workspace import Workspace

        gateway = now(Workspace.open(pathlib.Path(folder)))
        run = gateway.runs.choose("lt-mkt")
        every = case_view.candidates_of(gateway, run, gateway.results(run, "cases"))
        student = gateway.roster.set_index("key").at[case_view.selection.chosen("student"), "student"]
        case_view.CasePage.of(gateway, run, student, every).show_controls("")

    monkeypatch.setattr(cases, "_CASES_A_KIND", 1)
    app = AppTest.from_function(page, args=[str(workspace.folder)], default_timeout=60).run()
    shown, listed = app.markdown[0].value, app.selectbox("case_found").options
    edges = now(workspace).graph.read().edges
    its = edges[[edge_name(*edge) in shown for edge in edges[["source", "target", "kind"]].to_numpy()]]
    now(workspace).review("First").decide(its["key"].tolist(), "rejected")
    assert app.run().markdown[0].value == shown.replace("accepted", "rejected") != shown
    assert len(app.selectbox("case_found").options) == len(listed) + 1


@pytest.mark.slow
def test_a_found_case_is_drawn_without_torch(workspace, run):
    script = """
import sys, pathlib
import components.research.case_view
from ktmodels.insights.research.cases import ANALYSIS, found_cases, opening_case
from ktmodels.insights.research.replays import View
from ktmodels.models.contract import Model
from ktmodels.plots.cases import case_figure
from harness.quizzes import now
from ktmodels.store.workspace import Workspace
gateway = now(Workspace.open(pathlib.Path(sys.argv[1])))
run = gateway.runs.choose("lt-mkt")
first = opening_case(found_cases(gateway.model(run, Model), gateway.results(run, ANALYSIS), gateway.syllabus.edges))
view = View.around(int(first.step), first.concept).within(len(gateway.log_of(first.student).answers))
case_figure(gateway.cases.replay(run, first.student, view), view.step, gateway.load.table([first.student]))
print(*{"torch", "umap", "sklearn"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, workspace.folder]
    assert subprocess.run(command, cwd=CHECKOUT, capture_output=True, check=True).stdout.split() == []
