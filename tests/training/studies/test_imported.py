import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

from ktmodels.data.readers import Source
from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import UserError
from ktmodels.models import metrics
from ktmodels.training.checks.courses import course
from ktmodels.training.studies.differences import Estimate
from ktmodels.training.studies.folds import plan_folds, scored_answers
from ktmodels.training.studies.imported import read_predictions
from ktmodels.training.studies.running import run_study
from ktmodels.training.studies.study import Study
from ktmodels.training.studies.summary import with_predictions
from tests.training.studies.small import LOG, LR, pykt_archive

STUDY = Study((LR,), seeds=(0, 1, 2), split="folds", folds=2)
ROWS = scored_answers(LOG, plan_folds(STUDY, LOG).roles)
TABLE = ROWS.assign(p=np.random.default_rng(0).random(len(ROWS)).round(6))
LONG = course(8, lengths=(1, 450))


@pytest.fixture(scope="module")
def results():
    return run_study(STUDY, LOG)


def as_pykt_writes(archive, name, skills="concepts"):
    """As `save_cur_predict_result` does. Each chance stands for its answer's time, which pyKT does not print."""
    lines = []
    for _, row in pd.read_csv(
        io.BytesIO(zipfile.ZipFile(io.BytesIO(archive)).read(name)), dtype="str"
    ).iterrows():
        columns = (skills, "responses", "selectmasks", "timestamps")
        skill, result, mask, time = (np.array(row[column].split(","), int) for column in columns)
        known, scored = result[1:] != -1, mask[1:] != -1
        lists = [
            skill[:-1][known],
            result[:-1][known],
            skill[1:][scored],
            result[1:][scored],
            chance_of(time[1:][scored]),
        ]
        lines.append(str([*(each.tolist() for each in lists), [1] * scored.sum(), np.float64("nan"), 0.5]))
    return Source(name, "\n".join(lines).encode())


def chance_of(milliseconds):
    return milliseconds // 1000 % 9973 / 9973


@pytest.mark.parametrize(
    ("protocol", "level", "skills", "hidden"),
    [
        ({"split": "folds", "folds": 2}, "", "concepts", True),
        ({"split": "time"}, "_quelevel", "questions", False),
        ({"shares": (2, 1, 1), "test_domains": ["Maths"]}, "", "concepts", False),
    ],
)
def test_pykts_output_is_put_back_on_its_answers(protocol, level, skills, hidden):
    study = Study((LR,), **protocol)
    labels = pd.Series([f"{9 - n}" for n in range(8)], LONG.students, "str") if hidden else None
    archive, roles = pykt_archive(study, LONG, labels), plan_folds(study, LONG).roles
    files = [
        as_pykt_writes(archive, f"fold{n}/test_window_sequences{level}.csv", skills)
        for n in range(len(roles), 0, -1)
    ]
    scored = scored_answers(LONG, roles)
    expected = chance_of(LONG.answers["timestamp"].dt.as_unit("ms").astype("int64")).iloc[scored.index]
    np.testing.assert_array_equal(
        read_predictions(study, LONG, files), [expected.where(scored["step"].to_numpy() > 1)]
    )


def test_pykts_other_files_are_refused():
    study = Study((LR,), shares=(1, 1, 2))
    archive = pykt_archive(study, LONG)
    good = as_pykt_writes(archive, "fold1/test_window_sequences.csv")
    other_split = pykt_archive(replace(study, split_seed=1), LONG)
    for file, said in {
        as_pykt_writes(archive, "fold1/test_sequences.csv"): "ends in test_window_predictions",
        as_pykt_writes(other_split, "fold1/test_window_sequences.csv"): "this study's own export",
        Source("short", good.content.rpartition(b"\n")[0]): "which number",
        Source("cut", good.content[:500]): "Line 1 of cut is cut short",
    }.items():
        with pytest.raises(UserError, match=said):
            read_predictions(study, LONG, file)
    with pytest.raises(UserError, match="the same predictions"):
        read_predictions(study, LONG, [good, good])
    with pytest.raises(UserError, match="one step ahead"):
        read_predictions(replace(study, ahead=2), LONG, good)


