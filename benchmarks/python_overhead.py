"""Measures what calling an engine from Python adds to a run, beside what `edgewise bench` times in C++."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser

import edgewise
from benchmarks.program import edgewise_json

CALLS = 20_000


class OnlyDlpack:
    """An array of another framework."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self._array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)


def small_model(ports: int) -> onnx.ModelProto:
    """So small that the noise of its own time hides nothing."""
    inputs = ", ".join(f"float[1,64] x{index}" for index in range(ports))
    outputs = ", ".join(f"float[1,64] y{index}" for index in range(ports))
    body = " ".join(f"y{index} = Relu (x{index})" for index in range(ports))
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g ({inputs}) => ({outputs}) {{ {body} }}')


def median_microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter_ns()
        call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def measure(ports: int, rounds: int, folder: Path) -> str:
    path = folder / "model.engine"
    edgewise.compile(small_model(ports)).save(path)
    session = edgewise.InferenceSession(path)
    engine = session.engine
    arrays = {port.name: np.ones((1, 64), np.float32) for port in engine.inputs}
    foreign = {name: OnlyDlpack(array) for name, array in arrays.items()}
    calls: list[Callable[[], object]] = [
        lambda: engine.run(arrays),
        lambda: engine.run(foreign),
        lambda: session.run(None, arrays),
    ]
    rows = []
    for _ in range(rounds):
        native = 1000 * edgewise_json("bench", path, "--seconds", "0.2")["latency_ms"]["median"]
        rows.append([native, *(median_microseconds(call) - native for call in calls)])
    return " | ".join(f"{statistics.median(column):.1f}" for column in zip(*rows, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.python_overhead", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    print("| Inputs, and outputs | The run in C++ | NumPy adds | DLPack adds | `InferenceSession` adds |")
    print("|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for ports in (1, 4):
            print(f"| {ports} | {measure(ports, rounds, Path(folder))} |")
    print("\nIn microseconds.")


if __name__ == "__main__":
    main()
