"""Pre-activation ResNet-18 as MXNet exported it, with a batch normalisation on its input."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases.arrays import as_array, per_channel, smooth_images
from benchmarks.cases.case import Case
from benchmarks.cases.graph import Graph, Value

PREFIX = "resnetv22"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])
STAGE_WIDTHS = [64, 128, 256, 512]
CLASSES = 1000


def prefixed_names(_op_type: str, label: str) -> tuple[str, str]:
    name = f"{PREFIX}_{label}"
    return name, name


class ResNetGraph(Graph):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng, prefixed_names)

    def norm_layer(self, x: Value, name: str, shift: float = 0.3) -> Value:
        names = [f"{PREFIX}_{name}_{part}" for part in ("gamma", "beta", "running_mean", "running_var")]
        return self.batch_norm(x, names, 1.0, shift, label=f"{name}_fwd", momentum=0.9, spatial=1)

    def conv_layer(self, x: Value, name: str, outputs: int, kernel: int, stride: int = 1, gain: float = 2.0) -> Value:
        filters = self.random_weight(outputs, x.channels, kernel, kernel, gain=gain)
        weight = self.param(f"{PREFIX}_{name}_weight", filters)
        return self.conv(x, [weight], stride, [kernel // 2] * 4, f"{name}_fwd")

    def pre_activation(self, x: Value, stage: str, index: int) -> Value:
        return self.relu(self.norm_layer(x, f"{stage}_batchnorm{index}"), f"{stage}_activation{index}")

    def block(self, x: Value, stage: str, index: int, width: int, conv_names: Iterator[str]) -> Value:
        stride = 1 if x.channels == width else 2
        active = self.pre_activation(x, stage, 2 * index)
        y = self.conv_layer(active, next(conv_names), width, 3, stride)
        y = self.pre_activation(y, stage, 2 * index + 1)
        y = self.conv_layer(y, next(conv_names), width, 3, gain=0.3)
        shortcut = x if stride == 1 else self.conv_layer(active, next(conv_names), width, 1, stride)
        return self.add(y, shortcut, f"{stage}__plus{index}")

    def stage(self, x: Value, stage: str, width: int) -> Value:
        conv_names = (f"{stage}_conv{index}" for index in range(5))
        for index in range(2):
            x = self.block(x, stage, index, width, conv_names)
        return x

    def classifier(self, x: Value) -> Value:
        x = self.op("GlobalAveragePool", [x], "pool1_fwd")
        x = self.op("Reshape", [x, self.param("reshape_attr_tensor", [0, -1])], "flatten0_reshape0")
        x = self.op("Flatten", [x], "flatten0")
        weight = self.param(f"{PREFIX}_dense0_weight", self.random_weight(CLASSES, STAGE_WIDTHS[-1]))
        bias = self.param(f"{PREFIX}_dense0_bias", self.random_bias(CLASSES))
        self.macs += weight.data.size
        return self.op("Gemm", [x, weight, bias], "dense0_fwd", alpha=1.0, beta=1.0, transA=0, transB=1)


def build(rng: np.random.Generator) -> Case:
    graph = ResNetGraph(rng)
    pixels = smooth_images(rng, 17, 3, 224, 224)
    images = as_array((pixels - per_channel(IMAGENET_MEAN)) / per_channel(IMAGENET_DEVIATION))

    x = graph.norm_layer(graph.input("data", images), "batchnorm0", shift=0.0)
    x = graph.conv_layer(x, "conv0", 64, kernel=7, stride=2)
    x = graph.relu(graph.norm_layer(x, "batchnorm1"), "relu0_fwd")
    x = graph.max_pool(x, "pool0_fwd")
    for number, width in enumerate(STAGE_WIDTHS, start=1):
        x = graph.stage(x, f"stage{number}", width)
    x = graph.relu(graph.norm_layer(x, "batchnorm2"), "relu1_fwd")
    logits = graph.classifier(x)

    model = graph.finish("main", {logits.name: (logits, [1, CLASSES])}, ir_version=3, opset=7)
    return Case(model, {"data": images}, graph.macs)
