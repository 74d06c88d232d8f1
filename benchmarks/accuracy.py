"""Any model's accuracy on the public data sets, with the cost of fitting it.

python -m benchmarks.accuracy ../shared/data [NAME...] [--model M] [--set key=value] [--one-class]
"""

import argparse
import resource
import sys
import time
from pathlib import Path

from benchmarks.public_data import DATA_SETS, class_of_thirty, load, students_in
from ktmodels.data.log import Log
from ktmodels.devices import choose_device
from ktmodels.models import metrics
from ktmodels.models.contract import Model
from ktmodels.models.registry import DEFAULT_MODEL, MODEL_NAMES, model_class
from ktmodels.models.settings import parse_settings
from ktmodels.progress import Step


def main() -> None:
    options = _parser().parse_intermixed_args()
    kind = model_class(options.model)
    settings = parse_settings(kind, dict(pair.split("=", 1) for pair in options.set))
    for name in options.names or DATA_SETS:
        log = load(options.folder, name)
        model = kind(settings, seed=options.seed, device=choose_device(options.device))
        began = time.process_time()
        if options.one_class:
            model.fit(log.of_students(class_of_thirty(options.folder, name)), None, _show_curve)
        else:
            training, validation = (log.of_students(students_in(log, s)) for s in ("train", "validation"))
            model.fit(training, validation, _show_curve)
        seconds = time.process_time() - began
        split = "validation" if options.validation else "test"
        figures = {
            **_accuracy(model, log.of_students(students_in(log, split))),
            "cpu_seconds": f"{seconds:.1f}",
            "peak_mb": f"{_peak_megabytes():.0f}",
        }
        setting = "one-class" if options.one_class else "all"
        print(kind.name, name, setting, split, *(f"{k}={v}" for k, v in figures.items()), flush=True)


def _accuracy(model: Model, scored: Log) -> dict[str, str]:
    scores = metrics.score(scored.answers["correct"].to_numpy(float), model.predict(scored))
    return {name: f"{scores[name]:.4f}" for name in ("auc", "log_loss", "calibration_error")}


def _show_curve(step: Step) -> None:
    if step.curve_point:
        print(" ", *(f"{name}={value:.5g}" for name, value in step.curve_point.items()), file=sys.stderr)


def _peak_megabytes() -> float:
    """Of the whole process so far. macOS counts bytes, and Linux kilobytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"data sets; by default {', '.join(DATA_SETS)}")
    parser.add_argument("--model", default=DEFAULT_MODEL, choices=MODEL_NAMES)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--one-class", action="store_true", help="train on one class of 30 students")
    parser.add_argument("--validation", action="store_true", help="for tuning: never score the test students")
    return parser


if __name__ == "__main__":
    main()
