"""One runtime, with one model loaded at one precision, and the clock that times it."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MINIMUM_RUNS = 3
IDLE_WINDOW_SECONDS = 0.02
IDLE_CPU_SHARE = 0.1
IDLE_TIMEOUT_SECONDS = 10


class Entry(NamedTuple):
    """A column of the results. Where several contestants share one, the fastest counts."""

    runtime: str
    precision: str


class Contestant(NamedTuple):
    entry: Entry
    file: Path  # that it loads
    median_latency_ms: Callable[[float], float]  # runs for about the given number of seconds


def wait_until_idle() -> None:
    """Peers' worker threads spin for a while after a run, on the cores that the next contestant needs."""
    deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(IDLE_WINDOW_SECONDS)
        if time.process_time() - before < IDLE_CPU_SHARE * IDLE_WINDOW_SECONDS:
            return
    raise RuntimeError("a peer's threads are still busy long after its run, and would slow the other contestants")


def in_process_contestant(entry: Entry, file: Path, infer: Callable[[], object]) -> Contestant:
    def median_latency_ms(seconds: float) -> float:
        infer()  # wakes the threads and warms the caches
        latencies: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(latencies) < MINIMUM_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            infer()
            latencies.append(time.perf_counter() - start)
        return 1000 * statistics.median(latencies)

    return Contestant(entry, file, median_latency_ms)
