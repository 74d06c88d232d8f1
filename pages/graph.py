from components import text
from components.graph import exchange, explorer, start

text.heading("Graph", "Which concepts come before which, and which go together?")
gateway, graph = start.course_with_concepts()
explorer.explore(gateway, graph, explorer.choose_view(gateway, graph))
start.offer_retraining(gateway)
exchange.downloads(gateway, graph)
