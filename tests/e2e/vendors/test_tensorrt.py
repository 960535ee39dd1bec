"""Each limit of TensorRT, its repair, and what is handed to trtexec."""

import shlex
import struct

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import HELD_OUT, SAMPLES
from tests.e2e.support import WRONG_USAGE, assert_close, edgewise, error_of, quantize, run, run_onnxruntime
from tests.e2e.vendors.exports import (
    TENSORRT,
    assert_tensorrt_dialect,
    attributes_of,
    check,
    exact_export,
    export,
    nodes_of,
    producers_in,
    random_inputs,
    rules_of,
    weights,
    write_model,
)

IMAGE = "(float[1,8,6,6] x) => (float[?,?,?,?] y)"
INT8_DB = 25
HALF_DB = 50

# The version, the rule, and a graph that breaks it; then a version that takes the graph as it is.
REPAIRED = {
    "depth-to-space": ("5.0", "operator", "y = DepthToSpace <blocksize = 2> (x)", {}, "7.1"),
    "pixel-shuffle": ("5.0", "operator", 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)', {}, "7.1"),
    "space-to-depth": ("5.0", "operator", "y = SpaceToDepth <blocksize = 2> (x)", {}, "7.1"),
    "channel-slice": ("5.0", "operator", "y = Slice (x, a, b, a)", {"a": [1], "b": [5]}, "7.1"),
    "gather": ("5.0", "operator", "y = Gather <axis = 1> (x, i)", {"i": [3, -1, 0]}, "7.1"),
    "prelu": ("5.0", "operator", "y = PRelu (x, slope)", {"slope": weights(8, 1, 1)}, "7.1"),
    "global-max": ("5.0", "operator", "y = GlobalMaxPool (x)", {}, "7.1"),
    "channel-scale": ("5.0", "constant-operand", "y = Div (x, d)", {"d": weights(8, 1, 1) + 4}, "7.1"),
    "hard-swish": ("8.2", "operator", "y = HardSwish (x)", {}, "8.4"),
    "half-pixel-nearest": ("7.1", "resize", "y = Resize (x, , s)", {"s": [1.0, 1, 2, 2]}, "8.2"),
    "half-pixel-linear": ("7.1", "resize", 'y = Resize <mode = "linear"> (x, , s)', {"s": [1.0, 1, 2, 1.5]}, "8.2"),
    "cubic": ("8.4", "operator-form", 'y = Resize <mode = "cubic"> (x, , s)', {"s": [1.0, 1, 2, 2]}, "8.5"),
    "endless-slice": ("7.1", "int64", "y = Slice (x, a, b, a)", {"a": [2], "b": [2**63 - 1]}, "10"),
    "layer-norm": ("8.5", "operator", "y = LayerNormalization (x, g)", {"g": weights(6)}, "8.6"),
}


@pytest.mark.parametrize("name", REPAIRED)
def test_a_limit_is_found_and_repaired(name, tmp_path):
    version, rule, body, constants, later = REPAIRED[name]
    model = write_model(tmp_path, IMAGE, body, constants, opset=17)
    assert nodes_of(check(model, f"tensorrt-{version}")["obstacles"], rule) == ["y_node"]
    assert rules_of(check(model, f"tensorrt-{later}")["obstacles"]) <= {"opset"}
    assert exact_export(model, f"tensorrt-{version}", tmp_path).places == ["device"]


@pytest.mark.parametrize(
    ("target", "fused"), [("8.5", []), ("8.6", ["LayerNormalization"]), ("10", ["Gelu", "LayerNormalization"])]
)
def test_layer_norm_and_gelu_are_fused_where_the_parser_has_them(target, fused, tmp_path):
    body = """
        mean = ReduceMean <axes = [-1]> (x)  centred = Sub (x, mean)  squares = Pow (centred, two)
        variance = ReduceMean <axes = [-1]> (squares)  padded = Add (variance, epsilon)  deviation = Sqrt (padded)
        normal = Div (centred, deviation)  scaled = Mul (normal, gain)
        inner = Div (scaled, root)  erf = Erf (inner)  gate = Add (erf, one)
        gated = Mul (scaled, gate)  y = Mul (gated, half)
    """
    constants = {"two": 2.0, "epsilon": 1e-5, "gain": weights(6), "root": 2**0.5, "one": 1.0, "half": 0.5}
    result = exact_export(write_model(tmp_path, IMAGE, body, constants), f"tensorrt-{target}", tmp_path)
    assert sorted({"Gelu", "LayerNormalization"} & set(result.operators())) == fused


@pytest.mark.parametrize(("side", "obstacles"), [(316, set()), (317, {"pool-window"})])
def test_a_pooling_window_has_fewer_than_100000_elements(side, obstacles, tmp_path):
    body = f"y = AveragePool <kernel_shape = [{side}, {side}]> (x)"
    model = write_model(tmp_path, "(float[1,1,320,318] x) => (float[?,?,?,?] y)", body)
    assert rules_of(check(model, "tensorrt-8.6")["obstacles"]) == obstacles
    exact_export(model, "tensorrt-8.6", tmp_path)


