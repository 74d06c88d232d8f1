import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.quizzes import add, now, quiz
from ktmodels.errors import UserError
from ktmodels.jobs.training import train_course
from ktmodels.store import results
from ktmodels.store.workspace import Workspace

STUDENTS = st.sampled_from([f"s{number}" for number in range(6)])


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("results"))
    add(workspace, quiz(6))
    return workspace, train_course(workspace, now(workspace).course.key, model="best-lr")


@settings(max_examples=25)
@given(st.lists(STUDENTS, max_size=12), st.none() | st.lists(STUDENTS, max_size=3))
def test_a_table_in_parts_gives_any_students_their_rows_in_order(course, rows, wanted):
    workspace, run = course
    gateway = now(workspace)
    table = pd.DataFrame({"student": pd.array(rows, dtype="str"), "place": range(len(rows))})
    keyed = table.assign(student=table["student"].map(gateway.roster.set_index("id")["key"]).astype("str"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(results, "_ROWS_A_PART", 3)
        tables = {"rows": keyed, "pooled": table[["place"]]}
        results.save_results(workspace, gateway.course, run, "test", tables)
    found = gateway.results(run, "test", wanted)
    expected = table if wanted is None else table[table["student"].isin(wanted)]
    assert found.keys() == tables.keys()
    assert found["rows"].to_dict("list") == expected.to_dict("list")
    assert len(found["pooled"]) == len(table)


@pytest.mark.parametrize("harm", ["UPDATE results SET content = x'ff'", "DELETE FROM results"])
def test_an_analysis_with_a_damaged_part_is_named_and_makes_way_for_a_new_one(course, monkeypatch, harm):
    workspace, run = course
    gateway = now(workspace)
    monkeypatch.setattr(results, "_ROWS_A_PART", 3)
    table = pd.DataFrame({"student": gateway.roster["key"]})
    results.save_results(workspace, gateway.course, run, "test", {"rows": table})
    with workspace.writing() as db:
        db.execute(f"{harm} WHERE name = 'rows#3'")
    with pytest.raises(UserError, match=f"analysis of the run {run.id} was damaged"):
        gateway.results(run, "test")
    assert gateway.results(run, "test") == {}
