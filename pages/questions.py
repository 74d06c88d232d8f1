import streamlit as st

from components.shell import text
from components.teach import mark_changes
from components.teach.briefings import briefing_of, classwork_of
from components.teach.misconceptions import show_misconceptions
from components.teach.option_view import show_options
from components.teach.question_view import show_curves, show_questions
from components.widgets import pickers

text.heading(
    "Questions",
    "Which questions need a second look, why did students get them wrong, and is practice paying off?",
)
gateway = pickers.course_with_answers()
students, at = pickers.students_of_class(gateway), pickers.moment(gateway)
work = classwork_of(gateway, students, at)
changes = gateway.marking.changes()
# A regraded question leaves the top of the list, so its undo stands here.
with st.container():
    mark_changes.show_changes(
        gateway, changes[changes["in_force"] & (changes["student"] == "")].head(1), place="top"
    )

views = {
    "Answers given": lambda: show_options(gateway, work),
    "Each question": lambda: show_questions(gateway, work),
    "Misconceptions": lambda: show_misconceptions(gateway, work),
    "Learning curves": lambda: show_curves(
        gateway.course, briefing_of(gateway, pickers.mastery_run(gateway), students, at)
    ),
    "Changes to marks": lambda: mark_changes.show_record(gateway, changes),
}
if work.choices.options.empty:
    del views["Answers given"], views["Misconceptions"]
for tab, show in zip(
    st.tabs(list(views), key="questions_tab", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            show()
