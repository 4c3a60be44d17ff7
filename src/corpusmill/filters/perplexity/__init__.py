"""Perplexity under an n-gram model of good text."""
