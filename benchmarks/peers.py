"""A baseline beside its peer from pyBKT, pyKT or EdMine, on the same students.

python -m benchmarks.peers ../shared/data MODEL [NAME...] [--size small|large] [--set KEY=VALUE]

docs/models/baselines.md says how to install the peers.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from benchmarks.public_data import DATA_SETS, load, split_parts
from ktmodels.data.log import Log
from ktmodels.models import metrics
from ktmodels.models.bkt import BKT, FORGET, GUESS, LEARN, SLIP
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.registry import model_class
from ktmodels.models.settings import parse_settings
from ktmodels.training.studies.designs import comparison
from ktmodels.training.studies.results import PREDICTIONS
from ktmodels.training.studies.running import run_study
from ktmodels.training.studies.shelf import Folder

# The large sizes are those of pyKT's example scripts.
SIZES: dict[str, dict[str, dict[str, object]]] = {
    "dkt": {"small": {"width": 64}, "large": {"width": 200}},
    "akt": {
        "small": {"width": 64, "blocks": 1, "heads": 4, "head_width": 512, "dropout": 0.2},
        "large": {"width": 256, "blocks": 4, "heads": 8, "head_width": 512, "dropout": 0.2},
    },
}
PUBLISHED = ("gkt", "hawkes-kt", "lpkt", "dimkt", "at-dkt", "mikt")
_LEAST_SANE_AUC = 0.55


def main() -> None:
    options = _parser().parse_intermixed_args()
    for name in options.names or DATA_SETS:
        log = load(options.folder, name)
        parts = split_parts(log)
        if options.model == BKT.name:
            figures = _against(*_pybkt(parts, options), log, options)
        else:
            figures = _against(*_pykt(parts, options), log, options)
        print(options.model, name, *(f"{key}={value:.4g}" for key, value in figures.items()), flush=True)


def _pybkt(parts: list[Log], options: argparse.Namespace) -> tuple[np.ndarray, dict[str, float]]:
    from benchmarks import peers_pybkt

    training, _, test = parts
    known, began = Curriculum.of(training), time.process_time()
    peer = peers_pybkt.fit(training, known, options.starts)
    seconds = time.process_time() - began
    chance, table = peers_pybkt.predict(peer, test, known), peers_pybkt.table_of(peer, known)
    twin = BKT().fit(training)
    twin.table[:-1] = table
    degenerate = (table[:, GUESS] + table[:, SLIP] >= 1) | (table[:, LEARN] + table[:, FORGET] >= 1)
    return chance, {
        "peer_cpu_seconds": seconds,
        "peer_degenerate_concepts": degenerate.sum(),
        "largest_gap_with_its_parameters": np.abs(twin.predict(test) - chance).max(),
    }


def _pykt(parts: list[Log], options: argparse.Namespace) -> tuple[np.ndarray, dict[str, float]]:
    from benchmarks import peers_pykt

    training, validation, test = parts
    with threadpool_limits(1):
        peer = peer_of(options.model, options.size, training)
        fit = peers_pykt.train(peer, training, validation, options.epochs)
        return peers_pykt.predict(peer, test), {
            "peer_epochs": fit.epochs,
            "peer_cpu_seconds": fit.to_stop.cpu,
        }


def _against(
    peer: np.ndarray, about: dict[str, float], log: Log, options: argparse.Namespace
) -> dict[str, float]:
    """The test AUC of the baseline, the peer's, and a 95% interval for the difference."""
    settings = dict(pair.split("=", 1) for pair in options.set)
    study = comparison([options.model], settings=settings, seeds=(0,))
    scored = run_study(study, log, shelf=Folder(options.cache))[PREDICTIONS]
    correct, own = scored["correct"].to_numpy(float), scored.iloc[:, -1].to_numpy(float)
    area, peer_area = (metrics.auc(correct, chance) or np.nan for chance in (own, peer))
    if not (np.isfinite(peer).all() and peer_area > _LEAST_SANE_AUC):
        raise SystemExit(f"The peer's fit failed (AUC {peer_area:.3f}), so there is nothing to compare with.")
    students = scored["student"].factorize()[0]
    low, high = metrics.auc_difference_interval(correct, own, peer, students, 0) or (np.nan, np.nan)
    return {"auc": area, "peer_auc": peer_area, "difference_low": low, "difference_high": high, **about}


def peer_of(model: str, size: str, training: Log, device: str = "cpu") -> Any:
    """Only the published models need EdMine."""
    import torch

    from benchmarks import peers_pykt

    with torch.device(device):
        if model in PUBLISHED:
            from benchmarks.peers_published import published_peer

            peer = published_peer(model, training)
        else:
            peer = peers_pykt.peer_like(sized(model, size), training)
    peer.network.to(device)
    return peer


def sized(model: str, size: str, **others: object) -> Any:
    return parse_settings(model_class(model), {**SIZES[model][size], **others})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", choices=(BKT.name, *SIZES, *PUBLISHED))
    parser.add_argument("names", nargs="*", help=f"data sets; by default {', '.join(DATA_SETS)}")
    parser.add_argument("--size", default="large", choices=("small", "large"), help="of pyKT's DKT or AKT")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="of the baseline")
    parser.add_argument("--epochs", type=int, default=200, help="the most for a peer's network")
    parser.add_argument("--starts", type=int, default=5, help="pyBKT's starting points for each concept")
    parser.add_argument("--cache", type=Path, default=user_cache_path("masterylens", False) / "peers")
    return parser


if __name__ == "__main__":
    main()
