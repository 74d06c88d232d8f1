"""CAHF-LG: context-aware hierarchical fusion with learned gating (Mwiiya and Zimba), made causal."""
