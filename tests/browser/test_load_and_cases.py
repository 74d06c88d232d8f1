import subprocess
import sys

from harness.quizzes import add, now
from ktmodels.insights.research import cases, load_map
from ktmodels.jobs.analyses import analyse
from ktmodels.jobs.training import train_course
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.training.checks.courses import course
from tests.conftest import CHECKOUT


def lasso_the_left_of(tab, plot):
    plot.scroll_into_view_if_needed()
    box, mouse = plot.bounding_box(), tab.page.mouse
    corners = [(0.02, 0.02), (0.5, 0.02), (0.5, 0.98), (0.02, 0.98)]
    start, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    mouse.move(*start)
    mouse.down()
    for corner in rest:
        mouse.move(*corner, steps=4)
    mouse.up()


def test_from_a_lasso_on_the_map_to_a_case_study(visit, workspace, monkeypatch):
    log = course()
    answers = log.answers[["student", "question", "correct"]]
    answers = answers.assign(
        split=answers["student"].map(lambda name: "test" if name > "pupil-017" else "train")
    )
    add(
        workspace, *(table.to_csv(index=False) for table in (answers, log.questions, log.concepts, log.edges))
    )
    run = train_course(workspace, now(workspace).course.key, model=LTMKT.name, settings=LTMKT.quick_settings)
    monkeypatch.setattr(load_map, "_umap", load_map._pca)  # UMAP compiles for a minute.
    for analysis in (load_map.FULL, cases.ANALYSIS):
        analyse(workspace, run, analysis)

    tab = visit(workspace).open("load").sees("Switching goes with").sees("6 held-out students")
    lasso_the_left_of(tab, tab.page.locator('[class*="st-key-state_map"] .nsewdrag').first)
    tab.sees("In the loop").press("Open as a case study").sees("What if")


def test_the_load_page_and_strip_import_no_heavy_library():
    script = (
        "import sys, components.research.load_map, components.teach.student_view; "
        "print(*{'torch', 'sklearn', 'umap'} & set(sys.modules))"
    )
    found = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, check=True)
    assert found.stdout.split() == []
