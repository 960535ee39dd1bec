"""What ONNX Runtime's quantizer writes must compute the same here, and run in int8."""

import numpy as np
import pytest
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

import onnx
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    QDQ_DB,
    assert_close,
    edgewise,
    int8_share,
    operators,
    run,
    run_onnxruntime,
    simplify,
)


def convolutional(rng):
    body = """
        stem = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, stem_weight, stem_bias)
        active = LeakyRelu <alpha = 0.2> (stem)
        filtered = Conv <group = 16, auto_pad = "SAME_UPPER"> (active, depthwise_weight)
        gate = Sigmoid (filtered)
        gated = Mul (filtered, gate)
        mixed = Conv <pads = [1, 1, 1, 1]> (gated, mixing_weight)
        sum = Add (active, mixed)
        means = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (sum)
        peaks = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (sum)
        joined = Concat <axis = 1> (means, peaks)
        pooled = GlobalAveragePool (joined)
        flat = Reshape (pooled, rows)
        y = Gemm <transB = 1> (flat, classifier_weight, classifier_bias)
    """
    constants = {
        "stem_weight": normal(rng, 16, 3, 3, 3) / 4,
        "stem_bias": normal(rng, 16) / 4,
        "depthwise_weight": normal(rng, 16, 1, 3, 3) / 3,
        "mixing_weight": normal(rng, 16, 16, 3, 3) / 8,
        "rows": [-1, 32],
        "classifier_weight": normal(rng, 10, 32) / 4,
        "classifier_bias": normal(rng, 10) / 4,
    }
    return build_model("(float[N,3,16,16] x) => (float[N,10] y)", body, constants), normal(rng, 8, 3, 16, 16)


def attention(rng):
    body = """
        queries = MatMul (x, query_weight)
        keys = MatMul (x, key_weight)
        columns = Transpose <perm = [0, 2, 1]> (keys)
        scores = MatMul (queries, columns)
        shares = Softmax <axis = -1> (scores)
        mixed = MatMul (shares, x)
        projected = MatMul (mixed, output_weight)
        y = Add (projected, output_bias)
    """
    constants = {name: normal(rng, 32, 32) / 12 for name in ("query_weight", "key_weight", "output_weight")}
    constants["output_bias"] = normal(rng, 32) / 8
    return build_model("(float[N,T,32] x) => (float[N,T,32] y)", body, constants), normal(rng, 8, 6, 32)


class Samples(CalibrationDataReader):
    def __init__(self, samples):
        self.batches = iter([{"x": samples}])

    def get_next(self):
        return next(self.batches, None)


def check_everywhere(model, samples):
    """Returns the engine."""
    inputs = {"x": samples}
    expected = run_onnxruntime(model, inputs)
    assert_close(run(model, inputs, "--reference"), expected, QDQ_DB)

    simplified = simplify(model, model.with_name("simplified.onnx"))
    assert len(operators(simplified)) <= len(operators(model))
    assert stored_codes(simplified) == stored_codes(model)
    assert_close(run_onnxruntime(simplified, inputs), expected, QDQ_DB)

    engine = model.with_name("model.engine")
    assert "slow reference" not in edgewise("compile", model, "-o", engine).stderr
    assert_close(run(engine, inputs), expected, QDQ_DB)
    return engine


def stored_codes(model):
    """How many weights are in 8 bits."""
    tensors = [onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(model).graph.initializer]
    return sum(tensor.size for tensor in tensors if tensor.itemsize == 1 and tensor.ndim > 1)


def float_model(network, folder):
    model, samples = network(np.random.default_rng(0))
    return save_model(model, folder / "float.onnx"), samples


# Throughout, `reduce_range` keeps ONNX Runtime's own kernels from saturating on processors without VNNI.


@pytest.mark.parametrize("per_channel", [False, True], ids=["per_tensor", "per_channel"])
@pytest.mark.parametrize("codes", [QuantType.QUInt8, QuantType.QInt8], ids=str)
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize("network", [convolutional, attention])
def test_static(network, form, codes, per_channel, tmp_path):
    source, samples = float_model(network, tmp_path)
    model = tmp_path / "quantized.onnx"
    types = {"activation_type": codes, "weight_type": QuantType.QInt8 if per_channel else codes}
    quantize_static(source, model, Samples(samples), form, per_channel=per_channel, reduce_range=True, **types)
    assert any(name.startswith("QLinear") for name in operators(model)) == (form == QuantFormat.QOperator)
    assert int8_share(check_everywhere(model, samples)) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"weight_type": QuantType.QInt4, "extra_options": {"UseQDQContribOps": True}},
        {"extra_options": {"AddQDQPairToWeight": False, "DedicatedQDQPair": True, "UseQDQContribOps": True}},
    ],
    ids=["4-bit weights", "8-bit weights"],
)
def test_static_in_onnx_runtimes_domain(options, tmp_path):
    source, samples = float_model(convolutional, tmp_path)
    model = tmp_path / "quantized.onnx"
    quantize_static(source, model, Samples(samples), per_channel=True, **options)
    assert "com.microsoft" in {node.domain for node in onnx.load(model).graph.node}
    assert int8_share(check_everywhere(model, samples)) == 1


@pytest.mark.parametrize(
    ("network", "codes", "per_channel"),
    [
        (convolutional, QuantType.QUInt8, False),
        (attention, QuantType.QUInt8, False),
        (attention, QuantType.QInt8, False),
        (attention, QuantType.QInt8, True),
    ],
)
def test_dynamic(network, codes, per_channel, tmp_path):
    source, samples = float_model(network, tmp_path)
    model = tmp_path / "quantized.onnx"
    options = {"MatMulConstBOnly": False}
    quantize_dynamic(
        source, model, per_channel=per_channel, reduce_range=True, weight_type=codes, extra_options=options
    )
    assert "DynamicQuantizeLinear" in operators(model)
    assert int8_share(check_everywhere(model, samples)) == 1
