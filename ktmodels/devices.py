"""The device on which a network runs, and why a GPU that is present can't be used."""

import logging
import os
import runpy
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ktmodels.errors import TrainingError
from ktmodels.torch_builds import BEFORE_A_COMMAND, Card, card_problem, nvidia_card, this_computer

DEVICE_HELP = "auto, cpu, cuda, cuda:N or mps."


def choose_device(requested: str = "auto") -> str:
    """`auto` takes the first CUDA card that works, then Apple's MPS, then the CPU. `cuda:1` names one of several."""
    wanted = requested.strip().lower()
    if wanted == "cpu":
        return wanted
    # `cuda` alone is the first card that works.
    named = [name for name in _gpus() if wanted in ("auto", name, name.partition(":")[0])]
    if found := next((name for name in named if not _failure(name)), None):
        return found if found == wanted else found.removesuffix(":0")
    if wanted == "auto":
        return _cpu_instead(gpu_problem() or start_failure())
    if problem := (wanted.startswith("cuda") and gpu_problem()) or (named and _failure(named[0])):
        raise TrainingError(problem)
    choices = [name.removesuffix(":0") for name in _gpus() if not _failure(name)]
    raise TrainingError(
        f"This computer has no device {requested!r}. Choose one of: {', '.join(['auto', *choices, 'cpu'])}."
    )


def require_device(requested: str) -> None:
    """Refuse a device that this computer lacks, before anything is stored. `auto` needs no look, and so no torch."""
    if requested.strip().lower() != "auto":
        choose_device(requested)


def why_no_gpu() -> str:
    """Say why `auto` took the CPU. It is stored for any role to read, so it has no command with a folder in it."""
    return (
        gpu_problem().partition(BEFORE_A_COMMAND)[0].strip()
        or start_failure()
        or "This computer has no GPU to use."
    )


def likely_devices() -> list[str]:
    """The kinds of device that seem to work here. It does not import torch, so that a page need not wait."""
    computer = this_computer()
    has = {
        "cuda": _card() is not None and not gpu_problem(),
        "mps": (computer.system, computer.machine) == ("Darwin", "arm64"),
    }
    return ["auto", *(kind for kind in has if has[kind]), "cpu"]


@cache
def gpu_problem() -> str:
    """Say why the installed torch can't use this computer's NVIDIA card, and the cure. It is empty if it can.

    It does not import torch, so that a page need not wait.
    """
    card, torch = _card(), find_spec("torch")
    if not (card and torch and torch.origin):
        return ""
    built_for = runpy.run_path(str(Path(torch.origin).with_name("version.py")))["cuda"]
    return card_problem(this_computer(), card, built_for)


def start_failure() -> str:
    """Say why a GPU does not start although torch suits it, which only a trial shows. It is empty if all start."""
    return "" if gpu_problem() else next(filter(None, map(_failure, _gpus())), "")


def is_out_of_memory(error: BaseException) -> bool:
    """Apple's GPUs, and CUDA's libraries, report it in a plain `RuntimeError`."""
    signs = ("out of memory", "Invalid buffer size", "_ALLOC_FAILED", "_ALLOCATION_FAILED")
    return type(error).__name__ == "OutOfMemoryError" or any(sign in str(error) for sign in signs)


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}"


@cache
def _card() -> Card | None:
    return nvidia_card()


@cache
def _gpus() -> list[str]:
    import torch  # Slow to import, and pages list the devices without asking for one.

    # Torch warns at length of an old driver or card, and `gpu_problem` says the same with its cure.
    with warnings.catch_warnings(action="ignore"):
        cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    # Torch counts no card whose driver does not start, and gives the reason only once that card is used.
    numbers = range(cards or _card() is not None)
    return [*(f"cuda:{number}" for number in numbers), *["mps"] * torch.backends.mps.is_available()]


@cache
def _failure(gpu: str) -> str:
    """Why it can't add two numbers. Asking takes some of its memory for good, so ask none that is not needed."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(1, device=gpu) + 1).item()
    except Exception as error:  # Not every one of torch's is a RuntimeError.
        if gpu == "mps":
            cure = "Restart the computer."
        elif "CUDA_VISIBLE_DEVICES" in os.environ:
            cure = "See whether CUDA_VISIBLE_DEVICES hides it, and what nvidia-smi says."
        else:
            cure = "See whether nvidia-smi shows it full or busy. If not, restart the computer."
        return f"The GPU {gpu} does not start ({first_line(error)}). {cure}"
    return ""


@cache
def _cpu_instead(problem: str) -> str:
    """Cached, so that it is said once."""
    if problem:
        logging.getLogger(__name__).warning("This runs on the CPU. %s", problem)
    return "cpu"
