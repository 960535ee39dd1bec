"""Pitfalls in the dialects of Q/DQ. Each function takes a random generator and builds one."""

import numpy as np

from tests.e2e.graphs import build_model, int8_weights, normal
from tests.e2e.pitfall import Pitfall

QUANTIZE_INPUT = """
    input_codes = QuantizeLinear (x, input_scale, input_zero)
    input = DequantizeLinear (input_codes, input_scale, input_zero)
"""
DEQUANTIZE_WEIGHT = """
    weight = DequantizeLinear <axis = 0> (weight_codes, weight_scale, weight_zero)
"""
QUANTIZE_RESULT = """
    output_codes = QuantizeLinear (result, output_scale, output_zero)
    y = DequantizeLinear (output_codes, output_scale, output_zero)
"""


def grid(prefix, scale, zero):
    return {f"{prefix}_scale": scale, f"{prefix}_zero": zero}


def per_channel_weight(codes):
    channels = len(codes)
    return {"weight_codes": codes} | grid("weight", np.full(channels, 0.01), np.zeros(channels, np.int8))


def dq_weights(rng):
    """Constant folding would turn these uint8 weights into floats."""
    layer = """
        weight = DequantizeLinear (weight_codes, input_scale, input_zero)
        y = Conv (input, weight)
    """
    constants = grid("input", 0.05, np.uint8(128)) | {"weight_codes": rng.integers(0, 256, (32, 16, 3, 3), np.uint8)}
    model = build_model("(float[1,16,8,8] x) => (float[1,32,6,6] y)", QUANTIZE_INPUT + layer, constants)
    return Pitfall(model, {"x": normal(rng, 1, 16, 8, 8)})


def dw_bn_swish(rng):
    """A quantized depthwise Conv under an unfolded batch normalisation with negative scales, at an open size."""
    layer = """
        sums = Conv <group = 144, pads = [1, 1, 1, 1]> (input, weight)
        normalised = BatchNormalization (sums, gamma, beta, mean, variance)
        gate = Sigmoid (normalised)
        y = Mul (normalised, gate)
    """
    constants = grid("input", 0.05, np.int8(0)) | per_channel_weight(int8_weights(rng, 144, 1, 3, 3))
    constants |= {name: normal(rng, 144) for name in ("gamma", "beta", "mean")}
    constants["variance"] = rng.uniform(0.5, 3, 144)
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + layer
    model = build_model("(float[N,144,H,W] x) => (float[N,144,H,W] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 144, 16, 16)})


def int32_bias(rng):
    """The bias comes as int32 codes through a DequantizeLinear of its own."""
    layer = """
        bias = DequantizeLinear <axis = 0> (bias_codes, bias_scale, bias_zero)
        result = Conv <pads = [1, 1, 1, 1]> (input, weight, bias)
    """
    constants = grid("input", 0.05, np.int8(0)) | grid("output", 0.05, np.int8(0))
    constants |= per_channel_weight(int8_weights(rng, 8, 3, 3, 3))
    constants |= grid("bias", np.full(8, 0.0005), np.zeros(8, np.int32))
    constants["bias_codes"] = 99 * np.arange(8, dtype=np.int32)
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + layer + QUANTIZE_RESULT
    model = build_model("(float[1,3,8,8] x) => (float[1,8,8,8] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def relu_under_symmetric_scale(rng):
    """The output's codes go below zero, so only the Relu keeps it from being negative."""
    layer = """
        sums = Conv <pads = [1, 1, 1, 1]> (input, weight)
        result = Relu (sums)
    """
    constants = grid("input", 0.03, np.int8(0)) | grid("output", 0.1, np.int8(0))
    constants |= per_channel_weight(int8_weights(rng, 4, 3, 3, 3))
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + layer + QUANTIZE_RESULT
    model = build_model("(float[1,3,8,8] x) => (float[1,4,8,8] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def relu_implied_by_zero_point(rng):
    """There is no Relu: the output's lowest code stands for zero."""
    layer = "result = Conv <pads = [1, 1, 1, 1]> (input, weight)"
    constants = grid("input", 0.03, np.uint8(128)) | grid("output", 0.05, np.uint8(0))
    constants |= per_channel_weight(int8_weights(rng, 4, 3, 3, 3))
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + layer + QUANTIZE_RESULT
    model = build_model("(float[1,3,8,8] x) => (float[1,4,8,8] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def u8s8_qdq_conv(_rng):
    """Sixteen products of 255 and 127, which saturate if added in pairs of 16 bits."""
    constants = grid("input", 0.01, np.uint8(0)) | grid("output", 0.25, np.uint8(0))
    constants |= per_channel_weight(np.full((2, 16, 1, 1), 127, np.int8))
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + "result = Conv (input, weight)" + QUANTIZE_RESULT
    model = build_model("(float[1,16,1,1] x) => (float[1,2,1,1] y)", body, constants)
    return Pitfall(model, {"x": np.full((1, 16, 1, 1), 2.55, np.float32)})


def zero_point(rng):
    """Padding must be filled with the input's zero point, not with code 0."""
    constants = grid("input", 0.02, np.uint8(120)) | per_channel_weight(int8_weights(rng, 8, 3, 3, 3))
    body = QUANTIZE_INPUT + DEQUANTIZE_WEIGHT + "y = Conv <pads = [1, 1, 1, 1]> (input, weight)"
    model = build_model("(float[1,3,8,8] x) => (float[1,8,8,8] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def zero_scale(rng):
    """A pruned filter, all zeros, got the scale 0."""
    weight = normal(rng, 4, 3, 3, 3)
    weight[2] = 0
    constants = grid("input", 0.05, np.int8(0)) | {"float_weight": weight}
    constants |= grid("weight", np.abs(weight).max((1, 2, 3)) / 127, np.zeros(4, np.int8))
    quantize_weight = "weight_codes = QuantizeLinear <axis = 0> (float_weight, weight_scale, weight_zero)"
    body = QUANTIZE_INPUT + quantize_weight + DEQUANTIZE_WEIGHT + "y = Conv <pads = [1, 1, 1, 1]> (input, weight)"
    model = build_model("(float[1,3,8,8] x) => (float[1,4,8,8] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


ALL = [
    dq_weights,
    dw_bn_swish,
    int32_bias,
    relu_implied_by_zero_point,
    relu_under_symmetric_scale,
    u8s8_qdq_conv,
    zero_point,
    zero_scale,
]
