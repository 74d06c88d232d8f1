"""Every cluster here is on loopback. Where one must seem to be elsewhere, 127.0.0.2 is declared so."""

import socket
import sys
from dataclasses import replace

import dask
import distributed
import pytest
from click.testing import CliRunner

from harness.quizzes import add, quiz
from ktmodels.cli import main
from ktmodels.training.studies import runners, task
from ktmodels.training.studies.runners import Certificates, Where
from ktmodels.training.studies.running import run_study
from ktmodels.training.studies.study import Study, StudyError
from ktmodels.training.studies.study_file import parse_study
from tests.training.studies.small import LOG, LR

STUDY = Study((LR,))
ELSEWHERE = "127.0.0.2"
needs_second_address = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only 127.0.0.1")


@pytest.fixture
def no_network(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("It used the network.")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(distributed, "Client", refuse)


@pytest.fixture
def second_address_is_elsewhere(monkeypatch):
    monkeypatch.setattr(runners, "is_loopback", lambda host: host == "127.0.0.1")


def local_cluster(host="127.0.0.1", protocol="tcp", **options):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, host=host, protocol=protocol, **quiet | options
    )


def written(security, folder):
    for name, text in (("cert.pem", security.tls_client_cert), ("key.pem", security.tls_client_key)):
        (folder / name).write_text(text)
    return Certificates(folder / "cert.pem", folder / "cert.pem", folder / "key.pem")


def was_sent(cluster):
    return bool(cluster.scheduler.transition_log)


@pytest.mark.parametrize(
    "address",
    [
        "tcp://cluster.invalid:8786",
        "cluster.invalid:8786",
        "ws://cluster.invalid:8786",
        "tcp://localhost.invalid:8786",
        "tcp://127.0.0.1.invalid:8786",
        "tcp://cluster.invalid@127.0.0.1:8786",
        "tcp://127.0.0.1/.invalid:8786",
        "tls://tcp://cluster.invalid:8786",
        "tcp://:8786",
        "tcp://[broken:8786",
    ],
)
def test_an_unencrypted_address_is_refused_before_any_look_up(no_network, address):
    with pytest.raises(StudyError, match=r"nothing was sent.*--allow-unencrypted"):
        Where(address)
    assert Where(address, allow_unencrypted=True).scheduler == address


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:1", "localhost:1", "tcp://[::1]:1", "tls://a.invalid:1"]
)
def test_loopback_and_tls_need_no_consent(no_network, address):
    assert Where(address).scheduler == address


def test_the_command_refuses_too_and_a_study_file_cannot_consent(no_network, workspace):
    add(workspace, quiz(120))
    command = ["study", "Maths", "--model", "best-lr", "--workspace", str(workspace.folder), "--scheduler"]
    for rest, words in (
        (["tcp://cluster.invalid:8786"], "unencrypted"),
        (["tcp://127.0.0.1:1", "--tls-ca-file", "a.pem", "--tls-cert", "b.pem"], "tls://HOST:PORT"),
        (["tls://127.0.0.1:1", "--tls-key", "b.pem"], "both --tls-ca-file and --tls-cert"),
        (["tls://127.0.0.1:1", "--tls-ca-file", "a.pem", "--tls-cert", "b.pem"], "can't be used"),
    ):
        done = CliRunner().invoke(main, [*command, *rest])
        assert (done.exit_code, words in done.stderr) == (2, True)
    for line in (b'scheduler = "tcp://cluster.invalid:8786"', b"allow_unencrypted = true"):
        with pytest.raises(StudyError, match=line.split()[0].decode()):
            parse_study(line + b'\n[[models]]\nmodel = "best-lr"')


@pytest.mark.slow
@needs_second_address
def test_a_study_runs_over_tls_and_only_with_the_cluster_s_certificates(
    second_address_is_elsewhere, tmp_path
):
    security = distributed.Security.temporary()
    with local_cluster(ELSEWHERE, "tls", security=security) as cluster:
        where = Where(cluster.scheduler_address)
        with pytest.raises(StudyError, match="needs certificates"):
            run_study(STUDY, LOG, where=where)
        foreign = written(distributed.Security.temporary(), tmp_path)
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
            pytest.raises(StudyError, match="one authority"),
        ):
            run_study(STUDY, LOG, where=replace(where, certificates=foreign))
        assert not was_sent(cluster)

        files = written(security, tmp_path)
        found = run_study(STUDY, LOG, where=replace(where, certificates=files))
        settings = dict(zip(("ca-file", "client.cert", "client.key"), map(str, files), strict=True))
        with dask.config.set({f"distributed.comm.tls.{name}": file for name, file in settings.items()}):
            again = run_study(STUDY, LOG, where=where)
        assert was_sent(cluster)
    assert found["predictions"].equals(run_study(STUDY, LOG)["predictions"])
    assert again["predictions"].equals(found["predictions"])


@pytest.mark.slow
@needs_second_address
@pytest.mark.parametrize("exposed", ["a worker", "a second port of the scheduler"])
def test_a_loopback_scheduler_that_reaches_further_gets_nothing(second_address_is_elsewhere, exposed):
    with local_cluster() as cluster:
        if exposed == "a worker":
            cluster.new_spec["options"]["host"] = ELSEWHERE
            cluster.scale(2)
            cluster.wait_for_workers(2)
        else:
            cluster.sync(cluster.scheduler.listen, f"tcp://{ELSEWHERE}:0")
        with pytest.raises(StudyError, match=rf"listens at “tcp://{ELSEWHERE}.*Nothing was sent"):
            run_study(STUDY, LOG, where=Where(cluster.scheduler_address))
        assert not was_sent(cluster)
        run_study(STUDY, LOG, where=Where(cluster.scheduler_address, allow_unencrypted=True))
        assert was_sent(cluster)


@pytest.mark.slow
def test_a_worker_s_error_quotes_no_answer(monkeypatch, caplog):
    def failing(model, log, *rest):
        raise ValueError(f"no room for {log.answers['question'].iloc[0]} at {len(log.answers)}")

    monkeypatch.setattr(task, "_fit_and_predict", failing)
    with local_cluster() as cluster, pytest.raises(StudyError, match="best-lr failed on a worker") as caught:
        run_study(STUDY, LOG, where=Where(cluster.scheduler_address))
    assert "in failing" in str(caught.value)
    assert "ValueError: no room for … at …\n" in str(caught.value)
    assert "no room" not in caplog.text
