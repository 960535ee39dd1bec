"""Transposes: around other nodes and forks, around the layers of a channels-last network, and between Reshapes."""

import numpy as np

from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import MAPS, MATRICES, add_inner, motif
from tests.e2e.random_graphs.motifs.movement import view

# What a Transpose may pass through.
PASSABLE = [
    "binary", "casts", "clamps", "concat", "constant_steps", "expanded_operand", "gather", "gated_activation",
    "normalisation", "pad", "reduction", "repeat", "resize", "selection", "sibling_slices", "slices", "split",
    "unary", "quantized_per_axis", "round_trip",
]  # fmt: skip


def transpose(g, x, permutation):
    is_default = permutation == list(reversed(range(x.rank))) and g.chance(0.5)
    return g.op("Transpose", x, perm=None if is_default else permutation)


def inverse(permutation):
    return np.argsort(permutation).tolist()


def channels_to_first(rank):
    return [0, rank - 1, *range(1, rank - 1)]


@motif(weight=2, ranks=MATRICES)
def transposes_and_views(g, x):
    for step in g.choice(["T", "TT", "VT", "TV", "VTV", "VTV", "TVT"]):
        x = transpose(g, x, g.permutation(x.rank)) if step == "T" and x.rank >= 2 else view(g, x)
    return x


@motif(weight=6, ranks=MATRICES)
def transpose_sandwich(g, x):
    there = g.choice([g.permutation(x.rank), channels_to_first(x.rank), inverse(channels_to_first(x.rank))])
    y = start = transpose(g, x, there)
    if g.chance(0.3):
        other = transpose(g, g.twin_of(x), there if g.chance(0.7) else g.permutation(x.rank))
        is_joined = g.chance(0.3)
        y = g.op("Concat", y, other, axis=g.randrange(x.rank)) if is_joined else g.commuted("Sub", y, other)
    for _ in range(g.choice([1, 1, 2])):
        y = add_inner(g, y, PASSABLE)
    ends = [y]
    if g.chance(0.35):
        fork = add_inner(g, g.choice([start, y]), PASSABLE)
        ends = [g.commuted("Mul", y, fork)] if fork.shapes == y.shapes and g.chance(0.5) else [y, fork]
    for end in ends:
        back = g.choice([inverse(there)] * 4 + [there]) if end.rank == x.rank else g.permutation(end.rank)
        y = transpose(g, end, back) if end.rank >= 2 else end
    return y


@motif(weight=3, ranks=MAPS)
def channels_last_network(g, x):
    """As converted from TensorFlow: every layer stands between two Transposes."""
    rank = x.rank
    for _ in range(g.randint(1, 3)):
        require(x.rank == rank)
        y = transpose(g, x, channels_to_first(rank))
        y = add_inner(g, y, ["conv", "conv", "conv", "conv_transpose", "pool", "batch_norm", "resize", "block_move"])
        y = transpose(g, y, inverse(channels_to_first(rank)))
        if y.shapes == x.shapes and g.chance(0.6):
            y = g.commuted("Add", x, y)
        x = add_inner(g, y, PASSABLE) if g.chance(0.7) else y
    return x


def with_channels_for_blocks(g, x, block):
    channels = x.shape[1]
    require(channels is not None)
    if channels % block**2 == 0:
        return x
    return g.op("Conv", x, g.normal(block**2 * g.choice([1, 2]), channels, 1, 1))


@motif(ranks=[4])
def block_move(g, x):
    block = g.choice([1, 2, 2, 3])
    if not all(size % block == 0 for shape in x.shapes for size in shape[2:]) or g.chance(0.4):
        mode = g.choice([None, "DCR", "CRD"]) if g.opset >= 11 else None
        x = g.op("DepthToSpace", with_channels_for_blocks(g, x, block), blocksize=block, mode=mode)
        if g.chance(0.7):
            return x
    return g.op("SpaceToDepth", x, blocksize=block)


@motif(weight=2, ranks=[4])
def pixel_shuffle(g, x):
    block = g.choice([2, 2, 3])
    x = with_channels_for_blocks(g, x, block)
    batch, channels, height, width = x.shape
    require(height is not None and width is not None)
    batch = batch or g.choice([0, -1])
    channels //= block**2
    if g.chance(0.1):
        height, width = width, height
    if g.chance(0.5):
        parts, order = [channels, block, block], [0, 1, 4, 2, 5, 3]
    else:
        parts, order = [block, block, channels], [0, 3, 4, 1, 5, 2]
    if g.chance(0.3):
        first, second = g.sample(range(1, 6), 2)
        order[first], order[second] = order[second], order[first]
    y = g.op("Transpose", g.op("Reshape", x, [batch, *parts, height, width]), perm=order)
    sizes = [height * block, width * block] if g.chance(0.85) else [height, width * block**2]
    return g.op("Reshape", y, [batch, channels, *sizes])


@motif(weight=2, ranks=(2, 3, 4))
def shuffle(g, x):
    """Splits an axis, permutes, and merges two neighbours: channel shuffles, windows and heads."""
    axis = g.randrange(1, x.rank)
    size = x.shape[axis]
    require(size is not None and x.shape[axis:].count(None) <= 1)
    groups = g.choice([factor for factor in range(1, size + 1) if size % factor == 0])
    y = g.op("Reshape", x, [0] * axis + [groups, size // groups] + [later or -1 for later in x.shape[axis + 1 :]])
    swapped = [*range(axis), axis + 1, axis, *range(axis + 2, y.rank)]
    y = transpose(g, y, g.choice([swapped, [0, *g.sample(range(1, y.rank), y.rank - 1)], g.permutation(y.rank)]))
    merged = g.choice([axis, g.randrange(x.rank)])
    require(None not in y.shape[merged + 2 :])
    return g.op("Reshape", y, [0] * merged + [-1] + y.shape[merged + 2 :])


@motif(ranks=[4])
def map_as_tokens(g, x):
    """Merges height and width, transposes, and parts them again."""
    require(None not in x.shape[1:])
    _, channels, height, width = x.shape
    y = g.op("Transpose", g.op("Reshape", x, [0, 0, -1]), perm=[0, 2, 1])
    sizes = [height, width, channels]
    return g.op("Reshape", y, [0, *(sizes if g.chance(0.7) else g.sample(sizes, 3))])


@motif(ranks=[4])
def channels_last_gate(g, x):
    """A squeeze-and-excite block between two Transposes, which cancel only if both of its paths change layout."""
    y = transpose(g, x, inverse(channels_to_first(4)))
    squeezed = g.op("ReduceMean", y, axes=g.axes(g.choice([[1, 2], [1, 2], g.some_axes(4)]), 4))
    gate = g.op("Sigmoid", add_inner(g, squeezed, ["channels_last_network", "constant_steps"], keep_shape=True))
    return transpose(g, g.commuted("Mul", y, gate), channels_to_first(4))
