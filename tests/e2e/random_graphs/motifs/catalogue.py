"""The list of motifs. A motif is a function of the builder and one float32 value, and returns its last value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.e2e.random_graphs.builder import require

ANY_RANK = range(7)
WITH_AXES = range(1, 7)
MATRICES = range(2, 6)
MAPS = (3, 4, 5)

MOST_DEPTH = 2


@dataclass
class Motif:
    add: Callable
    weight: float
    ranks: Sequence
    since_opset: int


MOTIFS = {}


def motif(weight=1, ranks=ANY_RANK, since_opset=7):
    def register(function):
        MOTIFS[function.__name__] = Motif(function, weight, ranks, since_opset)
        return function

    return register


def draw_motif(g, motifs):
    usable = [motif for motif in motifs if motif.since_opset <= g.opset]
    require(usable)
    return g.choices(usable, [motif.weight for motif in usable])[0]


def add_inner(g, x, names=None, keep_shape=False):
    """One of the named motifs, or any, as a part of another. The result is float32, and x itself where none fits."""
    fitting = [MOTIFS[name] for name in names or MOTIFS if x.rank in MOTIFS[name].ranks]

    def add():
        y = g.as_float(draw_motif(g, fitting).add(g, x))
        require(y.shapes == x.shapes or not keep_shape)
        return y

    if g.depth == MOST_DEPTH:
        return x
    g.depth += 1
    results = (g.attempt(add) for _ in range(4))
    y = next((result for result in results if result is not None), x)
    g.depth -= 1
    return y
