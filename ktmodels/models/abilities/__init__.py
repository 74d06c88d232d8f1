"""What some models offer beyond the contract. Pages ask a run for these, and none imports torch."""
