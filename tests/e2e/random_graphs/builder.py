"""Grows a graph node by node. ONNX Runtime runs each node as it is added, so shapes and numbers are the real ones."""

import contextlib
import random
from dataclasses import dataclass

import numpy as np

from onnx import helper, numpy_helper
from tests.e2e.random_graphs.case import (
    NEWEST_OPSET,
    OLDEST_OPSET,
    RUNTIME_ERRORS,
    InvalidGraphError,
    model_of_node,
    names_read,
    open_session,
)

MOST_ELEMENTS = 12_000
LARGEST_NUMBER = 3_000

# The opset in which attributes became inputs, and their order as inputs.
MOVED_TO_INPUTS = {
    "Clip": (11, ["min", "max"]),
    "Pad": (11, ["pads", "value", "axes"]),
    "ReduceSum": (13, ["axes"]),
    "Slice": (10, ["starts", "ends", "axes", "steps"]),
    "Split": (13, ["split"]),
    "Squeeze": (13, ["axes"]),
    "TopK": (10, ["k"]),
    "Unsqueeze": (13, ["axes"]),
} | {
    f"Reduce{kind}": (18, ["axes"])
    for kind in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"]
}


@dataclass(eq=False)
class Value:
    name: str
    arrays: list  # one for each set of inputs

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shapes(self):
        return [array.shape for array in self.arrays]

    @property
    def shape(self):
        """None for an open size."""
        return [sizes[0] if sizes[0] == sizes[-1] else None for sizes in zip(*self.shapes, strict=True)]

    @property
    def least(self):
        return [min(sizes) for sizes in zip(*self.shapes, strict=True)]


def require(condition):
    if not condition:
        raise InvalidGraphError("the motif does not fit here")


