"""A small GPT that trains on the packed tokens."""