def test_a_dense_layer_becomes_a_convolution_for_the_first_parser(network, tmp_path):
    result = export(network, "tensorrt-5.0", tmp_path, "--shape", "5x3x16x16")
    result.assert_gives(run_onnxruntime(network, HELD_OUT), HELD_OUT)
    assert result.operators()[-2:] == ["Conv", "Flatten"]


@pytest.mark.parametrize(("target", "dtype"), [("tensorrt-8.6", "int32"), ("tensorrt-10", "int64")])
def test_int64_ports_are_narrowed_before_version_9(target, dtype, tmp_path):
    model = write_model(
        tmp_path, "(int64[2,5] ids) => (float[2,5,4] y)", "y = Gather (table, ids)", {"table": weights(30, 4)}
    )
    result = exact_export(model, target, tmp_path)
    assert result.parts[0]["inputs"][0]["dtype"] == dtype
    assert result.operators() == ["Gather"]


@pytest.mark.parametrize(("target", "dtype"), [("tensorrt-8.4", "float32"), ("tensorrt-8.5", "uint8")])
def test_bytes_are_cast_before_they_are_moved(target, dtype, tmp_path):
    body = "planes = Transpose <perm = [0, 3, 1, 2]> (x)  y = Cast <to = 1> (planes)"
    model = write_model(tmp_path, "(uint8[1,4,4,3] x) => (float[1,3,4,4] y)", body)
    assert "element-type" in rules_of(check(model, target)["obstacles"])
    assert exact_export(model, target, tmp_path).parts[0]["inputs"][0]["dtype"] == dtype


def test_an_axis_that_is_left_to_its_default_is_written_out(tmp_path):
    body = """
        codes = QuantizeLinear (x, step, zero)  rounded = DequantizeLinear (codes, step, zero)
        weight_codes = QuantizeLinear (w, steps, zeros)  weight = DequantizeLinear (weight_codes, steps, zeros)
        y = MatMul (rounded, weight)
    """
    constants = {
        "step": 0.05,
        "zero": np.int8(0),
        "w": weights(4, 4),
        "steps": [0.01, 0.02, 0.03, 0.04],
        "zeros": np.zeros(4, np.int8),
    }
    model = write_model(tmp_path, "(float[2,4] x) => (float[2,4] y)", body, constants)
    assert nodes_of(check(model, "tensorrt-8.4")["obstacles"], "written-axis") == ["weight_codes_node", "weight_node"]
    result = exact_export(model, "tensorrt-8.4", tmp_path)
    assert [attributes_of(node)["axis"] for node in result.graph().node if attributes_of(node)] == [1, 1]


@pytest.mark.parametrize("source", ["calibrated", "converted"])
def test_pairs_let_conv_add_and_relu_fuse(source, network, samples, tmp_path):
    if source == "calibrated":
        result = export(network, "tensorrt-8.5", tmp_path, "--calib", samples)
    else:
        result = export(quantize(network, tmp_path / "uint8.onnx", samples), "tensorrt-8.5", tmp_path)
    assert_tensorrt_dialect(result.path)
    assert result.parts[0]["warnings"] == []
    result.assert_gives(run_onnxruntime(network, HELD_OUT), HELD_OUT, INT8_DB)
    producers = producers_in(result.graph())
    (add,) = (node for node in result.graph().node if node.op_type == "Add")
    assert sorted(producers[name].op_type for name in add.input) == ["Conv", "DequantizeLinear"]
    assert "--int8" in result.commands[0]


def read_cache(path):
    header, *lines = path.read_text().splitlines()
    entries = (line.rpartition(": ") for line in lines)
    return header, {name: struct.unpack(">f", bytes.fromhex(bits))[0] for name, _, bits in entries}


@pytest.mark.parametrize(
    "flags", [["tensorrt-7.1"], ["tensorrt-8.4", "--implicit"], ["tensorrt-8.4", "--dla"]], ids="".join
)
def test_a_calibration_cache_has_the_scale_of_every_tensor(flags, network, samples, tmp_path):
    result = export(network, flags[0], tmp_path, "--calib", samples, *flags[1:])
    assert "QuantizeLinear" not in result.operators()
    header, scales = read_cache(result.side_file(".cache"))
    assert header == f"TRT-{'7103' if flags == ['tensorrt-7.1'] else '8401'}-EntropyCalibration2"
    assert set(scales) == {"x", *producers_in(result.graph())}
    assert scales["x"] == pytest.approx(np.abs(SAMPLES).max() / 127)
    assert scales["y"] == pytest.approx(np.abs(run_onnxruntime(network, {"x": SAMPLES})["y"]).max() / 127, rel=1e-4)
    assert {"--int8", f"--calib={result.side_file('.cache')}"} <= set(shlex.split(result.commands[0]))
    assert ("--useDLACore=0" in result.commands[0]) == ("--dla" in flags)


