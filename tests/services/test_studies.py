import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.data.readers import Source
from ktmodels.errors import UserError
from ktmodels.jobs.studies import run_stored_study
from ktmodels.store.erasing import delete_student
from ktmodels.store.run_rows import list_runs
from ktmodels.store.studies import (
    Checkpoints,
    add_study,
    delete_study,
    list_studies,
    read_study_results,
    save_imported,
)
from ktmodels.training.studies import designs
from tests.access import school
from tests.conftest import CHECKOUT

STUDY = designs.comparison(["best-lr"], split="folds", folds=2)
IDS = {f"pupil-{number}" for number in range(12)}


@pytest.fixture
def course(workspace):
    roster = "".join(f"\npupil-{n},Student {n:02} of 7{'AB'[n % 2]},7{'AB'[n % 2]}" for n in range(12))
    add(workspace, quiz().replace("\ns", "\npupil-"), "student,name,class" + roster)
    return now(workspace).course.key


def finished(workspace, course, study=STUDY, **options):
    run_stored_study(workspace, course, add_study(workspace, course, study).key, **options)
    return list_studies(workspace, course)[0]


def stored_contents(workspace):
    with workspace.reading() as db:
        return [content for (content,) in db.execute("SELECT content FROM study_results")]


def test_a_study_makes_no_run_and_names_students_only_on_the_way_out(workspace, course):
    stored = finished(workspace, course)
    assert stored.finished
    assert list_runs(workspace, course) == []
    assert not [content for content in stored_contents(workspace) if b"pupil-" in content]

    named, hidden = now(workspace, naming=NAMES), now(workspace, naming=HIDDEN)
    assert {"7A", "7B"} < set(named.studies.results(stored)["slices"]["slice"])
    tested = set()
    for gateway, expected in ((named, IDS), (hidden, set(hidden.log.students))):
        assert set(gateway.studies.results(stored)["predictions"]["student"]) == expected
        gateway.studies.pykt_export(STUDY, file := io.BytesIO())
        archive = zipfile.ZipFile(file)
        numbered = list(json.loads(archive.read("keyid2idx.json"))["uid"])
        assert set(numbered) == expected
        assert gateway is named or numbered == sorted(numbered), "the file's order would give names away"
        rows = archive.read("fold1/test_sequences.csv").splitlines()
        tested.add(tuple(sorted(row.split(b",", 2)[2] for row in rows)))
    assert len(tested) == 1

    delete_study(workspace, stored)
    assert stored_contents(workspace) == []


def test_on_new_answers_it_is_another_study(workspace, course):
    old = finished(workspace, course)
    assert add_study(workspace, course, STUDY) == old
    add(workspace, quiz(day=2).replace("\ns", "\npupil-"), name="second.csv")
    assert not old.keeps_its_split(now(workspace).course)
    with pytest.raises(UserError, match="answers changed"):
        run_stored_study(workspace, course, old.key)
    sizes = [
        len(now(workspace).studies.results(each)["predictions"])
        for each in (old, finished(workspace, course))
    ]
    assert sizes == [72, 144]


def test_a_student_deleted_while_it_runs_does_not_come_back(workspace, course):
    waiting = [now(workspace).roster["key"].iloc[0]]

    def delete(step):
        if step.activity.startswith("1 of") and waiting:
            delete_student(workspace, course, waiting.pop())

    with pytest.raises(UserError, match="deleted while it ran"):
        finished(workspace, course, progress=delete)
    assert stored_contents(workspace) == []


def test_the_graph_as_proposed_has_the_edges_that_were_rejected(workspace, course):
    add(workspace, "source,target,kind,status\nA,B,prerequisite,accepted\nA,C,prerequisite,rejected")
    stored = finished(workspace, course, designs.graph_worth("best-lr", split="folds", folds=2))
    assert now(workspace).studies.results(stored)["runs"].query("fold == 1")["edges"].tolist() == [0, 2, 1, 1]


@pytest.mark.slow
def test_browsing_imports_no_heavy_library():
    script = (
        "import sys, components.research.study_view, components.research.study_form; "
        "print(*{'torch', 'sklearn', 'optuna', 'distributed'} & set(sys.modules))"
    )
    found = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, check=True)
    assert found.stdout.split() == []


def test_a_researcher_imports_under_pseudonyms_into_their_own_study_and_loses_no_race(workspace, monkeypatch):
    school.fill(workspace)
    monkeypatch.setattr("ktmodels.jobs.starting._launch", lambda *_, **__: None)
    gateway = school.seen_by(workspace, "researcher")
    stored, owners = gateway.studies.start(STUDY), school.seen_by(workspace, "owner").studies.start(STUDY)
    run_stored_study(workspace, stored.course, stored.key)
    rows = gateway.studies.results(stored)["predictions"]
    file = Source("p.csv", rows.assign(p=0.25 + rows["correct"] / 2).to_csv(index=False).encode())
    with pytest.raises(UserError, match="someone else's study"):
        gateway.studies.import_predictions(owners, "oracle", [file])
    with pytest.raises(UserError, match="lacks") as refusal:
        gateway.studies.import_predictions(
            stored, "oracle", [Source("p.csv", file.content.strip().rpartition(b"\n")[0])]
        )
    assert "id-7" not in str(refusal.value)

    def import_meanwhile(step):
        if gateway.studies.imported(stored) == ["oracle"]:
            gateway.studies.import_predictions(stored, "second", [file])

    gateway.studies.import_predictions(stored, "oracle", [file])
    monkeypatch.setattr("ktmodels.training.studies.running.run_study", None)
    run_stored_study(workspace, stored.course, stored.key, refit=False, progress=import_meanwhile)
    results = gateway.studies.results(stored)
    assert results["scores"].set_index("label")["auc"][:2].to_dict() == {"oracle": 1, "second": 1}
    assert results["predictions"][list(rows)].equals(rows)
    assert not [content for content in stored_contents(workspace) if b"id-7" in content]
    delete_student(workspace, stored.course, gateway.roster["key"].iloc[0])
    assert gateway.studies.imported(stored) == []


def test_predictions_come_in_parts_that_make_up_the_table_or_not_at_all(workspace, course, monkeypatch):
    monkeypatch.setattr("ktmodels.store.studies._ROWS_A_PART", 10)
    monkeypatch.setattr("ktmodels.store.studies._CELLS_AT_ONCE", 100)
    stored = finished(workspace, course)
    whole = read_study_results(workspace, stored, ["predictions"])["predictions"]
    for gateway, label in ((now(workspace), "id"), (now(workspace, naming=HIDDEN), "student")):
        parts = list(gateway.studies.prediction_parts(stored))
        assert len(parts) > 3
        expected = gateway.visible_rows(whole, gateway.roster.set_index("key")[label])
        pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), expected)

    next(under_way := gateway.studies.prediction_parts(stored))
    delete_student(workspace, course, gateway.roster["key"].iloc[0])
    with pytest.raises(UserError, match="deleted while they were read"):
        next(under_way)


def test_imported_predictions_take_a_row_a_seed_and_leave_none_behind(workspace, course):
    stored, chances = add_study(workspace, course, STUDY), np.random.default_rng(0).random((3, 72))
    for seeds in (3, 2, 0):
        with workspace.writing() as db:
            save_imported(db, stored, "a[1]*", chances[:seeds] if seeds else None)
        assert len(stored_contents(workspace)) == seeds
        found = Checkpoints(workspace, stored).imported()
        np.testing.assert_equal(found, {"a[1]*": chances[:seeds]} if seeds else {})
