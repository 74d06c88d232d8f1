"""Long lists, a page at a time."""

import math

import streamlit as st


def page_of(count: int, size: int, noun: str) -> slice:
    if count <= size:
        return slice(count)
    with st.container(horizontal=True, vertical_alignment="center"):
        page = st.pagination(math.ceil(count / size), key=f"page_{noun}_{count}")
        start = (page - 1) * size
        st.caption(f"{noun} {start + 1:,} to {min(start + size, count):,} of {count:,}")
    return slice(start, start + size)
