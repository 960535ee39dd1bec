"""Times contestants in turns, so that a slow spell of the machine falls on all of them alike."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from benchmarks.peers import edgewise_engines, onnx_runtime, open_vino
from benchmarks.peers.contestant import Contestant, Entry, wait_until_idle
from benchmarks.peers.workload import Workload

# A setting that loses a heat by more than this is no runtime's best, however noisy the machine is.
HOPELESS_RATIO = 1.6


class Runtime(Protocol):
    NAME: str

    def version(self) -> str: ...

    def prepare(self, workload: Workload) -> None: ...

    def contestants(self, workload: Workload, threads: int) -> list[Contestant]: ...


RUNTIMES: list[Runtime] = [edgewise_engines, onnx_runtime, open_vino]
ENTRIES = [Entry(runtime.NAME, precision) for runtime in RUNTIMES for precision in ("float", "int8")]


class Result(NamedTuple):
    contestant: Contestant
    latency_ms: float


def undisturbed(times: Sequence[float]) -> float:
    """The mean of the fastest third. Other work on the machine only ever adds time."""
    return statistics.fmean(sorted(times)[: max(len(times) // 3, 1)])


def race(contestants: Sequence[Contestant], rounds: int, seconds: float) -> dict[Entry, Result]:
    """Gives each entry's fastest setting. A round gives the median of its runs."""
    latencies: dict[Contestant, list[float]] = {contestant: [] for contestant in contestants}
    for round_index in range(rounds):
        order = list(latencies)
        # Each round starts with another contestant.
        first = round_index % len(order)
        for contestant in order[first:] + order[:first]:
            wait_until_idle()
            latencies[contestant].append(contestant.median_latency_ms(seconds))
        for contestant in order:
            rivals = [min(times) for rival, times in latencies.items() if rival.entry == contestant.entry]
            if min(latencies[contestant]) > HOPELESS_RATIO * min(rivals):
                del latencies[contestant]

    results = [Result(contestant, undisturbed(times)) for contestant, times in latencies.items()]
    slowest_first = sorted(results, key=lambda result: -result.latency_ms)
    return {result.contestant.entry: result for result in slowest_first}


def fastest_peer(results: dict[Entry, Result], precisions: Sequence[str] = ("float", "int8")) -> Result:
    peers = [entry for entry in results if entry.runtime != edgewise_engines.NAME and entry.precision in precisions]
    return min((results[entry] for entry in peers), key=lambda result: result.latency_ms)
