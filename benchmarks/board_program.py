"""Drives examples/run_engine.cpp, which takes and gives bare elements."""

from pathlib import Path

from benchmarks.cases.arrays import Array
from benchmarks.program import PROGRAM, edgewise_json

RUN_ENGINE = PROGRAM.with_name("run_engine")


def files_for(engine: Path, inputs: dict[str, Array], folder: Path) -> tuple[list[Path], dict[str, Path]]:
    """Writes the inputs. Returns all the program's files in its order, and those of the outputs by name."""
    report = edgewise_json("inspect", engine)
    files = []
    for index, port in enumerate(report["inputs"]):
        files.append(folder / f"input{index}")
        inputs[port["name"]].tofile(files[-1])
    outputs = {port["name"]: folder / f"output{index}" for index, port in enumerate(report["outputs"])}
    return [*files, *outputs.values()], outputs
