import io
import json
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from ktmodels.data.readers import Source, read_file
from ktmodels.training.checks.courses import course
from ktmodels.training.studies.folds import SCORED, VALIDATION, plan_folds
from ktmodels.training.studies.pykt import LENGTH
from ktmodels.training.studies.study import Study
from tests.training.studies.small import LR, pykt_archive

LOG = course(6, lengths=(1, 450))
COLUMNS = ["student", "question", "correct", "timestamp"]


def read_back(archive, name):
    reading = read_file(Source("sequences.csv", archive.read(name)))
    numbers = json.loads(archive.read("keyid2idx.json"))
    names = {kind: {str(number): name for name, number in each.items()} for kind, each in numbers.items()}
    answers = reading.answers.replace({"student": names["uid"], "question": names["questions"]})
    return answers, reading.questions.replace({"question": names["questions"]}), names


@pytest.mark.parametrize("protocol", [{}, {"split": "time"}, {"split": "folds", "folds": 2}], ids=str)
def test_it_reads_back_with_the_split(protocol):
    study = Study((replace(LR, trials=2),), **protocol)
    archive = zipfile.ZipFile(io.BytesIO(pykt_archive(study, LOG)))
    roles = plan_folds(study, LOG).roles
    fold, folder = roles[-1], f"fold{len(roles)}"
    for name in ("train_valid_sequences", "test_sequences", "test_window_sequences_quelevel"):
        answers, questions, names = read_back(archive, f"{folder}/{name}.csv")
        expected = LOG.answers[(fold == SCORED) == name.startswith("test")]
        assert answers[COLUMNS].to_numpy().tolist() == expected[COLUMNS].to_numpy().tolist()
        assert (answers.reindex(columns=["split"])["split"] == "test").all() == name.startswith("test")
    tags = questions.set_index("question")["concepts"]["q11"].split("|")
    assert [names["concepts"][number] for number in tags] == ["Loops", "Sums", "Graphs"]

    rows = pd.read_csv(archive.open(f"{folder}/train_valid_sequences.csv"), dtype="str")
    validation = rows.loc[rows["fold"] == "0", "uid"].map(names["uid"])
    assert set(validation) == set(LOG.answers.loc[fold == VALIDATION, "student"]) != set()
    assert (rows["concepts"].str.fullmatch(rf"(-?\d+,){{{LENGTH - 1}}}-?\d+")).all()
    for config in json.loads(archive.read("data_config.json")).values():
        files = [f"{config['dpath']}/{name}" for key, name in config.items() if "_file" in key]
        assert set(files) < set(archive.namelist())


def test_the_files_are_the_same_however_many_students_are_written_at_once(monkeypatch):
    def files():
        archive = zipfile.ZipFile(io.BytesIO(pykt_archive(Study((LR,), split="time"), LOG)))
        return {name: archive.read(name) for name in archive.namelist()}

    whole = files()
    monkeypatch.setattr("ktmodels.training.studies.pykt._STUDENTS_AT_ONCE", 2)
    monkeypatch.setattr("ktmodels.training.studies.pykt._MOST_STEPS_IN_A_PLAIN_ZIP", 0)
    assert files() == whole
