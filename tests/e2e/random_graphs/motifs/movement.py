"""Nodes that only move elements, alone and in the pairs that may merge or cancel."""

import itertools
import math

import numpy as np
from onnx.helper import get_attribute_value

from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import WITH_AXES, add_inner, motif

FAR = np.iinfo(np.int64).max


@motif(weight=2, ranks=WITH_AXES)
def pad(g, x, axes=None):
    axes = list(axes or g.some_axes(x.rank))
    mode = g.choice([None] * 4 + ["constant", "reflect", "edge"] + ["wrap"] * (g.opset >= 19))
    is_constant = mode in (None, "constant")
    amounts = [0, 1, 1, 2, -1] if g.chance(0.3) and mode != "wrap" else [0, 1, 1, 2]
    pads = {axis: g.choices(amounts, k=2) if axis in axes else [0, 0] for axis in range(x.rank)}
    for axis, ends in pads.items():
        left = x.least[axis] + sum(min(end, 0) for end in ends)
        require(left > (max(ends) if mode in ("reflect", "wrap") else 0))
    listed = axes if g.opset >= 18 and g.chance(0.4) else None
    flat = [pads[axis][end] for end in (0, 1) for axis in listed or range(x.rank)]
    value = g.choice([None, None, 0.0, 0.0, 1.0, -0.5]) if is_constant else None
    return g.op("Pad", x, pads=flat, value=value, axes=listed and g.axes(listed, x.rank), mode=mode)


def draw_range(g, size):
    """The start, end and step of a slice that is not empty, in one of their many spellings."""
    step = g.choice([1, 1, 1, 2, 3, -1, -1, -2]) if g.opset >= 10 else 1
    first = g.choice([0, g.randrange(size)])
    last = g.choice([size - 1, g.randrange(first, size)])
    if step > 0:
        end = g.choice([size, FAR, 1000]) if last == size - 1 else g.choice([last + 1, last + 1 - size])
        return g.choice([first, first, first - size]), end, step
    end = g.choice([-FAR, -FAR - 1, -size - 1]) if first == 0 else g.choice([first - 1, first - 1 - size])
    return g.choice([last, last - size]), end, step


def slice_of(g, x, axes, ranges):
    starts, ends, steps = map(list, zip(*ranges, strict=True))
    has_steps = set(steps) != {1} or (g.opset >= 10 and g.chance(0.5))
    is_default = axes == list(range(x.rank)) and g.chance(0.5)
    spelled = None if is_default else g.axes(axes, x.rank)
    return g.op("Slice", x, starts=starts, ends=ends, axes=spelled, steps=steps if has_steps else None)


@motif(weight=3, ranks=WITH_AXES)
def slices(g, x):
    for _ in range(g.choice([1, 2, 2, 3])):
        axes = g.some_axes(x.rank)[:2]
        x = slice_of(g, x, axes, [draw_range(g, x.least[axis]) for axis in axes])
    return x


def draw_cuts(g, size):
    """The bounds of up to three parts."""
    return [0, *sorted(g.sample(range(1, size), min(g.choice([1, 1, 2]), size - 1))), size]


def rejoin(g, parts, axis):
    """Often the whole again, and otherwise nearly so."""
    rank = parts[0].rank
    change = g.choice(["none", "none", "order", "fewer", "more", "axis", "work", "apart"])
    if change == "order":
        parts = parts[::-1]
    elif change == "fewer":
        parts = g.choice([parts[1:], parts[:-1]]) or parts
    elif change == "more":
        parts = [*parts, g.choice(parts)]
    elif change == "axis" and all(part.shapes == parts[0].shapes for part in parts):
        axis = g.randrange(rank)
    elif change == "work":
        parts = [add_inner(g, parts[0], ["unary", "constant_steps"], keep_shape=True), *parts[1:]]
    elif change == "apart":
        return g.choice(parts)
    return g.op("Concat", *parts, axis=g.axis(axis, rank))


@motif(weight=2, ranks=WITH_AXES)
def sibling_slices(g, x):
    axis = g.randrange(x.rank)
    size = x.least[axis]
    ranges = [[start, end, 1] for start, end in itertools.pairwise(draw_cuts(g, size))]
    ranges[-1][1] = g.choice([size, FAR])
    flaw = g.choice([None, None, None, "overlap", "gap", "step", "interleave"])
    if flaw in ("overlap", "gap"):
        ranges[0][1] = min(ranges[0][1], size) + (1 if flaw == "overlap" else -1)
    elif flaw == "step":
        g.choice(ranges)[2] = 2
    elif flaw == "interleave":
        ranges = [[0, FAR, 2], [1, FAR, 2]]
    return rejoin(g, [slice_of(g, x, [axis], [bounds]) for bounds in ranges], axis)


@motif(weight=2, ranks=WITH_AXES)
def split(g, x):
    axis = g.randrange(x.rank)
    if x.shape[axis] is None or g.chance(0.3):
        count = g.choice([1, 2, 2, 3])
        require(g.opset >= 18 or all(shape[axis] % count == 0 for shape in x.shapes))
        sizes = {"num_outputs": count} if g.opset >= 18 else {}
    else:
        sizes = {"split": np.diff(draw_cuts(g, x.shape[axis])).tolist()}
        count = len(sizes["split"])
    return rejoin(g, g.op_with_outputs(count, "Split", x, axis=g.axis(axis, x.rank), **sizes), axis)


