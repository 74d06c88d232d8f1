"""What the answers say about the graph's edges."""

from ktmodels.graph.evidence.edges import edge_evidence, evidence_from, suggest_edges
from ktmodels.graph.evidence.verdicts import (
    AGAINST,
    NOT_ENOUGH_DATA,
    NOT_SUPPORTED,
    SUPPORTED,
    VERDICTS,
    describe,
)

__all__ = [
    "AGAINST",
    "NOT_ENOUGH_DATA",
    "NOT_SUPPORTED",
    "SUPPORTED",
    "VERDICTS",
    "describe",
    "edge_evidence",
    "evidence_from",
    "suggest_edges",
]
