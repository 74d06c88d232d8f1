import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.quizzes import add, now, quiz
from ktmodels.access.pseudonyms import NAMES
from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import AmbiguityError, NotFoundError
from ktmodels.graph.rules import CycleError
from ktmodels.store.editing import Edit
from ktmodels.store.tags import tag_questions
from ktmodels.store.undoing import list_imports, undo_import
from ktmodels.store.workspace import Workspace

UNDATED = "student,question,correct\n"
DATED = "student,question,correct,timestamp\n"


def results(workspace):
    return sorted(map(tuple, now(workspace).answers()[["student", "question", "correct"]].to_numpy()))


def undo(workspace, place):
    """`place` counts from the newest."""
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"].iloc[place])


def test_a_course_is_still_there_after_a_restart(workspace):
    add(workspace, quiz(), "concept,domain\nA,Algebra", "source,target\nA,B")
    log = now(Workspace.open(workspace.folder), "maths").log
    assert len(log.answers) == 72
    assert log.concepts[["concept", "domain"]].to_numpy().tolist() == [["A", "Algebra"], ["B", ""]]
    assert log.edges.to_numpy().tolist() == [["A", "B", "prerequisite", "accepted"]]


def test_a_refused_import_changes_nothing(workspace):
    with pytest.raises(CycleError):
        add(workspace, quiz(), "source,target\nA,B\nB,A")
    with pytest.raises(NotFoundError):
        now(workspace)
    assert list(workspace.folder.rglob("*.parquet")) == []


def test_a_longer_export_adds_what_is_new_and_updates_a_regrade(workspace):
    add(workspace, DATED + "s1,q1,0,2026-03-01\ns2,q1,1,2026-03-01")
    (receipt,) = add(workspace, DATED + "s1,q1,1,2026-03-01\ns2,q1,1,2026-03-01\ns3,q1,0,2026-03-02")
    assert "1 new, 1 updated, 1 already here" in receipt.summary
    assert results(workspace) == [("s1", "q1", 1), ("s2", "q1", 1), ("s3", "q1", 0)]
    undo(workspace, 0)
    assert results(workspace) == [("s1", "q1", 0), ("s2", "q1", 1)]
    assert now(workspace).roster["student"].tolist() == ["s1", "s2"]


@pytest.mark.parametrize(("repeats", "expected"), [("new", [0, 1]), ("regrade", [1])])
def test_undated_repeats_are_asked_about(workspace, repeats, expected):
    add(workspace, UNDATED + "s1,q1,0")
    with pytest.raises(AmbiguityError):
        add(workspace, UNDATED + "s1,q1,1")
    add(workspace, UNDATED + "s1,q1,1", repeats=repeats)
    assert now(workspace).answers()["correct"].tolist() == expected


def test_repeats_stay_apart_after_an_earlier_one_is_undone(workspace):
    add(workspace, UNDATED + "s1,q1,0")
    add(workspace, UNDATED + "s1,q1,1", repeats="new")
    undo(workspace, 1)
    add(workspace, UNDATED + "s1,q1,0", repeats="new")
    assert now(workspace).answers()["correct"].tolist() == [1, 0]


def test_tables_of_questions_concepts_edges_and_students_can_be_undone(workspace):
    add(workspace, quiz())
    before = now(workspace)
    tables = (
        "question,concepts\nq0,C\nq9,D",
        "concept,domain\nA,X",
        "source,target\nA,E",
        "student,name\ns1,N\ns99,M",
    )
    add(workspace, *tables)
    assert now(workspace).course.graph_version != before.course.graph_version
    for _ in tables:
        undo(workspace, 0)
    after = now(workspace)
    assert after.course.graph_version == before.course.graph_version
    assert after.log.concepts["concept"].tolist() == ["A", "B"]
    assert len(after.log.questions) == 6
    assert after.roster["name"].tolist() == [""] * 12


def test_what_people_set_outranks_columns_beside_later_answers(workspace):
    add(workspace, quiz(), "student,name,class\ns1,One,7A")
    tag_questions(workspace, now(workspace).course.key, "", {"q0": Edit("A", "Mine")})
    add(workspace, "student,question,correct,timestamp,concepts,class\ns1,q0,1,2026-04-01,A,old")
    assert now(workspace).log.questions["concepts"].iloc[0] == "Mine"
    assert now(workspace, naming=NAMES).roster.set_index("student").at["One", "class"] == "7A"


AWKWARD = st.sampled_from(
    ["007", "7", "NA", "=1+1", "<b>x</b>", "![a](b)", "'; DROP TABLE courses", "Zoë", "a,b"]
)
FILES = st.lists(st.tuples(AWKWARD, AWKWARD, st.integers(0, 1)), min_size=1, max_size=6)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(FILES, min_size=1, max_size=3), st.data())
def test_any_files_come_back_whole_and_any_one_can_be_undone(tmp_path_factory, files, data):
    workspace = Workspace.open(tmp_path_factory.mktemp("workspace"))
    for day, rows in enumerate(files, 1):
        table = pd.DataFrame(rows, columns=["student", "question", "correct"])
        add(workspace, to_csv(table.assign(timestamp=f"2026-03-0{day}")))
    everything = sorted(row for rows in files for row in rows)
    assert results(workspace) == everything

    add(workspace, to_csv(now(workspace).answers()))
    assert results(workspace) == everything
    if len(list_imports(workspace, now(workspace).course.key)) > len(files):
        undo(workspace, 0)

    gone = data.draw(st.integers(0, len(files) - 1))
    undo(workspace, len(files) - 1 - gone)
    assert results(workspace) == sorted(row for n, rows in enumerate(files) if n != gone for row in rows)
    assert len(list(workspace.folder.rglob("*.parquet"))) == len(files) - 1


def test_a_file_that_added_nothing_keeps_its_answers_when_the_first_is_undone(workspace):
    add(workspace, quiz(students=12))
    before = now(workspace).course.data_version
    (receipt,) = add(workspace, quiz(students=5))
    assert "0 new, 0 updated, 30 already here" in receipt.summary
    assert (len(results(workspace)), now(workspace).course.data_version) == (72, before)
    undo(workspace, 1)
    assert now(workspace).course.data_version not in ("", before)
    assert len(results(workspace)) == 30
    assert len(now(workspace).roster) == 5


def test_tables_that_came_before_the_answers_can_be_undone(workspace):
    add(workspace, "student,name,class\ns1,N,7B")
    add(workspace, "concept,domain\nA,X", "question,concepts\nq1,A", UNDATED + "s1,q1,1")
    for _ in range(3):
        undo(workspace, 1)
    after = now(workspace)
    assert after.answers().to_numpy().tolist() == [["s1", "q1", 1]]
    assert after.log.concepts.empty
    assert after.roster["name"].tolist() == [""]


def test_undoing_the_oldest_first_leaves_nothing(workspace):
    add(workspace, quiz(2), quiz(2, day=8))
    undo(workspace, 1)
    undo(workspace, 0)
    after = now(workspace)
    assert (len(after.roster), len(after.log.questions), len(after.log.concepts)) == (0, 0, 0)
