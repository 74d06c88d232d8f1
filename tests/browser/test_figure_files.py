from defusedxml.ElementTree import parse

from harness.browser import Tab
from harness.quizzes import add, now, quiz
from ktmodels.jobs.training import train_course

LONG, ZOE = "Price in $ & <b>percentages</b> of a whole, for shops and banks", "Zoë Петрова"


def saved(tab, kind):
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name=f"Figure as {kind}").first.click()
    return download.value.suggested_filename, download.value.path()


def words(path):
    return " ".join(text.text for text in parse(path).iterfind(".//{*}text"))


def test_a_figure_of_the_dark_theme_is_saved_for_paper_and_hides_names(visit, browser, workspace):
    add(workspace, quiz().replace(",A", f',"{LONG}"').replace("s3,", f"{ZOE},"))
    train_course(workspace, now(workspace).course.key)
    tab = Tab(browser, visit(workspace).address, theme="dark").open("class").sees("Figure as SVG")
    assert not tab.page.locator(".modebar-btn").count()

    name, path = saved(tab, "SVG")
    assert name == "maths-class-mastery-lens.svg"
    assert all(text in words(path) for text in (LONG, ZOE, "Too few answers to say", "Run: lens", "Maths"))
    assert not parse(path).findall(".//{*}image")
    assert parse(path).find(".//{*}g[@id='patch_1']/{*}path").get("style") == "fill: #ffffff"
    assert saved(tab, "PDF")[1].read_bytes().startswith(b"%PDF")

    tab.go("Student").choose("Student", ZOE).sees("Figure as SVG")
    name, path = saved(tab, "SVG")
    assert name == "maths-student-mastery-lens-zoë-петрова.svg"
    assert ZOE in words(path)
    tab.page.get_by_text("Hide names").click()
    name, path = saved(tab.settle(), "SVG")
    assert "zoë" not in name + words(path).lower()
    tab.close()
    assert tab.outside == tab.script_errors == []
