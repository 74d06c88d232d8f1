"""Kills the process, or fills the disk, at seeded moments inside the writing: `python -m benchmarks.crashes`.

It exits with 1 if any workspace came to harm, or if a fault planted in the store went unnoticed.
"""

import gc
import os
import random
import shutil
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice, pairwise
from pathlib import Path
from unittest.mock import Mock, patch

import click
from threadpoolctl import threadpool_limits

from benchmarks.crashes.moments import FILE, KINDS, PAGE, STATEMENT
from benchmarks.crashes.scenarios import SCENARIOS, Scenario, Scene, mock_reply, set_scenes
from benchmarks.crashes.trials import Trials
from harness.mock_endpoint import MockEndpoint

_FILLING = (PAGE, FILE, STATEMENT)
_NO_PROCESS = 2**30
_SMALL_DISK = 256 * 2**20
# Each is a safeguard that is switched off, with a scenario and a kind of moment that need it.
_PLANTED = {
    "No transaction": ("ktmodels.store.workspace.Workspace._lock", "Graph edits", STATEMENT),
    "No sweep on opening": ("ktmodels.store.workspace.Workspace._clear_up", "Imports", FILE),
    "A deletion's compaction is not owed": (
        "ktmodels.store.erasing.owe_compaction",
        "Deleting a student",
        PAGE,
    ),
}
_TRIES_AT_A_PLANTED_FAULT = 20
_COLUMNS = (*(f"Kills at a {kind}" for kind in KINDS), "Kills", "Full disks", "Harmed")


def rehearsed(scenario: Scenario, scenes: Path, endpoint: str, disk: Path | None) -> list[Trials]:
    """Each step starts from where the one before it ended."""
    folders = [scenes / scenario.start, *(scenes / scenario.name / step for step in scenario.steps)]
    return [
        Trials(scenario, step, start, Scene(end, scenes, endpoint), disk)
        for step, (start, end) in zip(scenario.steps, pairwise(folders), strict=True)
    ]


def moments(
    scenarios: Sequence[Sequence[Trials]], kinds: Sequence[str], seed: str
) -> Iterator[tuple[Trials, str, float]]:
    """Scenarios take turns, as do the steps of each. A step goes through the kinds of moment that it has."""
    chance = random.Random(seed)
    for turn in count():
        for place, steps in enumerate(scenarios):
            visit, number = divmod(turn, len(steps))
            if present := [kind for kind in kinds if steps[number].moments.get(kind)]:
                yield steps[number], present[(visit + number + place) % len(present)], chance.random()


def harm_done(trials: Trials, kind: str, share: float, *, fills: bool = False) -> str:
    try:
        trials.cut_short(kind, share, fills=fills)
    except Exception as error:
        return f"{trials.scenario.name}, {trials.step}, at {share:.3f} of its {kind}s: {type(error).__name__}: {error}"
    return ""


def tries_to_notice(by_name: dict[str, list[Trials]], fault: str, seed: int) -> int | None:
    safeguard, scenario, kind = _PLANTED[fault]
    tries = islice(moments([by_name[scenario]], [kind], f"{fault} {seed}"), _TRIES_AT_A_PLANTED_FAULT)
    with patch(safeguard):
        return next((number for number, moment in enumerate(tries, 1) if harm_done(*moment)), None)


def _count(tally: dict[str, Counter[str]], trials: Trials, harm: str, *columns: str) -> None:
    tally[trials.scenario.name].update([*columns, "Harmed"] if harm else columns)
    if harm:
        click.echo(f"{columns[0]}: {harm}", err=True)


@click.command(help=__doc__)
@click.option("--kills", default=1000, show_default=True)
@click.option("--full-disks", default=220, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--only", type=click.Choice([one.name for one in SCENARIOS]), multiple=True, help="Default: all."
)
@click.option(
    "--disk",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on a file system of its own, under 256 MB, to fill for real. Default: writes are refused.",
)
def main(kills: int, full_disks: int, seed: int, only: tuple[str, ...], disk: Path | None) -> None:
    if disk and shutil.disk_usage(disk).total > _SMALL_DISK:
        raise click.BadParameter("It would be filled, so give a small one.", param_hint="--disk")
    # A job is recorded as ever, but its process is one that has died already.
    no_workers = patch("ktmodels.jobs.starting.subprocess", Popen=lambda *_, **__: Mock(pid=_NO_PROCESS))
    with (
        tempfile.TemporaryDirectory() as scenes,
        MockEndpoint() as endpoint,
        threadpool_limits(1),
        no_workers,
    ):
        endpoint.reply_to = mock_reply
        endpoint.handle_error = lambda request, address: None  # Its clients die in mid-request.
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        set_scenes(Path(scenes))
        chosen = [one for one in SCENARIOS if one.name in only or not only]
        by_name = {one.name: rehearsed(one, Path(scenes), endpoint.url, disk) for one in chosen}
        gc.freeze()  # Or each child copies all that it inherits, in looking for garbage.
        tally: dict[str, Counter[str]] = {name: Counter() for name in by_name}
        everything = list(by_name.values())
        for trials, kind, share in islice(moments(everything, KINDS, f"kills {seed}"), kills):
            _count(tally, trials, harm_done(trials, kind, share), "Kills", f"Kills at a {kind}")
        for trials, kind, share in islice(moments(everything, _FILLING, f"disks {seed}"), full_disks):
            _count(tally, trials, harm_done(trials, kind, share, fills=True), "Full disks")
        noticed = {
            fault: tries_to_notice(by_name, fault, seed)
            for fault in _PLANTED
            if _PLANTED[fault][1] in by_name
        }
        endpoint.shutdown()
    tally["All"] = sum(tally.values(), Counter())
    print(f"| During | {' | '.join(_COLUMNS)} |\n|---|{'--:|' * len(_COLUMNS)}")
    for name, counts in tally.items():
        print(f"| {name} | {' | '.join(str(counts[column]) for column in _COLUMNS)} |")
    print(f"\n{sum(map(len, everything))} steps, in {sum(os.times()[:4]) / 60:.1f} CPU minutes.")
    print("\n| Planted fault | Noticed at kill |\n|---|--:|")
    for fault, number in noticed.items():
        print(f"| {fault} | {number or 'never'} |")
    sys.exit(bool(tally["All"]["Harmed"]) or not all(noticed.values()))


if __name__ == "__main__":
    main()
