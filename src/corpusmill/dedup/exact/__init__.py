"""Byte-identical documents."""
