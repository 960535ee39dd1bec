"""Builds small ONNX models from their text form, with seeded random weights and inputs."""

import numpy as np
import onnx.parser

import onnx


def build_model(signature, body, constants=None, opset=13):
    """Each node is named after its first output: the node that gives y is y_node."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> graph {signature} {{ {body} }}')
    for name, value in (constants or {}).items():
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    for node in model.graph.node:
        node.name = f"{node.output[0]}_node"
    return model


def save_model(model, path):
    onnx.save(model, path)
    return path


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


# For small_network. Enough samples that their range covers the held-out ones.
SAMPLES = normal(np.random.default_rng(1), 200, 3, 16, 16)
HELD_OUT = {"x": normal(np.random.default_rng(2), 5, 3, 16, 16)}


def int8_weights(rng, *shape):
    return rng.integers(-127, 128, shape, np.int8)


def small_network(signature="(float[N,3,16,16] x) => (float[N,10] y)"):
    """A strided, a depthwise and a pointwise Conv, a residual add and a classifier. Takes any height and width."""
    rng = np.random.default_rng(7)
    body = """
        stem = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, stem_weight, stem_bias)
        active = Relu (stem)
        filtered = Conv <group = 20, pads = [1, 1, 1, 1]> (active, depthwise_weight)
        mixed = Conv (filtered, pointwise_weight)
        sum = Add (active, mixed)
        features = Relu (sum)
        pooled = GlobalAveragePool (features)
        flat = Flatten (pooled)
        y = Gemm <transB = 1> (flat, classifier_weight, classifier_bias)
    """
    constants = {
        "stem_weight": normal(rng, 20, 3, 3, 3) / 4,
        "stem_bias": normal(rng, 20) / 4,
        "depthwise_weight": normal(rng, 20, 1, 3, 3) / 3,
        "pointwise_weight": normal(rng, 20, 20, 1, 1) / 4,
        "classifier_weight": normal(rng, 10, 20) / 4,
        "classifier_bias": normal(rng, 10) / 4,
    }
    return build_model(signature, body, constants)
