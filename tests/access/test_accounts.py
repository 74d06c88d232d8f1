import time
from dataclasses import replace

import pytest

from harness.quizzes import add, now, quiz
from ktmodels.access import grants
from ktmodels.access.accounts import AddressTakenError
from ktmodels.access.roles import AT_THE_MACHINE, OWNER, RESEARCHER, TEACHER, ForbiddenError, Person
from ktmodels.errors import UserError
from ktmodels.jobs import worker
from ktmodels.services.account import Account
from ktmodels.services.server import Server
from ktmodels.store import jobs
from ktmodels.store.backup import back_up
from ktmodels.store.restoring import restore
from ktmodels.training import trainer

ADDRESS, OTHER = "head@example.org", "xhead@example.org"
FIRST = Person(ADDRESS, "First", "provider.example.org", "1", 100)
SECOND = replace(FIRST, name="Second", subject="2", signed_in=200)


@pytest.fixture
def roles_of(workspace):
    """`FIRST` teaches Maths, and has left a file, a decision and a study there. So has someone at `OTHER`."""
    add(workspace, quiz())
    course = now(workspace).course.key
    grants.grant(workspace, AT_THE_MACHINE, [ADDRESS, OTHER], TEACHER, course)
    for day, person in enumerate([FIRST, Person(OTHER, "Other", FIRST.issuer, "3", 100)], 8):
        account = Server(workspace).accounts(person)[TEACHER]
        add(workspace, quiz(day=day), viewer=account.viewer)
        account.open(now(workspace).course).review().add_concepts([f"Concept {day}"], "")
        with workspace.writing() as db:
            row = {"key": str(day), "course": course, "description": "{}", "created": ""}
            db.table("studies").insert(row | {"author": person.email})
            db.execute("INSERT INTO preferences VALUES (?, ?, '{}')", [course, f"path_wishes {person.email}"])
    return Server(workspace).accounts


def work_of(workspace, email):
    """How many things the services would take for this address's own."""
    sql = """SELECT person FROM actions UNION ALL SELECT author FROM studies
        UNION ALL SELECT name FROM preferences"""
    with workspace.reading() as db:
        return sum(f" {text}".endswith((f" {email}", f" ({email})")) for (text,) in db.execute(sql))


def test_another_account_with_the_same_address_gets_nothing(workspace, roles_of):
    for stranger in (SECOND, replace(FIRST, issuer="elsewhere.example.org")):
        with pytest.raises(AddressTakenError):
            roles_of(stranger)
    # Nor after the roles were taken back and given anew, for the work is still the first one's.
    Account(workspace).revoke(ADDRESS)
    Account(workspace).grant([ADDRESS], OWNER)
    with pytest.raises(AddressTakenError):
        roles_of(SECOND)
    assert list(roles_of(FIRST)) == [OWNER]


def test_someone_without_a_role_is_not_recorded_and_cannot_block_the_address(workspace):
    assert Server(workspace).accounts(FIRST) == {}
    Account(workspace).grant([ADDRESS], OWNER)
    assert Account(workspace).grants()["account"].tolist() == ["awaited"]
    assert list(Server(workspace).accounts(SECOND)) == [OWNER]
    assert Account(workspace).grants()["account"].tolist() == ["tied"]


def test_roles_and_work_follow_a_new_address_and_leave_the_old_one_empty(workspace, roles_of):
    Account(workspace).grant(["new@example.org"], RESEARCHER, now(workspace).course.key)
    assert list(roles_of(replace(FIRST, email="new@example.org", signed_in=300))) == [TEACHER, RESEARCHER]
    assert [work_of(workspace, each) for each in (ADDRESS, "new@example.org", OTHER)] == [0, 4, 4]
    # A browser that is still signed in under the old address takes nothing that is meant for its next holder.
    Account(workspace).grant([ADDRESS], OWNER)
    assert roles_of(FIRST)[TEACHER].viewer.email == "new@example.org"
    assert list(roles_of(SECOND)) == [OWNER]


def test_someone_who_is_given_a_colleague_s_address_keeps_only_their_own(workspace, roles_of):
    Account(workspace).grant([OTHER], OWNER)
    accounts = roles_of(replace(FIRST, email=OTHER, signed_in=300))
    assert (list(accounts), accounts[TEACHER].viewer.email) == ([TEACHER], ADDRESS)


