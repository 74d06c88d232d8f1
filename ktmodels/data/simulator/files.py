"""Write a simulation as a folder: the course in the data form, and the truth beside it."""

import gzip
import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ktmodels.data.form import AFFECT_COLUMNS, NUMBER_COLUMNS
from ktmodels.data.saving import save_files
from ktmodels.data.simulator.simulation import Simulation
from ktmodels.data.spreadsheet import to_csv

TRUTH_DECIMALS = 4
README = """\
This course is simulated: no student, class or answer in it is real, and its questions are model-written.
`truth/` holds what the simulator planted, for tests and benchmarks; no model is trained on it.
`python -m ktmodels.data.simulator sample_data` writes it again, and `docs/reference/sample.md` describes it.

`proposals.csv` is the built-in language model's own output, mistakes included; \
`docs/guides/proposing.md` has the command.
"""


def write_folder(simulation: Simulation, folder: Path) -> None:
    log = simulation.log
    counts = [name for name in NUMBER_COLUMNS if name in log.answers and name not in AFFECT_COLUMNS]
    tables = {
        "answers.csv.gz": log.answers.astype(dict.fromkeys(counts, "Int64")),
        "questions.csv": log.questions,
        "concepts.csv": log.concepts,
        "edges.csv": log.edges,
        "truth/answers.csv.gz": simulation.answers.round(TRUTH_DECIMALS),
        "truth/mastery.csv": simulation.mastery.round(TRUTH_DECIMALS),
        "truth/students.csv": simulation.students.round(TRUTH_DECIMALS),
        "truth/edges.csv": simulation.edges,
    }
    (folder / "truth").mkdir(parents=True, exist_ok=True)
    files = {folder / name: _as_file(table, name) for name, table in tables.items()}
    settings = json.dumps(asdict(simulation.settings), indent=2) + "\n"
    save_files(
        files | {folder / "truth/settings.json": settings.encode(), folder / "README.md": README.encode()}
    )


def _as_file(table: pd.DataFrame, name: str) -> bytes:
    content = to_csv(table).encode()
    # With no time in the header, the same table gives the same bytes.
    return gzip.compress(content, mtime=0) if name.endswith(".gz") else content
