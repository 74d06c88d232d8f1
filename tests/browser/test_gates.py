import pandas as pd

from harness.quizzes import add, now
from ktmodels.jobs.training import train_course
from tests.models.cahf_lg.courses import QUICK, course


def test_from_a_leak_warning_to_the_weights_of_one_student(visit, workspace):
    answers = course("hints", "affect").answers
    add(workspace, answers.assign(attempts=2 - answers["correct"], split="train").to_csv(index=False))
    tab = visit(workspace).open("data").sees("“attempts” can give away")
    tab.go("Modality gates").sees("Train cahf-lg")

    train_course(workspace, now(workspace).course.key, model="cahf-lg", settings=QUICK | {"epochs": 1})
    tab.open("gates").sees("training students included").sees("not in this data").sees("Wrong answer")
    for plot in tab.page.locator(".js-plotly-plot").all()[:2]:
        assert plot.bounding_box()["y"] + plot.bounding_box()["height"] <= 768
    weights = pd.read_csv(tab.download("Download this table")).set_index("modality")["weight"]
    assert weights["code"] == 0 < weights["hints"]
    tab.press("Phase", role="radio").sees("Middle third")
