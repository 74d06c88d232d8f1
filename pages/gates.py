import streamlit as st

from components.shell import text
from components.widgets import analysis, figure, pickers, tables
from ktmodels.access.roles import Right
from ktmodels.insights.research import gates
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.plots.captions import Caption, noted
from ktmodels.plots.gates import (
    LOSSES,
    WEIGHTS,
    auc_as_signals_go,
    weights_and_losses,
    weights_by_group,
    weights_over_answers,
)

GROUPS_MEAN = {
    gates.PROFICIENCY: "The share of the student's earlier answers that were right.",
    gates.PHASE: "Where the answer falls among all of that student's.",
    gates.DOMAIN: "The domain of the question being predicted.",
}
FEEDS_COLUMNS = {
    "modality": st.column_config.TextColumn("Modality", width=90),
    "columns": st.column_config.TextColumn("Columns", width=380),
    "status": st.column_config.TextColumn("Status", width=130),
    "answers": st.column_config.ProgressColumn(
        "Answers with a value", width=150, format="percent", color="gray"
    ),
    "students": st.column_config.ProgressColumn(
        "Students with any", width=150, format="percent", color="gray"
    ),
}

text.heading("Modality gates", "Which kinds of signal does the model lean on, and which does it really need?")
gateway = pickers.course_with_answers(Right.RESEARCH)
run = analysis.pick_run(gateway, WeighsModalities, model="cahf-lg")
found = analysis.results(gateway, run, "gates", "Hiding each modality in turn") if run else {}
if run is None or not found:
    st.stop()

st.subheader("Weight is not importance", anchor=False)
modalities = gates.with_verdicts(found)
weights, losses = st.columns(2, gap="medium")
with weights:
    figure.show(weights_and_losses(modalities, [WEIGHTS]), key="gate_weights", files=False)
with losses:
    figure.show(weights_and_losses(modalities, [LOSSES]), key="gate_losses", files=False)
basis = gates.basis_sentence(found)
both = noted(weights_and_losses(modalities), basis)
figure.offer_files(lambda: both, Caption.read(both), key="gate_weights")
(st.caption if gates.is_fair(found) else st.warning)(basis)
st.caption(
    "For each prediction, a gate shares out 100% between knowledge, which is earlier results, and the other "
    "modalities recorded on the previous answer. A weight is the mean, with a line over the middle 80% of "
    "predictions. The AUC that is lost has a 95% interval. A modality that adds nothing to the others loses "
    "nothing, whatever its weight."
)
figure.download(modalities, gateway.course, "modality weights")

st.subheader("What feeds each modality", anchor=False)
feeds = gates.feeds(found["columns"])
tables.show(feeds[list(FEEDS_COLUMNS)], FEEDS_COLUMNS, height="content")
figure.download(feeds, gateway.course, "modality columns")

if found["missing"]["auc"].count() > 1:
    st.subheader("As signals go missing", anchor=False)
    st.caption(
        "Each modality but knowledge is removed from a growing share of answers, at random. "
        "A bar is the 95% interval of the change from removing nothing."
    )
    figure.show(noted(auc_as_signals_go(found["missing"]), basis), key="gate_missing")
    figure.download(found["missing"], gateway.course, "auc with missing signals")

st.subheader("When the weights shift", anchor=False)
grouping = st.segmented_control("By", gates.GROUPINGS, default=gates.PROFICIENCY, required=True)
st.caption(
    f"{GROUPS_MEAN[grouping]} In brackets: the number of answers. "
    "A modality's weight also falls where it is seldom recorded."
)
groups = gates.weights_by(found["answers"], gateway.syllabus, grouping)
figure.show(weights_by_group(groups, grouping), key="gate_groups")
figure.download(groups, gateway.course, f"weights by {grouping}")

st.subheader("One student's answers", anchor=False)
answers = found["answers"]
everyone = gateway.groups.students
students = everyone[everyone["student"].isin(answers["student"].unique())]
if len(students) < len(everyone):
    st.caption(f"This course is large, so weights are kept for {len(students):,} students drawn at random.")
student = pickers.student(students)
own = answers[answers["student"] == student].drop(columns="scored")
st.caption("A modality has no weight when it was not recorded on the answer before.")
figure.show(weights_over_answers(own), key="gate_student")
figure.download(own, gateway.course, "weights of one student")
