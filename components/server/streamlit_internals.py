"""Every name that the dashboard takes from Streamlit's private modules.

They may move in any release, so pyproject.toml pins Streamlit's minor version. Check this file and
page_script.js when raising it.
"""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from streamlit import delta_generator
from streamlit.auth_util import get_cookie_with_chunks
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.scriptrunner.script_runner import ScriptRunner
from streamlit.runtime.state.safe_session_state import SafeSessionState
from streamlit.runtime.uploaded_file_manager import UploadedFile
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

__all__ = [
    "PLOTLY_SCRIPT",
    "USER_COOKIE_NAME",
    "AuthRedirect",
    "ForwardMsg",
    "UploadedFile",
    "decode_signed_value",
    "get_cookie_with_chunks",
    "let_callbacks_finish",
    "skip_console_check",
]

_SCRIPTS = Path(delta_generator.__file__).with_name("static") / "static" / "js"
PLOTLY_SCRIPT = next((f"/static/js/{path.name}" for path in _SCRIPTS.glob("PlotlyChart.*.js")), "")


def skip_console_check() -> None:
    """Streamlit's first element asks whether this is a console, which looks up the file of every loaded module."""
    delta_generator._use_warning_has_been_displayed = True


@cache
def let_callbacks_finish() -> None:
    """Keep a run from giving way to the next until its callbacks have saved what was clicked.

    Streamlit abandons them as soon as the browser sends anything else, which a table does by itself after an edit.
    `runner.fastReruns` must be off, or the next run starts beside them.
    """
    thread = threading.local()
    run_callbacks = SafeSessionState.on_script_will_rerun
    give_way = ScriptRunner._maybe_handle_execution_control_request

    def run_all_callbacks(*arguments: Any, **options: Any) -> None:
        thread.in_callbacks = True
        try:
            run_callbacks(*arguments, **options)
        finally:
            thread.in_callbacks = False

    def give_way_outside_callbacks(self: ScriptRunner) -> None:
        if not getattr(thread, "in_callbacks", False):
            give_way(self)

    SafeSessionState.on_script_will_rerun = run_all_callbacks  # type: ignore[method-assign]
    ScriptRunner._maybe_handle_execution_control_request = give_way_outside_callbacks  # type: ignore[method-assign]
