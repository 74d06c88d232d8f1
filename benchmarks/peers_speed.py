"""Training time beside pyKT's, in one run on the same cores and threads.

python -m benchmarks.peers_speed ../shared/data [NAME...] [--part lens|epochs|akt] [--threads N]

docs/models/baselines.md says how to install the peer. Every measurement has a process of its own.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.costs import (
    COST_COLUMNS,
    Cost,
    in_new_process,
    print_markdown,
    run_command,
    stopwatch,
    use_threads,
)
from benchmarks.peers import sized
from benchmarks.public_data import load, split_parts
from benchmarks.training import warmed_up
from ktmodels.models.metrics import auc
from ktmodels.models.registry import model_class

_PARTS = ("lens", "epochs", "akt")
_EPOCHS_TIMED = 3
# pyKT's trainer goes on for ten epochs after its best, so it never runs fewer than eleven.
_AKT_EPOCHS = 11


def main() -> None:
    options = _parser().parse_intermixed_args()
    use_threads(options.threads)
    names, parts = options.names or ("dbe-kt22", "statics"), options.part or _PARTS

    @cache
    def measured(function: Any, name: str, *others: Any) -> Any:
        return in_new_process(function, options.folder, name, *others)

    def to_finish(name: str) -> Iterator[list[str]]:
        lens, area = _lens(options.folder, name)
        yield [name, "`masterylens train`, the whole process", *lens.cells(), "1", f"{area:.4f}"]
        fit, area = measured(_peer_fit, name, options.most_epochs)
        peers = [
            (f"pyKT's DKT to its last gain, epoch {fit.last_gain}", fit.to_last_gain, f"{area:.4f}"),
            (f"pyKT's DKT to its stop, epoch {fit.epochs}", fit.to_stop, f"{area:.4f}"),
        ]
        if "akt" in parts:
            akt = measured(_peer_akt, name, options.batches)[0].times(_AKT_EPOCHS)
            peers.append((f"pyKT's AKT, projected to {_AKT_EPOCHS} epochs", akt, ""))
        for label, cost, shown in peers:
            yield [name, label, *cost.cells(), f"{cost.wall / lens.wall:,.1f}", shown]

    def epochs(name: str) -> Iterator[list[str]]:
        def row(label: str, own: tuple[Cost, int], peer: tuple[Cost, int]) -> list[str]:
            ratio, sizes = own[0].wall / peer[0].wall, [f"{own[1]:,}", f"{peer[1]:,}"]
            return [name, label, *own[0].cells(), *peer[0].cells(), f"{ratio:.2f}", *sizes]

        if "epochs" in parts:
            for on_questions, inputs in enumerate(("sets of concepts", "questions")):
                own = measured(_epoch, name, "dkt", sized("dkt", "large", questions=bool(on_questions)))
                yield row(f"`dkt`, both on {inputs}", own, measured(_peer_epoch, name, bool(on_questions)))
            own = measured(_epoch, name, "lt-mkt", model_class("lt-mkt").Settings())
            yield row("`lt-mkt`, against DKT on sets of concepts", own, measured(_peer_epoch, name, False))
        if "akt" in parts:
            own = measured(_own_akt, name, options.batches)
            yield row("`akt`, both projected", own, measured(_peer_akt, name, options.batches))

    print(f"Threads: {options.threads}. Ratios are of wall time.")
    if "lens" in parts:
        columns = ["Data", "To finish training", *COST_COLUMNS, "Times `lens`'s", "Test AUC"]
        print_markdown(columns, [row for name in names for row in to_finish(name)])
    if {"epochs", "akt"} & set(parts):
        peers = [f"pyKT's {column}" for column in COST_COLUMNS]
        columns = ["Data", "One epoch", *COST_COLUMNS, *peers, "Ratio", "Parameters", "pyKT's"]
        print_markdown(columns, [row for name in names for row in epochs(name)])


def _lens(folder: Path, name: str) -> tuple[Cost, float]:
    """The second of two runs: the first after installing also compiles loops, which are then kept."""
    files = [folder / name / f"{table}.csv" for table in ("questions", "concepts", "edges")]
    tables = [f"--{path.stem}={path}" for path in files if path.exists()]
    with tempfile.TemporaryDirectory() as workspace:
        run_command("import", name, folder / name / "answers.csv.gz", *tables, "--workspace", workspace)
        for _ in range(2):
            cost, printed = run_command("train", name, "--json", "--workspace", workspace)
    return cost, json.loads(printed)["scores"]["auc"]


def _peer_fit(folder: Path, name: str, most_epochs: int) -> tuple[Any, float | None]:
    from benchmarks import peers_pykt

    training, validation, test = split_parts(load(folder, name))
    peer = peers_pykt.peer_like(sized("dkt", "large"), training)
    fit = peers_pykt.train(peer, training, validation, most_epochs, peers_pykt.LEAST_GAIN)
    area = auc(test.answers["correct"].to_numpy(float), peers_pykt.predict(peer, test))
    return SimpleNamespace(**fit._asdict()), area  # Its own class would bring torch into the parent.


def _peer_epoch(folder: Path, name: str, on_questions: bool) -> tuple[Cost, int]:
    from benchmarks import peers_pykt

    training, validation, _ = split_parts(load(folder, name))
    peer = peers_pykt.peer_like(sized("dkt", "large"), training, on_questions=on_questions)
    fit = peers_pykt.train(peer, training, validation, _EPOCHS_TIMED)
    return fit.to_stop.times(1 / fit.epochs), _size(peer.network)


def _peer_akt(folder: Path, name: str, batches: int) -> tuple[Cost, int]:
    from benchmarks import peers_pykt

    training = split_parts(load(folder, name))[0]
    peer = peers_pykt.peer_like(sized("akt", "large"), training)
    return peers_pykt.projected_epoch(peer, training, batches), _size(peer.network)


def _epoch(folder: Path, name: str, model: str, settings: Any) -> tuple[Cost, int]:
    """With validation, and a share of preparing the inputs."""
    training, validation, _ = split_parts(load(folder, name))
    fitted = warmed_up(model, replace(settings, epochs=_EPOCHS_TIMED, patience=_EPOCHS_TIMED), training)
    cost = stopwatch()
    fitted.fit(training, validation)
    return cost().times(1 / _EPOCHS_TIMED), _size(fitted.network)


def _own_akt(folder: Path, name: str, count: int) -> tuple[Cost, int]:
    """As `projected_epoch`, on twice as many batches, since these are smaller."""
    from ktmodels.models.neural.batches import Batches
    from ktmodels.models.neural.learner import Learner

    training, settings = split_parts(load(folder, name))[0], sized("akt", "large")
    model = warmed_up("akt", settings, training)
    batches = Batches(model.inputs_of(training), "cpu")
    groups = batches.groups(batches.students, settings.batch_answers, np.random.default_rng(0))
    sizes = [len(group) * batches.lengths[group].max() for group in groups]
    learner = Learner(model.build(), settings, len(training.answers), len(groups))
    learner.learn(next(batches.of([batches.lengths.argsort()[:1]])))
    cost = stopwatch()
    for batch in batches.of(groups[: 2 * count]):
        learner.learn(batch)
    return cost().times(sum(sizes) / sum(sizes[: 2 * count])), _size(learner.network)


def _size(network: Any) -> int:
    return sum(weights.numel() for weights in network.parameters())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="data sets; by default dbe-kt22 and statics")
    parser.add_argument("--part", action="append", choices=_PARTS, help="by default all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--most-epochs", type=int, default=200, help="of pyKT's DKT")
    parser.add_argument("--batches", type=int, default=3, help="from which pyKT's AKT is projected")
    return parser


if __name__ == "__main__":
    main()
