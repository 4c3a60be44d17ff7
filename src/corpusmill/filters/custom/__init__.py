"""Scores from the user's own Python functions."""
