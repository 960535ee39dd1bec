"""Q/DQ pairs: alone, around nodes that may work on codes, and around layers."""

import numpy as np

from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import MAPS, WITH_AXES, add_inner, motif
from tests.e2e.random_graphs.motifs.layers import draw_filters

BETWEEN_PAIRS = [
    "binary", "block_move", "clamps", "concat", "constant_steps", "gather", "pad", "pool", "reduction", "repeat",
    "resize", "slices", "split", "transposes_and_views", "unary", "views",
]  # fmt: skip


def draw_grid(g, x):
    """A scale and a zero point. Some saturate, and some are far from the middle."""
    largest = max(float(np.abs(array).max()) for array in x.arrays)
    # A power of two, so that the graph does not depend on the last digits of x.
    reach = 2.0 ** np.ceil(np.log2(largest + 0.1))
    scale = np.float32(reach / 127 * g.uniform(0.3, 1.5))
    if g.chance(0.5):
        return [scale, np.int8(g.choice([0, 0, -128, g.randint(-40, 40)]))]
    return [scale, g.choice([None, np.uint8(0), np.uint8(128), np.uint8(g.randint(60, 200))])]


def pair(g, x, grid=None):
    grid = grid or draw_grid(g, x)
    codes = g.op("QuantizeLinear", x, *grid)
    if g.opset >= 12 and g.chance(0.08):
        codes = g.op("Clip", codes, min=codes.dtype.type(3), max=codes.dtype.type(120))
    return g.op("DequantizeLinear", codes, *(grid if g.chance(0.95) else draw_grid(g, x)))


def coded_weights(g, weights, channel_axis):
    dtype = g.choice([np.int8, np.int8, np.uint8])
    axis = g.choice([None, channel_axis, channel_axis, g.randrange(weights.ndim)]) if g.opset >= 13 else None
    shape = [] if axis is None else [weights.shape[axis]]
    scale = np.asarray(g.positive(*shape) * np.abs(weights).max() / 127, np.float32)
    middle = 128 if dtype == np.uint8 else 0
    zero_point = np.asarray(middle + g.numbers.integers(-9, 10, shape) * g.chance(0.3), dtype)
    axis = None if axis is None else g.axis(axis, weights.ndim)
    if g.chance(0.25):
        codes = g.op("QuantizeLinear", weights, scale, zero_point, axis=axis)
    else:
        codes = (g.numbers.integers(-128, 128, weights.shape) + middle).astype(dtype)
    return g.op("DequantizeLinear", codes, scale, zero_point, axis=axis)


def coded_bias(g, channels):
    if g.chance(0.5):
        return g.maybe(g.normal(channels))
    return g.op("DequantizeLinear", g.numbers.integers(-999, 1000, channels, np.int32), np.float32(0.0013))


def finish_layer(g, y):
    if g.chance(0.25):
        y = g.commuted("Add", y, pair(g, g.twin_of(y)))
    if g.chance(0.5):
        y = add_inner(g, y, ["batch_norm", "clamps", "constant_steps", "gated_activation", "unary"])
    return pair(g, y) if g.chance(0.7) else y


@motif(weight=3, since_opset=10)
def round_trip(g, x):
    grid = draw_grid(g, x)
    y = pair(g, x, grid) if g.chance(0.8) else x
    if g.chance(0.85):
        y = add_inner(g, y, BETWEEN_PAIRS)
    return pair(g, y, g.maybe(grid, 0.6)) if g.chance(0.8) else y


@motif(ranks=WITH_AXES, since_opset=10)
def joined_codes(g, x):
    grid = draw_grid(g, x)
    parts = [pair(g, x, grid), pair(g, g.twin_of(x), g.maybe(grid))]
    kind = g.choice(["Add", "Concat", "Concat", "Max", "Mul"])
    y = g.op(kind, *parts, axis=g.randrange(x.rank) if kind == "Concat" else None)
    return pair(g, y, g.maybe(grid))


@motif(ranks=WITH_AXES, since_opset=13)
def quantized_per_axis(g, x):
    axis = g.randrange(x.rank)
    size = x.shape[axis]
    require(size is not None)
    grid = [g.positive(size) / np.float32(40), g.numbers.integers(-20, 20, size, np.int8)]
    codes = g.op("QuantizeLinear", x, *grid, axis=g.axis(axis, x.rank))
    return g.op("DequantizeLinear", codes, *grid, axis=g.axis(axis, x.rank))


@motif(weight=3, ranks=MAPS, since_opset=10)
def quantized_conv(g, x):
    transposed = g.chance(0.25)
    x = pair(g, x) if g.chance(0.9) else x
    if g.chance(0.25):
        x = add_inner(g, x, ["pad", "pool", "clamps"])
    weights, channels, attributes = draw_filters(g, x, transposed)
    inputs = [x, coded_weights(g, weights, channel_axis=int(transposed)), coded_bias(g, channels)]
    return finish_layer(g, g.op("ConvTranspose" if transposed else "Conv", *inputs, **attributes))


@motif(weight=2, ranks=(2, 3, 4), since_opset=11)
def quantized_product(g, x):
    depth, columns = x.shape[-1], g.choice([g.size(), 19])
    require(depth is not None)
    x = pair(g, x)
    kind = g.choice(["Gemm", "Gemm", "MatMul"] if x.rank == 2 else ["MatMul", "transposed", "computed"])
    if kind == "MatMul":
        return finish_layer(g, g.op("MatMul", x, coded_weights(g, g.normal(depth, columns) / 4, channel_axis=1)))
    if kind == "computed":
        return finish_layer(g, g.op("MatMul", x, pair(g, g.input_like([[depth, columns]] * g.run_count))))
    weights = coded_weights(g, g.normal(columns, depth) / 4, channel_axis=0)
    if kind == "transposed":
        return finish_layer(g, g.op("MatMul", x, g.op("Transpose", weights)))
    return finish_layer(g, g.op("Gemm", x, weights, coded_bias(g, columns), transB=1, alpha=g.maybe(0.5, 0.3)))
