"""If and Loop, whose bodies hold other motifs and capture the values around them."""

import numpy as np

from onnx import helper
from tests.e2e.random_graphs.builder import require
from tests.e2e.random_graphs.case import element_type
from tests.e2e.random_graphs.motifs.catalogue import add_inner, motif
from tests.e2e.random_graphs.motifs.shapes import scalar_size


def make_body(g, nodes, inputs, outputs):
    """Call it while `nodes` is being filled."""
    # Each output of a body needs a node of its own in that body.
    results = []
    for output in outputs:
        is_own = any(output.name in node.output for node in nodes) and output not in results
        results.append(output if is_own else g.op("Identity", output))

    def declare(value):
        return helper.make_tensor_value_info(value.name, element_type(value.dtype), [None] * value.rank)

    return helper.make_graph(nodes, f"body{len(g.values)}", list(map(declare, inputs)), list(map(declare, results)))


def draw_condition(g, x):
    kind = g.choice(["constant", "input", "data", "size"])
    if kind == "constant":
        return g.constant(g.chance(0.5))
    if kind == "input":
        first = g.chance(0.5)
        return g.input_of([np.array(first), np.array(not first)][: g.run_count])
    if kind == "size" and x.rank > 0:
        axis = g.randrange(x.rank)
        return g.op("Equal", scalar_size(g, g.op("Shape", x), axis), g.choice([1, x.least[axis]]))
    return g.op("Greater", g.op("ReduceMax", x, keepdims=0), g.uniform(0, 3))


@motif(weight=3)
def branch(g, x):
    condition = draw_condition(g, x)
    count = g.choice([1, 1, 2])
    keep_shape = g.chance(0.7)
    bodies = {}
    for name in ("then_branch", "else_branch"):
        with g.body() as nodes:
            outputs = [add_inner(g, x, keep_shape=keep_shape) if g.chance(0.85) else x for _ in range(count)]
            require(all(output.rank == x.rank for output in outputs))
            bodies[name] = make_body(g, nodes, [], outputs)
    return g.op_with_outputs(count, "If", condition, **bodies)[0]


@motif(weight=2, ranks=range(5), since_opset=11)
def loop(g, x):
    trips = g.choice([0, 1, 2, 3, 3])
    trip_count = g.input_of([np.array(trips + run) for run in range(g.run_count)]) if g.chance(0.3) else trips
    with g.body() as nodes:
        index = g.value("i", [np.array(0)] * g.run_count)
        proceeds = g.value("go", [np.array(True)] * g.run_count)
        carried = g.value("s", x.arrays)
        g.visible.append(carried)

        y = add_inner(g, carried, keep_shape=True)
        if g.chance(0.5):
            y = g.op("Add", y, g.as_float(index) if g.chance(0.5) else x)
        goes_on = g.op("Less", index, 1) if g.chance(0.3) else proceeds
        # What no trip has stacked has no defined shape.
        stacked = [add_inner(g, g.choice([y, carried]))] if trips > 0 and g.chance(0.5) else []
        body = make_body(g, nodes, [index, proceeds, carried], [goes_on, y, *stacked])
    return g.op_with_outputs(1 + len(stacked), "Loop", trip_count, True, x, body=body)[0]
