"""Hate and NSFW scores from fastText classifiers."""
