"""What is on the first screen of a laptop and a phone, and what moving between pages keeps."""

from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from harness.browser import LAPTOP, PHONE, Tab, serving
from harness.quizzes import now
from ktmodels.data.readers import Source
from ktmodels.jobs.training import train_course
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.workspace import Workspace

CONCEPTS = {
    "Three": ["Equivalent fractions", "Adding unlike denominators", "Decimals and percentages"],
    "Forty": [f"Rearranging formulas, part {part}" for part in range(40)],
}
CELLS = ".st-key-class_heatmap .heatmaplayer .hm:last-child image"


def files(concepts):
    answers = (
        f"Student number {s},q{q},{int((s * 5 + q) % 12 < s)},2026-03-{2 + q % 4 * 7:02}T10:00:00Z,"
        f'"{concepts[q // 4]}"'
        for s in range(14)
        for q in range(4 * len(concepts))
    )
    yield "\n".join(["student,question,correct,timestamp,concepts", *answers])
    edges = (f'"{first}","{then}",prerequisite,proposed' for first, then in pairwise(concepts[:4]))
    yield "\n".join(["source,target,kind,status", *edges])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("screens"))
    mark_sample_installed(workspace)
    for name, concepts in CONCEPTS.items():
        readings = [read_upload(Source("file.csv", text.encode())) for text in files(concepts)]
        course, _ = Account(workspace).import_files(name, readings, simulated=True, refresh=False)
        train_course(workspace, course.key, device="cpu")
    with serving(workspace, forked=True) as address:
        yield address, {name: now(workspace, name).course.key for name in CONCEPTS}


@pytest.fixture
def open_on(browser, served):
    address, keys = served
    tabs = []

    def opened(size, page, course="Three"):
        if not tabs:
            tabs.append(Tab(browser, address, **size))
        return tabs[0].open(f"{page}?course={keys[course]}")

    yield opened
    assert tabs[0].outside == tabs[0].script_errors == []
    tabs[0].close()


def boxes(tab, selector):
    found = tab.page.locator(selector)
    found.first.wait_for()
    return found.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def assert_opens_on(tab, selector, size, pixels):
    assert boxes(tab, selector)[0]["top"] + pixels <= size["height"], selector
    assert tab.page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def assert_apart(tab, selector):
    for left, right in pairwise(boxes(tab, selector)):
        assert left["right"] <= right["left"], selector


def place(tab):
    return urlsplit(tab.page.url).path


def test_on_a_laptop_each_page_opens_on_its_figure(open_on):
    tab = open_on(LAPTOP, "", "Forty")
    assert_opens_on(tab, CELLS, LAPTOP, 300)
    for title, selector, pixels in [
        ("Data", "[data-testid=stFileUploader]", 400),
        ("Class", CELLS, 160),
        ("Student", ".st-key-mastery_now", 450),
        ("Questions", ".st-key-questions", 350),
        ("Learning path", ".st-key-projected_load, .st-key-projected_mastery", 300),
        ("Graph", ".vis-network", 450),
        ("Review edges", "button:has-text('Accept')", 200),
    ]:
        assert_opens_on(tab.go(title), selector, LAPTOP, pixels)


@pytest.mark.parametrize("course", CONCEPTS)
def test_on_a_phone_the_teachers_figures_can_be_read(open_on, course):
    tab = open_on(PHONE, "class", course)
    assert_opens_on(tab, CELLS, PHONE, 100)
    cells, headings = boxes(tab, CELLS)[0], boxes(tab, ".st-key-class_heatmap .xtick text")
    assert cells["width"] / len(headings) >= 30
    assert cells["right"] <= PHONE["width"]
    assert_apart(tab, ".st-key-class_heatmap .xtick text")
    assert len(headings) == 3 or tab.sees(f"Concepts 1 to {len(headings)} of 40")

    for page, figure in (("student", ".st-key-mastery_now"), ("questions", ".st-key-questions")):
        tab = open_on(PHONE, page, course)
        assert_opens_on(tab, figure, PHONE, 200)
        assert boxes(tab, f"{figure} .nsewdrag")[0]["width"] >= 130
        assert_apart(tab, f"{figure} .xtick text")
    tab.page.get_by_role("button", name="Download this table").scroll_into_view_if_needed()
    expect(tab.page.get_by_text("Simulated course").filter(visible=True)).to_be_in_viewport()


