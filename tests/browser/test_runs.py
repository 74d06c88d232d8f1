"""Models and Compare: what is kept, what is asked, and how work ends."""

import re
import time

import psutil
from playwright.sync_api import expect

from harness.quizzes import add, now, quiz
from ktmodels.jobs import starting
from ktmodels.store import jobs
from ktmodels.training.checks.courses import course


def box(tab, label, role="combobox"):
    return tab.page.get_by_role(role, name=label).first


def name_it(tab, name):
    tab.press(re.compile("Name|Rename"))
    box(tab, "What to call", "textbox").fill(name)
    return tab.press("Save the name")


def test_a_run_is_trained_named_trained_again_loaded_and_deleted(visit, workspace):
    add(workspace, quiz())
    tab = visit(workspace).open("models").choose("Model", "best-lr")
    box(tab, "Seed", "spinbutton").fill("7")
    tab.page.get_by_text("Settings", exact=True).click()
    tab.type("penalty", "30").go("Class").go("Models").sees("Changed: penalty=30")
    tab.page.reload()
    tab.sees("Changed: penalty=30").press(re.compile("^Train$")).sees("best-lr has an AUC of")
    tab.sees("AUC is the mean of the folds' own AUCs")
    assert tab.page.locator(".st-key-calibration").bounding_box()["y"] < 600

    colleague = visit(workspace).open("models").sees("best-lr has an AUC of")
    name_it(tab, "Stiff")
    expect(box(tab, "Run")).to_have_value(
        re.compile(r"Stiff · best-lr #\w{6} · seed 7 · penalty=30.0 · 5 folds")
    )
    name_it(colleague, "Firm").sees("Someone has just named it “Stiff”")

    add(workspace, quiz(day=8))
    tab.page.reload()
    tab.sees("answers changed after this run").press("Train it again")
    expect(box(tab, "Run")).to_have_value(re.compile(r"^best-lr #\w{6} · seed 7 · penalty=30.0"))

    file = tab.settle().download("Download run")
    tab.press("Load a run", role="tab").upload(file).press("Load run").sees("has this run already")
    colleague.page.goto(tab.page.url)
    tab.press("Delete").press("Delete this run").sees("The run is deleted")
    assert [run.name for run in now(workspace).runs.all()] == ["Stiff"]
    colleague.settle().go("Compare").go("Models").sees("The run that was chosen has been deleted")


def test_a_job_that_dies_after_a_later_one_began_is_reported_on_any_page(visit, workspace):
    add(workspace, quiz())
    key = now(workspace).course.key
    doomed = starting.start_job(workspace, key, jobs.TRAIN, model="dkt", seed=2)
    psutil.Process(doomed.pid).suspend()
    starting.start_job(workspace, key, jobs.TRAIN, model="best-lr")
    psutil.Process(doomed.pid).kill()
    while jobs.list_jobs(workspace, key)[0].status == jobs.RUNNING:
        time.sleep(0.2)
    ending = "Training dkt with seed 2 was interrupted"
    tab = visit(workspace).open("models").sees(ending).go("Compare").sees(ending).press("Dismiss")
    assert not tab.open("models").page.get_by_text(ending).count()


def test_a_study_s_form_is_kept_and_the_encoder_is_asked_about(visit, workspace, tmp_path):
    log = course(40)
    add(workspace, log.answers.to_csv(index=False), log.questions.to_csv(index=False))
    no_models = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    tab = visit(workspace, **no_models).open("compare").choose("Split", "k folds").choose("Models", "lt-mkt")
    tab.sees("lt-mkt will train without the course's text")
    tab.go("Models").go("Compare").page.reload()
    expect(box(tab.sees("Also as printed"), "Split")).to_have_value("k folds of students")
    tab.press("Download the encoder (92 MB)").sees("could not be downloaded")
    tab.press("Back to the defaults")
    expect(box(tab, "Split")).to_have_value("Held-out students")
    assert not tab.page.get_by_text("text encoder").count()
