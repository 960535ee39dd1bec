"""FastPose as PyTorch 0.3 exported it: SE-ResNet-101, a pixel shuffle, two DUC blocks and 33 heat maps."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.cases.arrays import NO_PADS, matrix_product, smooth_images
from benchmarks.cases.case import Case
from benchmarks.cases.graph import Graph, Value
from benchmarks.cases.opset13_twin import opset13_twin

# Bottleneck width, number of blocks and stride of each stage.
STAGES = [(64, 3, 1), (128, 4, 2), (256, 23, 2), (512, 3, 2)]
HEAT_MAPS = 33


class FastPoseGraph(Graph):
    """Nodes have no names; values and parameters are numbered."""

    def __init__(self, rng: np.random.Generator) -> None:
        value_ids = itertools.count(655)
        super().__init__(rng, lambda _op_type, _label: ("", str(next(value_ids))))
        self._param_names = (f"learned_{index}" for index in itertools.count())

    def learned(self, value: ArrayLike) -> Value:
        return self.param(next(self._param_names), value)

    def conv_norm(
        self, x: Value, outputs: int, kernel: int, stride: int = 1, gain: float = 1.0, shift: float = 0.5
    ) -> Value:
        weight = self.learned(self.random_weight(outputs, x.channels, kernel, kernel))
        x = self.conv(x, [weight], stride, [kernel // 2] * 4)
        norm_names = [next(self._param_names) for _ in range(4)]
        x = self.batch_norm(x, norm_names, gain, shift, is_test=1, momentum=1.0)
        self.learned(np.int64(0))  # num_batches_tracked, which no node reads
        return x

    def conv_norm_relu(self, x: Value, outputs: int, kernel: int, stride: int = 1) -> Value:
        return self.relu(self.conv_norm(x, outputs, kernel, stride))

    def dense(self, x: Value) -> Value:
        weight = self.learned(self.random_weight(x.channels, x.channels))
        bias = self.learned(self.random_bias(x.channels))
        self.macs += weight.data.size
        y = self.op("Gemm", [x, weight, bias], alpha=1.0, beta=1.0, broadcast=1, transB=1)
        return y.holding(matrix_product(x.data, weight.data.T) + bias.data)

    def view(self, x: Value, sizes: Sequence[Value]) -> Value:
        """Reshapes to sizes that are int64 scalars."""
        vectors = [self.op("Unsqueeze", [size], axes=[0]) for size in sizes]
        return self.op("Reshape", [x, self.op("Concat", vectors, axis=0)])

    def size(self, x: Value, axis: int) -> Value:
        shape = self.op("Shape", [x])
        vector = self.op("Slice", [shape], axes=[0], ends=[axis + 1], starts=[axis])
        return self.op("Squeeze", [vector], axes=[0])

    def squeeze_excite(self, x: Value) -> Value:
        batch = self.size(x, 0)
        channels = self.size(x, 1)
        padded = self.op("Pad", [x], mode="constant", pads=[0] * 8, value=0.0)
        pooled = self.op("AveragePool", [padded], kernel_shape=x.data.shape[2:], pads=NO_PADS, strides=[1, 1])
        means = self.view(pooled, [batch, channels]).holding(x.data.mean((2, 3)))
        logits = self.dense(self.relu(self.dense(means)))
        gate = self.op("Sigmoid", [logits])
        gate = self.view(gate, [batch, channels, self.constant(1), self.constant(1)])
        y = self.op("Mul", [x, gate], broadcast=1, axis=0)
        return y.holding(x.data / (1 + np.exp(-logits.data))[..., None, None])

    def projecting_block(self, x: Value, width: int, stride: int) -> Value:
        y = self.conv_norm_relu(x, width, 1)
        y = self.conv_norm_relu(y, width, 3, stride)
        y = self.squeeze_excite(self.conv_norm(y, 4 * width, 1, gain=0.7))
        shortcut = self.conv_norm(x, 4 * width, 1, stride)
        return self.relu(self.add(y, shortcut))

    def identity_block(self, x: Value, width: int) -> Value:
        y = self.conv_norm_relu(x, width, 1)
        y = self.conv_norm_relu(y, width, 3)
        y = self.conv_norm(y, 4 * width, 1, gain=0.15, shift=0.0)
        return self.relu(self.add(y, x))

    def pixel_shuffle(self, x: Value) -> Value:
        height, width = x.data.shape[2:]
        split = [x.channels // 4, 2, 2, height, width]
        order = [0, 1, 4, 2, 5, 3]
        merged = [x.channels // 4, 2 * height, 2 * width]
        y = self.op("Reshape", [x, self.constant([1, *split])])
        y = self.op("Transpose", [y], perm=order)
        y = self.op("Reshape", [y, self.constant([1, *merged])])
        return y.holding(x.data.reshape(-1, *split).transpose(order).reshape(-1, *merged))


def build(rng: np.random.Generator) -> Case:
    graph = FastPoseGraph(rng)
    images = smooth_images(rng, 5, 3, 320, 256) - np.float32(0.45)

    x = graph.input("actual_input_1", images)
    x = graph.max_pool(graph.conv_norm_relu(x, 64, kernel=7, stride=2))
    for width, blocks, stride in STAGES:
        x = graph.projecting_block(x, width, stride)
        for _ in range(blocks - 1):
            x = graph.identity_block(x, width)
    for width in (1024, 512):
        x = graph.conv_norm_relu(graph.pixel_shuffle(x), width, 3)
    x = graph.pixel_shuffle(x)
    weight = graph.learned(graph.random_weight(HEAT_MAPS, x.channels, 3, 3, gain=1.0))
    bias = graph.learned(graph.random_bias(HEAT_MAPS))
    heat_maps = graph.conv(x, [weight, bias], 1, [1] * 4)

    model = graph.finish(
        "torch-jit-export",
        {"output1": (heat_maps, [1, HEAT_MAPS, 80, 64])},
        ir_version=3,
        opset=6,
        producer="pytorch",
        producer_version="0.3",
    )
    return Case(model, {"actual_input_1": images}, graph.macs, opset13_twin(model))
