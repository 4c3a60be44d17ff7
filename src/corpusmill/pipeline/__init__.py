"""The stage graph, and the engine that both drivers use to run it."""
