"""Each role on one server, whose caches the owner has filled. All that a browser receives is searched."""

import io
import zipfile

import pandas as pd
import pytest

from harness.quizzes import now, quiz
from ktmodels.access import grants
from ktmodels.access.roles import AT_THE_MACHINE, RESEARCHER, TEACHER
from ktmodels.insights.research import cases, load_estimate, load_kinds, load_map, maps
from ktmodels.jobs.analyses import analyse
from ktmodels.jobs.studies import run_stored_study
from ktmodels.jobs.training import train_course
from ktmodels.models.registry import model_class
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.reviewing import read_graph
from ktmodels.store.studies import add_study
from ktmodels.store.workspace import Workspace
from ktmodels.training.studies import designs
from tests.access import school as people
from tests.access.school import email

TEACHING = ("class", "student", "questions", "path")
RESEARCH = ("models", "compare", "case_study", "load", "gates")
ANALYSES = {
    "lt-mkt": (load_map.OWN, load_map.TWIN, cases.ANALYSIS),
    "cahf-lg": ("gates",),
    "dkt-cle": (load_estimate.ANALYSIS, load_kinds.WITH_ESTIMATE),
}
REFUSED = "Your role does not let you"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("roles") / "workspace")
    mark_sample_installed(workspace)
    people.fill(workspace)
    key = now(workspace).course.key
    train_course(workspace, key)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maps, "_umap", maps._pca)  # UMAP compiles for a minute.
        for model, analyses in ANALYSES.items():
            run = train_course(workspace, key, model=model, settings=model_class(model).quick_settings)
            for analysis in analyses:
                analyse(workspace, run, analysis)
    run_stored_study(workspace, key, add_study(workspace, key, designs.comparison(["best-lr"])).key)
    return workspace


class Visitor:
    """`received` holds every message from the server, and every download, unpacked."""

    def __init__(self, server, who):
        self.tab, self.received = server.stranger(), []
        self.tab.page.on("websocket", lambda socket: socket.on("framereceived", self.received.append))
        server.sign_in(email(who), who.capitalize(), tab=self.tab)

    def take_downloads(self):
        buttons = self.tab.page.get_by_test_id("stDownloadButton").get_by_role("button").filter(visible=True)
        buttons.first.wait_for()
        for button in buttons.filter(
            has_not_text="as PDF"
        ).all():  # Its text is packed, and is that of the SVG.
            self.tab.page.wait_for_timeout(120)  # Chromium drops the eleventh download of a second.
            with self.tab.page.expect_download() as download:
                button.click()
            content = download.value.path().read_bytes()
            if zipfile.is_zipfile(io.BytesIO(content)):
                archive = zipfile.ZipFile(io.BytesIO(content))
                content = b"".join(map(archive.read, archive.namelist()))
            self.received.append(download.value.suggested_filename.encode() + content)

    def got(self, *texts):
        everything = b"".join(self.received)
        return [text for text in texts if text.encode() in everything]


@pytest.fixture(scope="module")
def server(school, workspace):
    with school(workspace) as server:
        yield server


@pytest.fixture(scope="module")
def links(server, workspace):
    """The query strings of the owner's own visits: to a student of 7B, and to the other course."""
    owner, gateway = Visitor(server, "owner"), now(workspace)
    student = gateway.roster.set_index("id").at["id-7B-1", "key"]
    tab = owner.tab.open(f"student?course={gateway.course.key}&student={student}")
    to_7b = tab.page.url.partition("?")[2]
    tab.go("Class").choose("Class", "All classes").go("Data").press("Students", role="tab")
    tab.open(elsewhere := f"data?course={now(workspace, 'Course-elsewhere').course.key}")
    assert len(owner.got("name-7A", "name-7B", "id-7C", "elsewhere")) == 4, "the search finds what is sent"
    return to_7b, elsewhere.partition("?")[2]


def test_a_teacher_gets_only_their_class(server, links):
    teacher, (to_7b, elsewhere) = Visitor(server, "teacher-a"), links
    for page in TEACHING:
        teacher.tab.open(f"{page}?{to_7b}")
        teacher.take_downloads()
    teacher.tab.open(f"class?class=all&{elsewhere}").sees("7A")
    teacher.tab.open(f"graph?{to_7b}").choose("Colour by", "A student's mastery")
    teacher.tab.open(f"data?{to_7b}").sees("You can add the answers of “7A”")
    teacher.tab.open(f"review?{to_7b}").sees("shared course")
    for page in (*RESEARCH, "people"):
        teacher.tab.open(f"{page}?{to_7b}").sees(REFUSED)
    assert teacher.got("name-7A-0", "-7B-", "-7b-", "-7C-", "-7c-", "elsewhere", "owner@") == ["name-7A-0"]


