"""How fast each neural model trains on a device, on the simulated sample course or a public data set.

python -m benchmarks.training --device cuda
python -m benchmarks.training ../shared/data dbe-kt22 --device cpu --model dkt --set width=200
"""

import argparse
from dataclasses import replace
from operator import call
from pathlib import Path
from typing import Any

from benchmarks.costs import COST_COLUMNS, in_new_process, print_markdown, stopwatch, use_threads
from benchmarks.public_data import load
from ktmodels.data.log import Log
from ktmodels.data.simulator import simulate
from ktmodels.devices import choose_device
from ktmodels.models.neural.model import NeuralModel
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import parse_settings
from ktmodels.progress import Step
from ktmodels.training.splits import plan_splits

_WARM_UP_ANSWERS = 20


def main() -> None:
    options = _parser().parse_intermixed_args()
    use_threads(options.threads)
    names = options.model or [name for name in MODEL_NAMES if issubclass(model_class(name), NeuralModel)]
    print(f"{options.name if options.folder else 'The simulated sample'}. Epochs averaged: {options.epochs}.")
    columns = ["Model", "Device", *COST_COLUMNS, "GPU GB", "Answers a second", "Validation AUC", "Notes"]
    # A GPU takes longer to start than most models to train.
    measured = in_new_process if choose_device(options.device) == "cpu" else call
    print_markdown(columns, (measured(_row, name, options) for name in names))


def warmed_up(name: str, settings: Any, log: Log, device: str = "cpu") -> Any:
    """A model fitted to a few answers, which pays for imports, compiling and encoding text."""
    few = replace(log, answers=log.answers[:_WARM_UP_ANSWERS])
    model = model_class(name)(replace(settings, epochs=1), device=device).fit(few, few)
    model.settings = settings
    return model


def _row(name: str, options: argparse.Namespace) -> list[str]:
    """An epoch's cost has its validation, and its share of preparing the inputs."""
    import torch

    log = load(options.folder, options.name) if options.folder else simulate().log
    split, device = plan_splits(log, 0).final, choose_device(options.device)
    training, validation = log.of_students(split.train), log.of_students(split.validation)
    chosen = {"epochs": options.epochs, "patience": options.epochs, **dict(options.set)}
    model = warmed_up(name, parse_settings(model_class(name), chosen), training, device)
    steps: list[Step] = []
    if device.startswith("cuda"):
        torch.cuda.reset_peak_memory_stats(device)
    since = stopwatch()
    model.fit(training, validation, steps.append)  # Ends by reading the weights back, so the device is done.
    curve = [step.curve_point for step in steps if step.curve_point]
    cost, on_cuda = since().times(1 / len(curve)), device.startswith("cuda")
    return [
        f"`{name}`",
        torch.cuda.get_device_name(device) if on_cuda else device,
        *cost.cells(),
        f"{torch.cuda.max_memory_allocated(device) / 1e9:.2f}" if on_cuda else "",
        f"{len(training.answers) / cost.wall:,.0f}",
        f"{curve[-1]['validation_auc']:.4f}",
        " ".join(note for note in model.notes if "Memory" in note),
    ]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="of the public data sets")
    parser.add_argument("name", nargs="?", default="dbe-kt22")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--model", action="append", help="by default every neural one")
    parser.add_argument("--set", action="append", default=[], type=lambda pair: pair.split("=", 1))
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    return parser


if __name__ == "__main__":
    main()
