import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.browser import Tab, serving
from harness.quizzes import add, now
from ktmodels import train
from ktmodels.insights.research import cases, load_kinds, load_map, maps
from ktmodels.jobs.analyses import analyse
from ktmodels.jobs.training import train_course
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.runs import load_run_file
from ktmodels.store.workspace import Workspace
from ktmodels.training.checks.courses import course
from tests.conftest import CHECKOUT

MAIN_PANEL = ".js-plotly-plot .xy .nsewdrag"


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """A course's address, with its own run of LT-MKT and one from a file, which learned from everyone."""
    workspace = Workspace.open(tmp_path_factory.mktemp("maps") / "workspace")
    mark_sample_installed(workspace)
    log = course()
    answers = log.answers[["student", "question", "correct", "seconds"]]
    answers = answers.assign(split=(answers["student"] > "pupil-017").map({True: "test", False: "train"}))
    add(
        workspace, *(table.to_csv(index=False) for table in (answers, log.questions, log.concepts, log.edges))
    )
    maths, quick = now(workspace).course, LTMKT.quick_settings
    foreign = load_run_file(workspace, maths, train(course(4), LTMKT.name, settings=quick).to_bytes())
    run = train_course(workspace, maths.key, model=LTMKT.name, settings=quick)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maps, "_umap", maps._pca)  # UMAP compiles for a minute.
        analyse(workspace, train_course(workspace, maths.key), load_kinds.PLAIN)
        analyse(workspace, run, cases.ANALYSIS)
        for each in (run, foreign):
            analyse(workspace, each, load_map.OWN)
            analyse(workspace, each, load_map.TWIN)
    with serving(workspace, forked=True) as address:
        yield address


@pytest.fixture
def tab(browser, mapped):
    opened = Tab(browser, mapped, height=768)
    yield opened
    opened.close()
    assert (opened.outside, opened.script_errors) == ([], [])


def lasso_the_left(tab):
    box, mouse = tab.page.locator(MAIN_PANEL).first.bounding_box(), tab.page.mouse
    corners = [(0.03, 0.03), (0.5, 0.03), (0.5, 0.97), (0.03, 0.97)]
    start, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    mouse.move(*start)
    mouse.down()
    for corner in rest:
        mouse.move(*corner, steps=4)
    mouse.up()


def words_in_file(tab):
    return " ".join(" ".join(ElementTree.parse(tab.download("Figure as SVG")).getroot().itertext()).split())


def in_the_loop(tab):
    return tab.sees("In the loop").page.locator("p", has_text="In the loop").inner_text()


def test_the_page_opens_on_kinds_of_load_and_a_loop_follows_hidden_names(tab):
    tab.open("load").sees("Answers are laid out by").sees("High load").sees("Switching goes with")
    box = tab.page.locator(".js-plotly-plot").first.bounding_box()
    assert box["y"] + box["height"] <= 768
    lasso_the_left(tab)
    looped = in_the_loop(tab)
    tab.page.get_by_role("switch", name="Hide names").click(force=True)
    assert in_the_loop(tab.settle()) == looped
    students = pd.read_csv(tab.download("Download every student's kinds"))
    assert students["answers"].sum() == len(course().answers)
    assert students["student"].str.startswith("Student ").all()
    assert not tab.press("Clear the loop").page.get_by_text("In the loop").count()
    tab.open("load?loop=12345678.%E2%82&map=none&kind=99").sees("Answers are laid out by")


def test_a_loop_survives_a_reload_and_another_page_and_leads_to_a_case_study(tab):
    tab.open("load").press("Figure 3", role="radio").sees("the load factors are among these inputs")
    tab.sees("6 students whom this run was not trained on").sees("twin that was newly trained")
    lasso_the_left(tab)
    looped = in_the_loop(tab)
    assert "pupil" not in tab.page.url
    tab.page.reload()
    assert in_the_loop(tab) == looped
    assert in_the_loop(tab.go("Home").go("Cognitive load")) == looped
    tab.press("Clear the loop").page.go_back()
    expect(tab.page.locator("h1")).not_to_have_text("Cognitive load")
    assert "loop" not in tab.settle().go("Cognitive load").sees("a new twin").page.url
    lasso_the_left(tab)
    tab.sees("In the loop").press("Open as a case study").sees("What if")


def test_a_run_from_a_file_is_not_said_to_hold_anyone_out(tab):
    tab.open("load?map=state").sees("without the question's load factors").choose("Run", "loaded")
    tab.sees("It is not known whether this run was trained on them")
    assert "It is not known whether this run was trained on them" in words_in_file(tab)
    assert "the load factors are among the map's inputs" in words_in_file(tab.press("Figure 3", role="radio"))
    assert "from the course on which it was trained" in words_in_file(
        tab.go("Models").choose("Run", "loaded")
    )


def test_on_a_phone_the_map_fits_and_a_drag_scrolls_the_page(tab):
    tab.page.set_viewport_size({"width": 390, "height": 844})
    plot = tab.open("load?map=printed").sees("a new twin").page.locator(".js-plotly-plot").first
    box = plot.bounding_box()
    assert (box["width"] > 340, box["x"] + box["width"] <= 390, box["y"] < 600) == (True, True, True)
    assert plot.evaluate("plot => plot.layout.dragmode") is False
    tab.page.get_by_role("switch", name="Draw a loop").first.click(force=True)
    tab.page.wait_for_function("document.querySelector('.js-plotly-plot')?.layout?.dragmode == 'lasso'")


def test_the_load_page_and_strip_import_no_heavy_library():
    script = (
        "import sys, components.research.load_map, components.research.load_kinds, components.teach.student_view; "
        "print(*{'torch', 'sklearn', 'umap'} & set(sys.modules))"
    )
    found = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, check=True)
    assert found.stdout.split() == []
