from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from harness.quizzes import add, now
from ktmodels.data.log import Log
from ktmodels.errors import UserError
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.jobs import starting
from ktmodels.jobs.training import refresh_course
from ktmodels.models.lens.model import Lens
from ktmodels.services.account import Account
from ktmodels.services.values import Edit
from ktmodels.store.run_files import open_run
from ktmodels.store.workspace import Workspace
from ktmodels.training.difficulty import question_difficulty
from ktmodels.training.run import Run
from tests.store.folders import traces

# Four easy questions on A, then four hard ones, then one of each.
EASINESS = [2, 2, 2, 2, -2, -2, -2, -2, 2, -2]


def answers(year, questions=range(10), easiness=EASINESS):
    random = np.random.default_rng(year)
    rows = [
        (
            f"pupil-{year}-{s}",
            f"q{q}",
            int(random.logistic() < easiness[q]),
            f"{year}-03-{2 + q // 4 * 7:02}T10:0{q}Z",
        )
        for s in range(30)
        for q in questions
    ]
    return pd.DataFrame(rows, columns=["student", "question", "correct", "timestamp"])


def log_of(table, difficulty=None):
    questions = pd.DataFrame({"question": [f"q{q}" for q in range(10)], "concepts": "A"})
    table = table.assign(timestamp=pd.to_datetime(table["timestamp"]).dt.as_unit("us"))
    return replace(Log.build(table, questions), difficulty=difficulty)


def gap_on_unasked(model):
    """Between the last two questions, for a student of whom nothing is known."""
    easy, hard = (model.predict(log_of(answers(2030, [question])))[0] for question in (8, 9))
    return easy - hard


@pytest.fixture
def last_year(workspace, monkeypatch):
    monkeypatch.setattr(starting, "refresh_if_behind", Mock())
    questions = "question,concepts,text,options,key\n" + "".join(
        f"q{q},A,Words {q},x|y,x\n" for q in range(10)
    )
    rare = "student,question,correct,class\npupil-alone,rare,1,class-7Z"
    add(
        workspace,
        answers(2025).to_csv(index=False),
        questions,
        "source,target\nA,B\nB,C",
        rare,
        zone="Asia/Tokyo",
    )
    review, graph = now(workspace).review("Reviewer"), now(workspace).graph.read()
    review.decide([graph.edges["key"][1]], "rejected")
    review.decide_levels({graph.concepts["key"][0]: 2}, now(workspace).graph.concept_levels())
    review.edit_concepts({(graph.concepts.set_index("concept")["key"]["B"], "concept"): Edit("B", "Bee")})
    now(workspace).teaching.save_thresholds(Thresholds(40, 80, ("Low", "Middle", "High")))
    return now(workspace)


def test_next_year_has_the_curriculum_and_nothing_about_a_student(workspace, last_year):
    course, contents = last_year.next_year.start("Maths 2")
    new = now(workspace, "Maths 2")
    assert contents == "3 concepts, 2 edges and 11 questions, 10 of known difficulty"
    for table in ("questions", "concepts", "edges"):
        pd.testing.assert_frame_equal(getattr(new.syllabus, table), getattr(last_year.syllabus, table))
    assert new.syllabus.levels == last_year.syllabus.levels != {}
    assert (new.teaching.thresholds(), course.zone) == (last_year.teaching.thresholds(), "Asia/Tokyo")
    with pytest.raises(UserError, match="already"):
        last_year.next_year.start("maths 2")

    last_year.settings.delete_course()
    with workspace.reading() as db:
        assert not [line for line in db.conn.iterdump() if "pupil-" in line or "class-7Z" in line]
    add(workspace, "student,question,correct,concepts\nnew,fresh,1,B", course="Maths 2")
    assert now(workspace, "Maths 2").syllabus.questions["concepts"].iloc[-1] == "Bee"


def test_next_year_s_questions_lose_the_full_names_of_last_year_s_students(workspace, last_year):
    asked = ["Bonus (Ines Varga)", "Bonus (Henry Okafor)", "Henry's wives"]
    rows = [f"pupil-2025-{s},{question},{s % 2},A" for s in range(6) for question in asked]
    add(workspace, "\n".join(["student,question,correct,concepts", *rows]))
    add(workspace, "student,name\npupil-2025-0,Ines Varga\npupil-2025-1,Henry Okafor")
    add(workspace, "question,text,options,key\nq0,Ask Ines Varga,Ines Varga|Henry Okafor|Nobody,Henry Okafor")
    before = now(workspace).syllabus.questions
    now(workspace).next_year.start("Maths 2")
    pd.testing.assert_frame_equal(now(workspace).syllabus.questions, before)

    new = now(workspace, "Maths 2").syllabus
    first, copies = new.questions.iloc[0], new.questions.tail(3)
    options = first["options"].split("|")
    assert (first["text"], len({*options}), first["key"]) == ("Ask [student]", 3, options[1])
    assert sorted(copies["question"]) == ["Bonus ([student])", "Bonus ([student]) (2)", "Henry's wives"]
    assert copies["concepts"].tolist() == ["A"] * 3
    assert {*copies["question"]} < {*new.difficulty.index}
    now(workspace).settings.delete_course()
    assert traces(workspace, "Varga", "Okafor") == []


@pytest.mark.slow
def test_difficulty_outlasts_a_backup_a_refresh_a_run_file_and_a_second_year(workspace, last_year, tmp_path):
    last_year.next_year.start("Maths 2")
    Account(workspace).back_up(tmp_path / "backup.zip")
    Account(Workspace.at(tmp_path / "restored")).restore(tmp_path / "backup.zip")
    workspace = Workspace.open(tmp_path / "restored")
    add(workspace, answers(2026, range(4)).to_csv(index=False), course="Maths 2")
    run = open_run(workspace, refresh_course(workspace, now(workspace, "Maths 2").course.key))
    assert gap_on_unasked(Run.from_bytes(run.to_bytes()).model) == pytest.approx(gap_on_unasked(run.model))
    assert gap_on_unasked(run.model) > 0.3
    assert gap_on_unasked(run.model.updated(now(workspace, "Maths 2").log)) > 0.3
    now(workspace, "Maths 2").next_year.start("Maths 3")
    known = now(workspace, "Maths 3").syllabus.difficulty["easiness"]
    assert known["q8"] - known["q9"] > 2


@pytest.mark.slow
def test_questions_known_to_be_hard_are_not_taken_for_a_fall_in_the_class():
    known = question_difficulty(log_of(answers(2025).assign(timestamp="2025-03-02T10:00Z")))

    def fall(difficulty):
        logs = (log_of(answers(2026, range(asked)), difficulty) for asked in (4, 8))
        first, second = (Lens().fit(log).mastery(log)["mastery"].mean() for log in logs)
        return first - second

    assert abs(fall(known)) < fall(None) / 2


@pytest.mark.slow
def test_last_year_is_ignored_where_its_ids_stand_for_other_questions():
    known = question_difficulty(log_of(answers(2025)))
    other = answers(2026, range(8), [-value for value in EASINESS])
    assert abs(gap_on_unasked(Lens().fit(log_of(other, known)))) < 0.05
