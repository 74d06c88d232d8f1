"""Kills the process, or fills the disk, at seeded moments inside the writing: `python -m benchmarks.crashes`.

It exits with 1 if any workspace came to harm, or if a fault planted in the store went unnoticed.
"""

import random
import shutil
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from unittest.mock import patch

import click
from threadpoolctl import threadpool_limits

from benchmarks.crashes.moments import FILE, KINDS, PAGE, STATEMENT
from benchmarks.crashes.scenarios import SCENARIOS, mock_reply, set_scenes
from benchmarks.crashes.trials import Trials
from tests.graph.proposers.mock_endpoint import MockEndpoint

_SMALL_DISK = 256 * 2**20
# Each is a safeguard that is switched off, with a scenario and a kind of moment that need it.
_PLANTED = {
    "No transaction": ("ktmodels.store.workspace.Workspace._lock", "Graph edits", STATEMENT),
    "No sweep on opening": ("ktmodels.store.workspace.Workspace._clear_up", "Import", FILE),
    "A deletion's compaction is not owed": (
        "ktmodels.store.erasing.owe_compaction",
        "Deleting a student",
        PAGE,
    ),
}
_TRIES_AT_A_PLANTED_FAULT = 20
_COLUMNS = ("Kills", "Full disks", "Step left undone", "Step done whole", "Harmed")


def moments(
    all_trials: Sequence[Trials], kinds: Sequence[str], seed: str
) -> Iterator[tuple[Trials, str, float]]:
    """Scenarios take turns, each going through the kinds of moment that it has."""
    chance = random.Random(seed)
    for turn in count():
        for place, trials in enumerate(all_trials):
            present = [kind for kind in kinds if trials.moments.get(kind)]
            yield trials, present[(turn + place) % len(present)], chance.random()


def attempt(trials: Trials, kind: str, share: float, *, fills: bool = False) -> tuple[str, str]:
    """The outcome's column, and what harm was done."""
    try:
        return "Step done whole" if trials.cut_short(kind, share, fills=fills) else "Step left undone", ""
    except Exception as error:
        return (
            "Harmed",
            f"{trials.scenario.name}, at {share:.3f} of its {kind}s: {type(error).__name__}: {error}",
        )


def tries_to_notice(by_name: dict[str, Trials], fault: str, seed: int) -> int | None:
    safeguard, scenario, kind = _PLANTED[fault]
    tries = islice(moments([by_name[scenario]], [kind], f"{fault} {seed}"), _TRIES_AT_A_PLANTED_FAULT)
    with patch(safeguard):
        return next((number for number, moment in enumerate(tries, 1) if attempt(*moment)[1]), None)


@click.command(help=__doc__)
@click.option("--kills", default=180, show_default=True)
@click.option("--full-disks", default=90, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--disk",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on a file system of its own, under 256 MB, to fill for real. Default: writes are refused.",
)
def main(kills: int, full_disks: int, seed: int, disk: Path | None) -> None:
    if disk and shutil.disk_usage(disk).total > _SMALL_DISK:
        raise click.BadParameter("It would be filled, so give a small one.", param_hint="--disk")
    with tempfile.TemporaryDirectory() as scenes, MockEndpoint() as endpoint, threadpool_limits(1):
        endpoint.reply_to = mock_reply
        endpoint.handle_error = lambda request, address: None  # Its clients die in mid-request.
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        set_scenes(Path(scenes))
        by_name = {one.name: Trials(one, Path(scenes), endpoint.url, disk) for one in SCENARIOS}
        tally: dict[str, Counter[str]] = {name: Counter() for name in by_name}
        for column, number, kinds in (
            ("Kills", kills, KINDS),
            ("Full disks", full_disks, (PAGE, FILE, STATEMENT)),
        ):
            for moment in islice(moments(list(by_name.values()), kinds, f"{column} {seed}"), number):
                outcome, harm = attempt(*moment, fills=column == "Full disks")
                tally[moment[0].scenario.name].update([column, outcome])
                if harm:
                    click.echo(f"{column}: {harm}", err=True)
        noticed = {fault: tries_to_notice(by_name, fault, seed) for fault in _PLANTED}
        endpoint.shutdown()
    tally["All"] = sum(tally.values(), Counter())
    print(f"| During | {' | '.join(_COLUMNS)} |\n|---|{'--:|' * len(_COLUMNS)}")
    for name, counts in tally.items():
        print(f"| {name} | {' | '.join(str(counts[column]) for column in _COLUMNS)} |")
    print("\n| Planted fault | Noticed at kill |\n|---|--:|")
    for fault, number in noticed.items():
        print(f"| {fault} | {number or 'never'} |")
    sys.exit(bool(tally["All"]["Harmed"]) or not all(noticed.values()))


if __name__ == "__main__":
    main()
