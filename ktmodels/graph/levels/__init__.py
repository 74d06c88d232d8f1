"""Concepts' levels, from 1 to 4, and the teacher agent that proposes them (L-HAKT)."""
