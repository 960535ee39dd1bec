"""Arithmetic with broadcasting in every direction, clamps, casts and selections."""

import numpy as np

from onnx import numpy_helper
from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.motifs.catalogue import motif

# By the opset that brought them.
UNARY = {
    7: ["Abs", "Atan", "Ceil", "Cos", "Dropout", "Exp", "Floor", "Identity", "Neg", "Relu", "Relu", "Relu", "Sigmoid",
        "Sin", "Softplus", "Softsign", "Tanh"],
    9: ["Erf", "Sign"],
    11: ["Round"],
    14: ["HardSwish"],
    18: ["Mish"],
    20: ["Gelu"],
}  # fmt: skip
CAST_TYPES = [np.float16, np.float32, np.float64, np.int8, np.uint8, np.int16, np.int32, np.int64, np.bool_]


def broadcast_shape(g, x, may_enlarge=True):
    """A fixed shape that broadcasts with x."""
    full = [size or 1 for size in x.shape]
    one_axis = g.choice([1, x.rank - 1, g.randint(0, x.rank)])
    along_one = [size if axis == one_axis else 1 for axis, size in enumerate(full)]
    shape = g.choice([[], [1] * x.rank, along_one, along_one, full, [g.choice([1, size]) for size in full]])
    if may_enlarge and g.chance(0.15):
        shape = [g.size() if own == 1 else size for size, own in zip(shape, x.shape, strict=False)]
        return [g.choice([1, 2]), *shape] if len(shape) == x.rank and g.chance(0.5) else shape
    while shape and shape[0] == 1 and g.chance(0.5):
        shape = shape[1:]
    return shape


def numbers(g, shape, divisor=False):
    """Random, or the special values that rules look for, perhaps in all places but one."""
    if g.chance(0.3):
        array = np.full(shape, g.choice([1, 1, -1, 2, 0.5] if divisor else [0, 0, 1, 1, -1, 2]), np.float32)
        if array.size > 1 and g.chance(0.3):
            array.flat[-1] = 1.5
        return array
    return np.asarray(g.positive(*shape) * g.choice([1, -1])) if divisor else g.normal(*shape)


def broadcasts(a, b):
    pairs = [zip(reversed(p), reversed(q), strict=False) for p, q in zip(a.shapes, b.shapes, strict=True)]
    return all(m == n or 1 in (m, n) for sizes in pairs for m, n in sizes)


def operand_for(g, x):
    """A constant, an earlier value or a new input that broadcasts with x."""
    kind = g.choice(["constant", "earlier", "earlier", "input"])
    if kind == "earlier":
        return g.choice(g.visible_floats(lambda value: broadcasts(value, x)) or [x])
    shape = broadcast_shape(g, x)
    return g.input_like([shape] * g.run_count) if kind == "input" else g.constant(numbers(g, shape))


def condition_on(g, x):
    comparisons = (
        ["Greater", "Less"] + ["Equal"] * (g.opset >= 11) + ["GreaterOrEqual", "LessOrEqual"] * (g.opset >= 12)
    )
    return g.op(g.choice(comparisons), x, operand_for(g, x))


@motif(weight=4)
def unary(g, x):
    if g.chance(0.7):
        return g.op(g.choice([name for since, names in UNARY.items() if since <= g.opset for name in names]), x)
    alpha = g.maybe(g.choice([0.1, 0.25, 1.0, 1.5]), 0.8)
    kind = g.choice(["Elu", "HardSigmoid", "LeakyRelu", "PRelu", "Selu"])
    if kind == "PRelu":
        return g.op(kind, x, numbers(g, broadcast_shape(g, x, may_enlarge=False)))
    return g.op(kind, x, alpha=alpha)


@motif()
def of_positive(g, x):
    positive = g.op("Add", g.op(g.choice(["Abs", "Relu", "Sigmoid"]), x), 0.5)
    kind = g.choice(["Div", "Log", "Pow", "Reciprocal", "Sqrt"])
    if kind == "Div":
        return g.op(kind, operand_for(g, x), positive)
    return g.op(kind, positive, g.choice([-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0]) if kind == "Pow" else None)


@motif(weight=4)
def binary(g, x):
    kind = g.choice(["Add", "Add", "Mul", "Mul", "Sub", "Max", "Mean", "Min", "Sum"])
    count = 1 if kind in ("Add", "Mul", "Sub") else g.choice([0, 1, 1, 2])
    operands = [x, *(operand_for(g, x) for _ in range(count))]
    return g.op(kind, *g.sample(operands, len(operands)))


