"""Small networks, each with one thing that a fabric must do, and helpers that compile them for it."""

import json

import numpy as np

from tests.e2e.graphs import build_model, normal
from tests.e2e.support import assert_identical, edgewise, run
from tests.e2e.vta import networks as vta

FABRIC = ("--target", "dataflow-8")
WIDTH = 32

# Between two convolutions, beside all that VTA does there.
IMAGE_MIDDLES = vta.MIDDLES | {
    "uneven_average": "m = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (r)",
    "nearest": 'm = Resize <mode = "nearest"> (r, , doubling)',
    "bilinear": 'm = Resize <mode = "linear"> (r, , stretching)',
    "bicubic": 'm = Resize <mode = "cubic"> (r, , stretching)',
    "transposed": "m = ConvTranspose <strides = [2, 2]> (r, square)",
    "pixel_shuffle": "b = Conv (r, quadruple) m = DepthToSpace <blocksize = 2> (b)",
    "reflection": 'm = Pad <mode = "reflect"> (r, margins)',
    "zero_border": "p = Pad (r, margins) m = MaxPool <kernel_shape = [2, 2]> (p)",
    "backwards_slice": "m = Slice (r, starts, stops, spatial, strides)",
    "split": "b, c = Split <axis = 1> (r) d = Sigmoid (c) m = Concat <axis = 1> (d, b)",
    "stacked": "b = Conv (r, pointwise) m = Concat <axis = 2> (b, r)",
    "shuffle": "m = Gather <axis = 1> (r, shuffled)",
    "mirrored": "m = Transpose <perm = [0, 1, 3, 2]> (r)",
    "swish": "b = Conv (r, pointwise) s = Sigmoid (b) m = Mul (b, s)",
    "elu": "b = Conv (r, pointwise) m = Elu (b)",
    "leaky": "b = Conv (r, pointwise) m = LeakyRelu <alpha = 0.1> (b)",
    "excitation": "p = GlobalAveragePool (r) b = Conv (p, pointwise) g = HardSigmoid (b) m = Mul (r, g)",
    "channel_softmax": "b = Conv (r, pointwise) m = Softmax <axis = 1> (b)",
    "column_softmax": "b = Conv (r, pointwise) m = Softmax <axis = 2> (b)",
}

ATTENTION = """
    k = MatMul (t, keys) v = MatMul (t, values)
    t4 = Reshape (t, heads) k4 = Reshape (k, heads) v4 = Reshape (v, heads)
    qh = Transpose <perm = [0, 2, 1, 3]> (t4) kh = Transpose <perm = [0, 2, 3, 1]> (k4)
    vh = Transpose <perm = [0, 2, 1, 3]> (v4)
    products = MatMul (qh, kh) scaled = Mul (products, quarter) {scores} p = Softmax (s) {weights}
    mixed = MatMul (w, vh) back = Transpose <perm = [0, 2, 1, 3]> (mixed) m = Reshape (back, joined)
"""

# Between two dense layers on tokens.
TOKEN_MIDDLES = {
    "layer_norm": "m = LayerNormalization (t, gain, shift)",
    "offset_layer_norm": "o = Add (t, twenty) m = LayerNormalization (o, gain, shift)",
    "residual_stream": "n = LayerNormalization (t, gain) d = MatMul (n, keys) e = Erf (d) m = Add (e, t)",
    "positions": "m = Add (t, positions)",
    "class_token": "m = Concat <axis = 1> (token, t)",
    "mean": "m = ReduceMean <axes = [1]> (t)",
    "centred": "c = ReduceMean <axes = [2]> (t) m = Sub (t, c)",
    "first_token": "m = Gather <axis = 1> (t, origin)",
    "attention": ATTENTION.format(scores="s = Identity (scaled)", weights="w = Identity (p)"),
    "masked_attention": ATTENTION.format(scores="s = Add (scaled, mask)", weights="w = Identity (p)"),
    "guarded_attention": ATTENTION.format(
        scores="s = Identity (scaled)", weights="n = IsNaN (p) w = Where (n, nought, p)"
    ),
}


def used(constants, body):
    return {name: value for name, value in constants.items() if name in body}


def image_network(middle):
    rng = np.random.default_rng(5)
    model = vta.sandwich(middle)
    constants = {
        "doubling": np.array([1.0, 1, 2, 2]),
        "stretching": np.array([1, 1, 1.5, 0.7]),
        "quadruple": vta.weights(rng, 4 * vta.CHANNELS, vta.CHANNELS, 1, 1),
        "margins": np.array([0, 0, 2, 1, 0, 0, 3, 0]),
        "starts": np.array([17, 1]),
        "stops": np.array([2, 19]),
        "spatial": np.array([2, 3]),
        "strides": np.array([-2, 3]),
        "shuffled": rng.permutation(vta.CHANNELS),
    }
    model.graph.initializer.extend(build_model("() => ()", "", used(constants, middle)).graph.initializer)
    return model


def token_network(middle, tokens=12):
    rng = np.random.default_rng(6)
    body = f"t = MatMul (x, entry) {middle} y = MatMul (m, exit)"
    constants = {name: vta.weights(rng, WIDTH, WIDTH) for name in ("entry", "exit", "keys", "values")} | {
        "gain": normal(rng, WIDTH),
        "shift": normal(rng, WIDTH),
        "positions": normal(rng, 1, tokens, WIDTH),
        "token": normal(rng, 1, 1, WIDTH),
        "origin": np.array([0]),
        "heads": np.array([1, tokens, 4, WIDTH // 4]),
        "joined": np.array([1, tokens, WIDTH]),
        "mask": np.triu(np.full((tokens, tokens), -np.inf), 1),
        "quarter": 0.25,
        "twenty": 20.0,
        "nought": 0.0,
    }
    return build_model(f"(float[1,{tokens},{WIDTH}] x) => (float[1,?,{WIDTH}] y)", body, used(constants, body), 17)


class Trial(vta.Trial):
    def compile(self, *flags, target=FABRIC):
        return super().compile(*flags, target=target)

    def fabric(self, **changes):
        """The flags for dataflow-8 with other numbers."""
        description = json.loads(edgewise("targets", *FABRIC, "--describe").stdout) | changes
        path = self.folder / "fabric.json"
        path.write_text(json.dumps(description))
        return "--target", path


def run_exactly(engine, inputs):
    """On the simulator, which must give the bits of the integer interpreter."""
    outputs = run(engine, inputs)
    assert_identical(outputs, run(engine, inputs, "--reference"))
    return outputs


def layers_of(engine):
    return [layer for context in vta.estimate_of(engine)["contexts"] for layer in context["layers"]]
