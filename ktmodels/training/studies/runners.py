"""Where a study's fits run: in this process, in several, or on a Dask cluster."""

import asyncio
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    as_completed,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ktmodels.devices import require_device
from ktmodels.diagnostics import bug_report
from ktmodels.errors import UserError
from ktmodels.locations import is_loopback
from ktmodels.progress import Progress
from ktmodels.training.studies.study import StudyError
from ktmodels.training.studies.task import Outcome, Task, WorkerData, perform
from ktmodels.wording import listed, quoted

if TYPE_CHECKING:
    import distributed

# Yields each task as it ends. `Progress` hears of the one under way, where that is in this process.
Runner = Callable[[Sequence[Task], Progress], Iterator[tuple[Task, Outcome]]]

_RESUME = "The finished runs are kept: run the study again to resume it."
_SECONDS_WITHOUT_A_WORKER = 30
_SECONDS_BETWEEN_LOOKS = 1
_ENCRYPTED = ("tls", "wss")
_TO_ACCEPT = "If you trust the whole network, add --allow-unencrypted (in Python, allow_unencrypted=True)."


class Certificates(NamedTuple):
    """PEM files: the certificate of the cluster's authority, and this client's own with its key."""

    ca_file: str | PathLike[str]
    cert: str | PathLike[str]
    key: str | PathLike[str] | None = None


@dataclass(frozen=True)
class Where:
    """Where fits run: on the Dask `scheduler` at this address, or else in this many `workers`, on `device`.

    Only the device can change a result. Answers cross a network only over TLS, unless `allow_unencrypted`.
    A tls:// scheduler takes `certificates`, or else those of Dask's own settings.
    """

    scheduler: str | None = None
    workers: int = 1
    device: str = "cpu"
    certificates: Certificates | None = None
    allow_unencrypted: bool = False

    def __post_init__(self) -> None:
        if self.certificates and _parts(self.scheduler or "")[0] not in _ENCRYPTED:
            raise StudyError("Certificates are for a scheduler at tls://HOST:PORT. Give such an address.")
        if self.scheduler and not (self.allow_unencrypted or _is_private(self.scheduler)):
            raise StudyError(
                f"Answers would cross the network to {quoted(self.scheduler)} unencrypted, so nothing was sent. "
                f"Give the scheduler as tls://HOST:PORT, with --tls-ca-file, --tls-cert and --tls-key. {_TO_ACCEPT}"
            )

    def check(self) -> None:
        """Refuse a device or a cluster on which no fit could run. No answer is sent."""
        if not self.scheduler:
            require_device(self.device)
            return
        with _cluster(self) as client:
            for worker, refusal in client.run(device_refusal, self.device).items():
                if refusal:
                    raise StudyError(f"On the worker {worker}: {refusal}")

    def runner(self, worker_data: WorkerData) -> AbstractContextManager[Runner]:
        if self.scheduler:
            return _on_cluster(worker_data, self)
        return _in_processes(worker_data, self.workers) if self.workers > 1 else _in_this_process(worker_data)


HERE = Where()


@contextmanager
def _in_this_process(worker_data: WorkerData) -> Iterator[Runner]:
    yield lambda tasks, progress: ((task, perform(worker_data, task, progress)) for task in tasks)


@contextmanager
def _in_processes(worker_data: WorkerData, workers: int) -> Iterator[Runner]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))

    def run(tasks: Sequence[Task], progress: Progress) -> Iterator[tuple[Task, Outcome]]:
        futures = {pool.submit(perform, worker_data, task): task for task in tasks}
        return ((futures.pop(future), future.result()) for future in as_completed(futures))

    try:
        yield run
    except BrokenProcessPool as error:
        raise StudyError(
            "A worker stopped, perhaps for lack of memory. A script must start workers under "
            f'`if __name__ == "__main__":`. {_RESUME}'
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _on_cluster(worker_data: WorkerData, where: Where) -> Iterator[Runner]:
    def fetched(task: Task) -> Future[Outcome | StudyError]:
        """Done once the outcome is here. Dask's own future is done while a worker can still lose it."""
        fetching = client.gather(client.submit(perform_on_worker, sent, task, pure=False), asynchronous=True)
        return asyncio.run_coroutine_threadsafe(fetching, client.sync(_running_loop))

    def run(tasks: Sequence[Task], progress: Progress) -> Iterator[tuple[Task, Outcome]]:
        futures = {fetched(task): task for task in tasks}
        while futures:
            # Dask itself would wait for ever on a cluster that has lost every worker.
            client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_A_WORKER)
            _require_private(client, where, f"The study was stopped. {_RESUME}")
            for future in wait(futures, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                if isinstance(outcome := future.result(), StudyError):
                    raise outcome
                yield futures.pop(future), outcome

    with _cluster(where, _RESUME) as client:
        import dask

        # As a task, which the scheduler can repeat. Scattered data is lost with the worker that holds it,
        # even if broadcast: Dask drops spare copies every few seconds.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            sent = client.compute(dask.delayed(worker_data, traverse=False))
        yield run


@contextmanager
def _cluster(where: Where, if_lost: str = "Nothing was sent.") -> Iterator["distributed.Client"]:
    """One that has a worker, and to which answers may go."""
    try:
        import distributed
    except ImportError as error:
        raise StudyError("A scheduler needs Dask. Install it: pip install 'dask[distributed]'") from error
    with _connect(where) as client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_A_WORKER)
            _require_private(client, where, "Nothing was sent.")
            yield client
        except (
            CancelledError,
            TimeoutError,
            distributed.KilledWorker,
            distributed.comm.CommClosedError,
        ) as error:
            raise StudyError(
                f"The cluster has no worker that can go on ({type(error).__name__}). Check that its workers "
                f"run and have the same Mastery Lens. {if_lost}"
            ) from error


