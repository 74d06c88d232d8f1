"""What a bug report needs to know of this computer, and whether each model trains on it."""

import os
import platform
import re
import time
from collections.abc import Iterator
from importlib import metadata

import psutil

from ktmodels.devices import first_line, gpu_problem, start_failure
from ktmodels.models.contract import Model
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.models.settings import parse_settings
from ktmodels.progress import silent
from ktmodels.torch_builds import nvidia_card
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import fit_soundly, require_numbers
from ktmodels.training.trial_prediction import require_same_predictions

SOUND = "ok"
COLUMNS = ("model", "cpu_seconds", "gpu_seconds", "largest_gap", "result")


def computer_facts(device: str) -> dict[str, str]:
    """They name no person, computer or course."""
    import torch

    card = nvidia_card()
    required = [
        re.split(r"[^\w.-]", line)[0] for line in metadata.requires("masterylens") or () if ";" not in line
    ]
    facts = {
        "Mastery Lens": metadata.version("masterylens"),
        "Python": platform.python_version(),
        "System": platform.platform(),
        "Cores": f"{os.cpu_count()}, of which torch uses {torch.get_num_threads()}",
        "Memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "Torch": f"{torch.__version__}, CUDA {torch.version.cuda or 'none'}",
        "NVIDIA card": f"{card.name}, capability {card.capability}, driver {card.driver}" if card else "none",
        "Device": device,
        "Problem": (gpu_problem() or start_failure()) if device == "cpu" else "",
        "Libraries": ", ".join(f"{name} {_version(name)}" for name in required),
    }
    return {name: text for name, text in facts.items() if text}


def model_trials(device: str, names: tuple[str, ...] = MODEL_NAMES) -> Iterator[dict[str, object]]:
    """Train each model on a tiny simulated course, on the CPU and on `device`, and yield a row of `COLUMNS`.

    `largest_gap` is between the chances and mastery that the device's run gives there and on the CPU.
    """
    for name in names:
        row: dict[str, object] = {"model": name}
        try:
            row["result"] = _try(model_class(name), device, row)
        except Exception as error:  # One model's fault must not hide the others'.
            row["result"] = first_line(error)
        yield row


def _try(kind: type[Model], device: str, row: dict[str, object]) -> str:
    training, held_out = course(), course(6, 1, "checker-")
    settings = parse_settings(kind, kind.quick_settings)

    def trained(where: str, column: str) -> Model:
        model = kind(settings, device=where)
        fit_soundly(model, training, held_out, silent)
        require_numbers(model, model.predict(held_out))
        # A second fit is timed, since the first also loads libraries, compiles and tries the device.
        began = time.perf_counter()
        kind(settings, device=model.device).fit(training, held_out).predict(held_out)
        row[column] = round(time.perf_counter() - began, 2)
        return model

    trained("cpu", "cpu_seconds")
    if device == "cpu" or not kind.uses_device:
        return SOUND
    model = trained(device, "gpu_seconds")
    if model.device_used != device:
        return model.notes[-1]
    row["largest_gap"] = f"{require_same_predictions(model):.0e}"
    return SOUND


def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "missing"
