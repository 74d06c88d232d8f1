"""The course, class, student, run, case, map and hiding of names, which stay selected across pages, in the URL."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

# Teachers' pages follow "run", which the Models page picks. Each other research page needs a run of its own kind, so
# this holds the last few that were picked anywhere, the latest first, and a page takes the first that it can show.
RESEARCH_RUN = "research_run"
_RUNS_KEPT = 8
_OF_A_COURSE = ("class", "student", "run", RESEARCH_RUN, "study", "case", "load_run", "loop", "kind")
_NAMES = ("course", *_OF_A_COURSE, "names", "role", "map", "colour")
# Back brings an older URL, which must not undo what has been done on the research pages since.
_WORK = (RESEARCH_RUN, "study", "case", "load_run", "loop", "kind", "map", "colour")


def chosen(name: str) -> str | None:
    return st.session_state.get("selection", {}).get(name)


def choose(name: str, key: str | None) -> None:
    if key and name in ("run", RESEARCH_RUN):
        _remember(RESEARCH_RUN, ".".join(list(dict.fromkeys([key, *_keys(RESEARCH_RUN)]))[:_RUNS_KEPT]))
    if name != RESEARCH_RUN:
        _remember(name, key)
    _write_url()


def follow_url() -> None:
    """Take up a link's keys, and put back those that moving between pages drops."""
    linked = st.query_params.to_dict()
    if chosen("course") and linked.get("course", chosen("course")) == chosen("course"):
        linked = {name: key for name, key in linked.items() if name not in _WORK}
    for name in _NAMES:
        _remember(name, linked.get(name, chosen(name)))
    _write_url()


def pick(
    name: str,
    label: str,
    labels: Mapping[str, str],
    default: str | None = None,
    *,
    on_change: Callable[[], None] = lambda: None,
    **looks: Any,
) -> str:
    """A select box over opaque keys, bound to the selection."""

    def changed() -> None:
        choose(name, st.session_state[widget])
        on_change()

    key = next((key for key in _keys(name) if key in labels), default or next(iter(labels)))
    widget = f"pick_{name}"
    st.session_state[widget] = key
    st.selectbox(
        label,
        list(labels),
        format_func=labels.__getitem__,
        key=widget,
        on_change=changed,
        **looks,
    )
    return key


def _keys(name: str) -> list[str]:
    return keys.split(".") if (keys := chosen(name)) else []


def _remember(name: str, key: str | None) -> None:
    selection = st.session_state.setdefault("selection", {})
    if name == "course" and selection.get(name) not in (None, key):
        selection.update(dict.fromkeys(_OF_A_COURSE))
    selection[name] = key


def _write_url() -> None:
    present = st.query_params.to_dict()
    wanted = {name: key for name, key in (present | st.session_state["selection"]).items() if key is not None}
    if wanted != present:
        st.query_params.from_dict(wanted)
