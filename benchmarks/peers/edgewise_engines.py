"""Edgewise, timed by its own `bench` command."""

from pathlib import Path

from benchmarks.peers.contestant import Contestant, Entry
from benchmarks.peers.workload import Workload
from benchmarks.program import PROGRAM, edgewise, edgewise_json

NAME = "Edgewise"


def version() -> str:
    return edgewise("--version").split()[-1]


def engine_path(workload: Workload, precision: str) -> Path:
    return workload.folder / f"{precision}.engine"


def shape_flags(workload: Workload, batch: int = 1) -> list[str]:
    shapes = {name: (batch, *array.shape[1:]) for name, array in workload.inputs.items()}
    return [word for name, shape in shapes.items() for word in ("--shape", f"{name}={'x'.join(map(str, shape))}")]


def prepare(workload: Workload) -> None:
    """Compiles anew whenever the program has changed, with the default settings."""
    int8_engine = engine_path(workload, "int8")
    if int8_engine.exists() and int8_engine.stat().st_mtime > PROGRAM.stat().st_mtime:
        return
    shapes = shape_flags(workload)
    # A model with Q/DQ always compiles to int8.
    float_model = workload.float_model if workload.qdq_model.exists() else workload.model
    edgewise("compile", float_model, *shapes, "-o", engine_path(workload, "float"))
    edgewise("compile", workload.model, *shapes, "--calib", workload.calibration_folder, "-o", int8_engine)


def load(workload: Workload, precision: str, threads: int) -> Contestant:
    engine = engine_path(workload, precision)
    command = ["bench", engine, "--input", workload.input_file, "--threads", threads]

    def median_latency_ms(seconds: float) -> float:
        return float(edgewise_json(*command, "--seconds", seconds)["latency_ms"]["median"])

    return Contestant(Entry(NAME, precision), engine, median_latency_ms)


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    return [load(workload, precision, threads) for precision in ("float", "int8")]
