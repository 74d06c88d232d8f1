import json
import re
import runpy

import pandas as pd
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from components.server import start
from components.shell import navigation, viewing
from components.widgets import progress
from components.widgets.tables import with_headings
from harness.quizzes import add, now, quiz
from ktmodels.access.roles import AT_THE_MACHINE
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.services.server import Server
from ktmodels.store.jobs import record_job
from tests.conftest import CHECKOUT


def test_a_column_without_a_label_is_headed_by_its_name_in_words():
    table = pd.DataFrame(columns=["validation_auc", "log_loss", "kB", "key", "reason"])
    given = {"log_loss": st.column_config.NumberColumn(format="%.2f"), "key": None, "reason": "Why"}
    config = with_headings(table, given)
    assert [config[name]["label"] for name in table.columns[:3]] == ["Validation AUC", "Log loss", "kB"]
    assert config["log_loss"]["type_config"]["format"] == "%.2f"
    assert (config["key"], config["reason"]) == (None, "Why")


def test_every_table_goes_through_the_shared_widgets():
    scripts = [*(CHECKOUT / "components").rglob("*.py"), *(CHECKOUT / "pages").glob("*.py")]
    drawing = {script.name for script in scripts if ".dataframe(" in script.read_text("utf-8")}
    assert drawing == {"tables.py", "editing.py"}


def headings_on(page):
    for element in page.dataframe:
        config = json.loads(element.proto.columns or "{}")
        for name in element.value.columns:
            if not config.get(name, {}).get("hidden"):
                yield config.get(name, {}).get("label") or name


@pytest.mark.slow
def test_no_tab_of_any_page_shows_a_raw_column_name(workspace, monkeypatch):
    add(workspace, quiz(day=2), quiz(day=9), "source,target,kind\nA,B,prerequisite")
    train_course(workspace, now(workspace).course.key, device="cpu")
    monkeypatch.setattr(start, "is_guarded", lambda: True)
    monkeypatch.setattr(viewing, "_server", lambda: Server(workspace))
    # A page's analysis is queued, and no worker takes it up.
    monkeypatch.setattr(starting, "_launch", lambda _, *job: record_job(*job[:5], pid=0))
    monkeypatch.setattr(progress, "watch", lambda *_, **__: None)
    lazy_tabs, draw_tabs = {}, st.tabs

    def noting_tabs(names, **options):
        if options.get("on_change"):
            lazy_tabs[options["key"]] = names
        return draw_tabs(names, **options)

    def draw(path):
        st.navigation(navigation.by_group(AT_THE_MACHINE))
        runpy.run_path(str(path))

    def script(draw, path):
        draw(path)

    monkeypatch.setattr(st, "tabs", noting_tabs)
    headings = set()
    for path in (CHECKOUT / "pages").glob("*.py"):
        lazy_tabs.clear()
        page = AppTest.from_function(script, args=(draw, path), default_timeout=60).run()
        assert not page.exception, path.name
        headings.update(headings_on(page))
        for key, name in [(key, name) for key, names in lazy_tabs.items() for name in names[1:]]:
            page.session_state[key] = name
            assert not page.run().exception, (path.name, name)
            headings.update(headings_on(page))
    assert {"Log loss", "Your vote", "Id in your files", "Quiz or question"} <= headings
    assert [heading for heading in headings if re.search(r"_|^[a-z]+$", heading)] == []