class Builder(random.Random):
    """Also the source of every random choice."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.choice([self.randint(OLDEST_OPSET, NEWEST_OPSET), self.randint(11, 21)])
        self.run_count = self.choice([1, 2])
        self.nodes = []
        self.initializers = []
        self.inputs = []
        self.visible = []  # the inputs and results that a new node may read
        self.values = {}
        self.constants = {}
        self.depth = 0  # of motifs inside motifs
        self._share_in_constant_nodes = self.choice([0, 0, 0.3, 1])
        # Equal sizes and sizes of one let a wrong permutation keep its shape.
        self._sizes = self.choice([[2], [3], [4], [1, 4], [1, 2, 3], [2, 4, 6], [3, 8], range(1, 8), range(3, 10)])

    def chance(self, probability):
        return self.random() < probability

    def maybe(self, value, probability=0.5):
        return value if self.chance(probability) else None

    def size(self):
        return self.choice(self._sizes)

    def axis(self, axis, rank):
        """One of the two spellings of an axis."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axes(self, axes, rank):
        return [self.axis(axis, rank) for axis in axes]

    def some_axes(self, rank):
        return self.sample(range(rank), self.randint(1, rank))

    def permutation(self, rank):
        return self.sample(range(rank), rank)

    def normal(self, *shape):
        return np.asarray(self.numbers.standard_normal(shape), np.float32)

    def positive(self, *shape):
        return np.asarray(self.numbers.uniform(0.4, 2, shape), np.float32)

    def value(self, prefix, arrays):
        value = Value(f"{prefix}{len(self.values)}", list(arrays))
        self.values[value.name] = value
        return value

    def input_of(self, arrays):
        value = self.value("x", arrays)
        self.inputs.append(value)
        self.visible.append(value)
        return value

    def input_like(self, shapes):
        return self.input_of([self.normal(*shape) for shape in shapes])

    def new_input(self, rank):
        shape = [self.size() for _ in range(rank)]
        if rank >= 3 and self.chance(0.6):
            shape[0] = self.choice([1, 1, 2])
        if rank in (2, 3, 4) and self.chance(0.15):
            # Wide enough for whole vectors and a remainder.
            shape[self.choice([1, -1])] = self.choice([16, 17, 24, 33])
        while np.prod(shape) > MOST_ELEMENTS / 8:
            shape[int(np.argmax(shape))] //= 2
        shapes = [shape]
        if self.run_count == 2:
            spatial = list(range(2, rank))
            open_axes = self.choice([[0], [0], spatial, [0, *spatial], [self.randrange(max(rank, 1))]])
            shapes.append([size + self.randint(1, 3) * (axis in open_axes) for axis, size in enumerate(shape)])
        return self.input_like(shapes)

    def constant(self, content):
        array = np.asarray(content)
        if array.dtype == np.float64 and not isinstance(content, np.ndarray | np.generic):
            array = array.astype(np.float32)
        value = self.value("c", [array] * self.run_count)
        tensor = numpy_helper.from_array(array, value.name)
        self.constants[value.name] = tensor
        if self.chance(self._share_in_constant_nodes) and (self.opset >= 9 or array.dtype == np.float32):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=numpy_helper.from_array(array)))
        else:
            self.initializers.append(tensor)
        return value

    def op(self, op_type, *inputs, **attributes):
        """Adds a node of one output. An input that is no Value becomes a constant, and None is left out."""
        return self.op_with_outputs(1, op_type, *inputs, **attributes)[0]

    def op_with_outputs(self, count, op_type, *inputs, may_be_empty=False, **attributes):
        inputs = list(inputs)
        since, moved = MOVED_TO_INPUTS.get(op_type, (0, []))
        if self.opset >= since:
            inputs += [attributes.pop(name, None) for name in moved]
        while inputs and inputs[-1] is None:
            inputs.pop()
        names = [self._name_of(content) for content in inputs]
        results = [self.value("v", []) for _ in range(count)]
        attributes = {name: content for name, content in attributes.items() if content is not None}
        node = helper.make_node(op_type, names, [result.name for result in results], **attributes)

        self._evaluate(node, results)
        for result in results:
            for array in result.arrays:
                require(array.size <= MOST_ELEMENTS and array.ndim <= 6 and (array.size > 0 or may_be_empty))
                require(array.dtype.kind != "f" or np.all(np.abs(array) <= LARGEST_NUMBER))
        self.nodes.append(node)
        if not may_be_empty:
            self.visible += results
        return results

    def commuted(self, op_type, a, b):
        return self.op(op_type, *self.sample([a, b], 2))

    def cast(self, x, dtype):
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def as_float(self, x):
        return x if x.dtype == np.float32 else self.cast(x, np.float32)

    def visible_floats(self, fits=lambda value: True):
        return [value for value in self.visible if value.dtype == np.float32 and fits(value)]

    def twin_of(self, x):
        """Some value in the shape of x, old or new."""
        found = self.visible_floats(lambda value: value.shapes == x.shapes and value is not x)
        return self.choice(found) if found and self.chance(0.7) else self.input_like(x.shapes)

    @contextlib.contextmanager
    def body(self):
        """Yields a list that takes the nodes which are added meanwhile."""
        outer_nodes, visible_count = self.nodes, len(self.visible)
        self.nodes = []
        try:
            yield self.nodes
        finally:
            self.nodes = outer_nodes
            del self.visible[visible_count:]

    def attempt(self, action):
        """What `action` returns, or None with its nodes taken back where it fails."""
        node_count, visible_count = len(self.nodes), len(self.visible)
        try:
            return action()
        except InvalidGraphError:
            del self.nodes[node_count:]
            del self.visible[visible_count:]
            return None

    def _name_of(self, content):
        if content is None:
            return ""
        return content.name if isinstance(content, Value) else self.constant(content).name

    def _evaluate(self, node, results):
        read = names_read(node)
        inputs = {name: self.values[name].arrays for name in read if name not in self.constants}
        constants = [self.constants[name] for name in read if name in self.constants]
        try:
            session = open_session(model_of_node(node, inputs, constants, self.opset))
            for run in range(self.run_count):
                arrays = session.run(None, {name: runs[run] for name, runs in inputs.items()})
                for result, array in zip(results, arrays, strict=True):
                    result.arrays.append(array)
        except RUNTIME_ERRORS as error:
            raise InvalidGraphError(str(error)) from error
        for result, inferred in zip(results, session.get_outputs(), strict=True):
            require(result.arrays[-1].ndim == result.rank)
            # Where ONNX's shape inference contradicts the run, the model would not be valid.
            sizes = zip(inferred.shape, result.shape, strict=False)
            require(all(size == real for size, real in sizes if isinstance(size, int)))
