"""Apply every scorer's rules."""