def device_refusal(device: str) -> str:
    """Why the worker that calls this can't use `device`, or ""."""
    try:
        require_device(device)
    except UserError as error:
        return str(error)
    return ""


def perform_on_worker(worker_data: WorkerData, task: Task) -> Outcome | StudyError:
    """Dask would write an error's message, which can quote answers, to the logs of the whole cluster."""
    try:
        return perform(worker_data, task)
    except UserError as error:
        return StudyError(str(error))
    except Exception as error:
        return StudyError(f"{task.model} failed on a worker. {_RESUME}\n\n{bug_report(error)}")


def _connect(where: Where) -> "distributed.Client":
    import distributed

    security = None
    if files := where.certificates:
        security = distributed.Security(
            require_encryption=True,
            tls_ca_file=fspath(files.ca_file),
            tls_client_cert=fspath(files.cert),
            tls_client_key=files.key and fspath(files.key),
        )
        try:
            security.get_connection_args("client")
        except OSError as error:
            raise StudyError(
                f"The certificates {listed(filter(None, files))} can't be used ({error.strerror}). Check the "
                "paths, that they are PEM files, and that the key is the certificate's own."
            ) from error
    try:
        return distributed.Client(
            where.scheduler, security=security, set_as_default=False, direct_to_workers=False
        )
    except TypeError as error:  # Dask's way of saying that it has no certificates.
        raise StudyError(
            "A scheduler with TLS needs certificates. Give --tls-ca-file, --tls-cert and --tls-key "
            "(in Python, `certificates`), or put them in Dask's settings under distributed.comm.tls."
        ) from error
    except (OSError, ValueError, RuntimeError) as error:
        raise StudyError(
            f"No Dask scheduler answers at {quoted(where.scheduler)}. Check that it runs, that its address has "
            "the form tls://HOST:PORT or tcp://HOST:PORT, and that one authority signed its certificate and yours."
        ) from error


def _require_private(client: "distributed.Client", where: Where, consequence: str) -> None:
    """The scheduler hands the answers to any worker that reaches it, and workers fetch them from each other.

    So its own address says too little: it may be a tunnel's, or one of several on which it listens.
    """

    def addresses(dask_scheduler: Any) -> list[str]:
        return [*(each.listen_address for each in dask_scheduler.listeners), *dask_scheduler.workers]

    if where.allow_unencrypted:
        return
    if exposed := [address for address in client.run_on_scheduler(addresses) if not _is_private(address)]:
        raise StudyError(
            f"This cluster listens at {listed(exposed, most=3)}, where answers would cross the network "
            f"unencrypted. {consequence} Start its scheduler and every worker with TLS or, if all are on this "
            f"computer, with --host 127.0.0.1. {_TO_ACCEPT}"
        )


def _is_private(address: str) -> bool:
    """By its spelling alone, so that no name is looked up."""
    scheme, host = _parts(address)
    return scheme in (*_ENCRYPTED, "inproc") or is_loopback(host)


def _parts(address: str) -> tuple[str, str | None]:
    """The scheme and the host, parted as Dask parts them."""
    scheme, _, place = address.rpartition("://")
    try:
        parts = urlsplit(f"//{place}")
    except ValueError:
        return scheme, None
    return scheme, parts.hostname if parts.netloc == place and "@" not in place else None


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()
