"""What a graph must compute, and how far float noise may move that.

Results must agree with ONNX Runtime to about five digits. That is too strict behind a rounding, a comparison or a
cancellation. So where an element misses, the oracle runs the graph again and again with a little noise after every node
that rounds, and allows each element a few times the distance that it then moves. Stable elements gain next to nothing.
"""

import functools

import numpy as np

import onnx
from onnx import helper, numpy_helper
from tests.e2e.random_graphs.case import (
    RUNTIME_ERRORS,
    bodies_of,
    names_read,
    open_session,
    results_of,
    run_session,
)
from tests.e2e.random_graphs.opinions import opinions_on

RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1e-6

NOISE = 1e-6  # some ten roundings of a float32
NOISE_MARGIN = 3
NOISY_RUNS = (16, 112, 384)

# These give the same bits however they are computed.
EXACT = {
    "Cast", "Ceil", "Concat", "Constant", "ConstantOfShape", "DepthToSpace", "Dropout", "Expand", "Flatten",
    "Floor", "Gather", "GlobalMaxPool", "Identity", "If", "Loop", "Max", "MaxPool", "Min", "Pad", "ReduceMax",
    "ReduceMin", "Reshape", "Round", "Sign", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose",
    "Unsqueeze", "Where",
}  # fmt: skip
# Their error is in proportion to each element. For the rest it is in proportion to the whole tensor.
PROPORTIONAL = {"Abs", "Clip", "DequantizeLinear", "LeakyRelu", "Neg", "PRelu", "Relu"}


def noise_after(node, name, opset, seed):
    """The nodes that give `name` from the result of `node`, which they expect under the name `{name}_clean`."""
    nodes = []

    def add(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"{name}_noise{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def constant(content):
        return add("Constant", value=numpy_helper.from_array(np.array(content)))

    clean = f"{name}_clean"
    size = add("Abs", clean)
    if node.op_type not in PROPORTIONAL:
        size = add("Add", size, add("Add", add("ReduceMean", size, keepdims=0), constant(np.float32(0.1))))
    size = add("Mul", size, constant(np.float32(NOISE)))
    if opset < 22:
        noise = add("Mul", size, add("RandomUniformLike", clean, low=-1.0, high=1.0, seed=float(seed)))
    else:
        # Here ONNX Runtime has no random numbers but those of Dropout, which doubles or zeroes each element.
        noise = add("Sub", add("Dropout", size, constant(np.float32(0.5)), constant(True), seed=seed), size)
    return [*nodes, helper.make_node("Add", [clean, noise], [name])]


def add_noise(graph, opset, from_data):
    """`from_data` names the values that depend on more than sizes. Noise in a computed size would break the run."""
    from_data.update(value.name for value in graph.input)
    floats = {
        value.name
        for value in [*graph.value_info, *graph.output]
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    }
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for body in bodies_of(node):
            add_noise(body, opset, from_data)
        reads_data = node.op_type not in ("Shape", "Size") and from_data.intersection(names_read(node))
        if not reads_data and node.op_type not in ("DequantizeLinear", "Expand", "Loop"):
            continue
        from_data.update(node.output)
        name = node.output[0]
        if name in floats and node.op_type not in EXACT:
            node.output[0] = f"{name}_clean"
            nodes += noise_after(node, name, opset, seed=7919 * len(from_data))
    del graph.node[:]
    graph.node.extend(nodes)


def distance(a, b):
    return np.nan_to_num(np.abs(a.astype(np.float64) - b.astype(np.float64)), nan=np.inf, posinf=np.inf)


def compare(got, wanted, spread):
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    allowed = NOISE_MARGIN * spread if np.shape(spread) == wanted.shape else 0
    if wanted.dtype.kind == "f" and wanted.size > 0:
        size = np.abs(wanted.astype(np.float64))
        allowed = allowed + RELATIVE_TOLERANCE * (size + size.mean()) + ABSOLUTE_TOLERANCE
    wrong = np.argwhere(~(distance(got, wanted) <= allowed))
    if len(wrong) == 0:
        return None
    at = tuple(wrong[0].tolist())
    return f"differs in {len(wrong)} of {wanted.size} elements: at {list(at)} it is {got[at]}, not {wanted[at]}"


def first_difference(actual, expected, spread=None):
    for run, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if got.keys() != wanted.keys():
            return f"the outputs are {sorted(got)}, not {sorted(wanted)}"
        for name in wanted:
            if found := compare(got[name], wanted[name], spread[run][name] if spread else 0):
                return f"in run {run}, output {name} {found}"
    return None


class Oracle:
    def __init__(self, case):
        self.case = case
        self.expected = results_of(case.model, case.feeds)
        self._spread = [{name: np.zeros(array.shape) for name, array in result.items()} for result in self.expected]
        self._batches_left = list(NOISY_RUNS)

    @functools.cached_property
    def opinions(self):
        return opinions_on(self.case.model, self.case.feeds)

    def difference(self, actual, expected):
        """A sentence on the first difference between two lists of results that noise does not explain, or None."""
        while (found := first_difference(actual, expected, self._spread)) and self._batches_left:
            self._measure_noise(self._batches_left.pop(0))
        return found

    @functools.cached_property
    def _noisy_session(self):
        model = onnx.shape_inference.infer_shapes(self.case.model)
        add_noise(model.graph, self.case.opset, set())
        return open_session(model)

    def _measure_noise(self, run_count):
        session = self._noisy_session
        for feed, expected, spread in zip(self.case.feeds, self.expected, self._spread, strict=True):
            for _ in range(run_count):
                try:
                    noisy = run_session(session, feed)
                except RUNTIME_ERRORS:  # Noise took an If to a branch whose shapes do not fit what follows.
                    continue
                for name, array in noisy.items():
                    if array.shape == spread[name].shape:
                        spread[name] = np.maximum(spread[name], distance(array, expected[name]))
