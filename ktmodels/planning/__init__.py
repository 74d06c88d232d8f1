"""Learning paths that weigh what practice adds against its load (the path generator of DKT-CLE)."""
