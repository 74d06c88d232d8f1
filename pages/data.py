import streamlit as st

from components import course_files, import_form, pickers, text
from components.leak_check import show_leaks
from components.roster_editor import roster_editor
from components.tag_editor import tag_editor
from ktmodels.insights.overview import course_counts, untagged_questions
from ktmodels.store.graphs import read_graph
from ktmodels.wording import counted

text.heading("Data", "Bring your students' answers in, and see what was read.")
gateway = pickers.course_if_any()
if gateway:
    import_form.show_receipts(gateway)

upload_tab, public_tab = st.tabs(["Upload files", "Try public data"])
with upload_tab:
    import_form.upload_form(pickers.workspace(), gateway)
with public_tab:
    import_form.public_data_offer(pickers.workspace())

if gateway:
    st.subheader(f"In {text.plain(gateway.course.name)}", anchor=False)
    with st.container(horizontal=True):
        for label, count in course_counts(gateway.log).items():
            st.metric(label, f"{count:,}")
    untagged = untagged_questions(gateway.log)
    if untagged:
        st.info(f"Next: {counted(untagged, 'question')} still to tag with a concept, below.")

    show_leaks(gateway)

    names = ["Imported files", "Questions and concepts", "Students", "Delete"]
    # Each import opens on what it leaves to do.
    key = f"data_tab_{gateway.course.key}_{st.session_state.get('imports_made', 0)}"
    st.session_state.setdefault(key, names[bool(untagged)])
    files, questions, students, delete = st.tabs(names, key=key, on_change="rerun")
    with next(tab for tab in (files, questions, students, delete) if tab.open):
        if files.open:
            course_files.show_imports(gateway)
        elif questions.open:
            tag_editor(gateway, read_graph(gateway.workspace, gateway.course.key))
        elif students.open:
            roster_editor(gateway)
        else:
            course_files.deletion_form(gateway)
