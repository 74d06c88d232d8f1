"""An owner's forms: giving roles, and taking them back."""

import re

import pandas as pd
import streamlit as st

from components.data.hidden_names import are_hidden
from components.shell.text import plain
from components.widgets import downloads, pickers
from components.widgets.editing import confirm, edits_saved, saving, selectable_rows
from ktmodels.access.pseudonyms import HIDDEN, IDS
from ktmodels.access.roles import EXPERT, OWNER, RESEARCHER, ROLE_NAMES, TEACHER
from ktmodels.errors import UserError
from ktmodels.insights.teaching.class_mastery import sorted_names
from ktmodels.services.account import Account
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import Course
from ktmodels.wording import counted, listed

_MEANINGS = {
    TEACHER: "Sees their own classes by name, and can start courses of their own by uploading answers.",
    RESEARCHER: "Sees all of a course's students under pseudonyms, and trains and compares models.",
    EXPERT: "Reviews a course's graph, with evidence pooled over ten students or more. Sees no student.",
    OWNER: "Sees and changes everything in every course, gives roles, and sets the language model's address.",
}
_WHOLE = "The whole course, and may add to it"
_COLUMNS = {
    "email": "E-mail address",
    "role": "Role",
    "course": "Course",
    "class": "Class",
    "granted_by": "Given by",
    "created": "On",
    "account": "Account",
}
_ACCOUNTS = {"tied": "Tied", "awaited": "Not signed in yet", "rebinding": "Awaits a new one"}
_ANOTHER, _SUCCESSOR, _SAME = _HOLDERS = (
    "Another person, who starts without roles",
    "Another person, who takes over its roles",
    "The same person, with a new account at the provider",
)


def granting_form(account: Account) -> None:
    courses = {course.key: course for course in account.courses()}
    keys = {name: f"{name}_{edits_saved()}" for name in ("emails", "reach", "classes")}

    def give(typed: str, role: str, course: str | None, reach: str | None, classes: list[str] | None) -> None:
        course = None if role == OWNER else course
        classes = classes or [] if course and role == TEACHER and reach != _WHOLE else []
        # What was changed just before the click has not been through the page's own check.
        if (role, course) != (drawn_role, drawn_course) or (reach not in (None, _WHOLE) and not classes):
            raise UserError("The form had just changed, so no role was given. Check it, and press again.")
        stored = _opened(account, courses[course]).aliases.all_stored(classes) if course and classes else []
        account.grant(re.findall(r"[^\s,;]+", typed), role, course, stored)
        where = f" of {listed(classes, most=4)}" if classes else " of the whole course" if course else ""
        confirm(f"The role was given: {ROLE_NAMES[role].lower()}{where}.")

    st.text_input(
        "E-mail addresses", key=keys["emails"], placeholder="As they sign in. Separate several with commas."
    )
    drawn_role = st.radio(
        "Role",
        list(_MEANINGS),
        format_func=ROLE_NAMES.__getitem__,
        key="new_role",
        captions=[*_MEANINGS.values()],
    )
    drawn_course, complete = None, drawn_role in (OWNER, TEACHER)
    if drawn_role != OWNER:
        drawn_course = st.selectbox(
            "Course",
            list(courses),
            None,
            pickers.course_names(courses.values()).__getitem__,
            "role_course",
            placeholder="None: only those that they start" if drawn_role == TEACHER else "Choose a course",
            width=420,
        )
        complete = complete or drawn_course is not None
    if drawn_course and drawn_role == TEACHER:
        complete = _choose_classes(_opened(account, courses[drawn_course]), keys["reach"], keys["classes"])
    giving = saving(give, keys["emails"], "new_role", "role_course", keys["reach"], keys["classes"])
    st.button("Give this role", type="primary", disabled=not complete, on_click=giving)


def show_grants(account: Account, granted: pd.DataFrame) -> None:
    if granted.empty:
        st.caption("Nobody yet.")
        return
    downloads.check_with(account.grants)
    if are_hidden():
        granted = _without_names(account, granted)
    is_teacher, has_course = granted["role"] == TEACHER, granted["course"] != ""
    table = granted.assign(
        role=granted["role"].map(ROLE_NAMES),
        course=granted["course"].where(has_course, is_teacher.map({True: "Those they start", False: "All"})),
        created=granted["created"].str[:10],
        account=granted["account"].map(_ACCOUNTS),
        granted_by=granted["granted_by"].replace("", "The command line"),
        **{"class": granted["class"].mask(is_teacher & has_course & (granted["class"] == ""), "All")},
    )
    if len(empty := granted[~granted["has_students"] & (granted["class"] != "")]):
        st.warning(
            f"No student is in {plain(listed(empty['class'].unique(), most=8))} any more. If a class was renamed, "
            "give its teachers the new one."
        )
    ticked = selectable_rows(table, key="grants", columns=_COLUMNS, several=True)

    def revoke() -> None:
        account.revoke_grants(ticked()["grant"].tolist())
        confirm(f"Took back {counted(len(ticked()), 'role')}.")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Take back the ticked roles", disabled=ticked().empty, on_click=saving(revoke))
        downloads.button(
            "Download this table", lambda: downloads.as_csv([table[list(_COLUMNS)]]), "roles.csv"
        )


def holder_form(account: Account) -> None:
    keys = [f"{name}_{edits_saved()}" for name in ("address", "holder")]

    def settle(email: str, holder: str | None) -> None:
        if holder == _SAME:
            account.rebind(email)
            confirm("The next new account that signs in with that address gets its roles and its work.")
        elif holder:
            roles = counted(account.hand_over(email, keep_roles=holder == _SUCCESSOR), "role")
            confirm(f"Handed over, {'with' if holder == _SUCCESSOR else 'and took back'} its {roles}.")

    st.caption(
        "Roles are tied to the account that first signs in with an address. Another person never gets the notes, "
        "studies, uploads or votes of the one before."
    )
    typed = st.text_input("Which address", key=keys[0], width=420)
    holder = st.radio("Who has it now?", _HOLDERS, None, key=keys[1])
    st.button("Record this", disabled=not (typed and holder), on_click=saving(settle, *keys))


def _opened(account: Account, course: Course) -> Gateway:
    """A tutor's course or class may be called after its student."""
    return account.open(course, HIDDEN if are_hidden() else IDS)


def _without_names(account: Account, granted: pd.DataFrame) -> pd.DataFrame:
    courses = {course.key: course for course in account.courses()}
    names, grants = pickers.course_names(courses.values()), granted["grant"]
    classes = [
        name and _opened(account, courses[grant.course]).aliases.shown(name)
        for grant, name in zip(grants, granted["class"], strict=True)
    ]
    return granted.assign(course=[names.get(grant.course, "") for grant in grants], **{"class": classes})


def _choose_classes(gateway: Gateway, reach: str, classes: str) -> bool:
    """With these widgets' keys. Says whether the choice is complete: a forgotten class must not open all."""
    names = [name for name in sorted_names(gateway.roster["class"]) if name]
    if not names:
        st.caption("This course has no classes, so they will see all of its students, and may add to it.")
        return True
    if st.radio("They teach", ("Some of its classes", _WHOLE), horizontal=True, key=reach) == _WHOLE:
        return True
    return bool(st.multiselect("Classes", names, key=classes, select_all=False, width=420))
