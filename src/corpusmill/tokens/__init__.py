"""Tokenize a release and pack it for trainers."""
