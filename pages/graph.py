import streamlit as st

from components import text
from components.graph import disk, exchange, explorer, start

text.heading("Graph", "Which concepts come before which, and which go together?")
gateway, graph = start.course_with_concepts()
network, hierarchy = st.tabs(["Network", "Hierarchy"], key="graph_tab", on_change="rerun")
if hierarchy.open:
    with hierarchy:
        disk.show_hierarchy(gateway)
else:
    with network:
        explorer.explore(gateway, graph, explorer.choose_view(gateway, graph))
start.offer_retraining(gateway)
exchange.downloads(gateway, graph)
