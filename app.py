"""The dashboard's navigation. Start it with `masterylens`, or `streamlit run app.py` in a checkout."""

import streamlit as st
from starlette.middleware import Middleware

from components.server import start
from components.server.page_script import WithScript
from components.server.streamlit_internals import let_callbacks_finish, skip_console_check
from components.shell import navigation, selection, sign_in, text, viewing
from ktmodels.errors import UserError


def main() -> None:
    st.set_page_config(
        page_title="Mastery Lens", page_icon=navigation.ICON, layout="wide", initial_sidebar_state=210
    )
    st.html(navigation.STYLE)
    person = sign_in.person()
    sign_in.show_account(person)
    try:
        page = st.navigation(navigation.by_group(viewing.viewer()), expanded=True)
        selection.follow_url()
        viewing.offer_roles()
        page.run()
    except UserError as error:
        text.show_error(error)


app = st.App(main, middleware=[Middleware(start.guard), Middleware(WithScript)])
start.check()
let_callbacks_finish()
skip_console_check()
