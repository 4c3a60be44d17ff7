"""Where results live: immutable artifacts, numbered versions, and the files that users point at."""
