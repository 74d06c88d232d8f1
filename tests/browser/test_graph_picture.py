import numpy as np
import pandas as pd
import pytest
from defusedxml.ElementTree import parse
from playwright.sync_api import expect

from harness.quizzes import add, now
from ktmodels.graph.proposers import Batch, EdgeProposal
from ktmodels.locations import SAMPLE_FOLDER
from ktmodels.store.proposals import save_proposals
from tests.browser.test_curriculum import on_canvas, place


def click(tab, key):
    tab.page.mouse.click(*place(tab, key))
    return tab.settle()


def labels(tab):
    return set(on_canvas(tab, "Object.values(network.body.nodes).map(node => node.options.label)"))


def edges_through_concepts(tab):
    """Of the paths that the edges trace on the canvas, and the boxes as they are measured there."""
    boxes = on_canvas(
        tab,
        "Object.values(network.body.nodes).map(({id, x, y, shape}) => [id, [x, y], [shape.width, shape.height]])",
    )
    paths = on_canvas(
        tab,
        """Object.values(network.body.edges).filter(edge => !edge.getFormattingValues().hidden).map(edge => {
            const points = [], to = (...point) => points.push(point);
            edge.edgeType._line({beginPath() {}, stroke() {}, moveTo: to, lineTo: to}, {});
            return [[edge.fromId, edge.toId], points]})""",
    )
    faults = [
        (ends, key)
        for ends, points in paths
        for key, centre, size in boxes
        if key not in ends
        and (abs(np.linspace(points[:-1], points[1:], 20) - centre) < np.divide(size, 2)).all(axis=-1).any()
    ]
    return faults, len(paths)


def test_the_sample_s_graph_can_be_read_on_a_laptop_s_first_screen(visit, workspace):
    add(
        workspace,
        *((SAMPLE_FOLDER / f"{name}.csv").read_text() for name in ("concepts", "questions", "edges")),
    )
    rows = pd.read_csv(SAMPLE_FOLDER / "proposals.csv").drop(columns="model").to_dict("records")
    proposals = Batch([EdgeProposal(**row) for row in rows])
    save_proposals(workspace, now(workspace).course.key, proposals, origin="endpoint", model="mock")
    graph = now(workspace).graph.read()
    keys = graph.concepts.set_index("concept")["key"]
    tab = visit(workspace)
    tab.page.set_viewport_size({"width": 1366, "height": 768})
    frame = tab.open("graph").sees("more on selection").page.locator(".canvas").bounding_box()

    assert frame["y"] + frame["height"] <= 768
    assert tab.page.get_by_text("Only a part is in view").is_hidden()
    assert (
        on_canvas(tab, "network.getScale() * network.body.nodes[args[0]].options.font.size", keys.iloc[0])
        >= 12
    )
    faults, at_first = edges_through_concepts(tab)
    assert faults == []
    assert edges_through_concepts(click(tab, keys["Variables"]))[1] > at_first
    for switch in ("Doubtful edges", "Across domains"):
        tab.page.get_by_text(switch).click()
        tab.settle()
    expect(tab.page.get_by_text("more on selection")).to_have_count(0)
    assert edges_through_concepts(tab) == ([], len(graph.edges))
    texts = {text.text for text in parse(tab.download("as SVG")).iterfind(".//{*}text")}
    assert {*graph.concepts["domain"], "Variables"} <= texts

    before = place(tab, keys["Variables"])
    tab.press("Unfold questions")
    assert "PROG-01" in labels(tab)
    assert place(tab, keys["Variables"]) == pytest.approx(before, abs=2)

    frame = (
        tab.choose("Find a concept", "Acceleration")
        .sees("6 questions")
        .page.locator(".canvas")
        .bounding_box()
    )
    middle = (frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2)
    assert place(tab, keys["Acceleration"]) == pytest.approx(middle, abs=2)
    tab.press("Its ancestors").sees("of 40 concepts")
    assert {"Speed", "Acceleration"} <= labels(tab)
    assert "Motion\ngraphs" not in labels(tab)

    # As when the page is left before the picture has been placed.
    tab.page.locator(".canvas").evaluate(
        "box => { box.style.display = 'none'; box.parentElement.querySelector('[name=fit]').click() }"
    )
    assert tab.settle().script_errors == []
