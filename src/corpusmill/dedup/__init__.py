"""Remove repeated documents and passages."""
