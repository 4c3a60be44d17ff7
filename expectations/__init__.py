"""The Great Expectations suite of each gate, as JSON."""
