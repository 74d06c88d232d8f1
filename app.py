"""The dashboard's navigation. Start it with `masterylens`, or `streamlit run app.py` in a checkout."""

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from components import destinations, selection, text
from ktmodels.errors import UserError


def main() -> None:
    st.set_page_config(page_title="Mastery Lens", page_icon=destinations.ICON, layout="wide")
    st.html("<style>.stMainBlockContainer {padding: 2.5rem 2.5rem 4rem}</style>")
    page = st.navigation(destinations.by_group(), expanded=True)
    try:
        selection.follow_url()
        page.run()
    except UserError as error:
        text.show_error(error)


# Streamlit checks the Host of its WebSocket only; this covers pages, uploads and downloads too.
app = st.App(main, middleware=[Middleware(TrustedHostMiddleware, st.get_option("server.allowedHosts"))])
