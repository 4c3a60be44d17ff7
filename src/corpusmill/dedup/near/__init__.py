"""Documents that share most of their shingles."""
