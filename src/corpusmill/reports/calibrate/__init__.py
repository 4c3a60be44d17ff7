"""Choosing a threshold for any score, from the last run and from labelled examples."""
