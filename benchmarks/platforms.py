"""Whether the set-up finds a built wheel of every library, for each kind of computer and Python.

python -m benchmarks.platforms

It needs `uv` on the PATH, which resolves for another platform from PyPI's lists and installs nothing.
"""

import os
import re
import subprocess
from pathlib import Path

from benchmarks.costs import print_markdown
from ktmodels.torch_builds import Computer, refusal, torch_requirement

_REQUIREMENTS = Path(__file__).parents[1] / "requirements.txt"
_PYTHONS = [(3, minor) for minor in range(11, 16)]
# With uv's name for each.
_COMPUTERS = {
    "Linux, x86-64": ("x86_64-manylinux_2_28", "Linux", "x86_64", (2, 28)),
    "Linux, Arm": ("aarch64-manylinux_2_28", "Linux", "arm64", (2, 28)),
    "Linux with musl": ("x86_64-unknown-linux-musl", "Linux", "x86_64", ()),
    "Windows, x86-64": ("x86_64-pc-windows-msvc", "Windows", "x86_64", ()),
    "Windows, Arm's own Python": ("aarch64-pc-windows-msvc", "Windows", "arm64", ()),
    "macOS 14, Apple chip": ("aarch64-apple-darwin", "Darwin", "arm64", (14, 0)),
    "macOS 13, Apple chip": ("aarch64-apple-darwin", "Darwin", "arm64", (13, 0)),
    "macOS 12, Apple chip": ("aarch64-apple-darwin", "Darwin", "arm64", (12, 0)),
    "macOS 14, Intel": ("x86_64-apple-darwin", "Darwin", "x86_64", (14, 0)),
}


def main() -> None:
    rows = (
        [name, *(_outcome(platform, Computer(system, machine, release, python)) for python in _PYTHONS)]
        for name, (platform, system, machine, release) in _COMPUTERS.items()
    )
    print_markdown(["Computer", *(f"{major}.{minor}" for major, minor in _PYTHONS)], rows)


def _outcome(platform: str, computer: Computer) -> str:
    """The torch that is found, or "refused". Capitals mark a case in which the set-up is wrong."""
    python = ".".join(map(str, computer.python))
    options = ["--only-binary=:all:", f"--python-platform={platform}", f"--python-version={python}"]
    resolved = subprocess.run(
        ["uv", "pip", "compile", "--quiet", *options, "-", _REQUIREMENTS],
        input="" if refusal(computer) else torch_requirement(computer, None)[0],
        capture_output=True,
        text=True,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": ".".join(map(str, computer.release or (14, 0)))},
    )
    found = re.search(r"^torch==(\S+)", resolved.stdout, re.MULTILINE)
    if refusal(computer):
        return "REFUSED NEEDLESSLY" if found else "refused"
    return found[1] if found else f"FAILS: {' '.join(resolved.stderr.split())}"


if __name__ == "__main__":
    main()
