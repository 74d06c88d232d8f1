"""Studies: several models or settings, trained on one split and compared in pairs."""
