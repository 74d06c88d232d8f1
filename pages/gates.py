import streamlit as st

from components import analysis, figure, gate_figures, pickers, text
from ktmodels.insights import gates_views as views
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.store.runs import LOADED

GROUPS_MEAN = {
    views.PROFICIENCY: "The share of the student's earlier answers that were right.",
    views.PHASE: "Where the answer falls among all of that student's.",
    views.DOMAIN: "The domain of the question being predicted.",
}

text.heading("Modality gates", "Which kinds of signal does the model lean on, and which does it really need?")
gateway = pickers.course_with_answers()
run = analysis.pick_run(gateway, WeighsModalities, model="cahf-lg")
tables = analysis.results(gateway, run, "gates", "Hiding each modality in turn") if run else {}
if run is None or not tables:
    st.stop()

(st.caption if tables["basis"]["held_out"].item() else st.warning)(views.basis_sentence(tables))
if run.origin == LOADED:
    st.warning("This run came from a file. If it was trained on these students, the figures flatter it.")

st.subheader("Weight is not importance", anchor=False)
st.caption(
    "For each prediction, a gate shares out 100% among the modalities recorded on the student's previous "
    "answer. Left: the mean, with a line over the middle 80% of predictions. Right: the fall in AUC without "
    "that modality, with a 95% interval. One that says the same as another loses little, whatever its weight."
)
modalities = views.with_verdicts(tables)
figure.show(gate_figures.weights_and_losses(modalities), key="gate_weights")
figure.download(modalities, gateway.course, "modality weights")

inputs, robustness = st.columns(2, gap="large")
with inputs:
    st.subheader("What feeds each modality", anchor=False)
    st.caption("The share of the course's answers, and of its students, with a value in each column.")
    feeds = views.feeds(tables["columns"])
    shares = {
        name: st.column_config.NumberColumn(name.capitalize(), format="percent")
        for name in ("answers", "students")
    }
    st.dataframe(feeds, hide_index=True, height=320, column_config=shares)
    figure.download(feeds, gateway.course, "modality columns")
with robustness:
    st.subheader("As signals go missing", anchor=False)
    if tables["missing"]["auc"].count() > 1:
        st.caption(
            "Signals are removed from answers at random, and results are kept. "
            "A bar is the 95% interval of the change from removing none."
        )
        figure.show(gate_figures.auc_as_signals_go(tables["missing"]), key="gate_missing")
        figure.download(tables["missing"], gateway.course, "auc with missing signals")
    else:
        st.info("This needs signals beside the results, and both right and wrong answers.")

st.subheader("When the weights shift", anchor=False)
grouping = st.segmented_control("By", views.GROUPINGS, default=views.PROFICIENCY, required=True)
st.caption(f"{GROUPS_MEAN[grouping]} A modality's weight also falls where it is seldom recorded.")
groups = views.weights_by(tables["answers"], gateway.log, grouping)
figure.show(gate_figures.weights_by_group(groups), key="gate_groups")
figure.download(groups, gateway.course, f"weights by {grouping}")

st.subheader("One student's answers", anchor=False)
answers = tables["answers"]
students = gateway.students[gateway.students["student"].isin(answers["student"].unique())]
if len(students) < len(gateway.students):
    st.caption(f"This course is large, so weights are kept for {len(students):,} students drawn at random.")
student = pickers.student(students)
own = answers[answers["student"] == student].drop(columns="scored")
st.caption("A modality is missing from a column when it was not recorded on the answer before.")
figure.show(gate_figures.weights_over_answers(own), key="gate_student")
figure.download(own, gateway.course, "weights of one student")
