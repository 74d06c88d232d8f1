"""Each test lets one person act between another's last look at a page and their click."""

import pytest

from harness.quizzes import add, now
from ktmodels.access import grants
from ktmodels.access.roles import AT_THE_MACHINE, OWNER
from ktmodels.graph.proposers import Batch, EdgeProposal
from ktmodels.store.proposals import save_proposals

_ROW_HEIGHT = 35


@pytest.fixture
def reviewers(visit, workspace):
    add(workspace, "concept\nA\nB\nC\nD\nE")
    # So far apart that the queue keeps this order, whatever it learns.
    confidences = {"AB": 0.99, "BC": 0.85, "CD": 0.3, "DE": 0.02}
    edges = [EdgeProposal(*pair, "prerequisite", confidence, "") for pair, confidence in confidences.items()]
    save_proposals(workspace, now(workspace).course.key, Batch(edges), origin="endpoint", model="mock")
    return [visit(workspace).open("review").type("Your name", name) for name in ("R1", "R2")]


def edit_cell(tab, row, column, text):
    """`text` is typed, or chosen from the cell's list."""
    tab.page.locator(".dvn-scroller").first.click(position={"x": 20, "y": _ROW_HEIGHT * (row + 1.5)})
    for place, key in enumerate((*["ArrowRight"] * column, "Enter")):
        # The grid takes the focus a frame after it moves its selection, and drops any key before that.
        tab.page.locator(f"#glide-cell-{place}-{row}[aria-selected=true]").first.wait_for(state="attached")
        tab.page.keyboard.press(key, delay=60)
    tab.page.locator("#portal :is(input, textarea)").first.fill(text)
    tab.page.keyboard.press("Enter", delay=60)
    return tab.settle()


def test_no_vote_or_note_is_lost_to_another_reviewer(reviewers, workspace):
    def votes():
        table = now(workspace).graph.read().exported_votes
        return {(row.source + row.target, row.reviewer): (row.vote, row.note) for row in table.itertuples()}

    first, second = reviewers
    first.press("Accept").sees("3 left for you")
    second.type("Note (optional)", "Not needed.").sees("your vote still counts")
    second.press("Reject").sees("R1 accepted A → B, so it is now in dispute")
    first.press("Accept").sees("2 left for you")
    second.press("Reverse").sees("C → B is set aside")
    expected = {
        ("AB", "R1"): ("accepted", ""),
        ("AB", "R2"): ("rejected", "Not needed."),
        ("BC", "R1"): ("accepted", ""),
        ("BC", "R2"): ("rejected", ""),
        ("CB", "R2"): ("accepted", ""),
    }
    assert votes() == expected

    second.press("All edges", role="tab").sees("Accept all 2 shown")
    first.press("Accept").sees("1 left for you")
    edit_cell(second, 1, 3, "Check the order.").sees("Accept the other 1 shown")
    edit_cell(second, 0, 2, "rejected")
    second.press("Accept the other 1 shown").sees("1 accepted, 3 in dispute")
    expected |= {
        ("CD", "R1"): ("accepted", ""),
        ("CD", "R2"): ("rejected", ""),
        ("DE", "R2"): ("accepted", "Check the order."),
    }
    assert votes() == expected

    for tab in reviewers:
        tab.press("Agreement", role="tab").sees("R2 rejected it on")
    first.page.get_by_role("textbox", name="Why").first.fill("R2 has left.")
    first.press("Settle as accepted").sees("Settled by an owner")
    second.press("Settle as rejected").sees("no longer in dispute")
    assert "R1,accepted,R2 has left." in first.download("Download votes and notes").read_text("utf-8-sig")

    for tab in reviewers:
        tab.press("Concepts", role="tab").sees("Double-click a cell")
    edit_cell(first, 0, 1, "Number")
    edit_cell(second, 0, 1, "Algebra").sees("You had entered “Algebra”")
    first.page.get_by_text("Add concepts").click()
    first.settle().press("Add these concepts").sees("Type at least one concept")
    first.choose("Delete this concept", "E").sees("It has 1 edge")
    edit_cell(second, 1, 1, "Algebra")
    first.press("Delete").sees("Deleted.")
    concepts = now(workspace).graph.read().concepts
    assert concepts[["concept", "domain"]].sum(axis="columns").tolist() == ["ANumber", "BAlgebra", "C", "D"]


def test_a_click_outlasts_whatever_the_browser_sends_just_after_it(reviewers):
    tab = reviewers[0]
    both = "(accept, [other, ms]) => { accept.click(); setTimeout(() => other.click(), ms) }"
    for settled, milliseconds in enumerate((2, 8, 20, 50), start=1):
        other = tab.page.get_by_role("switch", name="Hide names").element_handle()
        tab.page.get_by_role("button", name="Accept").first.evaluate(both, [other, milliseconds])
        tab.sees(f"{settled} of 4 edges settled")


def test_no_change_to_a_course_s_data_or_roles_is_lost_or_lands_elsewhere(school, workspace):
    add(workspace, "student,name\ns1,\ns2,\ns3,")
    add(workspace, "concept\nA")
    grants.grant(workspace, AT_THE_MACHINE, ["b@example.org", "c@example.org"], OWNER)
    with school(workspace) as server:
        tab, colleague = server.sign_in("b@example.org", path="data"), now(workspace)

        tab.press("Undo")
        colleague.imports.undo(colleague.imports.all()["key"].iloc[0])
        tab.press("Undo this import").sees("already been undone")

        tab.press("Students", role="tab").sees("saved at once")
        colleague.students.edit({(colleague.roster["key"].iloc[0], "name"): "Theirs"})
        edit_cell(tab, 0, 1, "Mine").sees("You had entered “Mine”")
        add(workspace, "student,name\ns0,")
        edit_cell(tab, 1, 1, "Second")
        assert now(workspace).roster.set_index("id")["name"][["s1", "s2"]].tolist() == ["Theirs", "Second"]

        tab.press("Time zone", role="tab").choose("Time zone", "Europe/Paris")
        colleague.settings.choose_zone("Asia/Tokyo")
        tab.press("Use this zone")
        assert now(workspace).course.zone == "Europe/Paris"

        tab.go("People").page.locator(".dvn-scroller").click(position={"x": 15, "y": _ROW_HEIGHT * 2.5})
        tab.settle()
        grants.grant(workspace, AT_THE_MACHINE, ["a@example.org"], OWNER)
        tab.press("Take back the ticked roles").sees("Took back 1 role")
        tab.type("E-mail addresses", "d@example.org").choose("Course", "Maths")
        add(workspace, "concept\nA", course="Another")
        tab.press("Give this role").sees("teacher of the whole course")
    granted = grants.list_grants(workspace, AT_THE_MACHINE)
    assert (granted["email"].str[0] + granted["course"]).tolist() == ["a", "b", "dMaths"]


def test_an_import_never_lands_in_the_course_that_takes_a_deleted_one_s_place(visit, workspace, tmp_path):
    add(workspace, "concept\nA")
    add(workspace, "concept\nA", course="Physics")
    (tmp_path / "more.csv").write_text("concept\nB")
    tab = visit(workspace).open(f"data?course={now(workspace, 'Physics').course.key}")
    tab.upload(tmp_path / "more.csv").sees("1 concept read")
    now(workspace, "Physics").settings.delete_course()
    tab.page.get_by_text("Read it differently").click()
    tab.sees("not among yours. This is Maths").press("Import").sees("Nothing was imported")
    assert now(workspace).graph.read().concepts["concept"].tolist() == ["A"]
