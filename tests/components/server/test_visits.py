import json
import os
import time

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.web.server.starlette.starlette_app_utils import create_signed_value

from components.server.visits import Visit, Visits
from harness.sign_in_settings import AUTH, ORIGIN
from ktmodels.access.sign_in import parse_settings
from ktmodels.services.server import Server


def cookies(hours_ago=0, secret=AUTH["cookie_secret"], **claims):
    usual = {"email": "teacher-a@example.org", "email_verified": True, "origin": ORIGIN}
    usual |= {"iss": "https://provider.example.org", "sub": "1"}
    value = json.dumps(usual | {"iat": time.time() - hours_ago * 3600} | claims)
    return {"_streamlit_user": create_signed_value(secret, "_streamlit_user", value).decode()}


@pytest.fixture
def visits(workspace):
    return Visits(parse_settings(AUTH), Server(workspace))


def test_a_sign_in_lasts_its_hours_from_when_the_provider_issued_it(visits):
    assert visits.current(cookies(7)).seconds_left == pytest.approx(3600, abs=60)
    assert visits.current(cookies(8.01)) is None


def test_a_cookie_counts_only_with_this_servers_secret_and_origin_and_a_verified_address(visits):
    assert visits.current(cookies()).vouched
    assert visits.current({}) is None
    assert visits.current(cookies(secret="the one before it was changed")) is None
    assert not visits.current(cookies(origin="https://other.example.org")).vouched
    assert not visits.current(cookies(email_verified=False)).vouched


def test_signing_out_ends_that_browsers_sign_in_alone_also_after_a_restart(visits, workspace):
    at_school, at_home = cookies(1), cookies(2)
    visits.sign_out(at_school)
    for server in (visits, Visits(parse_settings(AUTH), Server(workspace))):
        assert server.current(at_home)
        assert server.current(at_school) is None


def test_a_sign_out_is_kept_while_its_cookie_could_count(visits, workspace):
    for days_ago in (31, 29, 0):
        earlier = set(workspace.folder.glob("sign-outs/*"))
        visits.sign_out(cookies(name=f"{days_ago}"))
        (mark,) = set(workspace.folder.glob("sign-outs/*")) - earlier
        os.utime(mark, (time.time() - days_ago * 86400,) * 2)
    assert len(list(workspace.folder.glob("sign-outs/*"))) == 2


def test_only_buttons_images_and_uploaders_are_offers():
    visit = Visit(vouched=True, ends_at=0)

    def show(**element):
        visit.note_offers(ForwardMsg(delta={"new_element": element}))

    show(download_button={"url": "/media/table.csv"})
    show(imgs={"imgs": [{"url": "/media/picture.png"}]})
    show(text={"body": "/media/typed.csv"})
    assert visit.downloads == {"/media/table.csv", "/media/picture.png"}
    assert not visit.may_upload
    show(file_uploader={"label": "Files"})
    assert visit.may_upload
