"""Speed, memory and accuracy, measured beside the peers. docs/benchmarks.md holds the figures."""
