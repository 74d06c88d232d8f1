from dataclasses import replace

import streamlit as st

from components.data import course_files, import_form, public_data
from components.data.course_files import show_leaks
from components.data.next_year import next_year_form
from components.data.question_texts import question_editor
from components.data.roster import roster_editor
from components.shell import text
from components.widgets import pickers
from ktmodels.access.pseudonyms import IDS
from ktmodels.access.roles import Right
from ktmodels.insights.teaching.overview import course_counts, untagged_questions
from ktmodels.wording import counted, listed

text.heading("Data", "Bring your students' answers in, and see what was read.")
gateway = pickers.course_if_any(Right.UPLOAD)
if gateway is None:
    pickers.names_are_hidden()  # A first upload, too, may be made in front of a class.
manages = gateway is not None and gateway.may(Right.MANAGE)
if gateway and gateway.classes:
    st.caption(
        f"This course is shared. You can add the answers of {text.plain(listed(gateway.own_classes))}. Its list "
        "of students, tags and graph are kept by an owner or a teacher of the whole course."
    )
untagged = untagged_questions(gateway.syllabus) if gateway else 0
# After an import, or when sent here to tag, what is left to do comes before the next upload.
has_next_step = gateway and (import_form.show_receipts(gateway) or st.session_state.get("came_to_tag"))
if gateway and has_next_step:
    if untagged and not manages:
        st.info(
            f"Ask a teacher of the whole course to tag {counted(untagged, 'question')}, so that they count."
        )
    elif untagged:
        st.subheader(f"Next: tag {counted(untagged, 'question')}", anchor=False)
        question_editor(gateway)
    import_form.way_on(gateway)

upload_tab, public_tab = st.tabs(["Upload files", "Try public data"])
with upload_tab:
    import_form.upload_form(gateway)
with public_tab:
    public_data.offer()

if gateway:
    st.subheader(f"In {text.plain(gateway.course.name)}", anchor=False)
    by_id = replace(
        gateway, naming=IDS
    )  # The stored log as it is: renaming a district's answers takes seconds.
    with st.container(horizontal=True):
        for label, count in course_counts(by_id.log).items():
            st.metric(label, f"{count:,}")
    if not manages:
        course_files.show_imports(gateway)
        st.stop()
    show_leaks(gateway)

    names = ["Imported files", "Questions and concepts", "Students", "Time zone", "Next year", "Delete"]
    files, questions, students, zone, next_year, delete = tabs = st.tabs(
        names, key="data_tab", on_change="rerun"
    )
    with next(tab for tab in tabs if tab.open):
        if files.open:
            course_files.show_imports(gateway)
        elif questions.open and has_next_step and untagged:
            st.caption("The questions are at the top of this page.")
        elif questions.open:
            question_editor(gateway)
        elif students.open:
            roster_editor(gateway)
        elif zone.open:
            course_files.zone_form(gateway)
        elif next_year.open:
            next_year_form(gateway)
        else:
            course_files.deletion_form(gateway)
