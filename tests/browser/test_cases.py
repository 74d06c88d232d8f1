import pandas as pd

from harness.quizzes import add, now
from ktmodels.insights.research import cases
from ktmodels.jobs.analyses import analyse
from ktmodels.jobs.training import train_course
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.training.checks.courses import course


def test_a_what_if_is_saved_and_reopened(visit, workspace):
    log = course()
    answers = log.answers[["student", "question", "correct"]]
    answers = answers.assign(
        split=answers["student"].map(lambda name: "test" if name > "pupil-017" else "train")
    )
    add(
        workspace, *(table.to_csv(index=False) for table in (answers, log.questions, log.concepts, log.edges))
    )
    run = train_course(workspace, now(workspace).course.key, model=LTMKT.name, settings=LTMKT.quick_settings)
    analyse(workspace, run, cases.ANALYSIS)
    tab = visit(workspace).open("case_study")
    tab.choose("Flip answers", "Answer").sees("The largest change is in")
    tab.type("Note", "Worth a look").press("Save case").sees("Saved, with")

    tab.open("case_study").page.get_by_text("Saved cases", exact=True).click()
    tab.sees("Worth a look").press("Reopen")
    table = pd.read_csv(tab.sees("The largest change is in").download("Download the what-if"))
    assert table.loc[table["correct"] != table["correct_what_if"], "step"].nunique() == 1

    tab.open("case_study").type("Note", "About this student")
    shown = tab.page.get_by_role("combobox", name="Run").first.input_value()
    train_course(workspace, run.course, model=LTMKT.name, settings=LTMKT.quick_settings, seed=1)
    assert tab.press("Next").page.get_by_role("combobox", name="Run").first.input_value() == shown
    student = tab.page.get_by_role("combobox", name="Student").input_value()
    now(workspace).students.delete(now(workspace).roster.set_index("student").at[student, "key"])
    tab.press("Next").sees("This is someone else")
    assert tab.page.get_by_role("textbox", name="Note").input_value() == ""
