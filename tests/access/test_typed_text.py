"""Zoë and Will are in 7B. Ann and Cy are in 7A, which two people teach."""

import re

import pandas as pd
import pytest

from harness.quizzes import add, now
from ktmodels.access.pseudonyms import HIDDEN, NAMES
from ktmodels.access.roles import EXPERT, RESEARCHER, TEACHER
from ktmodels.data.form import ACCEPTED, REJECTED
from ktmodels.errors import UserError
from ktmodels.services.account import Account
from ktmodels.training.studies.study import Entry, Study
from tests.access.school import email, seen_by, viewer

OF_7B = re.compile(r"(?i:zo[eë]|quill|zq17|old-id-9|sulks)|Will")
NOTE = "Zoe Quillfeather and Will got it, so we will keep it. Ann did not (zq17@example.org, old-id-9)."
ANSWERS = """student,question,correct,response,concepts,class
s1,Q,0,B,Sums,7A\ns2,Q,0,C,Sums,7A\ns3,Q,0,Sulks,Sums,7B\ns4,Q,1,A,Sums,7B\nold-id-9,R,1,A,Shares,7A"""
ROSTER = """student,name,class,email
s1,Ann Brackwater,7A,\ns2,Cy Oddfellow,7A,\ns3,Zoë Quillfeather,7B,zq17@example.org\ns4,Will Tarn,7B,"""
EDGES = """source,target,kind,origin,reason
Sums,Shares,prerequisite,Talk with Zoe Quillfeather,Quillfeather needed it first"""


@pytest.fixture(autouse=True)
def school(workspace, monkeypatch):
    monkeypatch.setattr("ktmodels.jobs.starting.refresh_if_behind", lambda *_: None)
    add(workspace, ANSWERS, ROSTER, EDGES)
    keys = now(workspace).roster.set_index("student")["key"]
    now(workspace).students.merge(merged=keys["old-id-9"], kept=keys["s4"])
    for who, role, *classes in (
        ("a", TEACHER, "7A"),
        ("a2", TEACHER, "7A"),
        ("head", TEACHER),
        ("researcher", RESEARCHER),
        ("expert", EXPERT),
    ):
        Account(workspace).grant([email(who)], role, now(workspace).course.key, classes)


def misconceptions(gateway):
    work = gateway.teaching.classwork(frozenset(gateway.groups.names), None)
    return [each.name for each in work.choices.misconceptions]


def graph_of(gateway):
    graph = gateway.graph.read()
    return graph.exported_votes.to_csv() + graph.exported_edges.to_csv() + gateway.syllabus.edges.to_csv()


def edge(workspace):
    return now(workspace).graph.read().edges["key"][0]


def test_a_note_or_a_reason_on_an_edge_names_only_those_whom_its_reader_sees(workspace):
    seen_by(workspace, "head").review().decide([edge(workspace)], ACCEPTED, NOTE)
    seen_by(workspace, "expert").review().decide([edge(workspace)], REJECTED, "No")
    now(workspace).review("Owner").settle_dispute(edge(workspace), ACCEPTED, "For zoe's sake")

    def note(who, **options):
        gateway = seen_by(workspace, who, **options)
        assert not OF_7B.search(graph_of(gateway))
        return gateway.graph.read().votes["note"][0]

    struck = "[student] and [student] got it, so we will keep it. {} did not ([student])."
    assert note("a") == struck.format("Ann")
    assert note("researcher") == note("expert") == struck.format("[student]")
    assert note("head", naming=HIDDEN) == struck.format("[student]").replace("will", "[student]")
    whole = seen_by(workspace, "head").graph.read()
    assert (whole.votes["note"][0], whole.edges["reason"][0]) == (NOTE, "Quillfeather needed it first")


def test_a_hidden_name_is_not_saved_over_the_real_one(workspace):
    seen_by(workspace, "head").review().decide([edge(workspace)], ACCEPTED, NOTE)
    review = seen_by(workspace, "head", naming=HIDDEN).review()
    with pytest.raises(UserError, match="Turn off Hide names"):
        review.cast_votes(pd.DataFrame({"vote": None, "note": "[student] got it"}, [edge(workspace)]))
    review.cast_votes(pd.DataFrame({"vote": REJECTED, "note": None}, [edge(workspace)]))
    assert now(workspace).graph.read().votes[["verdict", "note"]].to_numpy().tolist() == [[REJECTED, NOTE]]


