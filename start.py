"""Set Mastery Lens up in .venv if need be, and start it: `py start.py` on Windows, and `make run` elsewhere.

Any words after it go to the `masterylens` command. `--set-up-only` starts nothing.
This file keeps to the syntax of Python 3.6, some systems' `python3`, so that it can ask for a newer one.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INSTALLED = VENV / "installed"
_OLDEST_PYTHON = (3, 11)


def main() -> None:
    changed = max((CHECKOUT / name).stat().st_mtime for name in ("requirements.txt", "pyproject.toml"))
    if INSTALLED.exists() and not PYTHON.exists():
        sys.exit(
            f"The Python that made {VENV} is gone. Delete that folder, which holds no data, and start again."
        )
    # The set-up points to the checkout by its path, so one that has moved needs it again.
    is_here = INSTALLED.exists() and INSTALLED.read_bytes() == bytes(CHECKOUT)
    if not is_here or INSTALLED.stat().st_mtime < changed:
        set_up()
    if sys.argv[1:] != ["--set-up-only"]:
        command = [str(PYTHON), "-P", "-m", "ktmodels.cli", *sys.argv[1:]]
        if os.name != "nt":  # So that ending this process ends the server. Windows has no true exec.
            os.execv(PYTHON, command)
        # Ctrl-C reaches the command too, which ends in its own time.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))


def set_up() -> None:
    if sys.version_info < _OLDEST_PYTHON:
        example = "py -3.13 start.py" if os.name == "nt" else "make run PYTHON=python3.13"
        sys.exit(f"Mastery Lens needs Python 3.11 to 3.15. Install one, and name it, as in: {example}")
    from ktmodels.torch_builds import nvidia_card, refusal, this_computer, torch_requirement

    computer = this_computer()
    reason = refusal(computer)
    if reason:
        sys.exit(f"Mastery Lens can't be installed here. {reason}")
    same_python = f"import sys; sys.exit(sys.version_info[:2] != {computer.python})"
    if PYTHON.exists() and subprocess.call([str(PYTHON), "-c", same_python]):
        sys.exit(
            f"{VENV} was made with another Python. Use that one, or delete the folder, which holds no data."
        )
    _run(sys.executable, "-m", "venv", str(VENV))
    # Torch goes first, since its build for a card may come from an index of its own.
    _run(str(PYTHON), "-m", "pip", "install", *torch_requirement(computer, nvidia_card()))
    _run(str(PYTHON), "-m", "pip", "install", "-r", "requirements.txt", "-e", ".")
    INSTALLED.write_bytes(bytes(CHECKOUT))


def _run(*command: str) -> None:
    if subprocess.call(command, cwd=CHECKOUT):
        sys.exit("The set-up stopped, for the reason above. Start it again to go on from there.")


if __name__ == "__main__":
    main()