def test_the_ranges_of_a_quantized_model_go_into_the_cache(network, samples, tmp_path):
    result = export(quantize(network, tmp_path / "uint8.onnx", samples), "tensorrt-7.1", tmp_path)
    _, scales = read_cache(result.side_file(".cache"))
    assert all(node.input[0] in scales for node in result.graph().node if node.op_type == "Conv")


def test_a_global_pool_becomes_small_ones_for_the_dla(tmp_path):
    model = write_model(tmp_path, "(float[1,2,80,64] x) => (float[1,2,1,1] y)", "y = GlobalAveragePool (x)")
    assert rules_of(check(model, "tensorrt-8.5", "--dla")["warnings"]) == {"dla-pool"}
    result = exact_export(model, "tensorrt-8.5", tmp_path, "--dla")
    assert result.parts[0]["warnings"] == []
    assert max(max(attributes_of(node)["kernel_shape"]) for node in result.graph().node) <= 8


def test_version_11_gets_float16_in_the_model_and_others_by_a_flag(network, tmp_path):
    result = export(network, "tensorrt-11", tmp_path, "--fp16")
    assert {tensor.data_type for tensor in result.graph().initializer} == {onnx.TensorProto.FLOAT16}
    assert result.operators().count("Cast") == 2
    assert "--fp16" not in result.commands[0]
    result.assert_gives(run_onnxruntime(network, HELD_OUT), HELD_OUT, HALF_DB)
    assert "--fp16" in exact_export(network, "tensorrt-10", tmp_path, "--fp16").commands[0]


def test_what_would_overflow_float16_stays_in_float32(tmp_path):
    model = write_model(tmp_path, IMAGE, "large = Mul (x, gain)  less = Relu (large)  y = Sqrt (less)", {"gain": 3e4})
    inputs = random_inputs(model)
    np.savez(tmp_path / "inputs.npz", **inputs)
    result = export(model, "tensorrt-11", tmp_path, "--fp16", "--calib", tmp_path / "inputs.npz")
    result.assert_gives(run_onnxruntime(model, inputs), inputs, HALF_DB)


def test_version_11_has_no_implicit_int8(network, tmp_path):
    message = error_of(
        "export", network, "--target", "tensorrt-11", "--implicit", "-o", tmp_path / "o.onnx", status=WRONG_USAGE
    )
    assert "no implicit int8" in message


def test_the_command_has_the_range_of_shapes(network, tmp_path):
    result = exact_export(
        network,
        "tensorrt-8.4",
        tmp_path,
        "--min-shape",
        "1x3x16x16",
        "--opt-shape",
        "2x3x16x16",
        "--max-shape",
        "8x3x16x16",
    )
    assert shlex.split(result.commands[0])[-3:] == [
        "--minShapes=x:1x3x16x16",
        "--optShapes=x:2x3x16x16",
        "--maxShapes=x:8x3x16x16",
    ]


@pytest.mark.parametrize("name", ["input:0", "a b; $(touch owned)", "it's `x`:1"])
def test_a_name_stays_one_word_of_the_command(name, network, tmp_path):
    model = onnx.load(network)
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, network)
    quoted = f"'{name}'" if ":" in name else name
    command = export(network, "tensorrt-10", tmp_path).commands[0]
    assert shlex.split(command)[-1] == f"--maxShapes={quoted}:1x3x16x16"
    assert '"' not in command or not set("$`") & set(name)


@pytest.mark.parametrize(
    ("jetpack", "target"),
    [
        ("4.1.1", "5.0"),
        ("4.5", "7.1"),
        ("4.6.3", "8.2"),
        ("5.0.2", "8.4"),
        ("5.1", "8.5"),
        ("6.0", "8.6"),
        ("6.2", "10"),
    ],
)
def test_a_jetpack_names_its_tensorrt(jetpack, target, network):
    assert check(network, f"jetpack-{jetpack}")["target"] == f"tensorrt-{target}"


@pytest.mark.parametrize("name", ["jetson", "Orin-Nano", "agx-xavier", "jetpack-3.3"])
def test_the_name_of_a_jetson_leads_to_its_jetpack(name, network):
    message = error_of("check", network, "--target", name, status=WRONG_USAGE)
    assert "apt show nvidia-jetpack" in message
    assert "jetpack-6.2" in message


def test_quantize_writes_the_scheme_of_tensorrt_and_compile_emulates_it(network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "int8.onnx", samples, "--target", TENSORRT[-1])
    assert not {"zero-point", "code-type"} & rules_of(check(quantized, TENSORRT[-1])["obstacles"])
    engine = tmp_path / "int8.engine"
    assert "emulates" in edgewise("compile", quantized, "--target", TENSORRT[-1], "-o", engine).stderr
    assert_close(run(engine, HELD_OUT), run_onnxruntime(network, HELD_OUT), INT8_DB)
