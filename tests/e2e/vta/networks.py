"""Small networks, each with one thing that the device must do, and helpers that compile them for it."""

import numpy as np

from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import edgewise, edgewise_json, save_arrays

PYNQ = ("--target", "vta-pynq")
CHANNELS = 24

FIRST = "a = Conv <pads = [1, 1, 1, 1]> (x, first) r = Relu (a)"
LAST = "y = Conv (m, last)"

# What lies between two convolutions. All of it belongs on the device.
MIDDLES = {
    "strided": "m = Conv <strides = [2, 3], pads = [0, 1, 2, 1]> (r, square, bias)",
    "dilated": "m = Conv <dilations = [3, 18], pads = [3, 18, 3, 18]> (r, square)",
    "grouped": "m = Conv <group = 4, pads = [1, 1, 1, 1]> (r, grouped)",
    "depthwise": "d = Conv <group = 24, pads = [1, 1, 1, 1]> (r, depthwise) m = Clip (d, zero, one)",
    "residual": "b = Conv <pads = [1, 1, 1, 1]> (r, square) s = Add (b, r) m = Relu (s)",
    "difference": "b = Conv <pads = [1, 1, 1, 1]> (r, square) m = Sub (r, b)",
    "projection": "b = Conv <pads = [1, 1, 1, 1]> (r, square) p = Conv (r, pointwise) m = Add (b, p)",
    "rectified_branch": "b = Conv (r, pointwise) c = Relu (b) m = Add (c, r)",
    "pre_activation": """n = BatchNormalization (r, gain, bias, bias, variance) p = Relu (n)
                         b = Conv (p, pointwise) m = Add (b, r)""",
    "max_pool": "m = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (r)",
    "global_max_pool": "m = GlobalMaxPool (r)",
    "average_pool": "m = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (r)",
    "padded_average": "m = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1> (r)",
    "global_average": "m = GlobalAveragePool (r)",
    "concat": "b = Conv (r, sixteen) c = Conv (r, eight) m = Concat <axis = 1> (b, c)",
}


def weights(rng, *shape):
    return normal(rng, *shape) / np.sqrt(np.prod(shape[1:]), dtype=np.float32)


def sandwich(middle):
    rng = np.random.default_rng(3)
    constants = {
        "first": weights(rng, CHANNELS, 3, 3, 3),
        "last": weights(rng, 5, CHANNELS, 1, 1),
        "square": weights(rng, CHANNELS, CHANNELS, 3, 3),
        "grouped": weights(rng, CHANNELS, 6, 3, 3),
        "depthwise": weights(rng, CHANNELS, 1, 3, 3),
        "pointwise": weights(rng, CHANNELS, CHANNELS, 1, 1),
        "sixteen": weights(rng, 16, CHANNELS, 1, 1),
        "eight": weights(rng, 8, CHANNELS, 1, 1),
        "bias": normal(rng, CHANNELS) / 4,
        "gain": normal(rng, CHANNELS),
        "variance": rng.uniform(0.5, 2, CHANNELS),
        "zero": 0.0,
        "one": 1.0,
    }
    used = {name: value for name, value in constants.items() if name in f"{FIRST} {middle} {LAST}"}
    return build_model("(float[1,3,20,20] x) => (float[1,5,?,?] y)", f"{FIRST} {middle} {LAST}", used)


class Trial:
    """A model on disk, with calibration samples and a held-out input."""

    def __init__(self, model, folder):
        shape = [dim.dim_value or 1 for dim in model.graph.input[0].type.tensor_type.shape.dim]
        rng = np.random.default_rng(4)
        self.folder = folder
        self.model = save_model(model, folder / "model.onnx")
        self.samples = save_arrays({"x": normal(rng, 64 * shape[0], *shape[1:])}, folder / "samples.npz")
        self.inputs = {"x": normal(rng, *shape)}
        self.engine = folder / "vta.engine"

    def compile(self, *flags, target=PYNQ):
        """Returns the notices."""
        return edgewise("compile", self.model, *target, "--calib", self.samples, *flags, "-o", self.engine).stderr


def device_share(engine):
    macs = edgewise_json("inspect", engine)["macs"]
    return macs["device"] / macs["total"]


def estimate_of(engine):
    return edgewise_json("inspect", engine)["estimate"]
