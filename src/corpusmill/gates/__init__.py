"""Great Expectations checks that stop a run before it publishes."""
