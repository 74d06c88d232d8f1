"""One uploaded file: its format, any questions about it, and a preview of what will be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from components.data import hidden_names, sheet_view
from components.data.hidden_names import Discretion
from components.server.streamlit_internals import UploadedFile
from components.shell.text import plain, show_error
from components.widgets import tables
from ktmodels.data.form import REQUIRED_COLUMNS
from ktmodels.data.readers import (
    FIELDS,
    FORMAT_NAMES,
    Picture,
    Reading,
    ReadOptions,
    Sheet,
    Source,
    guess_mapping,
    guess_table,
    is_laid_out,
    read_sheet,
)
from ktmodels.data.readers.options import IGNORE, TEACHER_SHEET
from ktmodels.data.zones import likely_zone, zone_named
from ktmodels.errors import AmbiguityError, UserError
from ktmodels.insights.teaching.overview import describe_answers
from ktmodels.services.data import read_upload
from ktmodels.wording import counted

_ALWAYS_SHOWN = {*REQUIRED_COLUMNS, "timestamp", "concepts", "class", "score", "max_score"}
_LABELS = {"correct": "Result", "timestamp": "Date and time", "score": "Marks", "max_score": "Marks out of"}
_FIELDS_A_ROW = 4


def field_label(field: str) -> str:
    return _LABELS.get(field, field.replace("_", " ").capitalize())


def correct_mapping(sheet: Sheet, table: str, *, key: str) -> dict[str, str]:
    """The user's changes to the guess."""
    guess = guess_mapping(sheet, table)
    main = [
        field for field in FIELDS[table] if table != "answers" or field in _ALWAYS_SHOWN or field in guess
    ]

    shown = {"": "(not in this file)"} | hidden_names.headings(sheet)

    def choose(names: list[str]) -> dict[str, str]:
        slots = [slot for _ in range(0, len(names), _FIELDS_A_ROW) for slot in st.columns(_FIELDS_A_ROW)]
        return {
            field: hidden_names.choice(
                slot.selectbox, field_label(field), shown, guess.get(field, ""), key=f"map_{key}_{field}"
            )
            for field, slot in zip(names, slots, strict=False)
        }

    with st.expander("Which column is which", expanded=table == "answers"):
        mapping = choose(main)
    if others := [field for field in FIELDS[table] if field not in main]:
        with st.expander("Further columns: hints, durations, affect and more"):
            mapping |= choose(others)
    return {field: column for field, column in mapping.items() if column != guess.get(field, "")}


_HOLDS = {
    "answers": "Answers",
    "questions": "Questions",
    "concepts": "Concepts",
    "edges": "Edges between concepts",
    "students": "A list of students",
}
_ENCODINGS = {
    "utf-8": "Any language (UTF-8)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1253": "Greek",
    "cp1251": "Cyrillic",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "shift_jis": "Japanese",
    "euc-jp": "Japanese (EUC-JP)",
    "euc-kr": "Korean",
    "mac-roman": "Western European (old Mac)",
    "utf-16-le": "UTF-16",
}
_PREVIEW_ROWS = 5


def review(upload: UploadedFile, discretion: Discretion, remembered: Sequence[str] = ()) -> Reading | None:
    """None until the file can be read. `remembered` has the layouts that were corrected in the course before."""
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            title = st.empty()
            differently = st.toggle("Read it differently", key=f"differently_{upload.file_id}")
        options, table = _overrides(upload) if differently else (ReadOptions(), None)
        questions, view = st.container(), st.container()
        with questions:
            result, options, table = _settle(
                upload, discretion, replace(options, remembered=tuple(remembered)), table
            )
        badge = f" :blue-badge[{plain(result.format)}]" if isinstance(result, Reading) else ""
        title.markdown(f"**{plain(discretion.shown(upload.name))}**{badge}")
        with view:
            _show_sheet(upload, table, options, result)
        if isinstance(result, Reading):
            result = _read(upload.file_id, table, _details(result, options, key=upload.file_id), upload)
        if isinstance(result, Reading):
            _preview(result, discretion)
            return result
        if result is not None:
            with questions:
                show_error(discretion.shown(result))
        return None


def _settle(
    upload: UploadedFile, discretion: Discretion, options: ReadOptions, table: str | None
) -> tuple[Reading | UserError | None, ReadOptions, str | None]:
    """Each turn reads with the replies so far, and draws at most one more question. None awaits a reply."""
    key, asked = upload.file_id, set[str]()
    while True:
        sheet_key = _sheet_key(upload, options)
        is_own = st.session_state.get(f"own_parts_{sheet_key}")
        changed = replace(options, format=TEACHER_SHEET) if is_own else options
        changed = sheet_view.changes_to(sheet_key).applied(changed)
        result = _read(key, table, changed, upload)
        option = result.option if isinstance(result, AmbiguityError) else None
        if option and option not in {"mapping", *asked}:
            asked.add(option)
            if (reply := ask(result, discretion, key=f"{option}_{key}")) is None:
                return None, changed, table
            options = replace(options, **{option: reply})
        elif (
            "mapping" not in asked
            and _may_need_mapping(result)
            and (sheet := _sheet(key, options.sheet, options.encoding, upload))
            and not _is_laid_out(key, table, changed, sheet)
        ):
            asked.add("mapping")
            table = table or _choose_table(sheet, key=f"holds_{key}")
            mapping = correct_mapping(sheet, table, key=f"{key}_{options.sheet}_{table}")
            options = replace(options, mapping={**options.mapping, **mapping})
        else:
            return result, changed, table


