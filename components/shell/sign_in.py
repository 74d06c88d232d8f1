"""Who is looking: the sign-in screen, and the name in the sidebar."""

from typing import NoReturn

import streamlit as st

from components.server import start
from components.server.round_trip import FAILED
from components.shell import text
from ktmodels.access.roles import Person
from ktmodels.access.sign_in import SignIn, vouched_person
from ktmodels.errors import UserError

# On a laptop the list of pages would push "Sign out" below the edge of the screen.
_PINNED = """<style>
[data-testid="stSidebarContent"], [data-testid="stSidebarUserContent"] {background: inherit}
[data-testid="stSidebarUserContent"] {position: sticky; bottom: 0; padding: 0.75rem 0; border-top: 1px solid #8885}
[data-testid="stSidebarNavSeparator"] {border: none}
</style>"""


def person() -> Person | None:
    """None on a server without sign-in, whose one user is its owner. For anyone not signed in, the script ends."""
    if not start.is_guarded():
        text.show_error("A page can't be served by itself. Start the dashboard with the command: masterylens")
        st.stop()
    settings = start.settings()
    if settings is None:
        return None
    if not st.user.get("is_logged_in"):
        _stop_to_sign_in(settings)
    try:
        return vouched_person(st.user, settings.trusted_domains)
    except UserError as error:
        with _card():
            text.show_error(error)
            _sign_out_button()
        st.stop()


def show_account(signed_in: Person | None) -> None:
    if signed_in:
        st.html(_PINNED)
        with st.sidebar.container(
            horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
        ):
            st.text(signed_in.name, help=text.plain(signed_in.email))
            _sign_out_button()


def _stop_to_sign_in(settings: SignIn) -> NoReturn:
    with _card():
        if FAILED in st.query_params:
            text.show_error(
                "Signing in did not finish. Try again. If it keeps failing, whoever runs this dashboard will "
                "find the reason in the server's log."
            )
        st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:")
        st.caption(
            f"Use your school account. You stay signed in for {settings.hours:g} "
            f"{'hour' if settings.hours == 1 else 'hours'} at most. On a shared computer, sign out when you leave."
        )
    st.stop()


def _card() -> st.delta_generator.DeltaGenerator:
    centre = st.container(horizontal_alignment="center")
    centre.space("xlarge")
    card = centre.container(border=True, width=480)
    with card:
        st.title("Mastery Lens", anchor=False)
        st.markdown("Who has mastered what, how sure that is, and what to teach next.")
    return card


def _sign_out_button() -> None:
    st.button("Sign out", on_click=st.logout, icon=":material/logout:")