def test_a_class_s_teacher_reads_no_other_class_s_student_in_a_misconception(workspace):
    for option, name in (("B", "Like Zoë"), ("C", "Like Will"), ("Sulks", "Like Ann")):
        seen_by(workspace, "head").marking.name_misconception("Q", option, name)
    assert misconceptions(seen_by(workspace, "a")) == ["Like [student]", "Like [student] (2)", "Like Ann"]
    assert misconceptions(seen_by(workspace, "head")) == ["Like Zoë", "Like Will", "Like Ann"]
    with pytest.raises(UserError, match="another class"):
        seen_by(workspace, "a").marking.name_misconception("R", "A", "Like [student]")


def test_nobody_can_try_out_who_else_is_in_the_course(workspace):
    seen_by(workspace, "head").marking.name_misconception("Q", "C", "Like Zoë")
    seen_by(workspace, "a").marking.name_misconception("Q", "B", "like zoë")
    assert misconceptions(seen_by(workspace, "a")) == ["Like [student]", "like zoë"]
    assert misconceptions(seen_by(workspace, "a", naming=HIDDEN))[1] == "like zoë"
    # A colleague shares the class's cache, but did not type it.
    assert misconceptions(seen_by(workspace, "a2")) == ["Like [student]", "like [student]"]
    seen_by(workspace, "expert").review().decide([edge(workspace)], ACCEPTED, "Is Zoë here?")
    assert seen_by(workspace, "expert").graph.read().votes["note"].tolist() == ["Is Zoë here?"]


def test_an_accepted_answer_is_shown_only_to_the_teacher_of_whoever_typed_it(workspace):
    add(workspace, "student,question,correct,response\ns1,T,0,Own words\ns3,T,0,Sulks again\ns4,T,1,Right")
    for response in ("Own words", "Sulks again"):
        seen_by(workspace, "head").marking.change_key("T", response, keep_old=True)
    changes = seen_by(workspace, "a").marking.changes()["change"].str.partition(" is right")[0]
    assert changes.tolist() == ["A typed answer", "“Own words”"]


def test_another_course_gets_no_name_with_the_graph_or_the_misconceptions(workspace):
    for option, name in (("B", "Like Zoë"), ("C", "Like Will")):
        now(workspace).marking.name_misconception("Q", option, name)
    now(workspace).next_year.start("Next")
    add(workspace, "concept\nShapes", course="Art")
    now(workspace, "Art").imports.copy_graph(now(workspace).course.key)
    for course in ("Next", "Art"):
        assert now(workspace, course).graph.read().edges["reason"].tolist() == ["[student] needed it first"]
        assert not OF_7B.search(graph_of(now(workspace, course)))
    add(workspace, "student,question,correct,response\nnew,Q,0,B", course="Next")
    assert misconceptions(now(workspace, "Next")) == ["Like [student]", "Like [student] (2)"]


def test_a_deleted_student_leaves_an_edge_s_reason_and_its_import_can_be_undone(workspace):
    now(workspace).students.delete(now(workspace).roster.set_index("student")["key"]["s3"])
    files = [path for path in workspace.folder.rglob("*") if path.is_file()]
    assert not any(re.search(b"Quill|Zoe", path.read_bytes()) for path in files)
    imports = now(workspace).imports
    imports.undo(imports.all().query("summary.str.contains('1 edge')")["key"].item())
    assert now(workspace).graph.read().edges.empty


def test_a_tutor_s_course_is_not_called_after_its_student_while_names_are_hidden(workspace):
    for name, student in (("Tutoring Zoë", "Zoë Quillfeather"), ("Tutoring Ann", "Ann Brackwater")):
        add(workspace, f"student,question,correct\n{student},Q,1", course=name)
    pupils = "\n".join(f"Pupil{number} King,Q,1" for number in range(6))
    add(workspace, f"student,question,correct\n{pupils}", course="King Lear")
    account = Account(workspace)
    shown = [list(account.course_names(account.courses(), each).values()) for each in (NAMES, HIDDEN)]
    assert shown[0] == ["King Lear", "Tutoring Ann", "Tutoring Zoë", "Maths"]
    assert shown[1] == ["King Lear", "Tutoring [student]", "Tutoring [student] (3)", "Maths"]
    account.grant([email("other")], RESEARCHER, account.find("Tutoring Zoë").key)
    other = Account(workspace, viewer(workspace, "other"))
    assert list(other.course_names(other.courses()).values()) == ["Tutoring [student]"]


def test_a_study_s_label_names_no_student_and_tells_a_researcher_of_none(workspace, monkeypatch):
    monkeypatch.setattr("ktmodels.jobs.starting.start_job", lambda *_, **__: None)
    study = Study(entries=(Entry("Without Zoe Quillfeather", "best-lr"),))
    with pytest.raises(UserError, match="names a student"):
        now(workspace).studies.start(study)
    assert seen_by(workspace, "researcher").studies.start(study).study == study
