import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from click.testing import CliRunner

from harness.quizzes import now
from ktmodels.cli import main
from ktmodels.jobs import starting
from ktmodels.store.catalogue import CATALOGUE, connected
from ktmodels.store.runs import publish
from ktmodels.store.shown_runs import is_behind, old_default_run, published_run
from ktmodels.store.workspace import Workspace
from tests.store.formats.make import contents


@pytest.mark.slow
def test_a_workspace_of_each_released_format_opens_whole(tmp_path):
    fixtures = sorted(Path(__file__).with_name("formats").glob("*.zip"))
    assert fixtures
    for fixture in fixtures:
        folder = tmp_path / fixture.stem
        shutil.unpack_archive(fixture, folder)
        found = contents(Workspace.open(folder / "workspace"))
        assert set(found) == {path.stem for path in folder.glob("*.csv")}
        for name, table in found.items():
            expected = pd.read_csv(folder / f"{name}.csv")
            as_text = pd.read_csv(io.StringIO(table.to_csv(index=False)))
            pd.testing.assert_frame_equal(as_text[expected.columns], expected, atol=1e-4, obj=name)


def test_a_name_that_an_earlier_release_merged_away_can_be_used_again(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "3.zip", tmp_path)
    with connected(tmp_path / "workspace" / CATALOGUE) as db:
        db.execute(
            "UPDATE concepts SET merged_into = (SELECT key FROM concepts WHERE concept = 'B') WHERE concept = 'C'"
        )
        db.commit()
    assert now(Workspace.open(tmp_path / "workspace")).review("R1").add_concepts(["C"]) == (["C"], [])


@pytest.fixture
def old(tmp_path):
    """A workspace of release 0.2.0, whose `lens` run counts as a default one."""
    shutil.unpack_archive(Path(__file__).with_name("formats") / "3.zip", tmp_path)
    workspace = Workspace.open(tmp_path / "workspace")
    with workspace.writing() as db:
        db.execute("UPDATE runs SET report = json_set(report, '$.default_settings', json('true'))")
    return workspace


def test_many_viewers_start_one_replacement_of_an_old_run_and_none_after_it_fails(old, monkeypatch):
    monkeypatch.setattr(starting, "refresh_mastery", started := Mock())
    course = now(old).course
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: starting.replace_old_run(old, course), range(8)))
    assert started.call_count == 1


def test_an_old_run_that_someone_published_stays(old):
    publish(old, now(old).course, published_run(old, now(old).course))
    assert old_default_run(old, now(old).course) is None
    assert not is_behind(old, now(old).course.key)


def test_a_command_replaces_an_old_run_first_and_says_so(old):
    command = ["export", "Maths", "mastery", "--workspace", str(old.folder)]
    first, second = (CliRunner().invoke(main, command) for _ in range(2))
    assert "An earlier release" in first.stderr
    assert "An earlier release" not in second.stderr
    assert second.stdout == first.stdout
    assert not is_behind(old, now(old).course.key)
