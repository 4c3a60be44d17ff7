"""Read users' files into shards."""