def _show_sheet(
    upload: UploadedFile, table: str | None, options: ReadOptions, result: Reading | UserError | None
) -> None:
    sheet, key = _sheet(upload.file_id, options.sheet, options.encoding, upload), _sheet_key(upload, options)
    reading = result if isinstance(result, Reading) else None
    # Some formats, such as xAPI, are no tables.
    is_own = sheet is not None and _is_laid_out(upload.file_id, table, options, sheet)
    if sheet is None or (reading and not is_own and reading.columns.keys().isdisjoint(sheet.cells)):
        return
    picture = _laid_out(upload.file_id, options, sheet) if is_own else Picture.of_reading(sheet, reading)
    if isinstance(picture, Picture):
        sheet_view.show_sheet(picture.without_students() if hidden_names.are_hidden() else picture, key=key)
    else:
        st.button("Undo my changes", key=f"again_{key}", on_click=sheet_view.changes_to(key).start_again)
    if table in (None, "answers") and (not is_own or st.session_state.get(f"own_parts_{key}")):
        st.toggle(
            "Choose the parts myself",
            key=f"own_parts_{key}",
            on_change=sheet_view.changes_to(key).start_again,
            help="For any sheet that has students down one side and questions along the other.",
        )


def _sheet_key(upload: UploadedFile, options: ReadOptions) -> str:
    return f"{upload.file_id}-{(options.sheet or '').encode().hex()}"


def ask(question: Any, discretion: Discretion, *, key: str) -> Any:
    """Put an AmbiguityError's question. Nothing is chosen in advance: a default would be a silent guess."""
    label = f":orange-badge[Please check] {plain(discretion.shown(question))}"
    if question.choices:
        choices = question.choices
        shown = _sheet_names(choices) if question.option == "sheet" else choices
        labels = {value: plain(discretion.shown(text)) for value, text in shown.items()}
        if len({*labels.values()}) < len(labels):  # Streamlit tells choices apart by their labels.
            labels = {value: f"{text} ({place})" for place, (value, text) in enumerate(labels.items(), 1)}
            label += " Show names to read the choices."
        return hidden_names.choice(st.radio, label, labels, None, key=key)
    return st.number_input(label, min_value=0.01, value=None, key=key)


def _sheet_names(labels: Mapping[str, str]) -> Mapping[str, str]:
    """A workbook may have a sheet for each student, and an archive a file."""
    if not hidden_names.are_hidden():
        return labels
    return {
        title: f"Number {place}{label.removeprefix(title) if label.startswith(title) else ''}"
        for place, (title, label) in enumerate(labels.items(), 1)
    }


# Errors are returned so that they are cached too: a large file is not read again at each click.
@st.cache_resource(scope="session", max_entries=32, show_spinner="Reading…")
def _read(
    file_id: str, table: str | None, options: ReadOptions, _upload: UploadedFile
) -> Reading | UserError:
    try:
        return read_upload(Source(_upload.name, _upload.getvalue()), options, table=table)
    except UserError as error:
        return error


@st.cache_resource(scope="session", max_entries=16, show_spinner="Reading…")
def _sheet(file_id: str, title: str | None, encoding: str | None, _upload: UploadedFile) -> Sheet | None:
    try:
        return read_sheet(
            Source(_upload.name, _upload.getvalue()), ReadOptions(sheet=title, encoding=encoding)
        )
    except UserError:
        return None


@st.cache_resource(scope="session", max_entries=32, show_spinner=False)
def _is_laid_out(file_id: str, table: str | None, options: ReadOptions, _sheet: Sheet) -> bool:
    return is_laid_out(_sheet, options, table)


@st.cache_resource(scope="session", max_entries=16, show_spinner=False)
def _laid_out(file_id: str, options: ReadOptions, _sheet: Sheet) -> Picture | UserError:
    try:
        return Picture.of_layout(_sheet, options)
    except UserError as error:
        return error


