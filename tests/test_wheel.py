import subprocess
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.conftest import CHECKOUT


def test_the_wheel_has_the_whole_dashboard_under_one_package(tmp_path):
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        shipped = {
            name.removeprefix("ktmodels/_app/") for name in archive.namelist() if ".dist-info/" not in name
        }
        assert all(name.startswith(("ktmodels/", "masterylens-")) for name in archive.namelist())
    needed = ["app.py", ".streamlit", "pages", "components", "ktmodels", "sample_data", ":!sample_data/truth"]
    tracked = subprocess.run(
        ["git", "ls-files", *needed], cwd=CHECKOUT, capture_output=True, text=True, check=True
    )
    assert set(tracked.stdout.splitlines()) <= shipped
    assert not any("secrets" in name or "/truth/" in name for name in shipped)
