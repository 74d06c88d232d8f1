"""There is one way to check a right. These tests find every service, so a new one can't be forgotten."""

import ast
import importlib
import inspect
import pkgutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from harness.quizzes import add, now, quiz
from ktmodels import services
from ktmodels.access import grants
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, ForbiddenError, Person, Right, Viewer
from ktmodels.access.view import CourseView
from ktmodels.jobs.planning import CoursePlanner
from ktmodels.jobs.training import train_course
from ktmodels.services.account import Account
from ktmodels.services.gateway import Gateway
from ktmodels.services.server import Server
from ktmodels.services.service import Service
from ktmodels.store.workspace import Workspace
from tests.conftest import CHECKOUT

MODULES = [
    importlib.import_module(f"{services.__name__}.{each.name}")
    for each in pkgutil.iter_modules(services.__path__)
]
# A method that is listed twice takes either right.
METHODS_BY_RIGHT = {
    Right.GRAPH: """EdgeEvidence.of EdgeEvidence.suggested_edges Graph.concept_levels Graph.read Jobs.all Jobs.cancel
        Jobs.dismiss Jobs.to_report Jobs.waiting Runs.called
        Planning.excluded_questions Planning.questions Review.author Review.name
        Runs.all Runs.choose Runs.damage Runs.damaged Runs.find Runs.is_behind
        Runs.old_default Runs.published Runs.refresh Runs.replace_old Teaching.course_details Teaching.thresholds""",
    Right.STUDENTS: """Load.table Marking.changes
        Planning.change_list Planning.class_plan Planning.handout Planning.load_estimator
        Planning.quiz_file_refusal
        Planning.planner Planning.quiz_file Planning.request Planning.save_wishes Planning.start_class_plan
        Planning.wishes ReteachingMarks.all Runs.analyse Runs.analysis_job Teaching.alert_parts Teaching.briefing
        Teaching.briefings Teaching.classwork Teaching.level_parts Teaching.mastery_parts Teaching.warm_up""",
    Right.NAMES: "Planning.mark_sheet",
    Right.RETEACH: "ReteachingMarks.add ReteachingMarks.remove",
    Right.CORRECT: "Marking.correct Marking.name_misconception Marking.undo",
    Right.RESEARCH: """Cases.all Cases.delete Cases.replay Cases.save Cases.through Cases.warm_up Cases.what_if
        Imports.leaks Load.overview Load.switch_effect Load.tagging Runs.download
        Runs.research_device Runs.research_on_gpu
        Runs.delete Runs.draft Runs.encoder_download Runs.fetch_encoder Runs.rename Runs.save_draft Runs.saved_cases
        Runs.train_again Runs.training_again Studies.called Studies.damaged Studies.find Studies.rename
        Runs.train Runs.upload Studies.all Studies.delete Studies.latest_job Studies.pykt_export Studies.results
        Studies.import_predictions Studies.imported Studies.prediction_parts
        Studies.remove_predictions Studies.start Studies.update_tables""",
    Right.UPLOAD: "Imports.all Imports.layouts Imports.undo",
    Right.CURATE: """Tags.accept Tags.add_concepts Tags.estimate Tags.keep_up Tags.save Tags.start Tags.suggestions
        Proposals.estimate Proposals.last_address Proposals.likeliest_first
        Proposals.suggest_more
        Proposals.save_address Proposals.start Proposals.usual_address
        Review.add_concepts Review.add_edge Review.cast_votes Review.decide Review.decide_levels Review.edit_concepts
        Review.delete_concept Review.merge_concepts Review.rate_model Review.reverse_edge
        Review.undo""",
    Right.SETTLE: "Review.settle_dispute",
    Right.MANAGE: """NextYear.start Imports.copy_graph Imports.leaks Planning.exclude_questions
        Settings.choose_zone Students.edit Students.merge Students.merges Students.undo_merge
        Marking.change_key Teaching.save_thresholds""",
    Right.ERASE: "Settings.delete_course Students.delete",
    Right.PUBLISH: "Runs.publish",
    Right.COMMAND: """Proposals.propose_now Runs.analyse_now Runs.refresh_now Runs.train_now Studies.run_now
        Tags.suggest_now""",
}


def public(kind):
    return [name for name in dir(kind) if not name.startswith("_")]


def defined_in(module):
    own = {
        name: value
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__
    }
    return {name: value for name, value in own.items() if callable(value) and not name.startswith("_")}


def use(holder, name, **attributes):
    """Read the property, or call the method with stand-ins: a check comes before any use of them."""
    member = getattr(holder, name)
    needed = [each for each in inspect.signature(member).parameters.values() if each.default is each.empty]
    return member(**{each.name: Mock(**attributes) for each in needed if each.kind != each.VAR_KEYWORD})


def service_of(gateway, kind):
    offered = [gateway.review(), *(getattr(gateway, name) for name in Gateway.__annotations__)]
    (service,) = (each for each in offered if type(each) is kind)
    return service


METHODS = [
    pytest.param(kind, name, id=f"{kind.__name__}.{name}")
    for kind in Service.__subclasses__()
    for name in public(kind)
]


@pytest.fixture(scope="module")
def former_owner(tmp_path_factory):
    """An account and a gateway that were opened before the role was taken back."""
    workspace = Workspace.open(tmp_path_factory.mktemp("rights"))
    add(workspace, quiz())
    grants.grant(workspace, AT_THE_MACHINE, ["gone@example.org"], OWNER)
    account = Server(workspace).accounts(Person("gone@example.org", "Gone"))[OWNER]
    gateway = account.open(now(workspace).course)
    grants.revoke(workspace, AT_THE_MACHINE, "gone@example.org")
    return account, gateway


