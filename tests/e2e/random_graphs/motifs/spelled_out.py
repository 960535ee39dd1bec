"""Activations and normalisations as exporters spell them out, now and then with one thing wrong."""

import math

import numpy as np

from tests.e2e.random_graphs.motifs.catalogue import WITH_AXES, add_inner, motif


class Spelling:
    """Writes a formula in one of its many forms. Each constant and each use of x has a small chance to be wrong."""

    def __init__(self, g, x):
        self.g = g
        self._x = x
        self._error_rate = g.choice([0, 0.2])

    def slips(self):
        return self.g.chance(self._error_rate)

    @property
    def x(self):
        return self.g.twin_of(self._x) if self.slips() else self._x

    def number(self, number):
        if self.slips():
            number *= self.g.choice([1.01, 0.9, -1, 2])
        # With more axes than x, even the right number changes the result's shape.
        rank = self._x.rank + 1 if self.slips() else self.g.choice([0, 0, min(self._x.rank, 1)])
        return np.full([1] * rank, number, np.float32)

    def plus(self, value, number):
        if self.g.chance(0.15):
            return self.g.op("Sub", value, self.number(-number))
        return self.g.commuted("Add", value, self.number(number))

    def times(self, value, number):
        if self.g.chance(0.4):
            return self.g.op("Div", value, self.number(1 / number))
        return self.g.commuted("Mul", value, self.number(number))

    def power(self, value, exponent):
        if self.g.chance(0.5):
            return self.g.op("Pow", value, float(exponent + self.slips()))
        square = self.g.op("Mul", value, value)
        return square if exponent == 2 else self.g.commuted("Mul", square, value)

    def gated(self, gate, factor):
        """factor * x * gate, in any grouping."""
        first, second = self.g.sample([self.x, gate], 2)
        if self.g.chance(0.4):
            return self.times(self.g.op("Mul", first, second), factor)
        return self.g.commuted("Mul", self.times(first, factor), second)


def gelu(g, s):
    return s.gated(s.plus(g.op("Erf", s.times(s.x, math.sqrt(0.5))), 1), 0.5)


def tanh_gelu(g, s):
    cubic = g.commuted("Add", s.x, s.times(s.power(s.x, 3), 0.044715))
    return s.gated(s.plus(g.op("Tanh", s.times(cubic, math.sqrt(2 / math.pi))), 1), 0.5)


def swish(g, s):
    return g.commuted("Mul", s.x, g.op("Sigmoid", s.times(s.x, 1.702) if g.chance(0.4) else s.x))


def mish(g, s):
    return g.commuted("Mul", s.x, g.op("Tanh", g.op("Softplus", s.x)))


def relu6(g, s, value):
    return g.op("Clip", value, min=-1.0 if s.slips() else 0.0, max=5.0 if s.slips() else 6.0)


def hard_swish(g, s):
    if g.chance(0.4):
        return g.commuted("Mul", s.x, g.op("HardSigmoid", s.x, alpha=0.2 if s.slips() else 1 / 6))
    return s.gated(relu6(g, s, s.plus(s.x, 3)), 1 / 6)


def hard_sigmoid(g, s):
    if g.chance(0.5):
        return s.times(relu6(g, s, s.plus(s.x, 3)), 1 / 6)
    return g.op("Clip", s.plus(s.times(s.x, 0.2), 0.5), min=0.0, max=2.0 if s.slips() else 1.0)


def leaky_relu(g, s):
    return g.commuted("Min" if s.slips() else "Max", s.x, s.times(s.x, g.choice([0.1, 0.1, 1.5])))


@motif(weight=4)
def gated_activation(g, x):
    if g.chance(0.5):
        # So that some numbers lie beyond the corners at -3 and 3.
        x = g.op("Mul", x, 3.0)
    formula = g.choice([gelu, gelu, tanh_gelu, swish, mish, hard_swish, hard_swish, hard_sigmoid, leaky_relu])
    return formula(g, Spelling(g, x))


@motif(weight=3, ranks=WITH_AXES)
def spelled_layer_norm(g, x):
    s = Spelling(g, x)
    axes = g.choice([[x.rank - 1]] * 3 + [range(g.randrange(x.rank), x.rank), g.some_axes(x.rank)])

    def mean(value):
        own_axes = g.some_axes(x.rank) if s.slips() else axes
        return g.op("ReduceMean", value, axes=g.axes(own_axes, value.rank), keepdims=0 if s.slips() else None)

    centred = x
    if g.chance(0.85):
        operands = [s.x, mean(x)]
        centred = g.op("Sub", *(operands[::-1] if s.slips() else operands))
    variance = s.plus(mean(s.power(x if s.slips() else centred, 2)), g.choice([1e-5, 0.01, 0.3]))
    form = g.choice(["divide", "divide", "reciprocal", "one over", "power"])
    if form == "power":
        y = g.commuted("Mul", centred, g.op("Pow", variance, s.number(-0.5)))
    elif form == "divide":
        y = g.op("Div", centred, g.op("Sqrt", variance))
    else:
        root = g.op("Sqrt", variance)
        inverse = g.op("Reciprocal", root) if form == "reciprocal" else g.op("Div", s.number(1), root)
        y = g.commuted("Mul", centred, inverse)
    return add_inner(g, y, ["constant_steps"]) if g.chance(0.7) else y
