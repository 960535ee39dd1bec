"""Times the five cases at batch 1 in Edgewise, ONNX Runtime and OpenVINO, and prints a Markdown table.

The contestants take turns in rounds, so that a slow spell of the machine falls on all of them alike.
"""

import argparse
import contextlib
import math
import platform
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.cases.catalogue import CASE_NAMES
from benchmarks.peers import edgewise_engines, onnx_runtime, open_vino
from benchmarks.peers.contestant import Contestant, Entry, wait_until_idle
from benchmarks.peers.workload import Workload


class Runtime(Protocol):
    NAME: str

    def version(self) -> str: ...

    def prepare(self, workload: Workload) -> None: ...

    def contestants(self, workload: Workload, threads: int) -> list[Contestant]: ...


RUNTIMES: list[Runtime] = [edgewise_engines, onnx_runtime, open_vino]
ENTRIES = [Entry(runtime.NAME, precision) for runtime in RUNTIMES for precision in ("float", "int8")]


class Row(NamedTuple):
    case: str
    threads: int
    latency_ms: dict[Entry, float]


def race(contestants: Sequence[Contestant], rounds: int, seconds: float) -> dict[Entry, float]:
    latencies: list[list[float]] = [[] for _ in contestants]
    for round_index in range(rounds):
        for turn in range(len(contestants)):
            # Each round starts with another contestant.
            index = (round_index + turn) % len(contestants)
            wait_until_idle()
            latencies[index].append(contestants[index].median_latency_ms(seconds))

    best: dict[Entry, float] = {}
    for contestant, round_medians in zip(contestants, latencies, strict=True):
        best[contestant.entry] = min(statistics.median(round_medians), best.get(contestant.entry, math.inf))
    return best


def measure_case(name: str, arguments: argparse.Namespace) -> list[Row]:
    print(f"{name}: preparing")
    workload = Workload(name)
    for runtime in RUNTIMES:
        runtime.prepare(workload)

    rows = []
    for threads in arguments.threads:
        print(f"{name}: timing with --threads {threads}")
        contestants = [contestant for runtime in RUNTIMES for contestant in runtime.contestants(workload, threads)]
        rows.append(Row(name, threads, race(contestants, arguments.rounds, arguments.seconds)))
    return rows


def processor_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def speedups(latency_ms: dict[Entry, float]) -> list[float]:
    """Our int8 against ONNX Runtime's float, our int8 against the fastest peer, our float against the peers' float."""
    ours_float = latency_ms[Entry(edgewise_engines.NAME, "float")]
    ours_int8 = latency_ms[Entry(edgewise_engines.NAME, "int8")]
    peers = {entry: latency for entry, latency in latency_ms.items() if entry.runtime != edgewise_engines.NAME}
    fastest_float = min(latency for entry, latency in peers.items() if entry.precision == "float")
    return [
        peers[Entry(onnx_runtime.NAME, "float")] / ours_int8,
        min(peers.values()) / ours_int8,
        fastest_float / ours_float,
    ]


def print_cells(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |")


def print_report(rows: Sequence[Row], rounds: int) -> None:
    titles = ["Case", "Threads"]
    titles += [f"{entry.runtime} {entry.precision}" for entry in ENTRIES]
    titles += ["int8 vs ONNX Runtime float", "int8 vs fastest peer", "float vs fastest float peer"]
    print_cells(titles)
    print("|---|" + "---:|" * (len(titles) - 1))
    for row in sorted(rows, key=lambda row: row.threads):
        latencies = [f"{row.latency_ms[entry]:.2f}" for entry in ENTRIES]
        ratios = [f"{speedup:.2f}x" for speedup in speedups(row.latency_ms)]
        print_cells([f"`{row.case}`", str(row.threads), *latencies, *ratios])

    versions = ", ".join(f"{runtime.NAME} {runtime.version()}" for runtime in RUNTIMES)
    print(f"\nMilliseconds at batch 1: the median of {rounds} interleaved rounds. Above 1x, Edgewise is faster.")
    print(f"{processor_name()}; {versions}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare_peers", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASE_NAMES, default=CASE_NAMES, metavar="NAME")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="per contestant and round")
    arguments = parser.parse_args()

    # Only the table goes to standard output; NNCF draws its progress bars there.
    with contextlib.redirect_stdout(sys.stderr):
        rows = [row for name in arguments.cases for row in measure_case(name, arguments)]
    print_report(rows, arguments.rounds)


if __name__ == "__main__":
    main()
