"""Runs the edgewise program and the oracles, and compares what they give."""

import functools
import json
import math
import os
import re
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator

import onnx

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EDGEWISE_BIN", ROOT / "build" / "bin" / "edgewise")).absolute()
VTA_SIMULATOR = PROGRAM.parents[1] / "lib" / "libedgewise_vta_simulator.so"
DEMO = ROOT / "examples" / "fashion_mnist"

WRONG_USAGE = 2
BAD_INPUT = 3

FLOAT_DB = 80
# Lower, because a value on the edge between two quantization steps may round to either.
QDQ_DB = 35

# Only so that a hang fails its test and not the whole run.
HANG_SECONDS = 900


CAP_BYTES = 2 << 30
CAP_SECONDS = 30


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


@functools.cache
def is_sanitized():
    return b"__asan_init" in PROGRAM.read_bytes()


def edgewise(*arguments, status=0, capped=False):
    """Runs the program and checks its exit status. A sanitizer reserves terabytes, and so runs without the cap."""
    command = [str(word) for word in (PROGRAM, *arguments)]
    before = cap_resources if capped and not is_sanitized() else None
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, preexec_fn=before
    )
    assert result.returncode == status, f"{shlex.join(command)}\n{result.stderr}"
    return result


def edgewise_json(*arguments):
    return json.loads(edgewise(*arguments, "--json").stdout)


def error_of(*arguments, status=BAD_INPUT, capped=False):
    """The message of a command that must fail."""
    result = edgewise(*arguments, status=status, capped=capped)
    assert result.stdout == ""
    assert result.stderr.strip()
    return result.stderr


def capped_error_of(*arguments, status=BAD_INPUT):
    """The same under a cap on memory and on processor time, which must not be what stops it."""
    message = error_of(*arguments, status=status, capped=True)
    assert "out of memory" not in message
    return message


def compile_engine(model, engine, *flags):
    edgewise("compile", model, *flags, "-o", engine)
    return engine


def simplify(model, simplified, *flags):
    """Also checks that the result is valid ONNX."""
    edgewise("simplify", model, *flags, "-o", simplified)
    onnx.checker.check_model(simplified, full_check=True)
    return simplified


def quantize(model, quantized, calibration, *flags):
    """Also checks that the result is valid ONNX."""
    edgewise("quantize", model, "--calib", calibration, *flags, "-o", quantized)
    onnx.checker.check_model(quantized, full_check=True)
    return quantized


def run(runnable, data, *flags):
    """The outputs of a model or engine by name. data is a path, or arrays by input name."""
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(data, dict):
            data = save_arrays(data, Path(scratch, "input.npz"))
        outputs = Path(scratch, "outputs.npz")
        edgewise("run", runnable, "--input", data, *flags, "-o", outputs)
        return load_arrays(outputs)


def page_data(path):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', path.read_text())[1])


def int8_share(engine):
    macs = edgewise_json("inspect", engine)["macs"]
    return macs["int8"] / macs["total"]


def shape_text(name, shape):
    return f"{name}={'x'.join(map(str, shape))}"


def start_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    # Its fused integer kernels saturate on AVX2, and some of its other fusions change results.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def run_onnxruntime(model, inputs):
    session = start_onnxruntime(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def run_onnx_reference(model, inputs):
    evaluator = ReferenceEvaluator(str(model))
    return dict(zip(evaluator.output_names, evaluator.run(None, inputs), strict=True))


def load_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def save_arrays(arrays, path):
    np.savez(path, **arrays)
    return path


def constants_of(model):
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(model).graph.initializer}


def operators(model):
    return [node.op_type for node in onnx.load(model).graph.node]


def sqnr_db(actual, expected):
    """Signal-to-quantization-noise ratio. NaN, which passes no comparison, where either side holds one."""
    signal = np.square(expected, dtype=np.float64).sum()
    noise = np.square(actual.astype(np.float64) - expected).sum()
    if noise == 0:
        return math.inf
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(signal / noise))


def assert_same_signature(actual, expected):
    def signature(arrays):
        return {name: (array.dtype, array.shape) for name, array in arrays.items()}

    assert signature(actual) == signature(expected)


def assert_close(actual, expected, above_db):
    assert_same_signature(actual, expected)
    for name in expected:
        measured_db = sqnr_db(actual[name], expected[name])
        assert measured_db > above_db, f"output {name} reaches {measured_db:.1f} dB, not {above_db:.1f} dB"


def assert_identical(actual, expected):
    assert_same_signature(actual, expected)
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=f"output {name}")
