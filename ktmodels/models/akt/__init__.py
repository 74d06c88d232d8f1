"""Context-aware Attentive Knowledge Tracing (Ghosh, Heffernan and Lan, 2020)."""