@settings(max_examples=6)
@given(
    st.integers(0, 2**16),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
    st.sampled_from(["utf-8-sig", "utf-16"]),
)
def test_a_table_reads_the_same_in_any_order_and_dialect(seed, marks, encoding):
    shuffled = (
        TABLE.sample(frac=1, random_state=seed)
        .sample(frac=1, axis=1, random_state=seed)
        .rename(columns=str.title)
    )
    file = Source("p.csv", shuffled.to_csv(index=False, sep=marks[0], decimal=marks[1]).encode(encoding))
    assert read_predictions(STUDY, LOG, file).tolist() == [TABLE["p"].tolist()]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (TABLE.drop(columns="step"), "one column for each of “step”"),
        (TABLE[:0], "no rows"),
        (TABLE.drop(index=7), "lacks 1 of .* step 8 of the student “pupil-000”"),
        (TABLE.drop(index=0), "lacks 1 of"),
        (TABLE.assign(step=TABLE["step"] - 1), "row 1 .* is no test answer.*29 other rows"),
        (TABLE.replace({"student": {"pupil-003": "stranger"}}), "stranger.* is no test answer"),
        (TABLE.assign(question="q1"), "another question or result"),
        (TABLE.assign(correct=1), "another question or result"),
        (TABLE.assign(p=TABLE["p"] * 100), "no chance from 0 to 1"),
        (TABLE.assign(p=TABLE["p"].mask(TABLE["step"] == 2)), "no chance from 0 to 1"),
        (pd.concat([TABLE, TABLE[3:4]]), "repeats an answer"),
        (TABLE[TABLE["fold"] == 1], "2 folds have 1, 0 sets"),
        ([], "1 to 20 seeds"),
    ],
    ids=range(13),
)
def test_a_table_must_have_exactly_the_test_answers(files, said):
    with pytest.raises(UserError, match=said):
        read_predictions(STUDY, LOG, files)


def test_imported_predictions_are_scored_as_the_studys_own(results):
    own = results["predictions"]
    copy = pd.concat([own.assign(seed=seed, p=own[f"best-lr (seed {seed})"]) for seed in STUDY.seeds])
    noise = pd.concat([TABLE.assign(seed=seed) for seed in range(4)])
    tables = {"copy": copy, "noise": noise, "once": TABLE}
    found = with_predictions(
        results, STUDY, LOG, {label: read_predictions(STUDY, LOG, each) for label, each in tables.items()}
    )
    scores = found["scores"].set_index("label")
    assert scores["verdict"].tolist() == ["best", "same predictions", "worse", "needs 3 seeds"]
    assert scores.loc["once", "auc"] == metrics.auc(*TABLE[["correct", "p", "fold"]].to_numpy().T)
    assert (found.protocol, found.data) == (results.protocol, results.data)


def test_without_first_answers_every_model_is_compared_on_the_rest_until_they_are_removed(results):
    found = with_predictions(
        results, STUDY, LOG, {"late": read_predictions(STUDY, LOG, TABLE[TABLE["step"] > 1])}
    )
    later = results["predictions"].query("step > 1")
    auc = metrics.auc(*later[["correct", "best-lr (seed 0)", "fold"]].to_numpy().T)
    assert found["scores"].set_index("label").loc["best-lr", "auc"] == pytest.approx(auc)
    assert f"the other {len(later)}" in found.protocol
    assert found["slices"].set_index("slice").loc["First five answers", "answers"].iloc[0] == 4 * len(
        LOG.students
    )

    back = with_predictions(found, STUDY, LOG, {})
    for name, table in results.tables.items():
        assert_frame_equal(back[name], table, check_dtype=False)
    assert vars(back) | {"tables": 0} == vars(results) | {"tables": 0}
    with pytest.raises(UserError, match="of other answers"):
        with_predictions(results, replace(STUDY, split_seed=1), LOG, {})


def test_unequal_numbers_of_seeds_give_welchs_test():
    first, second = np.array([0.71, 0.73, 0.72]), np.array([0.70, 0.69, 0.72, 0.66, 0.68])
    found = (Estimate(first, np.zeros(9), 50) - Estimate(second, np.zeros(9), 50)).interval()
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_ids_come_back_from_the_studys_own_download():
    ids = ["007", "7", "NA", "=1+1", "-a", "Müller, J.", *LOG.students[6:]]
    labels = pd.Series(ids, LOG.students, "str")
    file = Source("p.csv", to_csv(TABLE.assign(student=TABLE["student"].map(labels))).encode())
    assert read_predictions(STUDY, LOG, file, labels).tolist() == [TABLE["p"].tolist()]