@motif(weight=3)
def constant_steps(g, x):
    kinds = g.choice([["Mul", "Div"], ["Add", "Sub"], ["Add", "Sub", "Mul", "Div", "Neg"]])
    for _ in range(g.choice([1, 1, 2, 3])):
        kind = g.choice(kinds)
        constant = numbers(g, broadcast_shape(g, x), divisor=kind == "Div")
        if kind == "Neg":
            x = g.op(kind, x)
        else:
            x = g.op(kind, x, constant) if kind == "Div" else g.commuted(kind, x, constant)
    return x


@motif(weight=2)
def clamps(g, x):
    for _ in range(g.choice([1, 2, 2, 3])):
        low, high = g.choice([(0.0, 6.0), (0.0, 1.0), (-1.0, 1.0), (0.25, 0.5), (-2.0, -0.5), (0.5, -0.5)])
        kind = g.choice(["Clip", "Clip", "Clip", "Relu", "Relu", "Max", "Min"])
        if kind == "Clip":
            x = g.op(kind, x, min=g.maybe(low, 0.8), max=g.maybe(high, 0.7))
        else:
            x = g.op(kind, x, {"Max": low, "Min": high}.get(kind))
    return x


@motif(weight=2)
def casts(g, x):
    if g.chance(0.5):
        x = g.op("Mul", x, g.choice([10.0, 100.0]))
    for _ in range(g.randint(1, 3)):
        dtype = np.dtype(g.choice(CAST_TYPES))
        if x.dtype.kind == "f" and dtype.kind in "iu":
            # Integers wrap, but ONNX leaves a float that is out of range undefined.
            limits = np.iinfo(dtype)
            if not all(limits.min <= float(array.min()) and float(array.max()) < limits.max for array in x.arrays):
                dtype = np.int32
        x = g.cast(x, dtype)
    return g.as_float(x) if g.chance(0.8) else x


@motif(since_opset=10)
def integer_arithmetic(g, x):
    dtype = g.choice([np.int32, np.int64])
    x = g.cast(g.op("Mul", x, 5.0), dtype)
    for _ in range(g.randint(1, 3)):
        kind = g.choice(["Add", "Div", "Div", "Mod", "Mul", "Mul", "Sub"])
        constant = np.asarray(g.numbers.choice([-3, -1, 1, 2, 3], broadcast_shape(g, x)), dtype)
        x = g.op(kind, x, constant, fmod=g.maybe(1) if kind == "Mod" else None)
    return g.as_float(x)


@motif(weight=2, since_opset=9)
def selection(g, x):
    if g.chance(0.25):
        condition = g.constant(np.asarray(g.normal(*broadcast_shape(g, x)) > g.choice([-9, 0, 9])))
    else:
        condition = condition_on(g, x)
    for _ in range(g.choice([0, 1, 1, 2])):
        kind = g.choice(["Not", "Not", "Not", "And", "Or", "Xor"])
        truth = np.full(broadcast_shape(g, x), g.chance(0.5))
        other = None if kind == "Not" else truth if g.chance(0.5) else condition_on(g, x)
        condition = g.op(kind, condition, other)
    return g.op("Where", condition, *g.sample([x, operand_for(g, x)], 2))


@motif(weight=2, since_opset=9)
def expanded_operand(g, x):
    """An Expand or ConstantOfShape that the broadcasting of its reader may or may not make needless."""
    target = g.op("Shape", x) if g.chance(0.5) else np.array(broadcast_shape(g, x), np.int64)
    if g.chance(0.4):
        filling = numpy_helper.from_array(numbers(g, [1]))
        expanded = g.op("ConstantOfShape", target, value=g.maybe(filling, 0.8))
    else:
        expanded = g.op("Expand", operand_for(g, x), target)
    other = x if g.chance(0.7) else operand_for(g, x)
    require(broadcasts(expanded, other))
    kind = g.choice(["Add", "Mul", "Sub", "Max", "Less", "Tanh", "Where"])
    if kind == "Where":
        return g.op(kind, condition_on(g, other), *g.sample([expanded, other], 2))
    return g.op(kind, expanded) if kind == "Tanh" else g.commuted(kind, expanded, other)