def test_a_finger_on_the_heat_map_scrolls_the_page_and_a_tap_opens_the_student(open_on):
    tab = open_on(PHONE, "class")
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def touch(*heights):
        cells = boxes(tab, CELLS)[0]
        for kind, y in zip(["touchStart", *["touchMove"] * len(heights)], heights, strict=False):
            points = [{"x": cells["left"] + 30, "y": cells["top"] + y}]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        tab.settle()

    tab.page.reload()
    tab.sees("Point at a cell")
    touch(*range(90, -30, -20))
    tab.page.wait_for_function("document.querySelector('[data-testid=stMain]').scrollTop > 50")
    assert place(tab) == "/class"
    for _ in range(4):  # A tap on a page that is still gliding only stops it.
        tab.page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
        tab.settle()
        if place(tab) == "/class":
            touch(50)
    assert place(tab.sees("Behind the number")) == "/student"


def test_a_wide_heat_map_scrolls_beside_its_names(open_on):
    tab = open_on(LAPTOP, "class", "Forty").press("Marks", role="radio").sees("scroll it sideways")
    cells = tab.page.locator(".st-key-scroll_class_heatmap")
    assert cells.evaluate("cells => (cells.scrollLeft = 5000, cells.scrollLeft)") > 500
    name = tab.page.locator(".st-key-names_class_heatmap .ytick text").nth(3)
    expect(name).to_be_in_viewport(ratio=1)
    student, box = name.text_content(), name.bounding_box()
    main = tab.page.locator("body")
    tab.point_at(main, student, position={"x": 700, "y": box["y"] + box["height"] / 2}, force=True)
    assert student in tab.download("Figure as SVG").read_text()
    top = min(box["top"] for box in boxes(tab, ".st-key-class_heatmap .xtick text"))
    assert top >= cells.bounding_box()["y"]


def test_back_takes_one_press(open_on):
    tab = open_on(LAPTOP, "class")
    cells, second_row = tab.page.locator(".st-key-class_heatmap .nsewdrag"), {"x": 20, "y": 50}
    tab.point_at(cells, "likely between", position=second_row)
    cells.click(position=second_row)
    tab.sees("Behind the number").choose("Student", "Student number 7").go("Questions")
    for path, words in (("/student", "Behind the number"), ("/class", "Point at a cell")):
        tab.page.go_back()
        assert place(tab.sees(words)) == path
    assert {"course", "student"} <= set(parse_qs(urlsplit(tab.page.url).query))
    tab.page.go_forward()
    expect(tab.page.get_by_role("combobox", name="Student")).to_have_value("Student number 7")

    # A link without keys, which the page then adds.
    tab.open("student").page.go_back()
    tab.sees("Behind the number").page.go_back()
    assert place(tab.sees("Point at a cell")) == "/class"


def test_the_reviewers_name_survives_a_reload_and_stays_out_of_the_url(open_on):
    tab = open_on(LAPTOP, "review")
    box = tab.page.get_by_role("textbox", name="Your name")
    box.fill("Reviewer One")
    tab.go("Data").go("Review edges")
    expect(box).to_have_value("Reviewer One")
    tab.page.reload()
    expect(box).to_have_value("Reviewer One")
    assert "Reviewer" not in tab.page.url
    tab.settle().press("Accept").press("History", role="tab")
    expect(tab.page.locator("td", has_text="Reviewer One")).to_be_attached()
