"""Whatever a graph holds, a VTA engine computes what its Q/DQ file says, up to the rounding of ties."""

import os

import numpy as np
import pytest

from tests.e2e import float_pitfalls, qdq_pitfalls
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.random_graphs.generator import generate
from tests.e2e.support import (
    assert_close,
    assert_same_signature,
    compile_engine,
    edgewise,
    run,
    run_onnxruntime,
    save_arrays,
    shape_text,
    sqnr_db,
)
from tests.e2e.vta.networks import PYNQ, Trial, weights

SEEDS = range(int(os.environ.get("EDGEWISE_VTA_SEEDS", "24")))
CHANNELS = 16

# Each keeps the shape. x and y are earlier values, w some weights, and v and u vectors by channel.
STEPS = [
    "Conv <pads = [1, 1, 1, 1]> ({x}, {w})",
    "Conv <pads = [1, 1, 1, 1]> ({x}, {w}, {v})",
    "Conv <pads = [2, 2, 2, 2], dilations = [2, 2]> ({x}, {w})",
    "Relu ({x})",
    "Relu ({x})",
    "Clip ({x}, low, high)",
    "Add ({x}, {y})",
    "Add ({y}, {x})",
    "Sub ({x}, {y})",
    "Mul ({x}, {u})",
    "Sub ({u}, {x})",
    "Neg ({x})",
    "BatchNormalization ({x}, {v}, {v}, {v}, ones)",
    "MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> ({x})",
    "AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1> ({x})",
    "Tanh ({x})",
]


def random_network(rng):
    """Dense in what the device fuses: forks, sums of sums, and scales and clamps on either side of them."""
    constants = {"low": -0.5, "high": 1.5, "ones": np.ones(CHANNELS)}
    values, lines = ["x"], []
    count = rng.integers(4, 12)
    for index in range(count):
        step = STEPS[0] if index in (0, count - 1) else rng.choice(STEPS)
        constants[f"w{index}"] = weights(rng, CHANNELS, CHANNELS, 3, 3)
        constants[f"v{index}"] = normal(rng, CHANNELS)
        constants[f"u{index}"] = normal(rng, CHANNELS, 1, 1)
        names = {letter: f"{letter}{index}" for letter in "wvu"}
        lines.append(f"t{index} = " + step.format(x=values[-1], y=rng.choice(values[:-1] or values), **names))
        values.append(f"t{index}")
    shape = f"float[1,{CHANNELS},6,6]"
    outputs = [values[-1], *([rng.choice(values[1:-1])] if rng.random() < 0.3 else [])]
    return build_model(
        f"({shape} x) => ({', '.join(f'{shape} {name}' for name in outputs)})", " ".join(lines), constants
    )


def assert_follows_its_file(model, calibration, inputs, folder, *flags):
    """One code on the other side of a tie spreads through later layers, but never further than quantization itself."""
    edgewise("quantize", model, *PYNQ, "--calib", calibration, *flags, "-o", folder / "int8.onnx")
    on_device = run(compile_engine(folder / "int8.onnx", folder / "vta.engine", *PYNQ), inputs)
    on_processor, in_float = run(folder / "int8.onnx", inputs), run(model, inputs)
    assert_same_signature(on_device, in_float)
    for name, result in on_device.items():
        if result.dtype.kind == "f" and np.isfinite(in_float[name]).all():
            assert sqnr_db(result, on_processor[name]) > min(sqnr_db(on_processor[name], in_float[name]) - 3, 35), name
    return on_device


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_network(seed, tmp_path):
    trial = Trial(random_network(np.random.default_rng(seed)), tmp_path)
    outputs = assert_follows_its_file(trial.model, trial.samples, trial.inputs, tmp_path)
    expected = run_onnxruntime(trial.model, trial.inputs)
    # A value less itself has no signal to measure against.
    if all(array.any() for array in expected.values()):
        assert_close(outputs, expected, 20)


def shape_flags(inputs):
    return [word for name, array in inputs.items() if array.ndim for word in ("--shape", shape_text(name, array.shape))]


def random_case(seed):
    """A float model with a layer, and its inputs."""
    rng = np.random.default_rng(seed)
    while True:
        case = generate(int(rng.integers(1 << 30)))
        inputs = case.feeds[0]
        has_layer = any(node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul") for node in case.model.graph.node)
        is_float = not any("Quantize" in node.op_type for node in case.model.graph.node)
        if has_layer and is_float and all(array.size for array in inputs.values()):
            return case.model, inputs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph(seed, tmp_path):
    proto, inputs = random_case(seed)
    model = save_model(proto, tmp_path / "model.onnx")
    assert_follows_its_file(model, save_arrays(inputs, tmp_path / "in.npz"), inputs, tmp_path, *shape_flags(inputs))


@pytest.mark.parametrize("build", float_pitfalls.ALL + qdq_pitfalls.ALL, ids=lambda build: build.__name__)
def test_a_pitfall(build, tmp_path):
    proto, inputs, oracle = build(np.random.default_rng(0))
    model = save_model(proto, tmp_path / "model.onnx")
    calibration = ["--calib", save_arrays(inputs, tmp_path / "in.npz")]
    engine = compile_engine(model, tmp_path / "vta.engine", *PYNQ, *calibration, *shape_flags(inputs))
    assert_close(run(engine, inputs), oracle(model, inputs), 20)
