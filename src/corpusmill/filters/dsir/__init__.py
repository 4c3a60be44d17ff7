"""Importance weights for resampling towards a target text (DSIR)."""
