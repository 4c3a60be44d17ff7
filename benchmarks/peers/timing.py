"""Timing inside a peer's environment, where the harness cannot be imported."""

import os
import statistics
import time


def filter_seconds(step, documents):
    """The median CPU time of a datatrove filter over the documents, after one of them to warm up."""
    step.filter(documents[0])
    times = []
    for _ in range(int(os.environ["REPEATS"])):
        started = time.process_time()
        for document in documents:
            step.filter(document)
        times.append(time.process_time() - started)
    return statistics.median(times)
