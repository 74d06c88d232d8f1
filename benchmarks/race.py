"""How soon each baseline reaches the best validation AUC of its peer from pyKT or EdMine, on one device.

python -m benchmarks.race ../shared/data [NAME...] [--model MODEL] [--device cuda] [--size small|large]

docs/models/published-baselines.md says how to install the peers. Each side takes a few steps before it is timed.
A CPU is timed in CPU seconds, on one thread of a new process, and a GPU by the clock.
"""

import argparse
import os
from operator import call
from pathlib import Path

import numpy as np

from benchmarks.costs import Cost, in_new_process, print_markdown, stopwatch, use_threads
from benchmarks.peers import PUBLISHED, SIZES, peer_of
from benchmarks.public_data import load, split_parts
from benchmarks.training import warmed_up
from ktmodels.models.metrics import auc
from ktmodels.models.registry import model_class
from ktmodels.progress import Step

_COLUMNS = ("Data", "Model", "Peer's best validation AUC", "Peer's seconds to it", "Ours", "Times as soon")
_MORE_COLUMNS = ("Our best", "Our whole fit", "Test AUC", "Peer's")


def main() -> None:
    options = _parser().parse_intermixed_args()
    use_threads(1)
    if options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # pyKT takes any card that it sees.
    names, models = options.names or ("dbe-kt22", "statics"), options.model or SIZES
    rows = (_race(name, model, options) for name in names for model in models)
    print_markdown([*_COLUMNS, *_MORE_COLUMNS], rows)


def _race(name: str, model: str, options: argparse.Namespace) -> list[str]:
    # A GPU takes longer to start than most models to train.
    measured = in_new_process if options.device == "cpu" else call
    target, peer_seconds, peer_area, finished = measured(_peer, name, model, options)
    curve, whole, area = measured(_own, name, model, options)
    reached = min((seconds for seconds, found in curve if found >= target), default=np.inf)
    return [
        name,
        f"`{model}`",
        f"{target:.4f}{'' if finished else ', when stopped'}",
        f"{peer_seconds:.1f}",
        *(("never", "") if np.isinf(reached) else (f"{reached:.2f}", f"{peer_seconds / reached:.1f}")),
        f"{max(found for _, found in curve):.4f}",
        f"{whole:.1f}",
        f"{area:.4f}",
        f"{peer_area:.4f}",
    ]


def _peer(name: str, model: str, options: argparse.Namespace) -> tuple[float, float, float | None, bool]:
    from benchmarks import peers_pykt

    training, validation, test = split_parts(load(options.folder, name))
    peers_pykt.warm_up(peer_of(model, options.size, training, options.device), training)
    peer = peer_of(model, options.size, training, options.device)
    fit = peers_pykt.train(peer, training, validation, 200, peers_pykt.LEAST_GAIN, options.seconds)
    area = auc(test.answers["correct"].to_numpy(float), peers_pykt.predict(peer, test))
    return (
        fit.best_auc,
        _seconds(fit.to_best, options),
        area,
        fit.epochs - fit.last_gain >= peers_pykt.PATIENCE,
    )


def _own(
    name: str, model: str, options: argparse.Namespace
) -> tuple[list[tuple[float, float]], float, float | None]:
    """With the defaults: each epoch's seconds and validation AUC, the seconds to the end, and the test AUC."""
    training, validation, test = split_parts(load(options.folder, name))
    fitted, curve = warmed_up(model, model_class(model).Settings(), training, options.device), []

    def watch(step: Step) -> None:
        if step.curve_point:
            curve.append((_seconds(cost(), options), step.curve_point["validation_auc"]))

    cost = stopwatch()
    fitted.fit(training, validation, watch)
    return (
        curve,
        _seconds(cost(), options),
        auc(test.answers["correct"].to_numpy(float), fitted.predict(test)),
    )


def _seconds(cost: Cost, options: argparse.Namespace) -> float:
    return cost.cpu if options.device == "cpu" else cost.wall


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="data sets; by default dbe-kt22 and statics")
    parser.add_argument(
        "--model", action="append", choices=(*SIZES, *PUBLISHED), help="by default dkt and akt"
    )
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--size", default="large", choices=("small", "large"), help="of pyKT's DKT or AKT")
    parser.add_argument(
        "--seconds", type=float, default=np.inf, help="after which a peer starts no new epoch"
    )
    return parser


if __name__ == "__main__":
    main()