def _overrides(upload: UploadedFile) -> tuple[ReadOptions, str | None]:
    """For the rare file that is taken for the wrong thing, or has several columns of ids or skills."""
    key, mapping, title = upload.file_id, {}, None
    with st.container(horizontal=True):
        table = st.selectbox(
            "Contents",
            list(_HOLDS),
            None,
            _HOLDS.__getitem__,
            key=f"table_{key}",
            placeholder="As recognised",
        )
        chosen = st.selectbox(
            "Format",
            list(FORMAT_NAMES),
            None,
            FORMAT_NAMES.__getitem__,
            key=f"as_{key}",
            placeholder="As recognised",
        )
        encoding = st.selectbox(
            "Encoding",
            list(_ENCODINGS),
            None,
            lambda name: _ENCODINGS.get(name, name),
            key=f"encoding_{key}",
            placeholder="As detected",
            accept_new_options=True,
            help="Choose the file's language if its letters look wrong.",
        )
        if (sheet := _sheet(key, None, encoding, upload)) and len(sheet.workbook) > 1:
            titles = _sheet_names({name: name for name in sheet.workbook})
            title = hidden_names.choice(
                st.selectbox, "Sheet", titles, None, key=f"title_{key}", placeholder="As chosen"
            )
        if sheet := _sheet(key, title, encoding, upload):
            shown = hidden_names.headings(sheet)
            for field, label in (("student", "Students from"), ("concepts", "Concepts from")):
                if column := hidden_names.choice(
                    st.selectbox,
                    label,
                    shown,
                    None,
                    key=f"{field}_from_{key}",
                    placeholder="The usual column",
                ):
                    mapping[field] = column
    return ReadOptions(format=chosen, mapping=mapping, encoding=encoding, sheet=title), table


def _may_need_mapping(result: Reading | UserError) -> bool:
    return isinstance(result, UserError) or bool(result.mapping)


def _choose_table(sheet: Sheet, *, key: str) -> str:
    tables = list(_HOLDS)
    guess = tables.index(guess_table(sheet))
    return st.selectbox("This file holds", tables, guess, _HOLDS.__getitem__, key=key, width=260)


def _details(reading: Reading, options: ReadOptions, *, key: str) -> ReadOptions:
    """What an export leaves unsaid: what a blank is, the quiz's name, and questions' maxima."""
    if reading.blanks and not st.toggle(
        f"Count the {counted(reading.blanks, 'blank')} as wrong",
        True,
        key=f"blanks_{key}",
        help="A question left blank in a quiz that was handed in earns no marks. Turn this off to leave blanks out.",
    ):
        options = replace(options, blanks=IGNORE)
    if reading.answers is None or reading.mapping:
        return options
    # Hiding names takes these widgets away. What was typed in them must still count, and be there when they return.
    typed, earlier = (
        st.session_state.setdefault(f"{name}_{key}", {}) for name in ("details", "earlier_details")
    )
    if hidden := hidden_names.are_hidden():
        earlier.update(typed)
    if reading.inferred_maxima and not hidden:
        with st.expander("Check the marks available: the file does not give them", icon=":material/edit:"):
            guessed = pd.Series(reading.inferred_maxima, name="Out of", dtype=float).rename_axis("Question")
            start = guessed.copy()
            start.update(pd.Series(earlier.get("maxima", {}), dtype=float))
            column = st.column_config.NumberColumn(min_value=0.01, required=True)
            edited = st.data_editor(
                start, column_config={"Out of": column}, disabled=["_index"], key=f"maxima_{key}"
            )
        typed["maxima"] = edited[edited != guessed].to_dict()
    if "assessment" in reading.answers and reading.answers["assessment"].nunique() == 1:
        found = reading.answers["assessment"].iloc[0]
        name = st.text_input(
            "Name of this quiz",
            "" if hidden else earlier.get("assessment", found),
            key=f"assessment_{key}{'_hidden' * hidden}",
            placeholder="Hidden. Type another, or leave it as it is." * hidden,
            width=400,
            help="Give each quiz its own name. A later export under the same name updates this one.",
        ).strip()
        if name not in ("", found):
            typed["assessment"] = name
        elif not hidden:
            typed.pop("assessment", None)
        options = replace(options, assessment=typed.get("assessment"))
    maxima = {name: most for name, most in typed.get("maxima", {}).items() if name in reading.inferred_maxima}
    return replace(options, maxima=maxima)


def _preview(reading: Reading, discretion: Discretion) -> None:
    rows = getattr(reading, reading.table)
    if "timestamp" in rows:
        rows = rows.assign(timestamp=_as_shown(reading, rows["timestamp"]))
    skipped = f", {counted(len(reading.skipped), 'row')} skipped" if len(reading.skipped) else ""
    about = f": {describe_answers(rows)}" if reading.table == "answers" else ""
    st.markdown(f"{counted(len(rows), reading.table.removesuffix('s'))} read{skipped}{about}.")
    if reading.notes:
        st.caption("  \n".join(plain(discretion.shown(note)) for note in reading.notes))
    if hidden_names.are_hidden():  # A list of students can be taken for one of concepts.
        return
    st.caption("The first, as they will be stored:")
    labels = {column: field_label(column) for column in rows}
    tables.show(rows.head(_PREVIEW_ROWS), labels)


def _as_shown(reading: Reading, times: pd.Series) -> pd.Series:
    """As the file wrote them or, if that is in UTC, as the viewer's clock showed them."""
    zone = likely_zone(reading.times.offsets, zone_named(st.context.timezone) or "")
    return times.dt.tz_convert(zone) if reading.times.zoned else times.dt.tz_localize(None)