@pytest.mark.parametrize("keep_roles", [False, True])
def test_an_address_is_handed_over_without_its_work(workspace, roles_of, keep_roles):
    open_page = roles_of(FIRST)[TEACHER]
    assert Account(workspace).hand_over(ADDRESS, keep_roles=keep_roles) == 1
    for attempt in (lambda: roles_of(replace(FIRST, signed_in=300)), open_page.courses):
        with pytest.raises(ForbiddenError):
            attempt()
    assert list(roles_of(SECOND)) == [TEACHER] * keep_roles
    assert (work_of(workspace, ADDRESS), work_of(workspace, OTHER)) == (0, 4)
    assert grants.signed_name(workspace, SECOND) == f"Second ({ADDRESS})"
    # The work is still its author's, under any other address.
    assert roles_of(replace(FIRST, email="new@example.org", signed_in=400)) == {}
    assert work_of(workspace, "new@example.org") == 4


def test_a_mistaken_handing_over_is_taken_back_by_rebinding(workspace, roles_of):
    Account(workspace).hand_over(ADDRESS, keep_roles=True)
    Account(workspace).rebind(ADDRESS)
    assert (list(roles_of(FIRST)), work_of(workspace, ADDRESS)) == ([TEACHER], 4)


def test_a_restore_gives_no_work_to_an_address_s_next_holder(workspace, roles_of, tmp_path):
    back_up(workspace, tmp_path / "saved.zip")
    Account(workspace).hand_over(ADDRESS, keep_roles=True)
    roles_of(SECOND)
    restore(tmp_path / "saved.zip", workspace.folder, replace=True)
    assert (list(roles_of(SECOND)), work_of(workspace, ADDRESS), work_of(workspace, OTHER)) == (
        [TEACHER],
        0,
        4,
    )
    with pytest.raises(AddressTakenError):
        Server.open(restore(tmp_path / "saved.zip", tmp_path / "new").folder).accounts(SECOND)


def test_a_new_account_of_the_same_person_gets_everything_once(workspace, roles_of):
    assert Account(workspace).rebind(None) == 2
    assert list(roles_of(FIRST)) == [TEACHER]  # Their open tab does not spend it.
    assert (list(roles_of(SECOND)), work_of(workspace, ADDRESS)) == ([TEACHER], 4)
    with pytest.raises(AddressTakenError):
        roles_of(FIRST)


def test_a_rebinding_ends_when_the_present_account_signs_in_again(workspace, roles_of):
    Account(workspace).rebind(ADDRESS)
    roles_of(replace(FIRST, signed_in=time.time() + 1))
    with pytest.raises(AddressTakenError):
        roles_of(SECOND)


def test_only_another_owner_hands_an_address_over(workspace, roles_of):
    for attempt in (roles_of(FIRST)[TEACHER].hand_over, roles_of(FIRST)[TEACHER].rebind):
        with pytest.raises(ForbiddenError, match="whose an address is"):
            attempt(OTHER)
    Account(workspace).grant([ADDRESS], OWNER)
    with pytest.raises(UserError, match="another owner"):
        roles_of(FIRST)[OWNER].hand_over(ADDRESS)


@pytest.mark.parametrize("change", ["handed over", "new address"])
def test_a_training_that_is_under_way_stays_its_author_s(workspace, roles_of, monkeypatch, change):
    def train(*arguments, **options):
        if change == "handed over":
            Account(workspace).hand_over(ADDRESS, keep_roles=True)
        else:
            roles_of(replace(FIRST, email="new@example.org", signed_in=300))
        return real(*arguments, **options)

    real, course = trainer.train, now(workspace).course.key
    monkeypatch.setattr(trainer, "train", train)
    with workspace.writing() as db:
        jobs.record_job(db, "job", course, jobs.TRAIN, {"model": "best-lr"}, 1, ADDRESS)
    worker.work(workspace, "job")
    (run,) = now(workspace).runs.all()
    assert run.author.startswith(f"{ADDRESS}, until " if change == "handed over" else "new@example.org")


def test_slow_work_on_a_page_is_not_stored_under_an_address_that_has_passed_on(
    workspace, roles_of, monkeypatch
):
    def checked(*_):
        Account(workspace).hand_over(ADDRESS, keep_roles=True)

    course = now(workspace).course
    content = now(workspace).runs.download(run := now(workspace).runs.train_now(model="best-lr"))
    now(workspace).runs.delete(run)
    Account(workspace).grant([ADDRESS], RESEARCHER, course.key)
    monkeypatch.setattr("ktmodels.store.runs.require_sound", checked)
    with pytest.raises(ForbiddenError, match="has changed"):
        roles_of(FIRST)[RESEARCHER].open(course).runs.upload(content)
    assert now(workspace).runs.all() == []
