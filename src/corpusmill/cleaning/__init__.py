"""Repair text without changing what it says."""
