"""LSTM, GRU and RNN against ONNX Runtime: interpreted, in engines, exported again and quantized."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    QDQ_DB,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise_json,
    error_of,
    int8_share,
    operators,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    simplify,
)

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
WIDTH = 6


class Layer:
    """One recurrent node with open steps T and batch N. `given` names its optional inputs."""

    def __init__(self, op, given="B n h c P", outputs="Y Y_h Y_c", computed="", hidden=9, opset=14, **attributes):
        self.op, self.computed, self.hidden, self.opset, self.attributes = op, computed, hidden, opset, attributes
        slots = "X W R B n h c P" if op == "LSTM" else "X W R B n h"
        self.inputs = [name if name in f"X W R {given}".split() else "" for name in slots.split()]
        results = "Y Y_h Y_c" if op == "LSTM" else "Y Y_h"
        self.outputs = [name if name in outputs.split() else "" for name in results.split()]
        self.directions = 2 if attributes.get("direction") == "bidirectional" else 1

    def __repr__(self):
        return "-".join([self.op, *map(str, self.attributes)])

    def weights(self):
        rng = np.random.default_rng(1)
        rows = GATES[self.op] * self.hidden
        shapes = {"W": (rows, WIDTH), "R": (rows, self.hidden), "B": (2 * rows,), "P": (3 * self.hidden,)}
        scale = np.float32(1 / np.sqrt(self.hidden))
        return {
            name: normal(rng, self.directions, *shape) * scale for name, shape in shapes.items() if name in self.inputs
        }

    def feeds(self, steps=5, batch=3):
        rng = np.random.default_rng(2)
        state = (self.directions, batch, self.hidden)
        arrays = {"X": normal(rng, steps, batch, WIDTH), "h": normal(rng, *state), "c": normal(rng, *state)}
        # ONNX Runtime's RNN leaves the state of a sequence of no steps uninitialised.
        shortest = 1 if self.op == "RNN" else 0
        arrays["n"] = np.resize(np.int32([steps // 2, steps, shortest]), batch)
        arrays |= {name: array for name, array in self.weights().items() if name in self.computed}
        return {name: array for name, array in arrays.items() if name in self.inputs}

    def save(self, path, **changes):
        batch_first = changes.get("layout") == 1
        state = ["N", self.directions, self.hidden] if batch_first else [self.directions, "N", self.hidden]
        shapes = {"X": ["N", "T", WIDTH] if batch_first else ["T", "N", WIDTH], "n": ["N"], "h": state, "c": state}
        inputs = [
            f"{'int32' if name == 'n' else 'float'}[{','.join(map(str, shapes.get(name, array.shape)))}] {name}"
            for name, array in self.feeds().items()
        ]
        outputs = [f"float[{'?,?,?,?' if name == 'Y' else '?,?,?'}] {name}" for name in self.outputs if name]
        constants = {name: array for name, array in self.weights().items() if name not in self.computed}
        model = build_model(f"({', '.join(inputs)}) => ({', '.join(outputs)})", "", constants, self.opset)
        attributes = {"hidden_size": self.hidden} | self.attributes | changes
        model.graph.node.append(onnx.helper.make_node(self.op, self.inputs, self.outputs, "cell", **attributes))
        return save_model(model, path)


LAYERS = [
    Layer("LSTM", direction="bidirectional"),
    Layer("LSTM", direction="reverse", clip=0.6, input_forget=1, hidden=20, opset=7),
    Layer("LSTM", given="", outputs="Y_c", opset=22),
    Layer("LSTM", computed="W R B P", outputs="Y Y_c", direction="bidirectional"),
    Layer(
        "LSTM",
        direction="bidirectional",
        activations=["HardSigmoid", "LeakyRelu", "Softsign", "Sigmoid", "ScaledTanh", "Elu"],
        activation_alpha=[0.3, 0.1, 0.8, 0.7],
        activation_beta=[0.4, 1.5],
    ),
    Layer("LSTM", activations=["HardSigmoid", "Elu", "LeakyRelu"]),
    Layer("GRU", direction="bidirectional", hidden=17),
    Layer("GRU", direction="bidirectional", linear_before_reset=1, clip=0.9),
    Layer("GRU", given="h", outputs="Y_h", direction="reverse", linear_before_reset=1),
    Layer("GRU", activations=["Sigmoid", "Softplus"]),
    Layer("GRU", activations=["Affine", "ThresholdedRelu"], activation_alpha=[0.1, 0.3], activation_beta=[0.5]),
    Layer("RNN", direction="bidirectional", activations=["Relu", "Tanh"], clip=1.5),
    Layer("RNN", given="B", outputs="Y", activations=["Tanh", "Tanh"], direction="reverse"),
]


def kernels_of(engine):
    return [layer["kernel"] for layer in edgewise_json("inspect", engine)["layers"]]


@pytest.mark.parametrize("layer", LAYERS, ids=repr)
def test_matches_onnxruntime_at_any_length(layer, tmp_path):
    model = layer.save(tmp_path / "m.onnx")
    engine = compile_engine(model, tmp_path / "m.engine")
    assert "recurrence" in kernels_of(engine)
    assert "reference" not in kernels_of(engine)
    simplified = simplify(model, tmp_path / "s.onnx")
    assert operators(simplified) == [layer.op]
    for feeds in (layer.feeds(), layer.feeds(steps=2, batch=31)):
        expected = run_onnxruntime(model, feeds)
        assert_close(run(model, feeds, "--reference"), expected, FLOAT_DB)
        assert_close(run(engine, feeds), expected, FLOAT_DB)
        assert_identical(run_onnxruntime(simplified, feeds), expected)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_is_the_same_transposed(op, tmp_path):
    layer = Layer(op, direction="bidirectional")
    results = run_onnxruntime(layer.save(tmp_path / "steps_first.onnx"), layer.feeds())
    expected = {name: np.moveaxis(array, -2, 0) for name, array in results.items()}
    feeds = {name: array if name == "n" else array.swapaxes(0, 1).copy() for name, array in layer.feeds().items()}
    model = layer.save(tmp_path / "m.onnx", layout=1)
    assert_close(run(model, feeds, "--reference"), expected, FLOAT_DB)
    assert_close(run(compile_engine(model, tmp_path / "m.engine"), feeds), expected, FLOAT_DB)
    assert_close(run_onnxruntime(simplify(model, tmp_path / "old.onnx", "--opset", 9), feeds), expected, FLOAT_DB)


@pytest.mark.parametrize("op", GATES)
def test_opset_1_without_a_hidden_size(op, tmp_path):
    feeds = Layer(op).feeds()
    expected = run_onnxruntime(Layer(op).save(tmp_path / "new.onnx"), feeds)
    old = Layer(op, opset=1).save(tmp_path / "old.onnx", output_sequence=1, hidden_size=None)
    assert_close(run(old, feeds), expected, FLOAT_DB)
    assert_close(run_onnxruntime(simplify(old, tmp_path / "s.onnx"), feeds), expected, FLOAT_DB)


@pytest.mark.parametrize(("steps", "batch"), [(0, 2), (3, 0)])
def test_empty_input(steps, batch, tmp_path):
    layer = Layer("LSTM", given="B")
    engine = compile_engine(layer.save(tmp_path / "m.onnx"), tmp_path / "m.engine")
    state = np.zeros((1, batch, layer.hidden), np.float32)
    expected = {"Y": np.zeros((steps, *state.shape), np.float32), "Y_h": state, "Y_c": state}
    assert_identical(run(engine, layer.feeds(steps, batch)), expected)


def test_an_rnn_gives_zeros_for_a_sequence_of_no_steps(tmp_path):
    layer = Layer("RNN", direction="bidirectional")
    results = run(layer.save(tmp_path / "m.onnx"), layer.feeds() | {"n": np.int32([2, 5, 0])})
    assert results["Y_h"][:, :2].all()
    assert not results["Y_h"][:, 2].any()
    assert not results["Y"][:, :, 2].any()


# The identity that the exported node has for W is folded for the first two, and too large for that in the third.
@pytest.mark.parametrize(("op", "hidden"), [("GRU", 9), ("RNN", 9), ("LSTM", 130)])
def test_the_input_product_is_quantized_and_exported(op, hidden, tmp_path):
    layer = Layer(op, given="B", hidden=hidden, direction="bidirectional")
    model, feeds = layer.save(tmp_path / "m.onnx"), layer.feeds()
    data = save_arrays(feeds, tmp_path / "data.npz")
    engine = compile_engine(model, tmp_path / "m.engine", "--calib", data)
    assert int8_share(engine) == pytest.approx(WIDTH / (WIDTH + hidden))
    assert_close(run(engine, feeds), run_onnxruntime(model, feeds), QDQ_DB)

    quantized = quantize(model, tmp_path / "q.onnx", data)
    assert_close(run_onnxruntime(quantized, feeds), run(engine, feeds), FLOAT_DB)
    again = compile_engine(quantized, tmp_path / "q.engine")
    assert kernels_of(again) == kernels_of(engine)
    assert_identical(run(again, feeds), run(engine, feeds))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden_size": 8}, "R must have the shape [1, 32, 8]"),
        ({"hidden_size": -1}, "hidden size must be positive"),
        ({"direction": "bidirectional"}, "R must have the shape [2, 36, 9]"),
        ({"activations": ["Tanh"]}, "must name 3 functions"),
        ({"activations": ["Tanh", "Gelu", "Tanh"]}, "'Gelu'"),
        ({"clip": -1.0}, "'clip' must be positive"),
        ({"linear_before_reset": 1}, "'linear_before_reset' is not supported"),
    ],
)
def test_bad_attributes(changes, message, tmp_path):
    model = Layer("LSTM").save(tmp_path / "m.onnx", **changes)
    assert message in error_of("compile", model, "-o", tmp_path / "m.engine")


@pytest.mark.parametrize("flags", [(), ("--reference",)])
@pytest.mark.parametrize("length", [-1, 6])
def test_a_length_beyond_the_input(length, flags, tmp_path):
    layer = Layer("GRU")
    data = save_arrays(layer.feeds() | {"n": np.int32([1, length, 2])}, tmp_path / "data.npz")
    error = error_of("run", layer.save(tmp_path / "m.onnx"), "--input", data, *flags, "-o", tmp_path / "out.npz")
    assert f"node 'cell' (GRU): sequence_lens holds {length}, but the input has 5 steps" in error
