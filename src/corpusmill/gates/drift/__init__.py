"""Comparing a refresh with the latest release."""
