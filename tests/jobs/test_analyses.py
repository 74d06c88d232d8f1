"""Whom a stored analysis takes to be held out."""

import pandas as pd
import pytest

from harness.quizzes import add, now, quiz
from ktmodels import train
from ktmodels.access.pseudonyms import HIDDEN
from ktmodels.errors import UserError
from ktmodels.insights.research import load_kinds, maps
from ktmodels.insights.research.runs import held_out_students, whose_answers
from ktmodels.jobs import analyses
from ktmodels.jobs.training import train_course
from ktmodels.store.editing import merge_students
from ktmodels.store.runs import load_run_file
from ktmodels.training.splits import held_out_for_test, plan_splits

pytestmark = pytest.mark.slow


def listing(model, log, held_out, progress):
    basis = {"held_out": bool(held_out), "students": len(held_out), "answers": 6 * len(held_out)}
    return {"rows": pd.DataFrame({"student": held_out}, dtype="str"), "basis": pd.DataFrame([basis])}


@pytest.fixture
def held_out(workspace, monkeypatch):
    """`held_out(run)` gives the students that an analysis is handed, and what it then says of them."""
    monkeypatch.setitem(analyses.ANALYSES, "listing", analyses.Analysis(f"{__name__}:listing", None))
    add(workspace, quiz(120))

    def of(run):
        analyses.analyse(workspace, run, "listing")
        tables = now(workspace).results(run, "listing")
        return set(tables["rows"]["student"]), whose_answers(tables)

    return of


def loaded(workspace, run):
    return load_run_file(workspace, now(workspace).course, run.to_bytes())


def test_a_loaded_run_has_the_test_students_that_it_was_scored_on(workspace, held_out):
    log = now(workspace).log
    students, words = held_out(loaded(workspace, train(log, "best-lr", seed=3)))
    assert students == set(plan_splits(log, 3).final.scored)
    assert words == "144 answers of 24 students whom this run was not trained on."


def test_a_run_that_split_the_same_answers_otherwise_is_not_called_held_out(workspace, held_out):
    log = now(workspace).log
    run = train(log.relabelled(pd.Series(log.students.str[::-1], log.students)), "best-lr")
    students, words = held_out(loaded(workspace, run))
    assert students == set(held_out_for_test(log))
    assert "test split. It is not known whether this run was trained on them." in words
    with pytest.raises(UserError, match="split differently"):
        held_out_students(run, log)


def test_a_student_merged_with_a_training_student_is_not_held_out(workspace, held_out):
    run = train_course(workspace, now(workspace).course.key, model="best-lr")
    split, keys = plan_splits(now(workspace).log, 0).final, now(workspace).roster.set_index("id")["key"]
    merge_students(workspace, run.course, merged=keys[split.train[0]], kept=keys[split.scored[0]])
    assert held_out(run)[0] == set(split.scored[1:])


def test_stored_kinds_have_the_course_s_load_groups_and_follow_hidden_names(workspace, monkeypatch):
    monkeypatch.setattr(maps, "_umap", maps._pca)  # UMAP compiles for a minute.
    add(workspace, quiz(120), "concept,domain\nA,Algebra\nB,Biology")
    run = train_course(workspace, now(workspace).course.key)
    assert analyses.analyses_after(run) == [load_kinds.PLAIN]
    analyses.analyse(workspace, run, load_kinds.PLAIN)
    tables = now(workspace).results(run, load_kinds.PLAIN)
    both = tables["points"].merge(now(workspace).load.table(), on=["student", "step"])
    assert len(both) == 720
    assert both["load_x"].equals(both["load_y"])
    hidden = now(workspace, naming=HIDDEN).results(run, load_kinds.PLAIN)
    assert all(hidden[name]["student"].str.startswith("Student ").all() for name in ("points", "students"))

    assert tables["basis"]["tagging"].item() == load_kinds.tagging_of(now(workspace).syllabus)
    add(workspace, "question,concepts\nq0,B")
    assert tables["basis"]["tagging"].item() != load_kinds.tagging_of(now(workspace).syllabus)
    now(workspace).students.delete(now(workspace).roster["key"][0])
    assert not now(workspace).results(run, load_kinds.PLAIN)
