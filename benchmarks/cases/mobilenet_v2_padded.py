"""MobileNetV2 1.0 224, in which every convolution computes its SAME padding from constants."""

import itertools
from collections.abc import Sequence

import numpy as np

from benchmarks.cases.arrays import NO_PADS, same_pads, smooth_images, zero_pad
from benchmarks.cases.case import Case
from benchmarks.cases.graph import Graph, Value
from onnx import TensorProto, numpy_helper

ROOT = "/mobilenet_v2"
BLOCK_WIDTHS = [24, 24, 32, 32, 32, 64, 64, 64, 64, 96, 96, 96, 160, 160, 160, 320]
STRIDED_BLOCKS = {0, 2, 5, 12}
EXPANSION = 6
FEATURES = 1280
CLASSES = 1001


class MobileNetGraph(Graph):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._weight_ids = itertools.count(1737, 3)

    def pad(self, x: Value, scope: str, pads: Sequence[int]) -> Value:
        """PyTorch's F.pad as exported: nine operators that turn its order of pads into ONNX's."""
        top, left, bottom, right = pads
        missing_count = self.constant([4], scope)
        given = self.constant([left, right, top, bottom], scope)
        zero = numpy_helper.from_array(np.zeros(1, np.int64))
        missing = self.op("ConstantOfShape", [missing_count], scope, value=zero)
        flat = self.op("Concat", [given, missing], scope, axis=0)
        pairs = self.op("Reshape", [flat, self.constant([-1, 2], scope)], scope)
        axes, starts, ends, steps = (self.constant([value], scope) for value in (0, -1, 1 - 2**63, -1))
        reversed_pairs = self.op("Slice", [pairs, starts, ends, axes, steps], scope)
        sides = self.op("Transpose", [reversed_pairs], scope, perm=[1, 0])
        onnx_pads = self.op("Reshape", [sides, self.constant([-1], scope)], scope)
        onnx_pads = self.op("Cast", [onnx_pads], scope, to=TensorProto.INT64)
        padded = self.op("Pad", [x, onnx_pads, self.constant(0.0, scope)], scope, mode="constant")
        return padded.holding(zero_pad(x.data, pads))

    def linear_layer(
        self, x: Value, module: str, shape: Sequence[int], stride: int = 1, gain: float = 1.0, shift: float = 0.0
    ) -> Value:
        scope = f"{ROOT}/{module}"
        weight_id = next(self._weight_ids)
        return self.folded_conv(
            self.pad(x, scope, same_pads(shape[-1], stride)),
            shape,
            weight_name=f"onnx::Conv_{weight_id}",
            bias_name=f"onnx::Conv_{weight_id + 1}",
            stride=stride,
            pads=NO_PADS,
            gain=gain,
            shift=shift,
            label=f"{scope}/convolution",
        )

    def relu6_layer(self, x: Value, module: str, shape: Sequence[int], stride: int = 1) -> Value:
        x = self.linear_layer(x, module, shape, stride, shift=1.0)
        scope = f"{ROOT}/{module}/activation"
        bounds = [self.constant(0.0, scope), self.constant(6.0, scope)]
        return self.op("Clip", [x, *bounds], scope).holding(x.data.clip(0, 6))

    def inverted_residual(self, x: Value, module: str, outputs: int, stride: int) -> Value:
        hidden = EXPANSION * x.channels
        has_shortcut = x.channels == outputs
        y = self.relu6_layer(x, f"{module}/expand_1x1", (hidden, x.channels, 1, 1))
        y = self.relu6_layer(y, f"{module}/conv_3x3", (hidden, 1, 3, 3), stride)
        y = self.linear_layer(y, f"{module}/reduce_1x1", (outputs, hidden, 1, 1), gain=0.3 if has_shortcut else 1.0)
        return self.add(x, y, f"{ROOT}/{module}") if has_shortcut else y


def build(rng: np.random.Generator) -> Case:
    graph = MobileNetGraph(rng)
    images = 2 * smooth_images(rng, 17, 3, 224, 224) - 1
    weight = graph.param("classifier.weight", graph.random_weight(CLASSES, FEATURES))
    bias = graph.param("classifier.bias", graph.random_bias(CLASSES))

    x = graph.input("pixel_values", images, "batch_size")
    x = graph.relu6_layer(x, "conv_stem/first_conv", (32, 3, 3, 3), stride=2)
    x = graph.relu6_layer(x, "conv_stem/conv_3x3", (32, 1, 3, 3))
    x = graph.linear_layer(x, "conv_stem/reduce_1x1", (16, 32, 1, 1))
    for index, width in enumerate(BLOCK_WIDTHS):
        x = graph.inverted_residual(x, f"layer.{index}", width, stride=2 if index in STRIDED_BLOCKS else 1)
    x = graph.relu6_layer(x, "conv_1x1", (FEATURES, x.channels, 1, 1))
    x = graph.op("GlobalAveragePool", [x], f"{ROOT}/pooler")
    x = graph.op("Flatten", [x], ROOT, axis=1)
    logits = graph.op("Gemm", [x, weight, bias], "/classifier", alpha=1.0, beta=1.0, transB=1)
    graph.macs += weight.data.size

    model = graph.finish(
        "torch_jit",
        {"logits": (logits, ["batch_size", CLASSES])},
        ir_version=6,
        opset=11,
        producer="pytorch",
        producer_version="2.0.1",
    )
    return Case(model, {"pixel_values": images}, graph.macs)
