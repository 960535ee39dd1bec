"""What a batch of ten saves on each sample."""

import tempfile
from pathlib import Path

from benchmarks.peers.edgewise_engines import engine_path, shape_flags
from benchmarks.peers.race import undisturbed
from benchmarks.peers.workload import Workload
from benchmarks.program import edgewise, edgewise_json

BATCH = 10

# Those whose batch is open up to ten.
BATCHED_MODELS = ("mobilenet_v2_padded", "minilm")


def milliseconds_per_sample(workload: Workload, rounds: int, seconds: float) -> dict[int, float]:
    """By batch size, in int8 on one thread."""
    with tempfile.TemporaryDirectory(dir=workload.folder) as scratch:
        engines = {1: engine_path(workload, "int8"), BATCH: Path(scratch, "batched.engine")}
        # The samples at hand are single ones, and ranges do not change the speed.
        calibration = ["--calib", "random", "--calib-count", "2"]
        edgewise("compile", workload.model, *shape_flags(workload, BATCH), *calibration, "-o", engines[BATCH])
        times: dict[int, list[float]] = {batch: [] for batch in engines}
        for _ in range(rounds):
            for batch, engine in engines.items():
                report = edgewise_json("bench", engine, "--threads", 1, "--seconds", seconds)
                times[batch].append(report["latency_ms"]["median"] / batch)
    return {batch: undisturbed(each) for batch, each in times.items()}
