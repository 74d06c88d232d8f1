"""Bayesian Knowledge Tracing (Corbett and Anderson, 1994), with forgetting."""
