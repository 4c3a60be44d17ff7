"""Find benchmark items, copied or reworded, in the corpus."""