def test_a_researcher_gets_only_pseudonyms(server, links, workspace):
    researcher, (to_7b, elsewhere) = Visitor(server, "researcher"), links
    for page in (*RESEARCH, "class", "student"):
        researcher.tab.open(f"{page}?{to_7b}&names=names")
        researcher.take_downloads()
    researcher.tab.open(f"load?{to_7b}&map=printed").sees("twin that was newly trained")
    researcher.take_downloads()
    researcher.tab.open(f"models?{elsewhere}").press("Download the answers", role="tab")
    researcher.take_downloads()
    assert not researcher.tab.page.get_by_role("button", name="Publish").count()
    for page in ("data", "review", "people"):
        researcher.tab.open(f"{page}?{to_7b}").sees(REFUSED)
    pseudonym = people.seen_by(workspace, "researcher").roster["student"][0]
    assert researcher.got(pseudonym, "name-7", "id-7A", "id-7B", "id-7C", "elsewhere") == [pseudonym]


def test_an_expert_gets_the_graph_and_decides_under_their_own_name(server, links, workspace):
    expert, (to_7b, _) = Visitor(server, "expert"), links
    for page in (*TEACHING, *RESEARCH, "data", "people"):
        expert.tab.open(f"{page}?{to_7b}").sees(REFUSED)
    assert expert.tab.open(f"graph?{to_7b}").press("Hierarchy", role="tab").sees("Researchers also see")
    tab = expert.tab.go("Review edges").press("All edges", role="tab")
    expert.take_downloads()
    tab.press("Reject all").press("Propose", role="tab").page.get_by_text("A model server").click()
    assert not tab.sees("No model server has been set").page.get_by_role("textbox", name="Address").count()
    votes = read_graph(workspace, now(workspace).course.key).votes
    assert set(votes["reviewer"]) == {"Expert (expert@example.org)"}
    pseudonym = people.seen_by(workspace, "researcher").roster["student"][0]
    assert expert.got("verdict", "-7A-", "-7B-", "-7C-", pseudonym, "elsewhere") == ["verdict"]


def test_from_no_role_to_two_and_back(server, links, workspace, tmp_path):
    newcomer, owner = Visitor(server, "newcomer"), Visitor(server, "owner").tab
    for page in ("", "class", "graph", "people"):
        newcomer.tab.open(f"{page}?{links[0]}").sees("no role here yet")
    assert newcomer.got("Maths", "-7B-", "elsewhere") == []

    owner.go("People").type("E-mail addresses", "Newcomer@example.org").choose("Course", "Maths")
    owner.choose("Classes", "7C").press("Give this role").sees("given: teacher of “7C”")
    assert email("newcomer") in set(pd.read_csv(owner.download("Download this table"))["email"])
    grants.grant(workspace, AT_THE_MACHINE, [email("newcomer")], RESEARCHER, now(workspace).course.key)
    (tmp_path / "quiz.csv").write_text(quiz())
    tab = newcomer.tab.open("data").sees("You can add the answers of “7C”").upload(tmp_path / "quiz.csv")
    tab.press("Import").sees("has no answers of a student of “7C”")
    tab.choose("Add to", "A new course").type("Name of the new course", "My class")
    tab.press("Import").sees("Imported into My class")

    tab.open(f"class?{links[0]}")
    assert set(pd.read_csv(tab.download("Download this table"))["student"].str[:7]) == {"name-7C"}
    newcomer.received.clear()
    tab.choose("Working as", "Researcher")
    tab.page.reload()
    tab.sees("Point at a cell")
    assert newcomer.got("name-7") == []

    grants.revoke(workspace, AT_THE_MACHINE, email("newcomer"), TEACHER)
    grants.revoke(workspace, AT_THE_MACHINE, email("newcomer"), RESEARCHER)
    tab.page.get_by_role("button", name="Download this table").click()
    tab.sees("Failed to generate file").go("Student").sees("no role here yet")
