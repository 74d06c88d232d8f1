"""What Models and Compare share: tabs, forms that keep what was entered, and naming and deleting."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from typing import Any

import streamlit as st

from components.shell import selection
from components.shell.text import plain, show_error
from components.widgets.editing import attempt, edits_saved, saving, when_pressed
from ktmodels.errors import UserError
from ktmodels.models.registry import READING_TEXT
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import LONGEST_NAME, Damaged, StoredRun, StoredStudy


def tabs(page: str, titles: Sequence[str], first: str) -> Sequence[Any]:
    """Only the one that is `open` needs drawing. A visit, or another course, starts on `first`."""
    key = f"tabs_{page}_{selection.chosen('course')}"
    st.session_state[key] = (
        st.session_state.pop(f"next_tabs_{page}", None) or st.session_state.get(key) or first
    )
    return st.tabs(titles, key=key, on_change="rerun")


def open_tab(page: str, title: str) -> None:
    """When the `page`'s tabs are next drawn."""
    st.session_state[f"next_tabs_{page}"] = title


class Draft:
    """A form whose entries are stored for this viewer and course as they are made, so that a reload loses none."""

    def __init__(self, gateway: Gateway, form: str) -> None:
        self._gateway, self._form, self._saved = gateway, form, gateway.runs.draft(form)
        self._defaults: dict[str, Any] = {}

    def field(self, name: str, default: Any, among: Collection[Any] | None = None) -> dict[str, Any]:
        """The `key` and `on_change` of a widget without a value. An entry no longer `among` its options lapses."""
        key, self._defaults[name] = self._key(name), default
        if key not in st.session_state:
            saved = self._saved.get(name, default)
            if among is not None and isinstance(saved, list):
                saved = [each for each in saved if each in among]
            elif among is not None and saved not in among:
                saved = default
            st.session_state[key] = saved
        return {"key": key, "on_change": when_pressed(lambda: self.set(name, st.session_state[key]))}

    def day_field(self, name: str, first: date, last: date) -> dict[str, Any]:
        """As `field`, for a day from `first` to `last`, or none."""
        if isinstance(saved := self._saved.get(name), str):
            self._saved[name] = day if first <= (day := date.fromisoformat(saved)) <= last else None
        return self.field(name, None)

    def set(self, name: str, value: object) -> None:
        st.session_state[self._key(name)] = value
        if name in self._defaults and value == self._defaults[name]:
            self._gateway.runs.save_draft(self._form, {}, [name])
        else:
            self._gateway.runs.save_draft(
                self._form, {name: value.isoformat() if isinstance(value, date) else value}
            )

    def value(self, name: str) -> Any:
        """In a callback too, which may run before that of a box that the same click left."""
        return st.session_state.get(self._key(name), self._saved.get(name, self._defaults.get(name)))

    def edited(self, prefix: str = "") -> dict[str, Any]:
        """The entries that are not defaults and whose names start with `prefix`, less that, whether drawn or not."""
        names = [name for name in {**self._saved, **self._defaults} if name.startswith(prefix)]
        return {
            name.removeprefix(prefix): self.value(name)
            for name in names
            if name not in self._defaults or self.value(name) != self._defaults[name]
        }

    def reset_button(self, prefix: str = "") -> None:
        def reset() -> None:
            names = [prefix + name for name in self.edited(prefix)]
            self._gateway.runs.save_draft(self._form, {}, names)
            st.session_state.update(
                {self._key(name): self._defaults[name] for name in names if name in self._defaults}
            )

        if self.edited(prefix):
            st.button(
                "Back to the defaults", self._key("reset"), on_click=when_pressed(reset), type="tertiary"
            )

    def _key(self, name: str) -> str:
        return f"draft_{self._form}_{self._gateway.course.key}_{self._gateway.anonymous}_{name}"


def offer_encoder(gateway: Gateway, models: Sequence[str], encoder: str | None = None) -> None:
    """Where one of the `models` would read the course's text but can't, ask before anything is downloaded."""
    readers, syllabus = [model for model in models if model in READING_TEXT], gateway.syllabus
    if not readers or not (syllabus.questions["text"].any() or syllabus.concepts["description"].any()):
        return
    try:
        size = gateway.runs.encoder_download(encoder)
    except UserError as error:
        show_error(error)
        return
    if not size:
        return
    from ktmodels.llm.downloads import size_in_words  # Slow to import.

    lack = f"The text encoder is not on this computer, so {' and '.join(readers)} will train without the course's text."
    if not gateway.viewer.is_owner:
        st.info(f"{lack} An owner can download it here ({size_in_words(size)}).")
        return
    st.info(f"{lack} It comes from huggingface.co and runs here: no text or student data is sent.")
    if st.button(f"Download the encoder ({size_in_words(size)})", icon=":material/download:"):
        with attempt("The encoder is here."), st.spinner("Downloading the encoder…"):
            gateway.runs.fetch_encoder(encoder)


def name_button(kept: StoredRun | StoredStudy, noun: str, rename: Callable[[str], None]) -> None:
    key = f"name_{kept.key}_{edits_saved()}"
    with (
        st.popover("Rename" if kept.name else "Name", icon=":material/edit:", key=f"popover_{key}"),
        st.form(f"form_{key}", border=False),
    ):
        st.text_input(
            f"What to call this {noun}",
            kept.name,
            key=key,
            max_chars=LONGEST_NAME,
            help="Colleagues see it, and figures carry it.",
        )
        st.form_submit_button("Save the name", on_click=saving(rename, key, done="Saved."))


def show_damaged(
    gateway: Gateway, damaged: Iterable[Damaged], offer_deleting: Callable[[Damaged], None]
) -> None:
    for each in damaged:
        with st.container(horizontal=True, vertical_alignment="center"):
            show_error(each.fault)
            if gateway.may_discard(each.author):
                offer_deleting(each)


def delete_button(
    kept: StoredRun | Damaged | StoredStudy, noun: str, delete: Callable[[], None], loses: str
) -> None:
    label = f"Delete the damaged {noun}" if isinstance(kept, Damaged) else "Delete"
    with st.popover(label, icon=":material/delete:", key=f"delete_{kept.key}"):
        st.markdown(f"{plain(loses)} This can't be undone.")
        deleting = saving(delete, done=f"The {noun} is deleted.")
        st.button(f"Delete this {noun}", f"deleting_{kept.key}", on_click=deleting, type="primary")
