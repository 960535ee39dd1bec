"""In a fresh process, loads a model in a peer and runs it once. Prints the seconds and the bytes that this took.

Starting Python and importing the peer are not timed, and the memory of Python and NumPy is not counted.
With a folder, the peer keeps its compiled form of the model there, and loads that from the second time on.
"""

import argparse
import importlib
import time
from pathlib import Path
from typing import Any

import numpy as np


def peak_bytes() -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return 1024 * int(line.split()[1])


def run_onnxruntime(peer: Any, model: Path, inputs: dict[str, Any], cache: Path | None) -> None:
    options = peer.SessionOptions()
    options.intra_op_num_threads = 1
    if cache and (cache / model.name).exists():
        model = cache / model.name
        options.graph_optimization_level = peer.GraphOptimizationLevel.ORT_DISABLE_ALL
    elif cache:
        options.optimized_model_filepath = str(cache / model.name)
    peer.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run(None, inputs)


def run_openvino(peer: Any, model: Path, inputs: dict[str, Any], cache: Path | None) -> None:
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    if cache:
        settings["CACHE_DIR"] = str(cache)
    peer.Core().compile_model(model, "CPU", settings).create_infer_request().infer(inputs)


RUNNERS = {"onnxruntime": run_onnxruntime, "openvino": run_openvino}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=RUNNERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("cache", type=Path, nargs="?")
    arguments = parser.parse_args()

    inputs = dict(np.load(arguments.inputs))
    bytes_before = peak_bytes()
    peer = importlib.import_module(arguments.package)
    start = time.perf_counter()
    RUNNERS[arguments.package](peer, arguments.model, inputs, arguments.cache)
    print(time.perf_counter() - start, peak_bytes() - bytes_before)


if __name__ == "__main__":
    main()
