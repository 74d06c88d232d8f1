"""Changes to what people share, made so that nobody's click or typing is lost when someone else acts first.

Streamlit draws a page afresh before it reports a click, and drops the click if its button has gone by then. So each
change is made in a callback, which runs first and carries what its user saw.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from components.shell.text import plain, show_error
from components.widgets.tables import with_headings
from ktmodels.errors import UserError
from ktmodels.services.values import Edit
from ktmodels.wording import listed

Edits = dict[tuple[str, str], Edit]


def saving(change: Callable[..., object], *inputs: str, done: str = "") -> Callable[[], None]:
    """Return a callback that calls `change` with the values of the widgets that have the keys `inputs`.

    They are read at the click, since what was typed just before it has not been through the page yet.
    """

    def save() -> None:
        change(*(st.session_state.get(key) for key in inputs))
        start_afresh()
        if done:
            confirm(done)

    return when_pressed(save)


@contextmanager
def attempt(done: str = "") -> Iterator[None]:
    """Around a change in the page itself. Only for a button that nobody else's change can take away."""
    try:
        yield
    except UserError as error:
        show_error(error)
    else:
        start_afresh()
        if done:
            st.toast(done, icon=":material/check:")
        st.rerun()


def when_pressed(change: Callable[[], object]) -> Callable[[], None]:
    """For a widget's callback, which runs before the page and outside its handling of errors."""

    def callback() -> None:
        try:
            change()
        except UserError as error:
            refuse(error)

    return callback


def edits_saved() -> int:
    """For the key of a widget that should start afresh after each save."""
    return st.session_state.get("edits_saved", 0)


def start_afresh() -> None:
    """Give new keys to the widgets that go by `edits_saved`."""
    st.session_state["edits_saved"] = edits_saved() + 1


def confirm(message: str) -> None:
    st.toast(plain(message), icon=":material/check:")


def explain(message: str) -> None:
    """Like `refuse`, for a change that was made but has not had the effect that one would expect."""
    st.bottom.info(plain(message), icon=":material/info:")


def refuse(error: UserError | str) -> None:
    """At the foot of the window, which is in view wherever the button was, and moves nothing on the page."""
    with st.bottom:
        show_error(error)


@dataclass
class _Grid:
    shown: pd.DataFrame
    turn: int = 0
    saved: dict[tuple[str, str], str] = field(default_factory=dict)
    in_use: bool = False


def saving_grid(
    table: pd.DataFrame,
    save: Callable[[Edits], object],
    *,
    key: str,
    editable: Sequence[str],
    columns: Mapping[str, Any],
    rows: pd.Index | None = None,
) -> pd.Index:
    """Show these `rows` of the `table`, or all, and `save` each edit as it is made, by index value and column.

    From the first edit on, the rows hold still, whatever others add or decide. Returns the rows that are shown.
    """
    fresh = table.loc[table.index if rows is None else rows, list(columns)]
    grid: _Grid = st.session_state.setdefault(f"grid_{key}", _Grid(fresh))
    if not grid.shown.index.isin(table.index).all():
        grid.turn += 1  # What was deleted must not stay in view.
    widget = f"grid_{key}_{edits_saved()}_{grid.turn}"
    if grid.in_use and widget in st.session_state:
        grid.shown = table.loc[grid.shown.index, list(columns)]
    else:
        grid.shown, grid.saved, grid.in_use = fresh, {}, False

    def edited() -> None:
        # The widget reports all edits since it was first drawn, by position.
        cells = {
            (grid.shown.index[int(place)], column): _as_text(value)
            for place, row in st.session_state[widget]["edited_rows"].items()
            for column, value in row.items()
        }
        edits = {
            cell: Edit(grid.saved.get(cell, _as_text(grid.shown.at[cell])), text)
            for cell, text in cells.items()
        }
        grid.saved, grid.in_use = cells, True
        if edits := {cell: edit for cell, edit in edits.items() if edit.seen != edit.wanted}:
            try:
                save(edits)
            except UserError as error:
                typed = listed(filter(None, (edit.wanted for edit in edits.values())), most=5)
                refuse(f"{error} You had entered {typed}." if typed else error)
                grid.turn += 1
            else:
                confirm("Saved.")

    st.data_editor(
        grid.shown,
        key=widget,
        on_change=edited,
        hide_index=True,
        column_config=with_headings(grid.shown, columns),
        disabled=[column for column in columns if column not in editable],
        placeholder="",
    )
    return grid.shown.index


def selectable_rows(
    table: pd.DataFrame, *, key: str, columns: Mapping[str, Any], several: bool = False
) -> Callable[[], pd.DataFrame]:
    """Show these `columns` of the `table`, and return a function that gives the selected rows, also in a callback.

    While any is selected the table holds still, so that someone else's change can't shift rows under the ticks.
    """
    widget = f"rows_{key}_{edits_saved()}"

    def places() -> list[int]:
        return st.session_state[widget]["selection"]["rows"] if widget in st.session_state else []

    if not places():
        st.session_state[f"rows_{key}"] = table
    shown = st.session_state[f"rows_{key}"]
    st.dataframe(
        shown[list(columns)],
        key=widget,
        hide_index=True,
        column_config=with_headings(shown[list(columns)], columns),
        placeholder="",
        on_select="rerun",
        selection_mode="multi-row" if several else "single-row",
    )
    return lambda: shown.iloc[places()]


def _as_text(cell: object) -> str:
    return "" if pd.isna(cell) else str(cell)
