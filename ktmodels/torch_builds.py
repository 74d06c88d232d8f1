"""Which build of torch this computer needs, and whether it drives the NVIDIA card.

The set-up reads this before anything is installed, so it uses only the standard library.
"""

import platform
import subprocess
import sys
import sysconfig
from typing import NamedTuple

BEFORE_A_COMMAND = "Close Mastery Lens, and run: "

_INDEX = "https://download.pytorch.org/whl"
_DRIVERS = "https://www.nvidia.com/drivers"
_NEWEST_PYTHON = (3, 15)
_SECONDS_FOR_THE_DRIVER = 20


class Computer(NamedTuple):
    """`machine` is what this Python was built for. `release` is that of macOS, or of Linux's glibc."""

    system: str
    machine: str
    release: tuple[int, ...]
    python: tuple[int, int]
    free_threaded: bool = False


class Card(NamedTuple):
    name: str
    capability: float
    driver: int


class _Cuda(NamedTuple):
    """A build, with the least driver and the compute capabilities that it supports."""

    name: str
    driver: int
    lowest: float
    below: float


# PyPI's build for Linux is the first. The second ends with torch 2.14, and so with Python 3.14.
_CUDA_13, _CUDA_12 = _Cuda("cu130", 580, 7.5, 99), _Cuda("cu126", 528, 5.0, 10)
_LOWEST_ON_ARM = 8.0


def this_computer() -> Computer:
    system = platform.system()
    # Windows names the processor, even to a Python that runs under emulation.
    machine = sysconfig.get_platform().split("-")[-1] if system == "Windows" else platform.machine()
    release = {"Darwin": platform.mac_ver()[0], "Linux": platform.libc_ver()[1]}.get(system, "")
    return Computer(
        system,
        {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine),
        tuple(int(part) for part in release.split(".")[:2] if part.isdigit()),
        sys.version_info[:2],
        bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    )


def refusal(computer: Computer) -> str:
    """Say why Mastery Lens can't be installed on this `computer`, and what to do. It is empty if it can."""
    system, machine, release, python, free_threaded = computer
    elsewhere = "Run it on another computer, and open it in this one's browser: see docs/guides/deploying.md."
    if python > _NEWEST_PYTHON or free_threaded:
        kind = "free-threaded Python" if free_threaded else "Python {}.{}".format(*python)
        return f"Not all of its libraries are built for {kind}. Use an ordinary Python from 3.11 to 3.15."
    if (system, machine) == ("Darwin", "x86_64"):
        return (
            "Torch and Numba are no longer built for Intel Macs. If this Mac has an Apple chip, this Python is an "
            f"Intel one: install Python from python.org. If not: {elsewhere}"
        )
    if system == "Windows" and machine != "x86_64":
        return (
            "PyPI has no torch or PyArrow for Windows on Arm, or for a 32-bit Python. Install the ordinary 64-bit "
            "Python from python.org, which Windows 11 also runs on Arm, and use that."
        )
    if system not in ("Darwin", "Linux", "Windows") or machine not in ("x86_64", "arm64"):
        return f"Torch is not built for {system} on {machine}. {elsewhere}"
    if system == "Linux" and release < (2, 28):
        return f"Torch needs glibc 2.28 or newer, which Alpine and Linuxes from before 2019 lack. {elsewhere}"
    if system == "Darwin" and release < (12,):
        return "Numba and PyArrow need macOS 12 or newer. Update macOS."
    if system == "Darwin" and release < (14,) and python == _NEWEST_PYTHON:
        return "Torch for Python 3.15 needs macOS 14 or newer. Use Python 3.14, or update macOS."
    return ""


def torch_requirement(computer: Computer, card: Card | None) -> list[str]:
    """Return pip's arguments for the torch that suits this `computer`, and its `card` if any build does."""
    cuda = card and _cuda_for(computer, card)
    if cuda and (computer.system == "Windows" or cuda != _CUDA_13):
        return _from_torch_s_index(computer, cuda)
    return [f"torch=={_version(computer)}"]


def nvidia_card() -> Card | None:
    """Return the newest NVIDIA card, as its driver reports it, or None if there is no driver."""
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    try:
        asked = subprocess.run(query, capture_output=True, text=True, timeout=_SECONDS_FOR_THE_DRIVER)
        rows = [line.rsplit(",", 2) for line in asked.stdout.splitlines()]
        cards = [
            Card(name, float(capability), int(driver.split(".")[0])) for name, capability, driver in rows
        ]
        return max(cards, key=lambda card: card.capability)
    except OSError:
        return None
    except (subprocess.TimeoutExpired, ValueError):  # It is broken, or too old to know the query.
        return Card("NVIDIA card", 0, 0)


def card_problem(computer: Computer, card: Card, cuda: str | None) -> str:
    """Say why a torch for this version of `cuda` can't use the `card`, with the cure. It is empty if it can."""
    if not card.driver:
        return f"This computer's NVIDIA driver does not answer, or is years old. Install one from {_DRIVERS}."
    installed = cuda and (_CUDA_12 if cuda.startswith("12.") else _CUDA_13)
    # CUDA 12.8 and 12.9 also drive the newest cards. The set-up never picks them, but a user may have.
    if cuda in ("12.8", "12.9"):
        installed = _CUDA_12._replace(lowest=_CUDA_13.lowest, below=_CUDA_13.below)
    if installed and _has_kernels(computer, installed, card) and card.driver >= installed.driver:
        return ""
    if not installed:
        cause = "the installed torch is for CPUs only"
    elif not _has_kernels(computer, installed, card):
        cause = f"the installed torch has no kernels for its compute capability, {card.capability}"
    else:
        cause = f"its driver, {card.driver}, is too old for the installed torch"
    return f"The {card.name} can't be used, since {cause}. {_cure(computer, card)}"


def _cure(computer: Computer, card: Card) -> str:
    suited = [cuda for cuda in _builds(computer) if _has_kernels(computer, cuda, card)]
    if not suited:
        fits_older = _has_kernels(computer, _CUDA_12, card)
        return (
            "Set up again with Python 3.14, whose torch supports it."
            if fits_older
            else "No torch supports it."
        )
    cuda = _cuda_for(computer, card)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    command = " ".join([python, "-m pip install", *_from_torch_s_index(computer, cuda or suited[0])])
    update = "" if cuda else f"Update the driver to {suited[0].driver} or newer, from {_DRIVERS}. "
    return f"{update}{BEFORE_A_COMMAND}{command}"


def _version(computer: Computer) -> str:
    """The tests run on 2.13. It needs macOS 14, and has no build for Python 3.15."""
    if computer.python >= _NEWEST_PYTHON:
        return "2.15.0"
    return "2.11.0" if computer.system == "Darwin" and computer.release < (14,) else "2.13.0"


def _builds(computer: Computer) -> list[_Cuda]:
    return [_CUDA_13] if computer.python >= _NEWEST_PYTHON else [_CUDA_13, _CUDA_12]


def _cuda_for(computer: Computer, card: Card) -> _Cuda | None:
    usable = (c for c in _builds(computer) if _has_kernels(computer, c, card) and card.driver >= c.driver)
    return next(usable, None)


def _has_kernels(computer: Computer, cuda: _Cuda, card: Card) -> bool:
    return (_LOWEST_ON_ARM if computer.machine == "arm64" else cuda.lowest) <= card.capability < cuda.below


def _from_torch_s_index(computer: Computer, cuda: _Cuda) -> list[str]:
    # With the build in the version, pip replaces another build of the same release.
    return [f"torch=={_version(computer)}+{cuda.name}", "--index-url", f"{_INDEX}/{cuda.name}"]
