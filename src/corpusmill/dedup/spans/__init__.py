"""Repeated paragraphs and runs of sentences."""
