import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.slow

# The first three are where faults are planted.
SCENARIOS = (
    "Imports",
    "Graph edits",
    "Deleting a student",
    "Next year, loaded runs and added models",
    "Restore over a workspace",
    "Upgrading format 1",
)


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and stands in for SQLite's system calls")
def test_kills_and_full_disks_harm_nothing_and_planted_faults_are_noticed():
    # In a process of its own: one that has used torch's threads can't safely fork.
    command = [sys.executable, "-m", "benchmarks.crashes", "--kills", "24", "--full-disks", "12"]
    command += [f"--only={name}" for name in SCENARIOS]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| 24 | 12 | 0 |" in done.stdout
