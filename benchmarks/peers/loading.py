"""The time from loading an int8 model to its first result on one thread, and the peak memory, in fresh processes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.board_program import RUN_ENGINE, files_for
from benchmarks.peers import edgewise_engines, onnx_runtime, open_vino
from benchmarks.peers.contestant import Entry
from benchmarks.peers.race import Result
from benchmarks.peers.workload import Workload
from benchmarks.program import ROOT, Cost, measure

PACKAGES = {onnx_runtime.NAME: "onnxruntime", open_vino.NAME: "openvino"}
TRIES = 3


def least(costs: Iterable[Cost]) -> Cost:
    seconds, peaks = zip(*costs, strict=True)
    return Cost(min(seconds), min(peaks))


def our_cost(workload: Workload, engine: Path, scratch: Path) -> Cost:
    """The memory is that of the whole process."""
    files, _ = files_for(engine, workload.inputs, scratch)
    command = [str(word) for word in (RUN_ENGINE, engine, "", 1, *files)]
    reports = [subprocess.run(command, capture_output=True, text=True, check=True).stdout for _ in range(TRIES + 1)]
    return Cost(min(float(report.split()[0]) for report in reports) / 1000, measure(*command).peak_bytes)


def peer_cost(workload: Workload, package: str, model: Path, scratch: Path) -> Cost:
    """The better of loading the model and loading the peer's own compiled form of it."""

    def start(*cache: Path) -> Cost:
        command = [sys.executable, "-m", "benchmarks.peers.first_result", package, model, workload.peer_input_file]
        words = [str(word) for word in (*command, *cache)]
        seconds, peak = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
        return Cost(float(seconds), int(peak))

    return least([start(), *(start(scratch) for _ in range(TRIES))])


def loading_costs(workload: Workload, results: dict[Entry, Result]) -> dict[str, Cost]:
    """By runtime, each with the setting that won its race."""
    costs = {}
    for runtime in (edgewise_engines.NAME, *PACKAGES):
        file = results[Entry(runtime, "int8")].contestant.file
        with tempfile.TemporaryDirectory(dir=workload.folder) as scratch:
            if runtime in PACKAGES:
                costs[runtime] = peer_cost(workload, PACKAGES[runtime], file, Path(scratch))
            else:
                costs[runtime] = our_cost(workload, file, Path(scratch))
    return costs


def stripped_runtime_bytes() -> int:
    """Of a whole program that loads and runs any engine, without the C and C++ libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch, RUN_ENGINE.name)
        subprocess.run(["strip", "-o", str(stripped), str(RUN_ENGINE)], check=True)
        return stripped.stat().st_size
