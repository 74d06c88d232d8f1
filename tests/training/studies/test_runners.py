import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import dask
import distributed
import pytest
from pandas.testing import assert_frame_equal

from ktmodels.errors import UserError
from ktmodels.training.studies.bench import Bench
from ktmodels.training.studies.runners import Where
from ktmodels.training.studies.running import run_study
from ktmodels.training.studies.study import Entry, Study
from ktmodels.training.studies.task import perform
from tests.training.studies.small import LOG, LR, PAIR, STIFF

NETWORK = Entry("network", "lens", {"predictor": "network", "epochs": 1, "width": 4, "networks": 1})
TIMES = ["seconds", "cpu_seconds"]


def assert_same(found, expected):
    for name, table in expected.tables.items():
        untimed = (each.drop(columns=TIMES, errors="ignore") for each in (found[name], table))
        assert_frame_equal(*untimed, check_exact=True)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers of two threads, each a process of its own, on loopback."""
    meeting = ["--scheduler-file", str(tmp_path / "scheduler.json"), "--host", "127.0.0.1"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "2", "--no-nanny", "--local-directory", str(tmp_path)]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", "0"], worker, worker):
            process = subprocess.Popen([sys.executable, "-m", "dask", *command, *meeting, *quiet])
            stack.callback(process.wait)
            stack.callback(process.kill)
        client = stack.enter_context(
            distributed.Client(scheduler_file=meeting[1], timeout=120, set_as_default=False)
        )
        client.wait_for_workers(2, timeout=120)
        yield client


def test_a_cluster_gives_the_same_results_and_holds_no_id(cluster):
    study, held = Study((STIFF, replace(LR, trials=3)), seeds=(0, 1)), []

    def look(step):
        if step.activity.startswith("3 of") and not held:
            held.extend(cluster.run(lambda dask_worker: pickle.dumps(dict(dask_worker.data))).values())

    found = run_study(study, LOG, where=Where(cluster.scheduler.address), progress=look)
    assert_same(found, run_study(study, LOG))
    # Which worker gets a task is Dask's choice, but each must hold what a task needs.
    assert any(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert [b"Ratios" in data for data in held] == [True, True]
    assert b"pupil-" not in b"".join(held)


def test_networks_in_two_threads_do_not_share_random_numbers():
    bench = Bench.of(Study((NETWORK,)), LOG)
    task = bench.task(NETWORK, {}, 0, 0, "cpu", is_trial=False)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(perform, [bench.material] * 2, [task] * 2)
    assert first.chance.tolist() == second.chance.tolist() != []


def test_processes_give_the_same_results():
    study = Study((LR,))
    assert_same(run_study(study, LOG, where=Where(workers=2)), run_study(study, LOG))


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as unheard, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Dask scheduler answers"):
            run_study(PAIR, LOG, where=Where(f"tcp://127.0.0.1:{unheard.getsockname()[1]}"))
