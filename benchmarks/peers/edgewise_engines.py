"""Edgewise, timed by its own `bench` command."""

from pathlib import Path

from benchmarks.peers.contestant import Contestant, Entry
from benchmarks.peers.workload import Workload
from benchmarks.program import edgewise, edgewise_json

NAME = "Edgewise"


def version() -> str:
    return edgewise("--version").split()[-1]


def engine_path(workload: Workload, precision: str) -> Path:
    return workload.folder / f"{precision}.engine"


def prepare(workload: Workload) -> None:
    """Compiles anew each time, because the compiler is what changes between runs."""
    shapes = []
    for name, array in workload.inputs.items():
        shapes += ["--shape", f"{name}={'x'.join(map(str, array.shape))}"]
    model = workload.case / "model.onnx"
    # A model with Q/DQ always compiles to int8.
    float_model = workload.float_model if workload.qdq_model.exists() else model
    edgewise("compile", float_model, *shapes, "-o", engine_path(workload, "float"))
    edgewise("compile", model, *shapes, "--calib", workload.case / "calib.npz", "-o", engine_path(workload, "int8"))


def load(workload: Workload, precision: str, threads: int) -> Contestant:
    command = ["bench", engine_path(workload, precision), "--input", workload.case / "input.npz", "--threads", threads]

    def median_latency_ms(seconds: float) -> float:
        return float(edgewise_json(*command, "--seconds", seconds)["latency_ms"]["median"])

    return Contestant(Entry(NAME, precision), median_latency_ms)


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    return [load(workload, precision, threads) for precision in ("float", "int8")]
