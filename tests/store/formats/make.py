"""Writes the fixture of a format that is about to be released: `python -m tests.store.formats.make NUMBER`."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from harness.quizzes import add, now, quiz
from ktmodels.access import grants
from ktmodels.access.accounts import recognised
from ktmodels.access.pseudonyms import NAMES
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, TEACHER, Person
from ktmodels.data.log import Reteaching
from ktmodels.data.matching.practice import PracticeQuiz
from ktmodels.data.readers import ReadOptions, Source, read_file
from ktmodels.graph.proposers import Batch, EdgeProposal, TagProposal
from ktmodels.insights.teaching.levels import Thresholds
from ktmodels.jobs import starting
from ktmodels.jobs.training import train_course
from ktmodels.models.registry import MODEL_NAMES, model_class
from ktmodels.services.account import Account
from ktmodels.store import editing, reviewing
from ktmodels.store.courses import list_courses
from ktmodels.store.logs import choose_zone
from ktmodels.store.practice import read_quizzes, save_quizzes
from ktmodels.store.proposals import save_proposals
from ktmodels.store.reviewing import read_graph
from ktmodels.store.run_rows import list_runs
from ktmodels.store.tags import save_suggestions
from ktmodels.store.undoing import list_imports
from ktmodels.store.workspace import Workspace
from ktmodels.training.studies.designs import comparison


def contents(workspace):
    """What a user would see of the workspace, as tables by name."""
    gateway = now(workspace, naming=NAMES)
    graph = read_graph(workspace, gateway.course.key)
    tables = {
        "answers": gateway.answers(),
        "imports": list_imports(workspace, gateway.course.key)[["key", "summary", "created"]],
        "edges": graph.exported_edges,
        "votes": graph.votes,
        "history": graph.actions,
    }
    if len(suggested := gateway.tags.suggestions()):
        tables["suggested tags"] = suggested
    for course in list_courses(workspace):
        if (known := now(workspace, course.name).syllabus.difficulty) is not None:
            tables["difficulty"] = known.reset_index()
    if len(graph.rulings):
        tables["rulings"] = graph.rulings
    if len(roles := grants.list_grants(workspace, AT_THE_MACHINE)):
        tables["roles"] = roles.drop(columns="grant")
    if len(marks := gateway.reteaching.all()):
        tables["reteaching"] = marks.assign(zone=gateway.course.zone)
    if len(changes := gateway.marking.changes()):
        tables["changes to marks"] = changes
        tables["options"] = gateway.teaching.classwork(frozenset(gateway.groups.names), None).choices.options
        tables["levels"] = pd.DataFrame(gateway.teaching.thresholds().spans(), index=[0])
    with workspace.reading() as db:
        if quizzes := read_quizzes(db, gateway.course.key):
            tables["practice"] = pd.DataFrame(
                [{"code": each.code, "questions": " ".join(each.questions)} for each in quizzes]
            )
        # Only a workspace that was made in format 5 or later has a row in these.
        if db.table("people").count:
            for table in ("people", "address_changes", "erasures"):
                tables[table] = pd.DataFrame(db.table(table).rows)
            named = [*gateway.runs.all(), *gateway.studies.all()]
            tables["names"] = pd.DataFrame({"name": [each.name for each in named if each.name]})
            tables["study"] = gateway.studies.results(gateway.studies.all()[0])["scores"]
            chosen = {**gateway.runs.draft("training"), "device": gateway.runs.research_device()}
            tables["choices"] = pd.DataFrame([chosen])
    for run in list_runs(workspace, gateway.course.key):
        tables[f"predictions {run.report.model}"] = gateway.predict(run, gateway.log)
        if run.report.model == "lens":
            tables["mastery"] = gateway.mastery(run)
    return tables


def statement(number, verb, target):
    return {
        "id": f"statement-{number}",
        "actor": {"account": {"homePage": "https://example.org", "name": "s2"}},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {"id": target},
        "result": {"success": True},
        "timestamp": f"2026-03-09T09:0{number}:00Z",
    }


def fill(workspace):
    add(
        workspace,
        quiz(7),
        quiz(5, day=8),
        "student,question,correct,response,timestamp\ns0,q6,1,A,2026-03-08\ns1,q6,0,B,2026-03-08",
        "concept,domain\nA,X\nB,X\nC,Y",
        "student,name,class\ns0,Student Zero,7A",
    )
    sheet = Source("sheet.csv", b"ID,Date,Q1,Oral\ns0,2026-03-08,1,0\ns1,2026-03-08,0,1")
    Account(workspace).import_files(
        "Maths", [read_file(sheet, ReadOptions(layout={"Oral": "question"}))], refresh=False
    )
    # Responses, a key, a blank, and a mark that a second export excuses.
    sheet = "Student ID,Date,Q1,Q2\nKey,,A,B\ns1,2026-03-09,A,{}\ns2,2026-03-09,C,"
    add(workspace, sheet.format("C"), name="letters.csv")
    add(workspace, sheet.format("excused"), name="letters.csv", repeats="regrade")
    # Two xAPI answers, one of which a later file voids.
    add(
        workspace,
        json.dumps([statement(1, "answered", "q0"), statement(2, "answered", "q1")]),
        name="first.json",
    )
    add(workspace, json.dumps([statement(3, "voided", "statement-2")]), name="later.json")
    at = (workspace, now(workspace).course.key)
    save_proposals(
        *at, Batch([EdgeProposal("A", "C", "correlation", 0.7, "Alike.")]), origin="endpoint", model="mock"
    )
    reviewing.add_edge(*at, "Reviewer 1", "A", "B", "prerequisite", "A note.")
    disputed = read_graph(*at).edges["key"].iloc[1]
    reviewing.decide(*at, "Reviewer 2", [disputed], "rejected")
    reviewing.settle_dispute(*at, "Owner", disputed, "accepted", "A reason.")
    editing.add_concepts(*at, "Reviewer 1", ["Mistyped"])
    editing.delete_concept(*at, "Reviewer 1", read_graph(*at).concepts["key"].iloc[-1])
    grants.grant(workspace, AT_THE_MACHINE, ["owner@example.org"], OWNER)
    grants.grant(workspace, AT_THE_MACHINE, ["teacher@example.org"], TEACHER, at[1], ["7A"])
    students = now(workspace).roster["key"]
    save_quizzes(*at, {PracticeQuiz("BCDFGH", ("q2", "q0")): students[:2]})
    editing.merge_students(*at, merged=students.iloc[4], kept=students.iloc[3])
    with patch.object(starting, "refresh_if_behind"):
        choose_zone(*at, "Australia/Sydney")
        now(workspace).reteaching.add(Reteaching("A", now(workspace).days[1], class_name="7A"))
        now(workspace).marking.change_key("q6", "B")
        now(workspace).marking.correct(students.iloc[0], "q0", 0.5)
        now(workspace).marking.name_misconception("q6", "A", "A mistake")
    now(workspace).teaching.save_thresholds(Thresholds(names=("1", "2", "3", "4"), others=(90,)))
    now(workspace).next_year.start("Maths next year")
    save_suggestions(*at, [TagProposal("q6", "A new name", 0.7, "Because.")], model="mock")
    for address in ("teacher@example.org", "moved@example.org"):
        recognised(workspace, Person(address, "", "https://example.org", "account-1", signed_in=time.time()))
    add(workspace, "student,question,correct,timestamp\nleaver,q0,1,2026-03-08")
    with patch.object(starting, "refresh_if_behind"):
        now(workspace).students.delete(now(workspace).roster.set_index("student")["key"]["leaver"])
    for name in MODEL_NAMES:
        train_course(*at, model=name, device="cpu", settings=model_class(name).quick_settings)
    runs, studies = now(workspace).runs, now(workspace).studies
    runs.rename(runs.all()[0], "A named run")
    runs.save_draft("training", {"seed": 3})
    runs.research_on_gpu(True)
    studies.rename(
        studies.run_now(comparison(["best-lr"], split="folds", folds=2, seeds=(0,))), "A named study"
    )
    renamed = read_graph(*at).concepts["key"].iloc[0]
    editing.edit_concepts(*at, "Reviewer 1", {(renamed, "concept"): editing.Edit("A", "Adding")})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = Workspace.open(Path(folder, "workspace"))
        fill(made)
        for name, table in contents(made).items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        made.compact()
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "zip", folder)
