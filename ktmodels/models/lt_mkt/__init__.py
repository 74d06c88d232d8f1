"""LT-MKT (Zhang et al. 2026, arXiv:2608.24005): cognitive load and knowledge transfer across domains."""
