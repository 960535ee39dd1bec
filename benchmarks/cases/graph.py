"""Builds an ONNX graph, and fits its random weights to the samples that flow through it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import onnx
from benchmarks.cases.arrays import Array, as_array, convolve, per_channel, windows
from onnx import TensorProto, helper, numpy_helper

EPSILON = 1e-5
FITTING_SAMPLE_COUNT = 8

Namer = Callable[[str, str], tuple[str, str]]  # (operator, label) -> (node name, output name)


class Value(NamedTuple):
    name: str
    data: Array = np.empty(0)  # the tensor's contents, where later weights are fitted to them

    @property
    def channels(self) -> int:
        return int(self.data.shape[1])

    def holding(self, data: Array) -> "Value":
        return Value(self.name, data)


class Norm(NamedTuple):
    gamma: Array
    beta: Array
    mean: Array
    variance: Array

    @property
    def scale(self) -> Array:
        return as_array(self.gamma / np.sqrt(self.variance + EPSILON))


class Graph:
    """A model under construction. Without a namer, labels are scopes and names look like /scope/Add_1_output_0."""

    def __init__(self, rng: np.random.Generator, namer: Namer | None = None) -> None:
        self.rng = rng
        self.proto = onnx.GraphProto()
        self.macs = 0
        self._namer = namer or self._scoped_names
        self._name_uses: Counter[str] = Counter()

    def _scoped_names(self, op_type: str, scope: str) -> tuple[str, str]:
        stem = f"{scope}/{op_type}"
        name = f"{stem}_{self._name_uses[stem]}" if self._name_uses[stem] else stem
        self._name_uses[stem] += 1
        return name, f"{name}_output_0"

    def input(self, name: str, samples: Array, batch: int | str = 1) -> Value:
        self.proto.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, *samples.shape[1:]]))
        calibration = samples[:-1]
        return Value(name, calibration[:FITTING_SAMPLE_COUNT])

    def param(self, name: str, value: ArrayLike) -> Value:
        array = as_array(value)
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return Value(name, array)

    def op(self, op_type: str, inputs: Sequence[Value], label: str = "", **attributes: Any) -> Value:
        name, output = self._namer(op_type, label)
        input_names = [value.name for value in inputs]
        self.proto.node.append(helper.make_node(op_type, input_names, [output], name, **attributes))
        return Value(output)

    def constant(self, value: ArrayLike, label: str = "") -> Value:
        return self.op("Constant", [], label, value=numpy_helper.from_array(as_array(value)))

    def relu(self, x: Value, label: str = "") -> Value:
        return self.op("Relu", [x], label).holding(np.maximum(x.data, 0))

    def add(self, a: Value, b: Value, label: str = "") -> Value:
        return self.op("Add", [a, b], label).holding(a.data + b.data)

    def max_pool(self, x: Value, label: str = "") -> Value:
        """3x3 with stride 2. The samples are padded with zeros, so x must not be negative."""
        pads = [1, 1, 1, 1]
        y = self.op("MaxPool", [x], label, kernel_shape=[3, 3], pads=pads, strides=[2, 2])
        return y.holding(windows(x.data, 3, 2, pads).max((2, 3)))

    def random_weight(self, *shape: int, gain: float = 2.0) -> Array:
        """Weights of variance gain / fan-in; the first axis indexes the outputs."""
        fan_in = np.prod(shape[1:])
        return self.rng.standard_normal(shape, np.float32) * np.float32(np.sqrt(gain / fan_in))

    def random_bias(self, size: int) -> Array:
        return as_array(self.rng.normal(0, 0.1, size))

    def _fit_norm(self, x: Array, gain: float, shift: float) -> Norm:
        """A batch normalisation that gives x a deviation near gain and a mean near shift."""
        mean = x.mean((0, 2, 3), np.float64)
        variance = x.var((0, 2, 3))
        variance = (variance + variance.mean()) / 2  # keeps quiet channels from amplifying noise
        gamma = gain * self.rng.uniform(0.8, 1.2, len(mean))
        beta = self.rng.normal(shift, 0.2 * gain, len(mean))
        return Norm(as_array(gamma), as_array(beta), as_array(mean), as_array(variance))

    def batch_norm(self, x: Value, names: Sequence[str], gain: float, shift: float, **attributes: Any) -> Value:
        norm = self._fit_norm(x.data, gain, shift)
        params = [self.param(name, vector) for name, vector in zip(names, norm, strict=True)]
        y = self.op("BatchNormalization", [x, *params], epsilon=EPSILON, **attributes)
        centred = x.data - per_channel(norm.mean)
        return y.holding(centred * per_channel(norm.scale) + per_channel(norm.beta))

    def conv(self, x: Value, params: Sequence[Value], stride: int, pads: Sequence[int], label: str = "") -> Value:
        """params holds the weight and, optionally, the bias."""
        weight = params[0].data
        data = convolve(x.data, weight, stride, pads)
        if len(params) > 1:
            data = data + per_channel(params[1].data)
        self.macs += data[0].size * weight[0].size
        y = self.op(
            "Conv",
            [x, *params],
            label,
            dilations=[1, 1],
            group=x.channels // weight.shape[1],
            kernel_shape=weight.shape[2:],
            pads=pads,
            strides=[stride, stride],
        )
        return y.holding(data)

    def folded_conv(
        self,
        x: Value,
        shape: Sequence[int],
        *,
        weight_name: str,
        bias_name: str,
        stride: int,
        pads: Sequence[int],
        gain: float,
        shift: float,
        label: str,
    ) -> Value:
        """A convolution with a fitted batch normalisation folded into its weight and bias."""
        weight = self.random_weight(*shape)
        if shape[1] == 1:
            # Depthwise filters lean towards low-pass, so that the signal survives their depth.
            weight += as_array(self.rng.choice([-1.0, 1.0], (shape[0], 1, 1, 1)))
        norm = self._fit_norm(convolve(x.data, weight, stride, pads), gain, shift)
        folded_weight = self.param(weight_name, weight * norm.scale[:, None, None, None])
        folded_bias = self.param(bias_name, norm.beta - norm.mean * norm.scale)
        return self.conv(x, [folded_weight, folded_bias], stride, pads, label)

    def finish(
        self,
        name: str,
        outputs: Mapping[str, tuple[Value, Sequence[int | str]]],
        *,
        ir_version: int,
        opset: int,
        producer: str = "",
        producer_version: str = "",
    ) -> onnx.ModelProto:
        """outputs maps each output's name to its value and shape."""
        self.proto.name = name
        producers = {node.output[0]: node for node in self.proto.node}
        for output, (value, shape) in outputs.items():
            producers[value.name].output[0] = output
            self.proto.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, shape))
        if ir_version < 4:
            # Before IR version 4, every initializer had to be a graph input too.
            for tensor in self.proto.initializer:
                self.proto.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        return helper.make_model(
            self.proto,
            ir_version=ir_version,
            opset_imports=[helper.make_opsetid("", opset)],
            producer_name=producer,
            producer_version=producer_version,
        )
