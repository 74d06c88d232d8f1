import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ktmodels.diagnostics import bug_report
from tests.conftest import CHECKOUT

STUDENTS = pd.DataFrame(
    {"name": ["Zoë Quillfeather", "王小明"], "id": ["pupil-4711", "4712"], "score": [13.5, 7]}
)
SECRETS = ("Zo", "Quill", "王", "pupil", "4711", "4712", "13.5")


def said_by(fault):
    try:
        fault()
    except Exception as error:
        report = bug_report(error)
    # Paths, line numbers and versions can hold any digits.
    return [line for line in report.splitlines()[:-1] if not line.startswith(" ")], report


def fail_with_a_table():
    raise ValueError(f"Bad rows:\n{STUDENTS}\n{STUDENTS.to_dict()}")


def fail_from_a_cause():
    try:
        float(STUDENTS["name"][0])
    except ValueError as error:
        error.add_note(STUDENTS["id"][0])
        raise ExceptionGroup(STUDENTS["name"][1], [KeyError(4712)]) from error


@pytest.mark.parametrize(
    ("fault", "kept"),
    [
        (lambda: STUDENTS.loc[STUDENTS["name"][0]], "KeyError: '…'"),
        (lambda: STUDENTS["absent"], "KeyError: 'absent'"),
        (lambda: STUDENTS.absent, "has no attribute 'absent'"),
        (lambda: STUDENTS["name"].astype(float), "ValueError: could not convert string to float: '…'"),
        (
            lambda: Path(STUDENTS["name"][0]).read_text(),
            "FileNotFoundError [2]: [Errno …] No such file or directory: '…'",
        ),
        (fail_with_a_table, "ValueError: Bad rows:"),
        (fail_from_a_cause, "ValueError: could not convert"),
    ],
)
def test_a_report_has_the_place_and_the_code_s_own_words_but_no_value(fault, kept):
    lines, report = said_by(fault)
    assert [secret for secret in SECRETS if secret in "".join(lines)] == []
    assert all(text in report for text in (kept, "test_diagnostics.py", f"pandas {pd.__version__}"))


SCRIPT = """
import logging, sys, threading, warnings
from ktmodels.diagnostics import keep_data_out_of_logs
keep_data_out_of_logs(of_a_job=sys.argv[1] == "job")
name = sys.argv[2]
if sys.argv[1] == "job":
    print(name)
    logging.getLogger("library").warning(f"odd {name}")
warnings.warn(f"doubtful {name}")
thread = threading.Thread(target=lambda: int(name))
thread.start()
thread.join()
try:
    float(name)
except ValueError as error:
    logging.getLogger("library").exception("caught %s", error)
{}[name]
"""


@pytest.mark.parametrize("process", ["job", "server"])
def test_no_way_of_reporting_quotes_a_value(process):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, process, "Quillfeather"], capture_output=True, check=False
    )
    log = (done.stdout + done.stderr).decode(errors="replace")
    assert "Quillfeather" not in log
    assert all(
        text in log for text in ("UserWarning: doubtful", "invalid literal", "could not convert", "KeyError")
    )
    assert ("printed text" in log) == (process == "job")


@pytest.mark.slow
def test_the_dashboard_s_console_reports_a_page_s_crash_without_values(tmp_path):
    script = """
import sys, app
from streamlit.error_util import _log_uncaught_app_exception
try:
    {}[sys.argv[1]]
except KeyError as error:
    _log_uncaught_app_exception(error)
"""
    environment = os.environ | {"MASTERYLENS_HOME": str(tmp_path)}
    command = [sys.executable, "-c", script, "Quillfeather"]
    done = subprocess.run(command, capture_output=True, check=True, cwd=CHECKOUT, env=environment)
    log = (done.stdout + done.stderr).decode(errors="replace")
    assert ("KeyError" in log, "Quillfeather" in log) == (True, False)
