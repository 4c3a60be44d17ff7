"""Turn raw text into a trustworthy training corpus, and a model trained on it."""
