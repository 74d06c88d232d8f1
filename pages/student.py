import streamlit as st

from components import figure, load_estimate, pickers, selection, text
from components.mastery_marks import legend_html
from components.student_figures import ANSWER_KEY, history_heatmap, mastery_intervals
from components.trail_table import show_trail
from ktmodels.insights.evidence import NO_ANSWERS
from ktmodels.insights.student_mastery import answer_trail, explain, mastery_over_time
from ktmodels.wording import counted

MANY_ANSWERS = 50

text.heading("Student", "What does this student know now, how did that come about, and how sure is it?")
gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)
with st.container(horizontal=True):
    student = pickers.student(
        pickers.students_of_class(gateway, start_with_all=bool(selection.chosen("student")))
    )

log = gateway.log_of(student)
trail = answer_trail(gateway.history(run, student), log)
current = gateway.mastery_with_evidence(run, [student])
answered = current[current["evidence"] != NO_ANSWERS]

now, reasons = st.columns(2, gap="large")
with now:
    st.subheader("Mastery now", anchor=False)
    st.caption(
        "The dot is the share of marks to expect on a typical question; the line is its likely range. "
        "A small grey dot has too few answers to say."
    )
    figure.show(mastery_intervals(answered), key="mastery_now")
    if unmet := len(current) - len(answered):
        st.caption(f"Not shown: {counted(unmet, 'concept')} with no answers yet.")
    figure.download(current, gateway.course, "student mastery")
with reasons:
    st.subheader("Behind the number", anchor=False)
    concept = pickers.concept_of(current, student)
    behind = trail[trail["concept"] == concept]
    st.markdown(" ".join(explain(current.set_index("concept").loc[concept], behind)))
    if len(behind):
        show_trail(behind, gateway.course)

st.subheader("Over time", anchor=False)
first, last = 1, len(log.answers)
if last > MANY_ANSWERS:
    first, last = st.slider("Answers shown", first, last, (first, last), key=f"span_{student}_{last}")
cells = mastery_over_time(gateway.timeline(run, student), trail, log, range(first, last + 1))
st.html(legend_html(marks=ANSWER_KEY))
figure.show(history_heatmap(cells), key="history")
figure.download(cells, gateway.course, "mastery over time")
load_estimate.student_section(gateway, student)
