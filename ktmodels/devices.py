"""The device on which a network runs, and why a GPU that is present can't be used."""

import logging
import runpy
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ktmodels.errors import TrainingError
from ktmodels.torch_builds import card_problem, nvidia_card, this_computer

DEVICE_HELP = "auto, cpu, cuda, cuda:N or mps."


def choose_device(requested: str = "auto") -> str:
    """`auto` takes the first CUDA card that works, then Apple's MPS, then the CPU. `cuda:1` names one of several."""
    wanted = requested.strip().lower()
    if wanted == "cpu":
        return wanted
    working, problem = _gpus()
    # `cuda` alone is the first card, unless only a later one works.
    cards = [name.removesuffix(":0") for name in working if name.startswith("cuda")]
    present = {**({"cuda": cards[0]} if cards else {}), **{name: name for name in (*working, "cpu")}}
    if wanted == "auto":
        return next(iter(present.values())) if working else _cpu_instead(problem)
    if wanted in present:
        return present[wanted]
    if wanted.startswith("cuda") and problem:
        raise TrainingError(problem)
    choices = [name for name in present if name != "cuda:0" or len(cards) > 1]
    raise TrainingError(
        f"This computer has no device {requested!r}. Choose one of: auto, {', '.join(choices)}."
    )


@cache
def gpu_problem() -> str:
    """Say why the installed torch can't use this computer's NVIDIA card, and the cure. It is empty if it can.

    It does not import torch, so that a page need not wait.
    """
    card, torch = nvidia_card(), find_spec("torch")
    if not (card and torch and torch.origin):
        return ""
    built_for = runpy.run_path(str(Path(torch.origin).with_name("version.py")))["cuda"]
    return card_problem(this_computer(), card, built_for)


def is_out_of_memory(error: BaseException) -> bool:
    """Apple's GPUs, and CUDA's libraries, report it in a plain `RuntimeError`."""
    signs = ("out of memory", "Invalid buffer size", "_ALLOC_FAILED", "_ALLOCATION_FAILED")
    return type(error).__name__ == "OutOfMemoryError" or any(sign in str(error) for sign in signs)


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}"


@cache
def _gpus() -> tuple[list[str], str]:
    """Those that can add two numbers, and what is wrong if an NVIDIA card can't."""
    import torch  # Slow to import, and pages list the devices without asking for one.

    working, failure = [], ""
    # Torch warns at length of an old driver or card, and `gpu_problem` says the same with its cure.
    with warnings.catch_warnings(action="ignore"):
        for number in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
            try:
                (torch.ones(1, device=f"cuda:{number}") + 1).item()
                working.append(f"cuda:{number}")
            except RuntimeError as error:
                failure = (
                    f"The GPU cuda:{number} does not start ({first_line(error)}). See what nvidia-smi says."
                )
    if torch.backends.mps.is_available():
        working.append("mps")
    return working, gpu_problem() or failure


@cache
def _cpu_instead(problem: str) -> str:
    """Cached, so that it is said once."""
    if problem:
        logging.getLogger(__name__).warning("This runs on the CPU. %s", problem)
    return "cpu"
