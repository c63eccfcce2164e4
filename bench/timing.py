"""Timing beside the baseline, and printing tables."""

import time

import numpy as np

from bench import baseline

BASELINE_SCAN = 5000  # Search times are quoted against the baseline's scan of this many images.


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_in_turn(jobs, rounds=3):
    """Return each job's least seconds. They take turns, so a slow spell hits them alike."""
    passes = [[seconds(job) for job in jobs.values()] for _ in range(rounds)]
    return dict(zip(jobs, np.min(passes, axis=0).tolist(), strict=True))


def latencies(work, items):
    """Return the seconds that each item took, after a few that warm up."""
    for item in items[:3]:
        work(item)
    return np.array([seconds(lambda item=item: work(item)) for item in items])


def baseline_describe(paths):
    """Return the baseline's seconds per image, on a hundred images spread over the paths."""
    return baseline.seconds_each(baseline.describe, paths[:: max(1, len(paths) // 100)])


def baseline_scan(paths):
    """Return the baseline's seconds for an exact scan of 5,000 images."""
    sample = paths[:: max(1, len(paths) // 100)]
    described = baseline.normalise([baseline.describe(path) for path in sample])
    each = baseline.seconds_each(lambda query: baseline.scan(query, described), described)
    return each / len(described) * BASELINE_SCAN


def print_table(title, header, rows):
    """Print Markdown, which is how the docs hold these figures."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row) + " |")
    print(flush=True)
