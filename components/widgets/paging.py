"""Long lists, a page at a time."""

import math

import streamlit as st

from components.shell import viewing


def page_of(count: int, size: int, noun: str) -> slice:
    if count <= size:
        return slice(count)
    with st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
        page = st.pagination(
            math.ceil(count / size),
            max_visible_pages=1 if viewing.on_phone() else 7,
            key=f"page_{noun}_{count}",
        )
        start = (page - 1) * size
        st.caption(f"{noun} {start + 1:,} to {min(start + size, count):,} of {count:,}", width="content")
    return slice(start, start + size)


def show_first(lines: list[str], in_view: int, *, key: str) -> None:
    """Lines of Markdown. The rest are a click away."""
    st.markdown("  \n".join(lines[:in_view]))
    if len(lines) > in_view:
        more = st.expander(
            f"{len(lines) - in_view:,} more", type="compact", key=f"more_{key}", on_change="rerun"
        )
        if more.open:
            more.markdown("  \n".join(lines[in_view:]))
