import streamlit as st

from components.research import load_estimate
from components.shell import selection, text, viewing
from components.teach import attention, briefings, mark_changes, misconceptions, student_view
from components.teach.briefings import briefing_of, explained, offer_tagging
from components.teach.student_view import show_lists, show_trail
from components.widgets import figure, pickers
from ktmodels.insights.teaching.answer_counts import NO_ANSWERS
from ktmodels.insights.teaching.student_mastery import (
    answer_trail,
    answers_behind,
    explain,
    mastery_over_time,
)
from ktmodels.plots.mastery import legend_html
from ktmodels.plots.students import ANSWER_KEY, mastery_intervals
from ktmodels.wording import counted

MANY_ANSWERS, ANSWERS_AT_FIRST, MOST_CELLS, LATEST_CHANGES = 50, 200, 300_000, 2
ANSWERS_ON_PHONE, FEW_CONCEPTS = 15, 20

text.heading("Student", "What does this student know, what should they work on next, and how sure is that?")
gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
(student, classmates), at = pickers.any_student(gateway), pickers.moment(gateway)
log = gateway.log_of(student) if at is None else gateway.log_of(student).until(at)
if log.answers.empty:
    st.info("This student had given no answers by that day. Pick a later one.")
    st.stop()

briefing = briefing_of(gateway, run, classmates, at)
offer_tagging(gateway)
current, on_phone = explained(briefing, (student,)), viewing.on_phone()
answered = current[current["evidence"] != NO_ANSWERS]

now, advice = st.columns([9, 11], gap="medium")
with now, st.container(gap="xsmall"):
    st.subheader("Mastery now", anchor=False)
    st.caption(
        "The dot is the share of marks to expect on a typical question; the line is its likely range. "
        "A small grey dot has too few answers to say. The cross and the figures are the marks earned."
    )
    figure.show(
        mastery_intervals(answered, narrow=on_phone),
        key="mastery_now",
        wide=lambda: mastery_intervals(answered),
    )
    if unmet := len(current) - len(answered):
        st.caption(f"Not shown: {counted(unmet, 'concept')} with no answers yet.")
    figure.download(current, gateway.course, "student mastery")
with advice, st.container(gap="xsmall"):
    with st.container(horizontal=True, gap="xsmall"):
        briefings.student_button(gateway, briefing, student)
        mark_changes.offer_correction(gateway, student, log)
    changes = gateway.marking.changes()
    with st.container(gap="xxsmall"):
        own = changes[changes["in_force"] & (changes["student"] == student)]
        mark_changes.show_changes(gateway, own.head(LATEST_CHANGES), place="student")
    alerts = st.container(key=f"alerts_{selection.chosen('student')}")
    show_lists(gateway, current, briefing.thresholds)

timeline = briefing.model.timeline(log)
trail = answer_trail(briefing.model.history(log), timeline, log)
# Under the shorter column.
with now if len(answered) <= FEW_CONCEPTS and not on_phone else advice:
    st.subheader("Behind the number", anchor=False)
    concept = pickers.concept_of(current, student)
    behind = answers_behind(trail, concept)
    st.markdown(" ".join(explain(current.set_index("concept").loc[concept], behind)))
    if len(behind):
        show_trail(behind, gateway.course)

st.subheader("Over time", anchor=False)
first, last = 1, len(log.answers)
if last > (ANSWERS_ON_PHONE if on_phone else MANY_ANSWERS):
    latest = (max(first, last - (ANSWERS_ON_PHONE if on_phone else ANSWERS_AT_FIRST) + 1), last)
    first, last = st.slider("Answers shown", first, last, latest, key=f"span_{student}_{last}")
    if last - first >= (most := max(MOST_CELLS // max(len(answered), 1), ANSWERS_AT_FIRST)):
        first = last - most + 1
        st.caption(f"The picture has room for {most:,} answers. Move the right end back to see earlier ones.")
cells = mastery_over_time(timeline, trail, log, range(first, last + 1))
st.html(legend_html(marks=ANSWER_KEY, thresholds=briefing.thresholds))
student_view.show_history(cells, gateway, student)
figure.download(cells, gateway.course, "mastery over time", "Download mastery over time")
# They take the whole class's answers, so they are worked out while the browser draws the rest.
with alerts:
    attention.show_lines(gateway, briefing.alerts_of(student), named=False)
    misconceptions.show_students_own(briefing.work, student)
load_estimate.student_section(gateway, student)
