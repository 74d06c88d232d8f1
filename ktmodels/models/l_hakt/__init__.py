"""L-HAKT: knowledge tracing in hyperbolic space, aligned with a simulated student (arXiv:2602.22879)."""