def part_beside(g, x, axis):
    """Something that can be concatenated with x."""
    length = g.size()
    shapes = [[length if index == axis else size for index, size in enumerate(shape)] for shape in x.shapes]
    kind = g.choice(["same", "twin", "twin", "input", "constant", "empty"])
    if kind == "constant" and shapes[0] == shapes[-1]:
        return g.constant(g.normal(*shapes[0]))
    if kind == "empty":
        return g.op("Slice", x, starts=[1], ends=[1], axes=[axis], may_be_empty=True)
    return x if kind == "same" else g.twin_of(x) if kind == "twin" else g.input_like(shapes)


@motif(weight=3, ranks=WITH_AXES)
def concat(g, x):
    axis = g.randrange(x.rank)
    for _ in range(g.choice([1, 1, 2])):
        axis = g.choice([axis, axis, g.randrange(x.rank)])
        parts = [x, *(part_beside(g, x, axis) for _ in range(g.choice([0, 1, 1, 1, 2])))]
        g.shuffle(parts)
        x = g.op("Concat", *parts, axis=g.axis(axis, x.rank))
    if g.chance(0.6):
        return x
    # A slice that lies on the seams, or just beside them.
    seams = [0, *itertools.accumulate(part.least[axis] for part in parts)]
    start, end = (seam + g.choice([0, 0, 0, 0, 1, -1]) for seam in sorted(g.sample(seams, 2)))
    bounds = (start, end, g.choice([1, 1, 1, 2])) if g.chance(0.8) else draw_range(g, x.least[axis])
    return slice_of(g, x, [axis if g.chance(0.85) else g.randrange(x.rank)], [bounds])


def reshape(g, x):
    """Keeps some leading axes, and deals the factors of the others anew."""
    kept = g.randint(0, x.rank)
    target = [size if size is not None and g.chance(0.5) else 0 for size in x.shape[:kept]]
    left = math.prod(size or 1 for size in x.shape[kept:])
    rest = []
    for _ in range(g.randint(0, min(3, max(4 - kept, 0)))):
        rest.append(g.choice([factor for factor in range(1, min(left, 16) + 1) if left % factor == 0]))
        left //= rest[-1]
    is_open = None in x.shape[kept:]
    if is_open or left > 1 or g.chance(0.3):
        rest.insert(g.randint(0, len(rest)), -1 if is_open or g.chance(0.5) else left)
    return g.op("Reshape", x, np.array(target + rest, np.int64))


def view(g, x):
    kind = g.choice(["Flatten", "Reshape", "Reshape", "Squeeze", "Unsqueeze"])
    units = [axis for axis, size in enumerate(x.shape) if size == 1]
    if kind == "Squeeze" and units:
        axes = g.axes(g.sample(units, g.randint(1, len(units))), x.rank)
        return g.op(kind, x, axes=axes if None in x.shape or g.chance(0.8) else None)
    if kind == "Unsqueeze":
        rank = x.rank + g.choice([1, 1, 2])
        return g.op(kind, x, axes=g.axes(g.sample(range(rank), rank - x.rank), rank))
    if kind == "Flatten" and x.rank > 0:
        return g.op(kind, x, axis=g.axis(g.randrange(x.rank), x.rank) if g.chance(0.9) else x.rank)
    return reshape(g, x)


@motif(weight=3)
def views(g, x):
    for _ in range(g.choice([1, 1, 2, 3])):
        x = view(g, x)
    return x


@motif(weight=2, ranks=WITH_AXES)
def gather(g, x):
    axis = g.randrange(x.rank)
    size = x.least[axis]
    lowest = -size if g.opset >= 11 else 0
    drawn = np.asarray(g.numbers.integers(lowest, size, g.choice([[], [], [1], [3], [2, 2]])))
    indices = g.choice([drawn, drawn, drawn, np.arange(size), np.arange(size // 2, size), np.arange(size)[::-1]])
    indices = indices.astype(g.choice([np.int64, np.int64, np.int32]))
    if g.chance(0.15):
        indices = g.input_of([indices] * g.run_count)
    return g.op("Gather", x, indices, axis=g.axis(axis, x.rank))


@motif(ranks=WITH_AXES, since_opset=8)
def repeat(g, x):
    if g.chance(0.5):
        return g.op("Tile", x, [g.choice([1, 1, 1, 2, 3]) for _ in x.shape])
    target = [g.size() if size == 1 else g.choice([1, size or 1]) for size in x.shape]
    return g.op("Expand", x, g.choice([target, target[-1:], [g.choice([1, 2]), *target]]))


@motif(weight=2)
def repeated_node(g, x):
    """An earlier node once more, which shares its weights. It may differ in the order of its inputs or in a flag."""
    earlier = [node for node in g.nodes if node.op_type not in ("Constant", "If", "Loop")]
    require(earlier)
    node = g.choice(earlier[-4:])
    inputs = [g.values[name] if name else None for name in node.input]
    attributes = {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type in ("Add", "Concat", "Greater", "MatMul", "Mul", "Sub") and g.chance(0.5):
        inputs.reverse()
    for flag in ("count_include_pad", "keepdims", "transB"):
        if flag in attributes and g.chance(0.5):
            attributes[flag] = 1 - attributes[flag]
    y = g.op_with_outputs(len(node.output), node.op_type, *inputs, **attributes)[0]
    return add_inner(g, y, ["batch_norm", "constant_steps"]) if y.dtype == np.float32 else y
