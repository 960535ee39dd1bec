"""Convolutions and products in their rarer forms run on kernels, and match the interpreter."""

import numpy as np
import pytest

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
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    shape_text,
)

HEAVY = ("Conv", "MatMul", "Gemm", "MaxPool")


def tensor_text(name, sizes):
    return f"float[{','.join(map(str, sizes))}] {name}"


def attributes_text(attributes):
    return ", ".join(f"{name} = {value!r}".replace("'", '"') for name, value in attributes.items())


def check_on_kernels(model, feeds, expected):
    """Profiles a run, so that layers which are planned only then are seen too."""
    shapes = [
        word for name, array in feeds.items() if array.ndim for word in ("--opt-shape", shape_text(name, array.shape))
    ]
    engine = compile_engine(model, model.with_suffix(".engine"), *shapes)
    assert_close(run(engine, feeds), expected, FLOAT_DB)
    data = save_arrays(feeds, model.with_suffix(".npz"))
    layers = edgewise_json("bench", engine, "--input", data, "--profile", "--seconds", 0.001, "--threads", 1)["layers"]
    kernels = {layer["kernel"] for layer in layers if layer["operator"].startswith(HEAVY)}
    assert kernels
    assert not kernels & {"reference", "undecided"}


def random_convolution(op, seed):
    """The node's attributes, and its x, w and b."""
    rng = np.random.default_rng(seed)
    axes = int(rng.choice([1, 2, 3] if op == "ConvTranspose" else [1, 2, 3, 3, 3, 4]))

    def draw(*choices, count=axes):
        return rng.choice(choices, count).tolist()

    kernel, strides, dilations = draw(1, 2, 3, 3, 4), draw(1, 2, 2, 3), draw(1, 1, 1, 1, 2, 3)
    group, depth, filters = draw(1, 1, 2, 5, count=1) + draw(1, 1, 3, 9, count=2)
    attributes = {"group": group, "strides": strides, "dilations": dilations, "pads": draw(0, 0, 1, 2, count=2 * axes)}
    reaches = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    if rng.random() < 0.2:
        del attributes["pads"]
        attributes["auto_pad"] = str(rng.choice(["SAME_UPPER", "SAME_LOWER"]))
    if op == "Conv":
        sizes = [reach + extra for reach, extra in zip(reaches, draw(0, 1, 4), strict=True)]
        weights = (group * filters, depth, *kernel)
    else:
        sizes = draw(5, 6, 9)
        weights = (group * depth, filters, *kernel)
        attributes["output_padding"] = [int(rng.integers(stride)) for stride in strides]
        if rng.random() < 0.2:
            whole = [(size - 1) * stride + reach for size, stride, reach in zip(sizes, strides, reaches, strict=True)]
            attributes["output_shape"] = [size - cut for size, cut in zip(whole, draw(0, 1, 2, 3), strict=True)]
    arrays = {"x": normal(rng, 2, group * depth, *sizes), "w": normal(rng, *weights), "b": normal(rng, group * filters)}
    return attributes, arrays


@pytest.mark.parametrize(("op", "seed"), [(op, seed) for op in ("Conv", "ConvTranspose") for seed in range(36)])
def test_random_convolutions(op, seed, tmp_path):
    attributes, arrays = random_convolution(op, seed)
    feeds = {name: arrays[name] for name in ("x", "x", "x", "xb", "xw", "xwb")[seed % 6]}
    sizes = {name: array.shape for name, array in feeds.items()}
    if seed % 4 < 2:
        sizes["x"] = ("N", sizes["x"][1], *"ABCD"[: len(sizes["x"]) - 2])
    signature = f"({', '.join(map(tensor_text, sizes, sizes.values()))}) => ({tensor_text('y', '?' * len(sizes['x']))})"
    constants = {name: array for name, array in arrays.items() if name not in feeds}
    model = build_model(signature, f"y = {op} <{attributes_text(attributes)}> (x, w, b)", constants)
    model = save_model(model, tmp_path / "m.onnx")
    check_on_kernels(model, feeds, run(model, feeds, "--reference"))


