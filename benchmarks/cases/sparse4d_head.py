"""Sparse4D's feed-forward block and its box, class and quality branches, with eight spelled-out LayerNorms."""

import itertools

import numpy as np

from benchmarks.cases.arrays import Array, as_array
from benchmarks.cases.case import Case
from benchmarks.cases.graph import EPSILON, Graph, Value
from onnx import helper

SAMPLE_COUNT = 17
TOKENS = 900
WIDTH = 256
SECONDS_PER_FRAME = 0.5
REFINE_SCOPE = "/layers.3"

# The exporter stored equal LayerNorm parameters once, and aliased them for these modules with Identity nodes.
ALIASED_NORMS = ["quality_layers.5", "quality_layers.2", "cls_layers.5", "cls_layers.2", "layers.9", "layers.4"]


def make_samples(rng: np.random.Generator) -> dict[str, Array]:
    tokens = (SAMPLE_COUNT, TOKENS)
    yaw = rng.uniform(-np.pi, np.pi, (*tokens, 1))
    centre = rng.uniform([-50, -50, -3], [50, 50, 1], (*tokens, 3))
    log_size = rng.normal(0.7, 0.5, (*tokens, 3))
    velocity = rng.normal(0, [2, 2, 0.1], (*tokens, 3))
    anchors = np.concatenate([centre, log_size, np.sin(yaw), np.cos(yaw), velocity], axis=-1)
    return {
        "inst_dfg0": rng.standard_normal((*tokens, 2 * WIDTH), np.float32),
        "anchor": as_array(anchors),
        "anchor_embed": rng.standard_normal((*tokens, WIDTH), np.float32),
    }


class Sparse4dGraph(Graph):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._weight_ids = itertools.count(299)

    def declare_norm_params(self) -> None:
        for module, size in [("layers.1.pre_norm", 2 * WIDTH), ("layers.2", WIDTH)]:
            self.param(f"head.{module}.weight", 1 + self.random_bias(size))
            self.param(f"head.{module}.bias", self.random_bias(size))
        for index, (module, kind) in enumerate(itertools.product(ALIASED_NORMS, ["bias", "weight"])):
            source = f"head.layers.2.{kind}"
            alias = f"head.layers.3.{module}.{kind}"
            self.proto.node.append(helper.make_node("Identity", [source], [alias], f"Identity_{index}"))

    def layer_norm(self, x: Value, scope: str, module: str) -> Value:
        mean = self.op("ReduceMean", [x], scope, axes=[-1])
        centred = self.op("Sub", [x, mean], scope)
        squares = self.op("Pow", [centred, self.constant(2.0, scope)], scope)
        variance = self.op("ReduceMean", [squares], scope, axes=[-1])
        variance = self.op("Add", [variance, self.constant(EPSILON, scope)], scope)
        deviation = self.op("Sqrt", [variance], scope)
        normalised = self.op("Div", [centred, deviation], scope)
        scaled = self.op("Mul", [normalised, Value(f"head.{module}.weight")], scope)
        return self.op("Add", [scaled, Value(f"head.{module}.bias")], scope)

    def linear(self, x: Value, scope: str, module: str, inputs: int, outputs: int, gain: float = 2.0) -> Value:
        self.macs += TOKENS * inputs * outputs
        weight_name = f"onnx::MatMul_{next(self._weight_ids)}"
        weight = self.param(weight_name, self.random_weight(outputs, inputs, gain=gain).T)
        bias = self.param(f"head.{module}.bias", self.random_bias(outputs))
        product = self.op("MatMul", [x, weight], scope)
        return self.op("Add", [bias, product], scope)

    def feed_forward(self, x: Value) -> Value:
        x = self.layer_norm(x, "/layers.1/pre_norm", "layers.1.pre_norm")
        y = self.linear(x, "/layers.1/layers/layers.0/layers.0.0", "layers.1.layers.0.0", 2 * WIDTH, 4 * WIDTH)
        y = self.op("Relu", [y], "/layers.1/layers/layers.0/activate")
        y = self.linear(y, "/layers.1/layers/layers.1", "layers.1.layers.1", 4 * WIDTH, WIDTH, gain=1.0)
        shortcut = self.linear(x, "/layers.1/identity_fc", "layers.1.identity_fc", 2 * WIDTH, WIDTH, gain=1.0)
        return self.op("Add", [shortcut, y], "/layers.1")

    def branch(self, x: Value, name: str, layers: list[str], outputs: int) -> Value:
        """The given layers, then a projection to the given number of outputs."""
        for index, kind in enumerate([*layers, "projection"]):
            scope = f"{REFINE_SCOPE}/{name}/{name}.{index}"
            module = f"layers.3.{name}.{index}"
            match kind:
                case "linear":
                    x = self.linear(x, scope, module, WIDTH, WIDTH)
                case "relu":
                    x = self.op("Relu", [x], scope)
                case "norm":
                    x = self.layer_norm(x, scope, module)
                case "projection":
                    x = self.linear(x, scope, module, WIDTH, outputs, gain=1.0)
        return x

    def columns(self, x: Value, start: int, end: int) -> Value:
        axes, starts, ends, steps = (self.constant([value], REFINE_SCOPE) for value in (2, start, end, 1))
        return self.op("Slice", [x, starts, ends, axes, steps], REFINE_SCOPE)

    def refine_boxes(self, embedded: Value, anchor: Value) -> Value:
        delta = self.branch(embedded, "layers", ["linear", "relu", "linear", "relu", "norm"] * 2, 11)
        scale = self.param("head.layers.3.layers.11.scale", 1 + self.random_bias(11))
        delta = self.op("Mul", [delta, scale], f"{REFINE_SCOPE}/layers/layers.11")
        box = self.op("Add", [self.columns(delta, 0, 8), self.columns(anchor, 0, 8)], REFINE_SCOPE)
        shift = self.columns(delta, 8, 11)
        velocity = self.op("Div", [shift, self.constant(SECONDS_PER_FRAME, REFINE_SCOPE)], REFINE_SCOPE)
        velocity = self.op("Add", [velocity, self.columns(anchor, 8, 11)], REFINE_SCOPE)
        return self.op("Concat", [box, velocity], REFINE_SCOPE, axis=-1)


def build(rng: np.random.Generator) -> Case:
    graph = Sparse4dGraph(rng)
    samples = make_samples(rng)
    features, anchor, anchor_embed = (graph.input(name, data) for name, data in samples.items())
    graph.declare_norm_params()

    instance = graph.layer_norm(graph.feed_forward(features), "/layers.2", "layers.2")
    embedded = graph.op("Add", [instance, anchor_embed], REFINE_SCOPE)
    boxes = graph.refine_boxes(embedded, anchor)
    classes = graph.branch(instance, "cls_layers", ["linear", "relu", "norm"] * 2, 10)
    quality = graph.branch(embedded, "quality_layers", ["linear", "relu", "norm"] * 2, 2)

    # The exporter lists initializers by layer, with the MatMul weights last.
    graph.proto.initializer.sort(key=lambda tensor: tensor.name[: len("head.layers.N")])
    outputs = {
        "cls_last": (classes, [1, TOKENS, 10]),
        "pred_last": (boxes, [1, TOKENS, 11]),
        "qt_last": (quality, [1, TOKENS, 2]),
    }
    model = graph.finish("torch_jit", outputs, ir_version=7, opset=13, producer="pytorch")
    return Case(model, samples, graph.macs)
