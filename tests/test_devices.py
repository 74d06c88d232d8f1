import logging
import os

import pytest
import torch

from ktmodels import devices
from ktmodels.devices import choose_device, gpu_problem, is_out_of_memory, likely_devices
from ktmodels.errors import TrainingError
from ktmodels.models.contract import Model
from ktmodels.torch_builds import Card, Computer
from ktmodels.training.checks.courses import course
from ktmodels.training.trainer import train

CURE = "The card can't be used. Run: pip install"


@pytest.fixture
def computer(monkeypatch):
    """Cards are given as whether each one works."""
    caches = devices._card, devices._gpus, devices._failure, devices._cpu_instead, gpu_problem

    def having(*cards, mps=False, problem="", listed=None):
        """It returns the devices that have been started. `listed` is the card that the driver names."""
        started = []

        def ones(size, device):
            started.append(device)
            if device != "mps" and not cards:
                raise torch.cuda.DeferredCudaCallError("CUDA unknown error")
            if device != "mps" and not cards[torch.device(device).index]:
                raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, consider...")
            return torch.zeros(size)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(devices, "gpu_problem", lambda: problem)
        monkeypatch.setattr(devices, "nvidia_card", lambda: listed)
        return started

    for cached in caches:
        cached.cache_clear()
    yield having
    for cached in caches:
        cached.cache_clear()


@pytest.mark.parametrize(
    ("cards", "mps", "chosen"),
    [
        ([True], True, "cuda"),
        ([], True, "mps"),
        ([], False, "cpu"),
        ([False], False, "cpu"),
        ([False, True], False, "cuda:1"),
    ],
)
def test_auto_takes_a_card_that_works_then_mps_then_the_cpu(computer, cards, mps, chosen):
    computer(*cards, mps=mps)
    assert choose_device("auto") == chosen


def test_a_named_device_is_taken(computer):
    computer(True, True)
    names = ["cpu", "cuda", "cuda:0", "cuda:1"]
    assert [choose_device(name.upper()) for name in names] == names


@pytest.mark.parametrize("name", ["mps", "cuda:1", "tpu"])
def test_an_absent_device_is_refused_with_those_present(computer, name):
    computer(True)
    with pytest.raises(TrainingError, match="auto, cuda, cpu"):
        choose_device(name)


def test_a_card_that_torch_cannot_use_is_explained_once_and_refused_by_name(computer, caplog):
    computer(problem=CURE)
    with caplog.at_level(logging.WARNING):
        assert choose_device() == choose_device() == "cpu"
    assert caplog.messages == [f"This runs on the CPU. {CURE}"]
    with pytest.raises(TrainingError, match=CURE):
        choose_device("cuda")


def test_a_card_that_fails_for_no_known_cause_is_refused_with_torch_s_words(computer):
    computer(False)
    with pytest.raises(TrainingError, match=r"no kernel image is available\)"):
        choose_device("cuda")


def test_no_card_is_started_but_the_one_that_is_used(computer):
    started = computer(True, True, True)
    assert [choose_device(), choose_device("cuda:2")] == ["cuda", "cuda:2"]
    assert started == ["cuda:0", "cuda:2"]


@pytest.mark.parametrize(("hidden", "cure"), [(False, "restart"), (True, "CUDA_VISIBLE_DEVICES hides it")])
def test_a_card_that_suits_torch_but_is_not_counted_is_explained(computer, caplog, monkeypatch, hidden, cure):
    computer(listed=Card("RTX 4060", 8.9, 581))
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": ""} if hidden else {})
    assert choose_device() == "cpu"
    assert "CUDA unknown error" in caplog.text
    with pytest.raises(TrainingError, match=cure):
        choose_device("cuda")


def test_a_run_says_that_a_card_did_not_start(computer):
    """A job's log keeps no words, so this is all that the page can show."""

    class Half(Model):
        def fit(self, log): ...

        def predict(self, log):
            return [0.5] * len(log.answers)

    computer(False)
    assert "does not start" in train(course(6), Half).report.notes[-1]
    assert "does not start" not in str(train(course(6), Half, device="cpu").report.notes)


@pytest.mark.parametrize(
    ("system", "listed", "offered"),
    [("Linux", None, []), ("Linux", Card("RTX 4060", 8.9, 581), ["cuda"]), ("Darwin", None, ["mps"])],
)
def test_a_page_offers_only_the_gpu_that_is_there(computer, monkeypatch, system, listed, offered):
    computer(listed=listed)
    monkeypatch.setattr(devices, "this_computer", lambda: Computer(system, "arm64", (14, 0), (3, 12)))
    assert likely_devices() == ["auto", *offered, "cpu"]
    computer(listed=listed, problem=CURE)
    assert "cuda" not in likely_devices()


@pytest.mark.usefixtures("computer")
def test_the_installed_torch_is_held_against_the_card(monkeypatch):
    monkeypatch.setattr(devices, "nvidia_card", lambda: Card("Tesla K80", 3.7, 470))
    cause = "no kernels" if torch.version.cuda else "for CPUs only"
    assert cause in gpu_problem()


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError(), True),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"), True),
        (RuntimeError("Invalid buffer size: 14.4 GB"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("shapes cannot be multiplied"), False),
    ],
)
def test_each_gpu_s_way_of_running_out_of_memory_is_known(error, expected):
    assert is_out_of_memory(error) is expected
