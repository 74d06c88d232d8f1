import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import start
from ktmodels import torch_builds
from ktmodels.torch_builds import (
    Card,
    Computer,
    card_problem,
    nvidia_card,
    refusal,
    this_computer,
    torch_requirement,
)

LINUX = Computer("Linux", "x86_64", (2, 36), (3, 12))
WINDOWS = Computer("Windows", "x86_64", (), (3, 13))
MAC = Computer("Darwin", "arm64", (15, 1), (3, 12))
NEWEST = {"python": (3, 15)}
RECENT, PASCAL, BLACKWELL = (
    Card("RTX 4060", 8.9, 581),
    Card("GTX 1080", 6.1, 581),
    Card("RTX 5070", 12.0, 575),
)
OLD_DRIVER = RECENT._replace(driver=550)


@pytest.mark.parametrize(
    ("computer", "card", "expected"),
    [
        (LINUX, None, "2.13.0"),
        (LINUX, RECENT, "2.13.0"),
        (LINUX, PASCAL, "2.13.0+cu126"),
        (LINUX, OLD_DRIVER, "2.13.0+cu126"),
        (LINUX, Card("Tesla K80", 3.7, 470), "2.13.0"),
        (LINUX._replace(**NEWEST), PASCAL, "2.15.0"),
        (WINDOWS, None, "2.13.0"),
        (WINDOWS, RECENT, "2.13.0+cu130"),
        (WINDOWS, PASCAL, "2.13.0+cu126"),
        (WINDOWS._replace(**NEWEST), RECENT, "2.15.0+cu130"),
        (MAC, None, "2.13.0"),
        (MAC._replace(release=(13, 7)), None, "2.11.0"),
    ],
)
def test_each_computer_gets_the_torch_that_suits_it(computer, card, expected):
    requirement, *index = torch_requirement(computer, card)
    build = expected.partition("+")[2]
    assert not refusal(computer)
    assert requirement == f"torch=={expected}"
    assert index == (["--index-url", f"https://download.pytorch.org/whl/{build}"] if build else [])


@pytest.mark.parametrize(
    ("computer", "words"),
    [
        (MAC._replace(machine="x86_64"), "Intel Macs"),
        (MAC._replace(release=(11, 7)), "macOS 12"),
        (MAC._replace(release=(13, 7), **NEWEST), "Use Python 3.14"),
        (WINDOWS._replace(machine="arm64"), "Windows on Arm"),
        (WINDOWS._replace(machine="win32"), "32-bit"),
        (LINUX._replace(release=()), "glibc 2.28"),
        (LINUX._replace(machine="armv7l"), "armv7l"),
        (LINUX._replace(python=(3, 16)), "Python 3.16"),
        (LINUX._replace(free_threaded=True), "free-threaded"),
    ],
)
def test_the_rest_are_refused_with_the_reason(computer, words):
    assert words in refusal(computer)


def test_the_computer_that_runs_the_tests_is_not_refused():
    assert not refusal(this_computer())


@pytest.mark.parametrize(
    ("computer", "card", "cuda", "words"),
    [
        (WINDOWS, RECENT, None, ["for CPUs only", "-m pip install torch==2.13.0+cu130 --index-url"]),
        (LINUX, PASCAL, "13.0", ["no kernels", "6.1", "torch==2.13.0+cu126"]),
        (LINUX, OLD_DRIVER, "13.0", ["driver, 550, is too old", "torch==2.13.0+cu126"]),
        (LINUX, BLACKWELL, "12.6", ["no kernels", "Update the driver to 580", "+cu130"]),
        (LINUX._replace(**NEWEST), PASCAL, "13.2", ["Python 3.14"]),
        (LINUX, Card("Tesla K80", 3.7, 470), "13.0", ["No torch supports it"]),
        (LINUX, Card("NVIDIA card", 0, 0), "13.0", ["driver does not answer"]),
    ],
)
def test_a_card_that_cannot_be_used_is_explained_with_its_cure(computer, card, cuda, words):
    problem = card_problem(computer, card, cuda)
    assert [each for each in words if each not in problem] == []


@pytest.mark.parametrize(("card", "cuda"), [(RECENT, "13.0"), (PASCAL, "12.6"), (BLACKWELL, "12.8")])
def test_a_card_that_works_has_no_problem(card, cuda):
    assert card_problem(LINUX, card, cuda) == ""


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for nvidia-smi is a shell script")
@pytest.mark.parametrize(
    ("printed", "card"),
    [
        ("GTX 1080, 6.1, 581.15\nRTX 4060, 8.9, 581.15", RECENT),
        ("NVIDIA-SMI has failed because it could not communicate with the driver", Card("NVIDIA card", 0, 0)),
        (None, None),
    ],
)
def test_the_driver_is_asked_for_the_newest_card(printed, card, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    if printed:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{printed}'")
        (tmp_path / "nvidia-smi").chmod(0o755)
    assert nvidia_card() == card


def test_the_set_up_needs_nothing_installed():
    script = "import start, ktmodels.torch_builds as builds; print(builds.this_computer().system)"
    found = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=start.CHECKOUT, capture_output=True, text=True
    )
    assert found.stdout.strip() == this_computer().system


@pytest.fixture
def commands(monkeypatch, tmp_path):
    called = []
    monkeypatch.setattr(start, "PYTHON", tmp_path / "python")
    monkeypatch.setattr(start, "INSTALLED", tmp_path / "installed")
    monkeypatch.setattr(torch_builds, "nvidia_card", lambda: RECENT)
    monkeypatch.setattr(subprocess, "call", lambda command, **_: called.append(" ".join(command[1:])))
    monkeypatch.setattr(sys, "argv", ["start.py", "--set-up-only"])
    return called


def test_the_set_up_installs_the_card_s_torch_first_and_only_once(commands, monkeypatch):
    monkeypatch.setattr(torch_builds, "this_computer", lambda: WINDOWS)
    start.main()
    start.PYTHON.touch()
    start.main()
    assert [command.split()[1] for command in commands] == ["venv", "pip", "pip"]
    assert "torch==2.13.0+cu130" in commands[1]


def test_a_checkout_that_has_moved_is_set_up_again(commands):
    start.PYTHON.touch()
    start.INSTALLED.write_text("/home/me/Downloads/masterylens")
    start.main()
    assert commands[-1].endswith("-e .")


def test_an_old_python_gets_as_far_as_its_refusal(commands, monkeypatch):
    ast.parse(Path(start.__file__).read_text("utf-8"), feature_version=(3, 6))
    monkeypatch.setattr(sys, "version_info", (3, 6, 15))
    with pytest.raises(SystemExit, match=r"needs Python 3\.11"):
        start.main()


def test_a_python_that_was_removed_is_named(commands):
    start.INSTALLED.touch()
    with pytest.raises(SystemExit, match="Delete that folder"):
        start.main()


def test_the_set_up_refuses_before_it_installs_anything(commands, monkeypatch):
    monkeypatch.setattr(torch_builds, "this_computer", lambda: MAC._replace(machine="x86_64"))
    with pytest.raises(SystemExit, match="Intel Macs"):
        start.main()
    assert not commands
