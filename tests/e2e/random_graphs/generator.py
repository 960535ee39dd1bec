"""The graph of a seed: motifs that read one another's values, inner ones included."""

from tests.e2e.random_graphs.builder import Builder, require
from tests.e2e.random_graphs.case import InvalidGraphError, assemble, names_read
from tests.e2e.random_graphs.motifs import MOTIFS, draw_motif

# Constant nodes and the nodes of bodies come on top.
FEWEST_NODES = 3
MOST_NODES = 25

MOST_ATTEMPTS = 60


def count_operators(nodes):
    return sum(node.op_type != "Constant" for node in nodes)


def generate(seed):
    g = Builder(seed)
    while True:
        case = g.attempt(lambda: draw_case(g))
        if case is not None:
            return case


def draw_case(g):
    wanted = g.randint(FEWEST_NODES, MOST_NODES - 4)
    for _ in range(MOST_ATTEMPTS):
        if count_operators(g.nodes) >= wanted:
            break
        g.attempt(lambda: add_motif(g))
    if not g.nodes:
        raise InvalidGraphError("no motif fitted")

    arrays = {name: value.arrays for name, value in g.values.items()}
    case = assemble(g.nodes, g.initializers, arrays, draw_outputs(g), g.opset, keep_value_info=g.chance(0.3))
    require(count_operators(case.model.graph.node) >= FEWEST_NODES)
    return case


def add_motif(g):
    motif = draw_motif(g, MOTIFS.values())
    fitting = g.visible_floats(lambda value: value.rank in motif.ranks)
    if not fitting:
        x = g.new_input(g.choice([rank for rank in [0, 1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 5] if rank in motif.ranks]))
    else:
        # Mostly a chain, so that motifs meet; otherwise a second reader for some value.
        x = fitting[-1] if g.chance(0.75) else g.choice(fitting)
    motif.add(g, x)
    require(count_operators(g.nodes) <= MOST_NODES)


def draw_outputs(g):
    """Every result that nothing reads, and a few values that something does."""
    read = {name for node in g.nodes for name in names_read(node)}
    outputs = [value.name for value in g.visible if value.name not in read and value not in g.inputs]
    require(outputs)
    extra_count = min(g.choice([0, 0, 1, 1, 2, 4]), len(g.visible))
    outputs += [value.name for value in g.sample(g.visible, extra_count)]
    g.shuffle(outputs)
    return list(dict.fromkeys(outputs))
