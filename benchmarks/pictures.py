"""Takes the pictures in docs/images again, in Chromium, from the simulated sample course.

    python -m benchmarks.pictures [--workspace FOLDER] [NAME ...]

Without a workspace, the sample is first trained as at a first start, which takes minutes. A workspace that has
the sample saves that time. It is copied, and so stays as it is.
"""

import argparse
import io
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from playwright.sync_api import expect

from benchmarks.moving_class import Weeks
from harness.browser import LAPTOP, Tab, chromium, serving
from ktmodels.data.readers import Source
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.services.sample import SAMPLE_NAME, install_sample_once
from ktmodels.store import jobs
from ktmodels.store.courses import find_course
from ktmodels.store.workspace import Workspace

IMAGES = Path(__file__).parents[1] / "docs" / "images"
# The sample has no class that was taught again.
RETAUGHT = "A class that recovers (simulated)"
_DRAWING_MS = 1500


class Picture(NamedTuple):
    """It is taken once the selector `drawn` finds something."""

    page: str
    drawn: str = ".js-plotly-plot .main-svg"
    tab: str = ""
    course: str = SAMPLE_NAME


PICTURES = {
    "class": Picture("class"),
    "graph": Picture("graph", ".vis-network canvas"),
    "load": Picture("load"),
    "gates": Picture("gates"),
    "case-study": Picture("case_study"),
    "student": Picture("student"),
    "questions": Picture("questions"),
    "practice": Picture("path", "button:has-text('Sheets to print')", "Practice to hand out"),
    "over-time": Picture("class", ".st-key-over_time .main-svg", "Over time", RETAUGHT),
}


def add_retaught_class(workspace: Workspace) -> None:
    log = Weeks((0.35, 0.25, 0.3, 0.78, 0.75, 0.75), other_concepts=2, retaught_after=3).log(0)
    table = log.answers.merge(log.questions[["question", "concepts"]]).to_csv(index=False)
    account, reading = Account(workspace), read_upload(Source("quizzes.csv", table.encode()))
    course, _ = account.import_files(RETAUGHT, [reading], simulated=True, refresh=False)
    account.open(course).reteaching.add(*log.retaught)
    for job in jobs.list_jobs(workspace, course.key):
        jobs.cancel_job(workspace, job)
    train_course(workspace, course.key, device="cpu")


def finish_background_work(workspace: Workspace) -> None:
    while True:
        starting.resume_queue(workspace)
        with workspace.reading() as db:
            if not jobs.waiting_jobs(db) and not jobs.live_jobs(db):
                return
        time.sleep(2)


def take(tab: Tab, workspace: Workspace, picture: Picture) -> Image.Image:
    tab.open(f"{picture.page}?course={find_course(workspace, picture.course).key}")
    if picture.tab:
        tab.press(picture.tab, role="tab")
    finish_background_work(workspace)
    expect(tab.page.locator("[data-testid=stProgress], [data-testid=stSkeleton]")).to_have_count(0)
    tab.page.locator(picture.drawn).first.wait_for()
    tab.sees("Simulated course").page.mouse.move(LAPTOP["width"] - 1, LAPTOP["height"] - 1)
    tab.page.wait_for_timeout(_DRAWING_MS)
    return Image.open(io.BytesIO(tab.page.screenshot()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Only these, of {', '.join(PICTURES)}.")
    parser.add_argument("--workspace", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PICTURES):
        parser.error(f"There is no picture {', '.join(unknown)}.")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.workspace:
            shutil.copytree(arguments.workspace, folder, dirs_exist_ok=True)
        workspace = Workspace.open(Path(folder))
        install_sample_once(workspace)
        add_retaught_class(workspace)
        finish_background_work(workspace)
        with serving(workspace) as address, chromium() as browser:
            tab = Tab(browser, address, height=LAPTOP["height"])
            for name in arguments.names or PICTURES:
                image = take(tab, workspace, PICTURES[name]).convert("RGB")
                # A palette makes the file a third of the size.
                image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(
                    IMAGES / f"{name}.png", optimize=True
                )
                print(IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
