import streamlit as st

from components.curriculum import course_graph, explorer, hierarchy
from components.shell import text

text.heading("Graph", "Which concepts come first, and which go together?")
gateway, graph = course_graph.course_with_concepts()
network_tab, hierarchy_tab = st.tabs(["Network", "Hierarchy"], key="graph_tab", on_change="rerun")
if hierarchy_tab.open:
    with hierarchy_tab:
        hierarchy.show_hierarchy(gateway)
else:
    with network_tab:
        explorer.explore(gateway, graph)
course_graph.download_buttons(gateway, graph)
course_graph.offer_retraining(gateway)