@pytest.mark.parametrize(("kind", "name"), METHODS)
def test_every_service_checks_its_own_right_afresh(former_owner, monkeypatch, kind, name):
    account, gateway = former_owner
    listed = {
        right for right, names in METHODS_BY_RIGHT.items() if f"{kind.__name__}.{name}" in names.split()
    }
    assert listed, "Mark it with `requires`, and list it in METHODS_BY_RIGHT."
    for right in Right:
        monkeypatch.setattr(Viewer, "rights", lambda *_, right=right: frozenset({Right.GRAPH, right}))
        limited = Gateway(account._workspace, gateway.course, viewer=account.viewer)
        # Someone who had the right gets as far as the second check, which finds it taken back.
        refusal = "has changed" if listed & limited.rights else "|".join(each.value for each in listed)
        with pytest.raises(ForbiddenError, match=refusal):
            use(service_of(limited, kind), name)


@pytest.mark.parametrize(
    "name",
    sorted({*public(Account)} - {"at_the_machine", "has_workspace", "leaving_no_empty_workspace", "viewer"}),
)
def test_an_account_does_nothing_once_its_role_is_taken_back(former_owner, name):
    account, _ = former_owner
    sound = {"grant": (["x@example.org"], OWNER)}
    with pytest.raises(ForbiddenError, match="has changed"):
        getattr(account, name)(*sound[name]) if name in sound else use(account, name)


def test_a_view_shows_no_student_without_the_right(former_owner, monkeypatch):
    account, gateway = former_owner
    monkeypatch.setattr(Viewer, "rights", lambda *_: frozenset({Right.GRAPH}))
    view = CourseView(account._workspace, gateway.course)
    of_no_student = """aliases anonymous confirm later_check may may_cancel may_discard may_mark may_undo naming
        own_classes require require_own sees_class syllabus viewer visible_rows"""
    for name in {*public(CourseView)} - {*of_no_student.split()}:
        with pytest.raises(ForbiddenError, match=r"see students|inspect models"):
            use(view, name, course=gateway.course.key)


def test_services_offer_nothing_beside_what_is_checked_here():
    others = {
        name
        for module in MODULES
        for name, value in defined_in(module).items()
        if value not in Service.__subclasses__()
    }
    for_pages = {"Account", "Address", "Gateway", "Server", "read_upload"}
    out_of_their_reach = {
        "Service",
        "requires",
        "require_settings",
        "import_sample",
        "install_sample_once",
        "mark_sample_installed",
        "warm_up_on_sample",
        "fill_caches",
        "keep_warm",
        "warm_first_pages",
        "add_likely_edges",
        "learning_from",
        "likeliest_first",
        "vet",
    }
    assert others == for_pages | out_of_their_reach
    assert {*public(Gateway)} - {*public(CourseView)} == {"review", *Gateway.__annotations__}
    # It acts for nobody yet, so none of these may show a course.
    before_sign_in = """accounts check_without_sign_in folder install_sample_once open record_sign_out unopened
        warm_up was_signed_out"""
    assert public(Server) == before_sign_in.split()


def test_nothing_that_a_page_holds_hands_out_the_workspace(workspace):
    add(workspace, quiz())
    gateway = now(workspace)
    planner = CoursePlanner(workspace, gateway, train_course(workspace, gateway.course.key))
    held = [Server(workspace), Account(workspace), gateway, planner]
    for holder in [*held, *(service_of(gateway, kind) for kind in Service.__subclasses__())]:
        for name in public(holder):
            member = getattr(holder, name)
            assert not isinstance(member, Workspace), name
            assert "Workspace" not in str(getattr(member, "__annotations__", {}).get("return")), name


def ways_round(source, *, is_command=False):
    """What a page could do that import-linter does not see."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=value, attr=name) if name.startswith("_") and not name.endswith("__"):
                if ast.unparse(value) != "self":
                    yield ast.unparse(node)
            case ast.Attribute(attr="at_the_machine") | ast.alias(name="AT_THE_MACHINE") if not is_command:
                yield ast.unparse(node)
            case (
                ast.Call(func=ast.Name(id="Account" | "Gateway" | "Server" | "Viewer"))
                | ast.keyword(arg="viewer")
            ):
                yield ast.unparse(node)
            case ast.ImportFrom(module=str(module)) if module.startswith(services.__name__):
                imported = importlib.import_module(module)
                offered = getattr(imported, "__all__", ())
                for name in (alias.name for alias in node.names if alias.name not in offered):
                    is_constant = name.isupper() and isinstance(getattr(imported, name), int | str)
                    if not is_constant and name not in defined_in(imported):
                        yield name


def test_no_page_or_command_goes_round_the_services():
    for folder in ("pages", "components", "ktmodels/cli"):
        for file in Path(CHECKOUT, folder).rglob("*.py"):
            found = list(ways_round(file.read_text(encoding="utf-8"), is_command=folder.endswith("cli")))
            if file.name == "streamlit_internals.py":
                found = [name for name in found if not name.startswith(("ScriptRunner.", "delta_generator."))]
            assert not found, file


@pytest.mark.parametrize(
    "source",
    [
        "gateway._workspace",
        "Account.at_the_machine()",
        "replace(gateway, viewer=someone)",
        "from ktmodels.services.account import Workspace",
        "from ktmodels.services.data import erasing",
    ],
)
def test_a_way_round_is_noticed(source):
    assert list(ways_round(source))
