"""Feeds changed files to every reader: `python -m benchmarks.fuzzing --out FOLDER`. For Linux or macOS.

A fault is anything but a sound result or a short UserError within the time limit. The smallest example of each is
kept in the folder, and is tried again at the start of the next round. It exits with 1 if there was any.
"""

import hashlib
import json
import logging
import os
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Self

import click
import pandas as pd

from benchmarks.fuzzing.mutations import Mutator
from benchmarks.fuzzing.targets import Targets
from ktmodels.data.readers import Source
from ktmodels.errors import UserError

_SHARED = Path(__file__).parents[3] / "shared"
_SECONDS, _MEMORY, _LONGEST_MESSAGE, _LARGEST_SEED = 10, 6 * 2**30, 2_000, 20_000
_PARTICULARS = re.compile(r"“[^”]*”|\S*[\d.]\S+|\d")
READ, REFUSED, FAULT = "Read", "Refused", "Faults"


class _TooSlow(BaseException):
    pass


@dataclass(frozen=True)
class Case:
    """`seed` decides the options, the replies to questions, and how far the file is taken."""

    target: str
    name: str
    content: bytes
    seed: int

    def save(self, file: Path, **more: str) -> None:
        file.write_text(json.dumps(more | asdict(self) | {"content": self.content.decode("latin-1")}))

    @classmethod
    def load(cls, file: Path) -> Self:
        saved = json.loads(file.read_text())
        return cls(saved["target"], saved["name"], saved["content"].encode("latin-1"), saved["seed"])


def cpu_seconds() -> float:
    """With those of the children, in which workbooks are first opened."""
    return sum(os.times()[:4])


def outcome(targets: Targets, case: Case) -> tuple[str, str, str]:
    """Whether the case was read, refused or a fault, what tells it from others, and a fault's traceback."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", "`torch.jit")
            try:
                return (
                    READ,
                    targets.by_name[case.target].feed(Source(case.name, case.content), Random(case.seed)),
                    "",
                )
            except UserError as error:
                if not 0 < len(str(error).encode(errors="strict").decode()) <= _LONGEST_MESSAGE:
                    raise OverflowError("The message is too long to read").with_traceback(
                        error.__traceback__
                    ) from None
                return REFUSED, str(error), ""
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if re.search("ktmodels|targets.py", frame.filename)][-1:] or frames[
            -1:
        ]
        place = f"{Path(last[0].filename).name}:{last[0].name}: {last[0].line}"
        return FAULT, f"{type(error).__name__} in {place}", traceback.format_exc()


def keep(out: Path, case: Case, fault: str, details: str) -> None:
    file = out / f"{hashlib.sha256(fault.encode()).hexdigest()[:8]}.json"
    if not file.exists() or len(Case.load(file).content) >= len(case.content):
        case.save(file, fault=fault, details=details)


def cases(targets: Targets, chance: Random) -> Iterator[Case]:
    """The next is of the target that is furthest behind its share of the time."""
    spent = dict.fromkeys(targets.wanted, 0.0)
    mutator = Mutator(chance, [seed.content for target in targets.by_name.values() for seed in target.seeds])
    while True:
        target, started = targets.by_name[kind := min(spent, key=spent.__getitem__)], cpu_seconds()
        name, content = (seed := chance.choice(target.seeds)).name, seed.content
        with warnings.catch_warnings(action="ignore"):
            for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 5])):
                content = mutator.mutated(content)
            if target.is_repacked and chance.random() < 0.12:
                name, content = mutator.repacked(name, content)
                content = mutator.mutated(content) if chance.random() < 0.4 else content
        yield Case(kind, name, content, chance.getrandbits(32))
        spent[kind] += (cpu_seconds() - started) / target.share


def work(
    targets: Targets, scratch: Path, out: Path, chance: Random, seconds: float, again: list[Case]
) -> None:
    """In a child, which a fault may end. An input that gives a new note or refusal becomes a seed."""

    def too_slow(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGVTALRM, too_slow)
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    fresh, known = cases(targets, chance), set[tuple[str, str]]()
    with (scratch / "tally").open("a", buffering=1) as tally:
        while cpu_seconds() < seconds or again:
            (case := again.pop() if again else next(fresh)).save(scratch / "current")
            before = targets.imports, targets.trainings
            # The second ends the process, where compiled code never comes back to Python.
            signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
            signal.setitimer(signal.ITIMER_PROF, 2 * _SECONDS)
            result, mark, details = outcome(targets, case)
            for timer in (signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
                signal.setitimer(timer, 0)
            further = targets.imports - before[0], targets.trainings - before[1]
            tally.write(json.dumps([case.target, result, mark if result == FAULT else "", *further]) + "\n")
            news = case.target, _PARTICULARS.sub("", mark)[:60]
            if result == FAULT:
                keep(out, case, mark, details)
            elif result == READ and news not in known and len(case.content) < _LARGEST_SEED:
                known.add(news)
                targets.by_name[case.target].seeds.append(Source(case.name, case.content))


@click.command(help=__doc__)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--minutes", default=10.0, show_default=True, help="Of CPU, after the set-up.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--files", type=click.Path(exists=True, path_type=Path), multiple=True, help="A folder of seeds."
)
@click.option("--only", metavar="KIND", multiple=True, help="Only this kind of file, such as Backup.")
def main(out: Path, minutes: float, seed: int, files: tuple[Path, ...], only: tuple[str, ...]) -> None:
    logging.disable()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        targets = Targets(scratch := Path(folder), files or [_SHARED / "formats", _SHARED / "awkward"])
        targets.wanted = list(only) or targets.wanted
        targets.warm_up()
        again = [Case.load(file) for file in sorted(out.glob("*.json"))]
        for file in out.glob("*.json"):
            file.rename(file.with_suffix(".earlier"))
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the child, and so the round.
        started, chance = cpu_seconds(), Random(seed)
        click.echo(f"{time.strftime('%X')}: set up in {started:.0f} CPU seconds, in {scratch}", err=True)
        while (left := 60 * minutes - (cpu_seconds() - started)) > 0:
            own = Random(chance.random())
            if (child := os.fork()) == 0:
                try:
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                    with suppress(KeyboardInterrupt):
                        work(targets, scratch, out, own, left, again)
                    os._exit(0)
                finally:
                    traceback.print_exc()
                    os._exit(1)
            again = []
            if not (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])):
                break
            case = Case.load(scratch / "current")
            keep(out, case, fault := f"{case.target}: the process ended with {status}", "")
            with (scratch / "tally").open("a") as tally:
                tally.write(json.dumps([case.target, FAULT, fault, 0, 0]) + "\n")
        rows = map(json.loads, (scratch / "tally").read_text().splitlines())
        table = pd.DataFrame(rows, columns=["target", "result", "fault", "imported", "trained"])
    print(pd.crosstab(table["target"], table["result"], margins=True).to_string())
    print(f"{table['imported'].sum():,} went on to an import, and {table['trained'].sum():,} to training.")
    print(f"{sum(len(target.seeds) for target in targets.by_name.values()):,} seeds.")
    faults = Counter(filter(None, table["fault"]))
    print(
        f"{len(table):,} inputs in {(cpu_seconds() - started) / 60:.1f} CPU minutes, {len(faults)} distinct faults."
    )
    for fault, count in faults.most_common():
        print(f"{count:6,} {fault}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
