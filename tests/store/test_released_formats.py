import io
import shutil
from pathlib import Path

import pandas as pd

from ktmodels.store.workspace import Workspace
from tests.store.formats.make import contents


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
