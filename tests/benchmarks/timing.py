"""Timing and reporting for the benchmarks."""

import resource
import sys
import time


def time_function(function, repeats=3):
    """Call `function` `repeats` times. Return the minimum seconds, which excludes compilation, and the last result."""
    best_seconds = float("inf")
    for _ in range(repeats):
        start_time = time.perf_counter()
        result = function()
        best_seconds = min(best_seconds, time.perf_counter() - start_time)
    return best_seconds, result


def report_speedup(our_seconds, baseline_name, baseline_seconds, target=None):
    """Print the speedup over `baseline_name`, and whether it reaches `target`."""
    speedup = baseline_seconds / our_seconds
    verdict = "" if target is None else f" (target {target}×: {'met' if speedup >= target else 'MISSED'})"
    print(
        f"  Comordo {our_seconds:.3f} s, {baseline_name} {baseline_seconds:.3f} s: {speedup:.1f}×{verdict}", flush=True
    )


def report_limit(label, value, limit, unit):
    print(f"  {label}: {value:.2f} {unit} (limit {limit} {unit}: {'met' if value <= limit else 'MISSED'})", flush=True)


def report_overlap(our_items, baseline_items):
    """Print the share of `our_items` that are in `baseline_items`: a speedup is valid only for equivalent output."""
    overlap = (our_items[:, :, None] == baseline_items[:, None, :]).any(axis=2).mean()
    print(f"  the lists agree on {overlap:.2%} of their items")


def get_peak_memory():
    """Return the peak resident memory of this process, in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