@pytest.mark.parametrize(
    ("node", "x", "w", "channels"),
    [
        ("Conv <pads = [1, 1, 1, 1, 1, 1]>", (6, 5, 6, 7), (8, 6, 3, 3, 3), 8),
        ("Conv <group = 6, strides = [2, 1, 1]>", (6, 5, 6, 7), (6, 1, 3, 3, 3), 6),
        ("ConvTranspose <strides = [4], pads = [2, 2]>", (6, 20), (6, 5, 8), 5),
        ("ConvTranspose <strides = [2, 1], dilations = [1, 2]>", (6, 7, 8), (6, 5, 3, 3), 5),
        ("ConvTranspose <strides = [2, 2], group = 2>", (6, 7, 8), (6, 5, 4, 4), 10),
        ("ConvTranspose <strides = [2, 2, 2], output_padding = [1, 0, 1]>", (6, 3, 4, 5), (6, 5, 2, 3, 2), 5),
    ],
)
def test_runs_in_int8(node, x, w, channels, tmp_path):
    rng = np.random.default_rng(0)
    signature = f"({tensor_text('x', ('N', x[0], *'ABC'[: len(x) - 1]))}) => ({tensor_text('y', '?' * len(w))})"
    constants = {"w": normal(rng, *w), "b": normal(rng, channels)}
    model = save_model(build_model(signature, f"y = {node} (x, w, b)", constants), tmp_path / "m.onnx")
    feeds = {"x": normal(rng, 4, *x)}
    data = save_arrays(feeds, tmp_path / "data.npz")
    engine = compile_engine(model, tmp_path / "m.engine", "--calib", data)
    assert int8_share(engine) == 1
    expected = run_onnxruntime(model, feeds)
    assert_close(run(engine, feeds), expected, QDQ_DB)
    quantized = quantize(model, tmp_path / "q.onnx", data)
    assert_close(run_onnxruntime(quantized, feeds), expected, QDQ_DB)
    assert_identical(run(quantized, feeds), run(engine, feeds))


def hide_rank(name):
    """Defines `{name}_hidden`, whose rank only the run tells."""
    return f"""
        {name}_hidden = If (flag) <
            then_branch = same () => (float[] {name}_a) {{ {name}_a = Neg ({name}) }},
            else_branch = more () => (float[] {name}_b) {{ {name}_b = Unsqueeze ({name}, zero) }}>
    """


PRODUCTS = [
    ("y = MatMul (x, w)", {"x": (3, 5, 20), "w": (20,)}),
    ("y = MatMul (x, w)", {"x": (20,), "w": (3, 20, 5)}),
    ("y = MatMul (x, w)", {"x": (20,), "w": (20,)}),
    ("y = Gemm <transA = 1, alpha = 0.5, beta = 2.0> (x, w, b)", {"x": (20, 3), "w": (20, 5), "b": (5,)}),
    ("y = MatMul (x_hidden, w_hidden)", {"x": (2, 3, 20), "w": (2, 20, 5)}),
    ("y = Gemm <transB = 1> (x_hidden, w_hidden, b_hidden)", {"x": (3, 20), "w": (5, 20), "b": (3, 1)}),
    (
        "c = Conv (x_hidden, w, b)  y = MaxPool <kernel_shape = [2, 2]> (c)",
        {"x": (2, 3, 7, 6), "w": (5, 3, 3, 2), "b": (5,)},
    ),
    ("y = Conv <strides = [2]> (x_hidden, w_hidden)", {"x": (2, 3, 9), "w": (5, 3, 3)}),
    ("y = Conv (x_hidden, w_hidden, b)", {"x": (2, 3, 7, 6), "w": (5, 3, 3, 2), "b": (5,)}),
    ("y = ConvTranspose (x_hidden, w_hidden, b)", {"x": (2, 3, 7, 6), "w": (3, 5, 3, 2), "b": (5,)}),
    (
        "p = Relu (b)  found = NonZero (p)  f = Cast <to = 1> (found)  v = Squeeze (f)  y = MatMul (v, v)",
        {"b": (30,)},
    ),
]


@pytest.mark.parametrize(("body", "shapes"), PRODUCTS)
def test_vectors_and_late_ranks(body, shapes, tmp_path):
    rng = np.random.default_rng(0)
    feeds = {name: normal(rng, *shape) for name, shape in shapes.items()} | {"flag": np.array(True)}
    signature = f"(bool flag, {', '.join(map(tensor_text, shapes, shapes.values()))}) => (float[] y)"
    hidden = "".join(hide_rank(name) for name in shapes if f"{name}_hidden" in body)
    model = save_model(build_model(signature, hidden + body, {"zero": [0]}), tmp_path / "m.onnx")
    check_on_kernels(model, feeds, run_onnxruntime(model, feeds))


def test_an_engine_names_the_operator_that_the_user_wrote(tmp_path):
    rng = np.random.default_rng(0)
    model = build_model("(float[1,3,H,W] x) => (float[1,4,?,?] y)", "y = Conv (x, w)", {"w": normal(rng, 4, 3, 3, 3)})
    engine = compile_engine(save_model(model, tmp_path / "m.onnx"), tmp_path / "m.engine")
    data = save_arrays({"x": normal(rng, 1, 3, 2, 2)}, tmp_path / "data.npz")
    assert "node 'y_node' (Conv)" in error_of("run", engine, "--input", data, "-o", tmp_path / "out.npz")
