"""Sizes that are computed at run time, as exporters write them."""

import numpy as np

from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import MATRICES, WITH_AXES, motif
from tests.e2e.random_graphs.motifs.movement import FAR, draw_range, slice_of


def scalar_size(g, shape, axis):
    rank = shape.shape[0]
    return g.op("Gather", shape, g.axis(axis, rank), axis=g.maybe(0))


def listed_size(g, x, shape, axis):
    """One size of x as a list of one."""
    spelling = g.choice(["scalar", "list", "slice", "attributes"])
    if spelling == "scalar":
        return g.op("Unsqueeze", scalar_size(g, shape, axis), axes=[0])
    if spelling == "list":
        return g.op("Gather", shape, [g.axis(axis, x.rank)])
    if spelling == "attributes" and g.opset >= 15:
        return g.op("Shape", x, start=g.axis(axis, x.rank), end=axis + 1)
    return g.op("Slice", shape, starts=[axis], ends=[axis + 1], axes=g.maybe([0]))


@motif(weight=3, ranks=MATRICES)
def computed_reshape(g, x):
    source = x if g.chance(0.8) else g.twin_of(x)
    shape = g.op("Shape", source)
    # In another order the sizes still fit, but may no longer be copied by a 0.
    order = g.choice([list(range(x.rank)), g.permutation(x.rank)])
    sizes = [
        listed_size(g, source, shape, axis) if x.shape[axis] is None or g.chance(0.4) else [x.shape[axis]]
        for axis in order
    ]
    change = g.choice(["none", "product", "infer", "flatten", "unit"])
    at = g.randrange(x.rank - 1)
    if change == "product":
        sizes[at : at + 2] = [g.op("Mul", *sizes[at : at + 2])]
    elif change == "infer":
        sizes[at] = [-1]
    elif change == "flatten":
        sizes[at + 1 :] = [[-1]]
    elif change == "unit":
        sizes.insert(at, [1])
    y = g.op("Reshape", x, g.op("Concat", *sizes, axis=0), allowzero=g.maybe(1, 0.3) if g.opset >= 14 else None)
    return g.op("Reshape", g.op("Tanh", y), shape) if g.chance(0.3) else y


def changed_size(g, size):
    for _ in range(g.randint(1, 2)):
        kind = g.choice(["Add", "Div", "Div", "Mul", "Sub", "Mod", "from", "float"])
        if kind == "from":
            size = g.op("Sub", [g.choice([0, 4])], size)
        elif kind == "float":
            scaled = g.op("Mul", g.cast(size, np.float32), g.choice([0.5, 0.75, 1.5]))
            size = g.cast(g.op(g.choice(["Floor", "Ceil", "Identity"]), scaled), np.int64)
        else:
            size = g.op(kind, size, [g.choice([1, 2, 2, 3, -2])])
    return size


@motif(weight=2, ranks=WITH_AXES, since_opset=11)
def computed_bounds(g, x):
    """As chunk, narrow, and padding to a multiple are exported."""
    axis = g.randrange(x.rank)
    size = changed_size(g, listed_size(g, x, g.op("Shape", x), axis))
    if g.chance(0.3):
        require(all(-x.least[axis] < array.item() < 16 for array in size.arrays))
        return g.op(
            "Pad", x, pads=g.op("Concat", [0] * (x.rank + axis), size, np.zeros(x.rank - axis - 1, np.int64), axis=0)
        )
    bounds = g.choice([[([0], size)], [(size, [FAR])], [([0], size), (size, [FAR])]])
    parts = [g.op("Slice", x, starts=start, ends=end, axes=[axis]) for start, end in bounds]
    return g.op("Concat", *g.sample(parts, 2), axis=axis) if len(parts) == 2 else parts[0]


@motif(ranks=(3, 4), since_opset=11)
def resize_to_computed_size(g, x):
    shape = g.op("Shape", x)
    leading = g.op("Slice", shape, starts=[0], ends=[2])
    spatial = g.op("Mul", g.op("Slice", shape, starts=[2], ends=[FAR]), g.choice([1, 2, 3]))
    sizes = g.op("Concat", leading, spatial if g.chance(0.7) else [g.size()] * (x.rank - 2), axis=0)
    absent = np.zeros(0, np.float32) if g.opset < 13 else None
    return g.op("Resize", x, absent, absent, sizes, mode=g.choice(["nearest", "linear"]))


@motif(weight=2, ranks=WITH_AXES)
def size_as_number(g, x):
    """Any wrong size shows in the result."""
    shape = g.op("Shape", x)
    use = g.choice(["divide", "positions", "part", "count"])
    if use == "positions" and g.opset >= 11:
        positions = g.op("Range", 0, scalar_size(g, shape, x.rank - 1), 1)
        return g.op("Add", x, g.as_float(positions))
    if use == "part":
        indices = g.axes(g.choices(range(x.rank), k=g.randint(1, 3)), x.rank)
        part = g.op("Gather", shape, indices) if g.chance(0.5) else slice_of(g, shape, [0], [draw_range(g, x.rank)])
        return changed_size(g, part) if g.chance(0.5) else part
    size = g.op("Size", x) if use == "count" else scalar_size(g, shape, g.randrange(x.rank))
    return g.op("Div", x, g.op("Sqrt", g.as_float(size)))


@motif(ranks=range(1, 5), since_opset=9)
def expand_as_exported(g, x):
    """PyTorch's expand, where -1 keeps a size."""
    y = g.op("Unsqueeze", x, axes=[0])
    first = listed_size(g, x, g.op("Shape", x), g.randrange(x.rank))
    target = g.op("Concat", first, [-1] * x.rank, axis=0)
    ones = np.ones(y.rank, np.int64)
    return g.op("Expand", y, g.op("Where", g.op("Equal", target, -ones), ones, target))
