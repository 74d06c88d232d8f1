"""Time and memory at a district's size, and at a tenth of it. The data is simulated.

    python -m benchmarks.district [FOLDER] [--steps import read lens week lt-mkt dkt-cle akt study downloads]
        [--sizes tenth full]

FOLDER keeps the data and the workspaces, so that a later call can run only some of the steps.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.costs import COST_COLUMNS, Cost, in_new_process, print_markdown, run_command, run_python
from benchmarks.district_data import write_district, write_with_gaps

SHARES = {"tenth": 0.1, "full": 1.0}
COURSE = "district"
BARE, IMPORT = "`pandas.read_csv` of the answers", "Import the answers"
BARE_GAPS, IMPORT_GAPS = (
    "`pandas.read_csv`, with 1% of results empty",
    "Import them, with 1% of results empty",
)
_READ_CSV = "import sys, pandas; pandas.read_csv(sys.argv[1])"
_READ_COURSE = (
    "import sys; from ktmodels.store import courses, logs, workspace as w; "
    "home = w.Workspace.open(sys.argv[1]); logs.course_log(home, courses.find_course(home, sys.argv[2]))"
)
_STUDY = ("--model=lens", "--model=bkt")
# As the Compare page's buttons do, in a process that holds the course, as the dashboard does.
_FROM_THE_PAGE = """
import io, sys
from components.widgets.downloads import as_csv
from ktmodels.services.account import Account
account = Account.at_the_machine(sys.argv[1])
gateway = account.open(account.find(sys.argv[2]), "hidden")
stored, _ = gateway.studies.all()[0], gateway.active_students
"""
_PAGE_DOWNLOADS = {
    "predictions": "print(len(as_csv(gateway.studies.prediction_parts(stored), packed=True)))",
    "pyKT files": "gateway.studies.pykt_export(stored.study, file := io.BytesIO()); print(len(file.getvalue()))",
}
_ONE_STEP_IN = 50
Measured = Iterator[tuple[str, Cost]]


class District:
    """Each step leaves the workspace as later ones need it."""

    def __init__(self, folder: Path, size: str, repeats: int) -> None:
        self.size, self.repeats = size, repeats
        self.data, self.workspace = folder / size, folder / f"{size}-workspace"
        if not (self.data / "week.csv").exists():
            in_new_process(write_district, self.data, SHARES[size])

    def importing(self) -> Measured:
        answers = self.data / "answers.csv"
        tables = [f"--{name}={self.data / name}.csv" for name in ("questions", "concepts", "edges")]
        if not (gaps := self.data / "gaps.csv").exists():
            in_new_process(write_with_gaps, answers, gaps)
        for bare, own, file in ((BARE, IMPORT, answers), (BARE_GAPS, IMPORT_GAPS, gaps)):
            yield bare, self._median(partial(_bare_reading, file))
            yield own, self._median(partial(self._import_afresh, file))
        yield (
            "Import them with questions, concepts and edges",
            self._median(lambda: self._import_afresh(answers, *tables)),
        )
        yield "Import the answers again", self._command("import", answers)

    def reading(self) -> Measured:
        yield "Read the stored course", run_python(_READ_COURSE, self.workspace, COURSE)[0]

    def lens(self) -> Measured:
        yield "Train `lens`", self._training()

    def lt_mkt(self) -> Measured:
        yield "Train `lt-mkt` for one epoch", self._training("--model=lt-mkt", "--set=epochs=1")

    def dkt_cle(self) -> Measured:
        yield "Train `dkt-cle` for one epoch", self._training("--model=dkt-cle", "--set=epochs=1")
        yield "Estimate every answer's load, for the first path", self._command("plan", "s00000")

    def akt(self) -> Measured:
        code = "from benchmarks.district import with_few_steps; with_few_steps()"
        cost, printed = run_python(
            code, "train", COURSE, "--model=akt", "--set=epochs=1", "--workspace", self.workspace
        )
        yield f"Train `akt` on one batch in {_ONE_STEP_IN}, and score it", cost
        skipped = float(printed.split()[-1])
        yield (
            "The same for a whole epoch, projected",
            cost._replace(wall=cost.wall + skipped, cpu=cost.cpu + skipped),
        )

    def study(self) -> Measured:
        with tempfile.TemporaryDirectory(dir=self.workspace.parent) as folder:
            yield (
                "A study of `lens` and `bkt`, with `--out`",
                self._command("study", *_STUDY, "--out", folder),
            )

    def downloads(self) -> Measured:
        with tempfile.TemporaryDirectory(dir=self.workspace.parent) as folder:
            options = ("--pykt", Path(folder) / "pykt.zip", "--dry-run")
            yield "Write the pyKT files with the command", self._command("study", *_STUDY, *options)
        for name, code in _PAGE_DOWNLOADS.items():
            cost, size = run_python(_FROM_THE_PAGE + code, self.workspace, COURSE)
            print(f"The {name}, {self.size}: {int(size) / 1e6:,.0f} MB.")
            yield f"Make the page's download of the {name}", cost

    def week(self) -> Measured:
        for label, options in (("Add a week", ["--no-refresh"]), ("Add a week and refresh mastery", [])):
            with tempfile.TemporaryDirectory(dir=self.workspace.parent) as folder:
                copy = shutil.copytree(self.workspace, Path(folder) / "workspace")
                yield (
                    label,
                    run_command("import", COURSE, self.data / "week.csv", *options, "--workspace", copy)[0],
                )

    def _training(self, *options: str) -> Cost:
        if self.size == "tenth":
            # The first run on a computer also compiles loops and encodes the questions' text, which are kept.
            self._command("train", *options)
        return self._command("train", *options)

    def _import_afresh(self, *files: object) -> Cost:
        shutil.rmtree(self.workspace, ignore_errors=True)
        return self._command("import", *files)

    def _command(self, name: str, *words: object) -> Cost:
        return run_command(name, COURSE, *words, "--workspace", self.workspace)[0]

    def _median(self, measure: Callable[[], Cost]) -> Cost:
        return sorted(measure() for _ in range(self.repeats))[self.repeats // 2]


STEPS = {
    "import": District.importing,
    "read": District.reading,
    "lens": District.lens,
    "week": District.week,
    "lt-mkt": District.lt_mkt,
    "dkt-cle": District.dkt_cle,
    "akt": District.akt,
    "study": District.study,
    "downloads": District.downloads,
}


def with_few_steps() -> None:
    """Run a command whose network learns from few of its batches, and print the CPU seconds that this saved.

    Every batch that is the largest so far is among them, so the peak of memory is that of a whole epoch.
    """
    from ktmodels.cli import main as command
    from ktmodels.models.neural.learner import Learner

    learn, timed = Learner.learn, list[float]()
    steps = largest = skipped = 0

    def sometimes(learner: Learner, batch: Any) -> None:
        nonlocal steps, largest, skipped
        steps, size = steps + 1, batch.rows.numel()
        is_drawn, began = steps % _ONE_STEP_IN == 0, time.process_time()
        if is_drawn or size > largest:
            learn(learner, batch)
        else:
            skipped += 1
        timed.extend([time.process_time() - began] * is_drawn)
        largest = max(largest, size)

    with patch.object(Learner, "learn", sometimes):
        command(standalone_mode=False)
    print(skipped * statistics.mean(timed))


def main() -> None:
    options = _parser().parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        costs: dict[str, dict[str, Cost]] = {}
        for size in options.sizes:
            district = District(options.folder or Path(scratch), size, options.repeats)
            for step in (name for name in STEPS if name in options.steps):
                for label, cost in STEPS[step](district):
                    costs.setdefault(label, {})[size] = cost
    columns = [f"{size.capitalize()}: {column}" for size in options.sizes for column in COST_COLUMNS]
    print_markdown(
        ["Step", *columns, "Growth of wall time"], (_row(label, own) for label, own in costs.items())
    )
    for peer, label in ((BARE, IMPORT), (BARE_GAPS, IMPORT_GAPS)):
        for size, bare in costs.get(peer, {}).items():
            own = costs[label][size]
            print(
                f"\n{label}, {size}: {own.wall / bare.wall:.1f} times the wall time of `read_csv`, and "
                f"{own.cpu / bare.cpu:.1f} times its CPU time."
            )


def _bare_reading(file: Path) -> Cost:
    return run_python(_READ_CSV, file)[0]


def _row(label: str, costs: dict[str, Cost]) -> list[str]:
    growth = f"{costs['full'].wall / costs['tenth'].wall:.1f}" if costs.keys() == SHARES.keys() else ""
    return [label, *(cell for cost in costs.values() for cell in cost.cells()), growth]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument(
        "--steps",
        nargs="+",
        choices=STEPS,
        default=list(STEPS),
        help="all need import; week and dkt-cle need lens, and downloads needs study",
    )
    parser.add_argument("--sizes", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument(
        "--repeats", type=int, default=3, help="of read_csv and the import; the median counts"
    )
    return parser


if __name__ == "__main__":
    main()
