"""The guess at which column is which field, shown for the user to correct."""

import streamlit as st

from ktmodels.data.form import REQUIRED_COLUMNS
from ktmodels.data.readers import FIELDS, Sheet, guess_mapping

_ALWAYS_SHOWN = {*REQUIRED_COLUMNS, "timestamp", "concepts", "class", "score", "max_score"}
_LABELS = {"correct": "Result", "timestamp": "Date and time", "score": "Marks", "max_score": "Marks out of"}
_FIELDS_A_ROW = 4


def field_label(field: str) -> str:
    return _LABELS.get(field, field.replace("_", " ").capitalize())


def correct_mapping(sheet: Sheet, table: str, *, key: str) -> dict[str, str]:
    """The user's changes to the guess."""
    guess = guess_mapping(sheet, table)
    columns = ["", *sheet.cells.columns]
    main = [
        field for field in FIELDS[table] if table != "answers" or field in _ALWAYS_SHOWN or field in guess
    ]

    def choose(names: list[str]) -> dict[str, str]:
        slots = [slot for _ in range(0, len(names), _FIELDS_A_ROW) for slot in st.columns(_FIELDS_A_ROW)]
        return {
            field: slot.selectbox(
                field_label(field),
                columns,
                columns.index(guess.get(field, "")),
                lambda column: column or "(not in this file)",
                key=f"map_{key}_{field}",
            )
            for field, slot in zip(names, slots, strict=False)
        }

    with st.expander("Which column is which", expanded=table == "answers"):
        mapping = choose(main)
    if others := [field for field in FIELDS[table] if field not in main]:
        with st.expander("Further columns: hints, durations, affect and more"):
            mapping |= choose(others)
    return {field: column for field, column in mapping.items() if column != guess.get(field, "")}
