"""Decides once whether this server has sign-in, and refuses to start one that would be unsafe."""

import os
import sys
from functools import cache

import streamlit as st
from starlette.types import ASGIApp

from components.server.guards import LocalOnly, SignedInOnly
from ktmodels.access.sign_in import FILE_VARIABLE, SignIn, find_settings
from ktmodels.diagnostics import keep_data_out_of_logs
from ktmodels.errors import UserError
from ktmodels.services.server import Server

_guards: list[ASGIApp] = []


@cache
def settings() -> SignIn | None:
    """Read once, so that a file which is removed or broken later can't switch sign-in off."""
    return find_settings(os.environ.get(FILE_VARIABLE), st.get_option("secrets.files"))


def check() -> None:
    """Call it after `st.App(...)`, which tells Streamlit where our config.toml is."""
    keep_data_out_of_logs()
    try:
        if sign_in := settings():
            _check_options()
            st.secrets.load_if_toml_exists()  # Or the merge would hide all other secrets.
            st.secrets.merge_programmatic_secrets({"auth": sign_in.auth})
        else:
            host = st.get_option("server.address")
            Server.open().check_without_sign_in(host, os.environ.get(FILE_VARIABLE))
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    Server.unopened().warm_up()  # `masterylens serve` has done it already, before it opened the port.


def _check_options() -> None:
    for option, harm in {
        "server.trustedUserHeaders": "lets a request name its own user",
        "server.baseUrlPath": "shares the sign-in with whatever else is on that host",
    }.items():
        if st.get_option(option):
            raise UserError(f"Streamlit's option {option} {harm}. Remove it.")


def guard(app: ASGIApp) -> ASGIApp:
    """The middleware."""
    sign_in = settings()
    _guards.append(SignedInOnly(app, sign_in, Server.unopened()) if sign_in else LocalOnly(app))
    return _guards[-1]


def is_guarded() -> bool:
    """False if Streamlit was started on a page, and so without app.py."""
    return bool(_guards)
