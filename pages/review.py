import streamlit as st

from components.curriculum import concepts, course_graph, edge_review, edge_table, reviewer
from components.curriculum.concepts import concept_editor
from components.curriculum.edge_review import weighed
from components.curriculum.proposal_form import proposal_form
from components.curriculum.tags import tag_editor
from components.shell import bar, text
from ktmodels.access.roles import Right

text.heading("Review edges", "Which of the proposed links between concepts are right?")
gateway, graph = course_graph.course_with_concepts(Right.CURATE)
with bar.row():
    reviewer.ask_name(gateway)
    if len(graph.edges):
        edge_review.show_progress(graph.edges)

names = [
    "Queue",
    "All edges",
    "Propose",
    "Missing edges",
    "Concepts",
    "Tags",
    "Levels",
    "Agreement",
    "History",
    "Files",
]
st.session_state.setdefault("review_tab", "Queue" if len(graph.edges) else "Propose")
tabs = dict(zip(names, st.tabs(names, key="review_tab", on_change="rerun"), strict=True))
name = st.session_state["review_tab"]
with tabs[name]:
    match name:
        case "Queue" | "All edges" if graph.edges.empty:
            st.info("There are no edges yet. Have them proposed, under Propose, or add them here.")
            edge_table.adding_form(gateway, graph)
        case "Queue":
            edge_review.work_through(gateway, graph)
        case "All edges":
            edge_table.edge_table(gateway, graph, weighed(gateway, graph.edges))
            edge_table.adding_form(gateway, graph)
        case "Propose":
            proposal_form(gateway)
        case "Missing edges":
            edge_table.suggestions(gateway)
        case "Concepts":
            concept_editor(gateway, graph)
        case "Tags":
            tag_editor(gateway, graph)
        case "Levels":
            concepts.review_levels(gateway)
        case "Agreement":
            reviewer.show_agreement(gateway, graph)
        case "History":
            reviewer.show_history(gateway, graph)
        case "Files":
            course_graph.download_buttons(gateway, graph)
            course_graph.bring_in(gateway)
course_graph.offer_retraining(gateway)
