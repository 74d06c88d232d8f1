import httpx2
import pandas as pd
import pytest
from playwright.sync_api import expect

from ktmodels.access.accounts import rebind
from ktmodels.access.grants import grant, list_grants
from ktmodels.access.roles import AT_THE_MACHINE, OWNER
from ktmodels.services.sample import mark_sample_installed
from ktmodels.store.workspace import Workspace

FIRST, SECOND = "owner-a@example.org", "owner-b@example.org"


@pytest.fixture(scope="module")
def owned(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("owned"))
    mark_sample_installed(workspace)
    grant(workspace, AT_THE_MACHINE, [FIRST, SECOND], OWNER)
    return workspace


@pytest.fixture(scope="module")
def server(school, owned):
    with school(owned) as served:
        yield served


def assert_signed_out(page):
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    expect(page.locator("h1")).to_have_text("Mastery Lens")
    expect(page.get_by_test_id("stSidebar")).to_have_count(0)


def test_a_deep_link_shows_only_the_sign_in_screen_and_survives_signing_in(server):
    tab = server.stranger().open("class?names=hidden")
    assert_signed_out(tab.page)

    server.sign_in("Owner-A@Example.org", "Owner *A*", "class?names=hidden", tab=tab)
    assert tab.page.url.startswith(f"{server.address}/class?names=hidden")
    expect(tab.page.locator("h1")).to_have_text("Class")
    expect(tab.page.get_by_test_id("stSidebar")).to_contain_text("Owner *A*")
    tab.page.set_viewport_size({"width": 1366, "height": 600})
    expect(tab.page.get_by_role("button", name="Sign out")).to_be_in_viewport()
    lifetimes = {cookie["expires"] for cookie in tab.page.context.cookies(server.address)}
    assert lifetimes == {-1}, "cookies end with the browser"


def test_a_download_answers_only_the_browser_that_asked_for_it(server, tmp_path):
    (file := tmp_path / "quiz.csv").write_text("student,question,correct\ns1,q1,1\ns2,q1,\ns3,q1,0")
    first, second = server.sign_in(FIRST, path="data"), server.sign_in(SECOND)
    first.upload(file).sees("2 answers read, 1 row skipped")
    first.type("Name of the new course", "Maths").press("Import").sees("Imported into Maths")
    with first.page.expect_download() as download:
        first.page.get_by_role("button", name="Download this table").first.click()
    assert pd.read_csv(download.value.path())["line"].tolist() == [3]

    url = download.value.url
    assert second.page.request.get(url).status == 404
    assert httpx2.get(url, trust_env=False).status_code == 401
    again = first.page.request.get(url)
    assert (again.status, again.headers["cache-control"]) == (200, "no-store")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/_stcore/health", {}, 200),
        ("GET", "/_stcore/metrics", {}, 401),
        ("GET", "/_stcore/agent/openapi.json", {}, 401),
        ("GET", "/_stcore/bidi-components/graph_canvas/index.js", {}, 401),
        ("PUT", "/_stcore/upload_file/session/file", {}, 401),
        ("GET", "/", {"Host": "school.example"}, 421),
        ("GET", "/", {"Origin": "http://localhost:3000"}, 403),
    ],
)
def test_other_endpoints_do_not_answer_a_stranger(server, method, path, headers, status):
    assert (
        httpx2.request(method, server.address + path, headers=headers, trust_env=False).status_code == status
    )


def test_someone_without_a_role_cannot_upload(server):
    tab = server.sign_in("pupil@example.org")
    assert tab.page.request.put(f"{server.address}/_stcore/upload_file/session/file").status == 404


@pytest.mark.parametrize(("verified", "cause"), [(False, "has not verified"), (None, "does not say")])
def test_an_owners_address_opens_nothing_unless_the_provider_verified_it(server, verified, cause):
    tab = server.sign_in(FIRST, path="data", email_verified=verified).sees(cause)
    expect(tab.page.get_by_test_id("stSidebar")).to_have_count(0)
    assert tab.page.request.put(f"{server.address}/_stcore/upload_file/session/file").status == 401


def test_a_sign_in_that_fails_says_so(server):
    tab = server.stranger().open()
    tab.page.get_by_role("button", name="Sign in").click()
    tab.page.get_by_role("button", name="Cancel").click()
    assert_signed_out(tab.sees("did not finish").page)
    assert "failed" not in server.sign_in(FIRST, path="?sign_in_failed=1", tab=tab).page.url


def test_roles_stay_with_the_account_when_an_address_changes_hands(server, owned):
    address = "head@example.org"
    grant(owned, AT_THE_MACHINE, [address], OWNER)
    first = server.sign_in(address, path="people", sub="first").sees("Who has a role")
    second = server.sign_in(address, path="people", sub="second").sees("another account had that address")
    expect(second.page.get_by_text("Who has a role")).to_have_count(0)

    owner = server.sign_in(FIRST, path="people")
    owner.page.get_by_text("An address has a new holder").click()
    owner.type("Which address", address).page.get_by_text("who takes over its roles").click()
    owner.settle().press("Record this").sees("Handed over, with its 1 role")
    first.open("people").sees("has been handed over")
    second.open("people").sees("Who has a role")

    server.sign_in("renamed@example.org", path="people", sub="second").sees("Who has a role")
    assert list_grants(owned, AT_THE_MACHINE)["email"].tolist() == [FIRST, SECOND, "renamed@example.org"]


def test_a_wrong_address_for_the_provider_says_so_too(school, owned, server):
    with school(owned, server_metadata_url=f"{server.provider}/mistyped") as mistaken:
        tab = mistaken.stranger().open()
        tab.page.get_by_role("button", name="Sign in").click()
        assert_signed_out(tab.sees("did not finish").page)


def test_signing_out_closes_every_tab_and_leaves_nothing_for_the_next_person(server):
    tab, elsewhere = server.sign_in(FIRST, path="data"), server.sign_in(FIRST)
    forgotten = tab.page.context.new_page()
    forgotten.goto(f"{server.address}/data")
    expect(forgotten.locator("h1")).to_have_text("Data")
    old_cookies = tab.page.context.cookies(server.address)

    server.sign_out(tab)
    assert_signed_out(forgotten)
    tab.page.context.add_cookies(old_cookies)
    assert_signed_out(tab.open("data").page)
    expect(elsewhere.go("Data").page.locator("h1")).to_have_text("Data")
    expect(server.sign_in(SECOND, tab=tab).page.get_by_test_id("stSidebar")).to_contain_text(SECOND)


def test_a_tab_that_reconnects_without_its_sign_in_drops_its_page(server):
    tab = server.stranger()
    tab.page.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(...a) { super(...a); window.line = this } }"
    )
    server.sign_in(FIRST, path="data", tab=tab).page.context.clear_cookies()
    tab.page.evaluate("line.close()")
    assert_signed_out(tab.page)


def test_an_open_page_turns_into_the_sign_in_screen_when_its_time_is_up(school, owned, server):
    server.sign_in(FIRST)
    with school(owned, hours=30 / 3600, trusted_domains=["example.org"]) as other:
        # The same subject at another provider is another account.
        other.sign_in(FIRST, email_verified=None).sees("another account had that address")
        rebind(owned, AT_THE_MACHINE, FIRST)
        tab = other.sign_in(FIRST, path="data", email_verified=None)
        rebind(owned, AT_THE_MACHINE, FIRST)  # For the tests that come later.
        expect(tab.page.locator("h1")).to_have_text("Data")
        assert_signed_out(tab.page)
        assert tab.page.url.startswith(f"{other.address}/data")
