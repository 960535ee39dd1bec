"""CoordConv and MobileNetV1 0.15 after quantization-aware training: float weights, asymmetric Q/DQ activations."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.cases.arrays import same_pads, smooth_images
from benchmarks.cases.case import Case
from benchmarks.cases.coordinate_channels import append_coordinates
from benchmarks.cases.graph import Graph, Value

ROOT = "StatefulPartitionedCall/angle_model"
NET = f"{ROOT}/mobilenet_0.15_224"
FAKE_QUANT = "FakeQuantWithMinMaxVars"
BLOCK_WIDTHS = [9, 19, 19, 38, 38, 76, 76, 76, 76, 76, 76, 153, 153]
STRIDED_BLOCKS = {2, 4, 6, 12}
ANGLES = 36

# The layers with a scale of their own: name, the exporter's number for that scale, and the top of the range.
EARLY_LAYERS = [("conv1", 107, 5.6), ("conv_dw_1", 124, 5.7), ("conv_dw_2", 155, 5.8)]


class Grid(NamedTuple):
    scale: Value
    zero_point: Value


def tensorflow_names(_op_type: str, label: str) -> tuple[str, str]:
    return label, f"{label}:0"


def quantizer_scope(layer: str) -> str:
    return f"{NET}/quant_{layer}_relu/MovingAvgQuantize"


class CoordConvGraph(Graph):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng, tensorflow_names)
        self._quantizer_ids = itertools.count(95, 15)
        # The exporter stores equal constants once, under the name of one of their users.
        self._relu6_bounds = [
            self.param(f"{NET}/quant_conv_dw_5_relu/Relu6_min__246", 0.0),
            self.param(f"{NET}/quant_conv_pw_3_relu/Relu6_max__199", 6.0),
        ]
        early_zero_point = self.param(f"{quantizer_scope('conv1')}/{FAKE_QUANT}_zpy__108", np.uint8(12))
        self._early_grids: dict[str, Grid] = {}
        for layer, number, top in EARLY_LAYERS:
            scale = self.param(f"{quantizer_scope(layer)}/{FAKE_QUANT}_scaley__{number}", top / 243)
            self._early_grids[layer] = Grid(scale, early_zero_point)
        self._shared_grid = Grid(
            self.param(f"{quantizer_scope('conv_pw_9')}/{FAKE_QUANT}_scaley__386", 6 / 244),
            self.param(f"{quantizer_scope('conv_pw_5')}/{FAKE_QUANT}_zpy__263", np.int8(-117)),
        )

    def fake_quantize(self, x: Value, scope: str, grid: Grid) -> Value:
        number = next(self._quantizer_ids)
        codes = self.op("QuantizeLinear", [x, *grid], f"{scope}/{FAKE_QUANT}_QuantizeLinear__{number}", axis=1)
        y = self.op("DequantizeLinear", [codes, *grid], f"{scope}/{FAKE_QUANT}_DequantizeLinear__{number + 1}", axis=1)
        return y.holding(x.data)

    def entry(self, image: Value) -> Value:
        """Quantizes an NHWC image and makes it NCHW."""
        scope = f"{NET}/quantize_layer/AllValuesQuantize"
        grid = Grid(
            self.param(f"{scope}/{FAKE_QUANT}_scaley__93", 2 / 255),
            self.param(f"{scope}/{FAKE_QUANT}_zpy__94", np.uint8(128)),
        )
        quantized = self.fake_quantize(image, scope, grid)
        planar = self.op("Transpose", [quantized], f"{NET}/quant_conv1/Conv2D__97", perm=[0, 3, 1, 2])
        return planar.holding(image.data.transpose(0, 3, 1, 2))

    def layer(self, x: Value, name: str, shape: Sequence[int], stride: int = 1) -> Value:
        kind = "depthwise" if shape[1] == 1 else "Conv2D"
        label = f"{NET}/quant_{name}/{kind}"
        x = self.folded_conv(
            x,
            shape,
            weight_name=f"{label}_weights_fused_bn",
            bias_name=f"{label}_bias_fused_bn",
            stride=stride,
            pads=same_pads(shape[-1], stride),
            gain=1.0,
            shift=1.0,
            label=label,
        )
        x = self.op("Clip", [x, *self._relu6_bounds], f"{NET}/quant_{name}_relu/Relu6").holding(x.data.clip(0, 6))
        return self.fake_quantize(x, quantizer_scope(name), self._early_grids.get(name, self._shared_grid))

    def head(self, x: Value) -> Value:
        scope = f"{ROOT}/global_average_pooling2d"
        pooled = self.op("GlobalAveragePool", [x], f"{scope}/Mean")
        features = self.op("Squeeze", [pooled, self.param("const_axes__543", [2, 3])], f"{scope}/Mean_Squeeze__542")
        weight = self.param(f"{ROOT}/dense/MatMul/ReadVariableOp:0", self.random_weight(ANGLES, x.channels).T)
        self.macs += weight.data.size
        return self.op("MatMul", [features, weight], f"{ROOT}/dense/MatMul")


def build(rng: np.random.Generator) -> Case:
    images = 2 * smooth_images(rng, 17, 1, 224, 224).reshape(-1, 224, 224, 1) - 1
    graph = CoordConvGraph(rng)

    x = graph.input("input_1", images, "unk__544")
    x = graph.entry(append_coordinates(graph, x, f"{ROOT}/coordinate_channel"))
    x = graph.layer(x, "conv1", (4, 3, 3, 3), stride=2)
    for number, width in enumerate(BLOCK_WIDTHS, start=1):
        x = graph.layer(x, f"conv_dw_{number}", (x.channels, 1, 3, 3), stride=2 if number in STRIDED_BLOCKS else 1)
        x = graph.layer(x, f"conv_pw_{number}", (width, x.channels, 1, 1))
    angles = graph.head(x)

    model = graph.finish(
        "tf2onnx",
        {"dense": (angles, ["unk__545", ANGLES])},
        ir_version=7,
        opset=13,
        producer="tf2onnx",
        producer_version="1.10.1 a37f29",
    )
    return Case(model, {"input_1": images}, graph.macs)
