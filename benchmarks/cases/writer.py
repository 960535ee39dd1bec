"""Writes a case's folder: model.onnx, twin.onnx where there is one, calib.npz, input.npz and expected.npz."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import onnx
from benchmarks.cases.arrays import Array
from benchmarks.cases.case import Case


def portable_model(folder: Path) -> Path:
    """The file of a case's folder that other runtimes can load."""
    twin = folder / "twin.onnx"
    return twin if twin.exists() else folder / "model.onnx"


def save_model(model: onnx.ModelProto, path: Path) -> None:
    onnx.save(model, path)
    # FastPose's int64 Constants break the type constraints of opset 6.
    onnx.checker.check_model(path, full_check=model.opset_import[0].version > 6)


def save_arrays(arrays: dict[str, Any], path: Path) -> None:
    np.savez(path, **arrays)


def expected_outputs(model: Path, inputs: dict[str, Array]) -> dict[str, Array]:
    options = onnxruntime.SessionOptions()
    # Some of ONNX Runtime's fusions change results.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def write_case(case: Case, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_model(case.model, folder / "model.onnx")
    if case.twin is not None:
        save_model(case.twin, folder / "twin.onnx")

    calibration = {name: data[:-1] for name, data in case.samples.items()}
    held_out = {name: data[-1:] for name, data in case.samples.items()}
    save_arrays(calibration, folder / "calib.npz")
    save_arrays(held_out, folder / "input.npz")
    save_arrays(expected_outputs(portable_model(folder), held_out), folder / "expected.npz")
