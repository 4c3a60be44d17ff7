"""Language identification with fastText."""
