"""Time and memory at a district's size, and at a tenth of it. The data is simulated.

    python -m benchmarks.district [FOLDER] [--steps import read lens week lt-mkt dkt-cle] [--sizes tenth full]

FOLDER keeps the data and the workspaces, so that a later call can run only some of the steps.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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
}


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
        help="all need import; week and dkt-cle need lens",
    )
    parser.add_argument("--sizes", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument(
        "--repeats", type=int, default=3, help="of read_csv and the import; the median counts"
    )
    return parser


if __name__ == "__main__":
    main()
