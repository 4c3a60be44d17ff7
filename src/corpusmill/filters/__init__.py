"""Scorers measure documents; `select` decides."""
