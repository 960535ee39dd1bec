"""Convolutions, pools, Resize, matrix products, normalisations and reductions, with the neighbours that fold in."""

import math

import numpy as np

from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import MAPS, MATRICES, WITH_AXES, add_inner, motif
from tests.e2e.random_graphs.motifs.elementwise import broadcast_shape, numbers
from tests.e2e.random_graphs.motifs.movement import pad

REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Max", "Mean", "Mean", "Mean", "Min", "Prod", "Sum", "Sum", "SumSquare"]
SCALES = [0.4, 0.5, 0.6, 0.75, 1.0, 1.1, 1.25, 1.3, 1.5, 1.7, 2.0, 2.0, 2.0, 2.5, 3.0]


def divisors(number):
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def for_each_axis(g, count, options):
    return [g.choice(options)] * count if g.chance(0.6) else g.choices(options, k=count)


def draw_window(g, x, may_dilate=True):
    """The attributes that convolutions and pools share."""
    count = x.rank - 2
    kernel = [
        min(size, room + 1)
        for size, room in zip(for_each_axis(g, count, [1, 2, 3, 3, 3, 4, 5]), x.least[2:], strict=True)
    ]
    window = {"kernel_shape": kernel, "strides": g.maybe(for_each_axis(g, count, [1, 2, 2, 3]))}
    padding = g.choice(["none", "half", "half", "any", "any", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if padding == "half":
        window["pads"] = [size // 2 for size in kernel] * 2
    elif padding == "any":
        window["pads"] = [g.randrange(size) for size in kernel * 2]
    elif padding != "none":
        window["auto_pad"] = padding
    # ONNX Runtime pads as if there were no dilation.
    if may_dilate and not padding.startswith("SAME"):
        window["dilations"] = g.maybe(for_each_axis(g, count, [1, 2, 2, 3]), 0.25)
    return window


def require_window_fits(x, window):
    if window.get("auto_pad", "").startswith("SAME"):
        # Otherwise the formula asks for negative padding. ONNX Runtime crops then, and TensorFlow, as we, does not.
        require(
            all(
                stride <= size + 1
                for stride, size in zip(window["strides"] or [], window["kernel_shape"], strict=False)
            )
        )
        return
    count = x.rank - 2
    pads = window.get("pads") or [0] * 2 * count
    dilations = window.get("dilations") or [1] * count
    for axis, size in enumerate(x.least[2:]):
        require((window["kernel_shape"][axis] - 1) * dilations[axis] < size + pads[axis] + pads[count + axis])
        # Otherwise a window may see nothing but padding.
        require(dilations[axis] <= size)


def draw_filters(g, x, transposed=False):
    """The weights, the number of output channels and the attributes of a convolution of x."""
    channels = x.shape[1]
    require(channels is not None)
    group = g.choice([1, 1, 1, channels, g.choice(divisors(channels))])
    per_group = g.choice([1, 1, 2]) if group == channels > 1 else g.choice([channels // group, g.size(), g.size(), 18])
    window = draw_window(g, x)
    leading = [channels, per_group] if transposed else [per_group * group, channels // group]
    taps = math.prod(window["kernel_shape"]) * channels // group
    weights = g.normal(*leading, *window["kernel_shape"]) / np.float32(math.sqrt(taps))
    if not transposed:
        require_window_fits(x, window)
    elif window["strides"] and "auto_pad" not in window and g.chance(0.4):
        window["output_padding"] = [g.randrange(stride) for stride in window["strides"]]
    window["kernel_shape"] = g.maybe(window["kernel_shape"], 0.7)
    return weights, per_group * group, window | {"group": group}


def perhaps_computed(g, array):
    return g.input_of([array] * g.run_count) if g.chance(0.08) else array


@motif(weight=4, ranks=MAPS)
def conv(g, x):
    weights, channels, attributes = draw_filters(g, x)
    bias = perhaps_computed(g, g.normal(channels)) if g.chance(0.6) else None
    return g.op("Conv", x, perhaps_computed(g, weights), bias, **attributes)


@motif(weight=2, ranks=MAPS)
def conv_transpose(g, x):
    weights, channels, attributes = draw_filters(g, x, transposed=True)
    return g.op("ConvTranspose", x, perhaps_computed(g, weights), g.maybe(g.normal(channels)), **attributes)


@motif(weight=3, ranks=MAPS)
def pool(g, x):
    kind = g.choice(["AveragePool", "MaxPool"])
    if g.chance(0.12):
        return g.op(f"Global{kind}", x)
    window = draw_window(g, x, may_dilate=g.opset >= (10 if kind == "MaxPool" else 19))
    if g.chance(0.12):
        window["kernel_shape"] = x.least[2:]
    require_window_fits(x, window)
    if g.opset >= 10 and "auto_pad" not in window:
        window["ceil_mode"] = g.maybe(1, 0.4)
    if kind == "AveragePool":
        return g.op(kind, x, count_include_pad=g.maybe(1), **window)
    return g.op_with_outputs(2 if g.opset >= 8 and g.chance(0.1) else 1, kind, x, **window)[0]


@motif(weight=3, ranks=MAPS)
def padded_window(g, x):
    if g.chance(0.3):
        x = g.op(g.choice(["Relu", "Sigmoid", "Tanh"]), x)
    if g.chance(0.2):
        padded = pad(g, x, axes=range(1, x.rank - 1))
        padded = g.op("Transpose", padded, perm=[0, x.rank - 1, *range(1, x.rank - 1)])
    else:
        padded = pad(g, x, axes=range(2 if g.chance(0.9) else 1, x.rank))
    return g.choice([conv, pool])(g, padded)


@motif(weight=4, ranks=MATRICES)
def layer_with_neighbours(g, x):
    if g.chance(0.25):
        x = g.commuted(g.choice(["Mul", "Mul", "Add"]), x, numbers(g, g.choice([[], [1], broadcast_shape(g, x)])))
    y = add_inner(g, x, ["conv", "conv_transpose", "gemm", "matmul"])
    for _ in range(g.randint(1, 3)):
        if g.chance(0.25):
            y = g.commuted("Add", y, g.twin_of(y))
        else:
            y = add_inner(g, y, ["batch_norm", "batch_norm", "constant_steps", "clamps", "unary"])
    return y


def require_no_false_copy(x, y, scales):
    """ONNX Runtime copies its input wherever the shape stays, which is fine only if the reference can contradict it."""
    require(set(scales) == {1.0} or all(before != after for before, after in zip(x.shapes, y.shapes, strict=True)))


def resize_of_old(g, x, mode, scales):
    if g.opset == 10:
        y = g.op("Resize", x, scales, mode=mode)
    else:
        scales = [max(scale, 1.0) for scale in scales]
        y = g.op("Upsample", x, scales, mode=mode) if g.opset == 9 else g.op("Upsample", x, scales=scales, mode=mode)
    # The reference lacks these opsets.
    require_no_false_copy(x, y, scales)
    return y


@motif(weight=3, ranks=(2, 3, 4, 5))
def resize(g, x):
    mode = g.choice(["nearest", "linear"] + ["cubic"] * (g.opset >= 11 and x.rank in (2, 4)))
    count = x.rank - 2 or 2
    # ONNX Runtime computes positions in float32, which far from the origin shows in the results.
    require(max(x.shapes[-1][-count:] + x.shapes[0][-count:]) <= 40)
    scales = [1.0] * (x.rank - count) + for_each_axis(g, count, SCALES)
    if g.opset < 11:
        return resize_of_old(g, x, mode, scales)

    coordinates = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "tf_crop_and_resize"]
    coordinates += ["half_pixel_symmetric"] * (g.opset >= 19) + ["tf_half_pixel_for_nn"] * (g.opset < 13)
    attributes = {"mode": mode, "coordinate_transformation_mode": g.maybe(g.choice(coordinates), 0.85)}
    if mode == "nearest":
        attributes["nearest_mode"] = g.choice([None, "floor", "ceil", "round_prefer_ceil"])
    elif mode == "cubic":
        attributes |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.maybe(1)}
    if mode != "nearest" and g.opset >= 18:
        attributes["antialias"] = g.maybe(1, 0.2)

    axes = range(x.rank)
    if g.opset >= 18 and g.chance(0.3):
        axes = axes[-count:]
        attributes["axes"] = list(axes)
    absent = np.zeros(0, np.float32) if g.opset < 13 else None
    region = absent
    crops = attributes["coordinate_transformation_mode"] == "tf_crop_and_resize"
    sizes = [math.ceil(x.least[axis] * scales[axis]) for axis in axes]
    if crops:
        # With scales, or on an axis that keeps its size, the specification and both oracles all differ.
        require(all(shape[axis] != sizes[axis] for shape in x.shapes for axis in range(-count, 0)))
        starts = [g.uniform(-0.2, 0.4) if axis >= x.rank - count else 0.0 for axis in axes]
        region = starts + [g.uniform(0.6, 1.2) if axis >= x.rank - count else 1.0 for axis in axes]
        attributes["extrapolation_value"] = g.maybe(2.0)
    if any(x.shape[axis] is None for axis in axes[:-count]) or (g.chance(0.65) and not crops):
        require(not crops)
        y = g.op("Resize", x, region, [scales[axis] for axis in axes], **attributes)
        if mode == "nearest":
            # The reference rounds ties in float64, unlike ONNX Runtime and us.
            require_no_false_copy(x, y, scales)
        return y
    return g.op("Resize", x, region, absent, sizes, **attributes)


@motif(weight=2, ranks=[2])
def gemm(g, x):
    if g.chance(0.3):
        x = g.op("Transpose", x)
    transposes_a, transposes_b = g.chance(0.3), g.chance(0.5)
    rows, depth = x.shape[::-1] if transposes_a else x.shape
    require(depth is not None)
    columns = g.size()
    weights = perhaps_computed(g, g.normal(columns, depth) if transposes_b else g.normal(depth, columns))
    addend = numbers(g, g.choice([[columns], [columns], [1, columns], [], [rows or 1, 1], [rows or 1, columns]]))
    addend = perhaps_computed(g, addend) if g.opset < 11 or g.chance(0.7) else None
    factors = {"alpha": g.maybe(g.choice([0.5, -1.0, 2.0]), 0.3), "beta": g.maybe(g.choice([0.0, 0.5, -1.0]), 0.3)}
    return g.op("Gemm", x, weights, addend, transA=int(transposes_a), transB=int(transposes_b), **factors)


@motif(weight=3, ranks=range(1, 6))
def matmul(g, x):
    kind = g.choice(["weights", "weights", "weights", "batched", "vector", "from the left", "computed"])
    if kind == "computed" and x.rank >= 2:
        swapped = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        return g.op("MatMul", x, g.op("Transpose", g.twin_of(x), perm=swapped))
    depth = x.shape[-2 if kind == "from the left" and x.rank >= 2 else -1]
    require(depth is not None)
    if kind == "from the left":
        y = g.op("MatMul", g.normal(g.size(), depth), x)
    else:
        batch = [g.choice([1, size or 1]) for size in x.shape[:-2]] or [2]
        shape = {"batched": [*batch, depth, g.size()], "vector": [depth]}.get(kind, [depth, g.choice([g.size(), 20])])
        y = g.op("MatMul", x, g.normal(*shape) / np.float32(math.sqrt(depth)))
    return g.commuted("Add", y, perhaps_computed(g, numbers(g, broadcast_shape(g, y)))) if g.chance(0.6) else y


@motif(weight=2, ranks=[3])
def attention_heads(g, x):
    """A projection that is cut into heads and then scaled."""
    require(x.shape[2] is not None)
    heads, width = g.size(), g.size()
    y = g.op("MatMul", x, g.normal(x.shape[2], heads * width))
    if g.chance(0.8):
        y = g.commuted("Add", y, g.normal(heads * width))
    y = g.op("Reshape", y, [0, 0, heads, width])
    y = g.op("Transpose", y, perm=g.choice([[0, 2, 1, 3], [0, 2, 3, 1]]))
    factor = numbers(g, g.choice([[], [], [1], broadcast_shape(g, y)]), divisor=True)
    y = g.op(g.choice(["Div", "Mul", "Mul", "Add"]), *([y, factor] if g.chance(0.9) else [factor, y]))
    if g.chance(0.4):
        scores = g.op("MatMul", y, g.op("Transpose", y, perm=[0, 1, 3, 2]))
        y = g.op("MatMul", g.op("Softmax", g.op("Mul", scores, 0.05), axis=3), y)
    return y


@motif(weight=2, ranks=MATRICES)
def batch_norm(g, x):
    channels = x.shape[1]
    require(channels is not None)
    parameters = [numbers(g, [channels]), g.normal(channels), g.normal(channels), g.positive(channels)]
    return g.op("BatchNormalization", x, *(perhaps_computed(g, p) for p in parameters), epsilon=g.maybe(0.1))


@motif(weight=2, ranks=WITH_AXES)
def normalisation(g, x):
    kinds = ["Softmax", "LogSoftmax"] + ["InstanceNormalization"] * (x.rank >= 3) + ["LRN"] * (x.rank == 4)
    kinds += ["LayerNormalization"] * 2 * (g.opset >= 17) + ["RMSNormalization"] * (g.opset >= 23)
    kind = g.choice(kinds)
    axis = g.choice([x.rank - 1, g.randrange(x.rank)])
    if kind.endswith("Softmax"):
        return g.op(kind, x, axis=g.axis(axis, x.rank))
    if kind == "LRN":
        return g.op(kind, x, size=g.choice([1, 3, 5]), alpha=0.3, beta=g.maybe(0.5), bias=g.maybe(2.0))
    shape = x.shape[1:2] if kind == "InstanceNormalization" else x.shape[axis:]
    require(None not in shape)
    epsilon = g.maybe(0.05, 0.7)
    if kind == "InstanceNormalization":
        return g.op(kind, x, g.normal(*shape), g.normal(*shape), epsilon=epsilon)
    bias = g.maybe(g.normal(*shape)) if kind == "LayerNormalization" else None
    y = g.op(kind, x, g.normal(*shape), bias, axis=g.axis(axis, x.rank), epsilon=epsilon)
    return add_inner(g, y, ["constant_steps"]) if g.chance(0.5) else y


@motif(weight=3, ranks=WITH_AXES)
def reduction(g, x):
    keepdims = g.choice([None, 1, 0])
    if g.chance(0.15):
        last = g.maybe(1) if g.opset >= 12 else None
        axis = g.axis(g.randrange(x.rank), x.rank)
        return g.op(g.choice(["ArgMax", "ArgMin"]), x, axis=axis, keepdims=keepdims, select_last_index=last)
    axes = g.choice([g.some_axes(x.rank), [g.randrange(x.rank)], range(2, x.rank), range(1, x.rank - 1)])
    y = g.op(f"Reduce{g.choice(REDUCTIONS)}", x, axes=g.axes(axes, x.rank) or None, keepdims=keepdims)
    if keepdims != 0 and g.chance(0.4):
        return g.commuted(g.choice(["Mul", "Sub"]), x, y)
    return y
