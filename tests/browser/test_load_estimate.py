from dataclasses import replace

import pandas as pd

from harness.quizzes import add, now, quiz
from ktmodels.jobs.analyses import analyse, analyses_after
from ktmodels.jobs.training import train_course
from ktmodels.models.dkt_cle.model import DktCle
from ktmodels.store.jobs import ANALYSE
from ktmodels.store.runs import publish
from ktmodels.training.checks.courses import course

SENSOR = "<b>pupil"


def test_both_pages_show_the_estimate_and_where_it_comes_from(visit, workspace):
    answers = course(20).answers.rename(columns={"signal_pupil": f"signal_{SENSOR}"})
    split = answers["student"].map(lambda name: ("train", "train", "validation", "test")[int(name[-2:]) % 4])
    add(workspace, answers.drop(columns=["score", "max_score"]).assign(split=split).to_csv(index=False))
    maths = now(workspace).course
    publish(
        workspace, maths, train_course(workspace, maths.key, device="cpu", settings={"predictor": "filter"})
    )

    def train(**settings):
        chosen = {**DktCle.quick_settings, **settings}
        run = train_course(workspace, maths.key, model=DktCle.name, device="cpu", settings=chosen)
        analyse(workspace, run, "load_estimate")

    tab = visit(workspace).open("student").sees("Over time")
    assert not tab.page.get_by_text("How demanding the work was").count()

    train()
    tab.choose("Student", "pupil-003").sees("Learned from students' own ratings").sees("5 students set aside")
    tab.sees("Where the level changed").sees(f"Sensor: {SENSOR}")
    tab.page.get_by_role("switch", name="Hide names").click(force=True)
    tab.settle()

    train(use_ratings=False)
    tab.go("Cognitive load").sees("An index, not a measurement")
    estimates = pd.read_csv(tab.download("Download the estimate of every answer"))
    assert (len(estimates), set(estimates["source"])) == (len(answers), {"index"})
    assert estimates["student"].str.startswith("Student ").all()


def test_a_course_too_small_for_a_map_is_told_so_and_no_job_fails(visit, workspace):
    add(workspace, quiz(students=6))
    run = train_course(workspace, now(workspace).course.key, device="cpu", settings={"predictor": "filter"})
    assert not analyses_after(replace(run, report=replace(run.report, default_settings=True)))
    visit(workspace).open("load").sees("too small for a map").sees("Relative load")
    assert not now(workspace).jobs.all(ANALYSE)
