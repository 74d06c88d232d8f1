"""Who is looking at the dashboard, in which of their roles, and on what screen."""

import streamlit as st

from components.shell import selection, sign_in
from components.shell.text import heading, plain
from ktmodels.access.roles import ROLE_NAMES, ForbiddenError, Viewer
from ktmodels.services.account import Account
from ktmodels.services.server import Server

_ROLE, _LAST = "working_as", "last_viewer"


@st.cache_resource(show_spinner="Opening your courses…")
def _server() -> Server:
    server = Server.open()
    server.install_sample_once()
    return server


def viewer() -> Viewer:
    return account().viewer


def account() -> Account:
    """Ends the page for someone without a role. Read afresh, so a role taken back ends at the next click."""
    try:
        accounts, refusal = _server().accounts(sign_in.person()), None
    except ForbiddenError as error:
        accounts, refusal = {}, plain(error)
    wanted = st.session_state.get(_ROLE) or st.query_params.get("role", "")
    current = accounts.get(wanted) or next(iter(accounts.values()), None)
    _forget_on_loss(current.viewer if current else None)
    if current is None:
        heading("Mastery Lens", "")
        person = sign_in.person()
        st.info(
            refusal
            or f"You are signed in as {plain(person and person.email)}, but have no role here yet. "
            "Ask an owner of this server to give that address one, then reload this page."
        )
        st.stop()
    return current


def on_phone() -> bool:
    """Whether the window was that narrow when it was loaded. `server/page_script.js` sets the cookie."""
    return st.context.cookies.get("masterylens_narrow") == "1"


def offer_roles() -> None:
    """In the sidebar: the present role, and a choice where there are several."""
    current, roles = viewer(), list(_server().accounts(sign_in.person()))
    if len(roles) > 1:
        st.session_state[_ROLE] = current.role
        st.sidebar.selectbox("Working as", roles, format_func=ROLE_NAMES.__getitem__, key=_ROLE)
        # So that reloading a researcher's page in front of others shows no names.
        selection.choose("role", current.role)
    elif current.person:
        st.sidebar.caption(f"Your role: {ROLE_NAMES[current.role].lower()}")


def _forget_on_loss(current: Viewer | None) -> None:
    """Tables and receipts that the tab kept under one role must not show under another."""
    last = st.session_state.get(_LAST)
    if last and not (current and last.grants <= current.grants):
        for name in set(st.session_state) - {_ROLE}:
            del st.session_state[name]
    st.session_state[_LAST] = current
