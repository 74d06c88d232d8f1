"""Every table on a page, under headings that a person can read. Downloads keep the columns' own names."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

_CAPITALS = {"auc", "rmse", "mae", "ece", "cpu", "gpu", "eeg", "mb"}


def show(table: pd.DataFrame, columns: Mapping[str, Any] | None = None, **looks: Any) -> None:
    """`columns` is as Streamlit's `column_config`. Any column that it gives no label is headed by its name in words."""
    st.dataframe(
        table, column_config=with_headings(table, columns or {}), hide_index=True, placeholder="", **looks
    )


def with_headings(table: pd.DataFrame, columns: Mapping[str, Any]) -> dict[str, Any]:
    config = dict(columns)
    for name in map(str, table.columns):
        given = config.setdefault(name, {})
        if isinstance(given, dict) and given.get("label") is None:
            config[name] = given | {"label": _heading(name)}
    return config


def _heading(name: str) -> str:
    """`validation_auc` becomes "Validation AUC". A name with a capital in it is a heading already."""
    if not name.islower():
        return name
    words = " ".join(word.upper() if word in _CAPITALS else word for word in name.replace("_", " ").split())
    return words[0].upper() + words[1:]
