"""Cuts a case down for as long as it still shows the same thing."""

import onnx
from tests.e2e.random_graphs.case import InvalidGraphError, assemble, copy_of, results_of


def shrink(case, still_shows):
    while True:
        smaller = next(filter(still_shows, smaller_cases(case)), None)
        if smaller is None:
            return case
        case = smaller


def arrays_of_all_values(case):
    model = copy_of(case.model)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for node in model.graph.node for name in node.output)
    results = results_of(model, case.feeds) if model.graph.output else [{} for _ in case.feeds]
    runs = [feed | result for feed, result in zip(case.feeds, results, strict=True)]
    return {name: [run[name] for run in runs] for name in runs[0]}


def size_of(case):
    return len(case.model.graph.node), len(case.model.graph.output), len(case.feeds)


def bypassing(nodes, bypassed):
    """The nodes, with the readers of one reading its first input instead."""
    for node in nodes:
        copy = copy_of(node)
        copy.input[:] = [bypassed.input[0] if name == bypassed.output[0] else name for name in node.input]
        yield copy


def smaller_cases(case):
    """The boldest cuts come first."""
    graph = case.model.graph
    arrays = arrays_of_all_values(case)
    nodes = list(graph.node)
    operators = [node for node in nodes if node.op_type != "Constant"]
    outputs = [output.name for output in graph.output]

    def drafts():
        for node in operators:
            yield nodes, arrays, list(node.output)
        for dropped in outputs:
            yield nodes, arrays, [name for name in outputs if name != dropped]
        for node in reversed(operators):
            # Its results become inputs, with the numbers that they had.
            yield [other for other in nodes if other is not node], arrays, outputs
        for node in operators:
            yield list(bypassing(nodes, node)), arrays, outputs
        for run in range(len(case.feeds)):
            yield nodes, {name: [values[run]] for name, values in arrays.items()}, outputs

    for kept_nodes, kept_arrays, kept_outputs in drafts():
        if not kept_outputs:
            continue
        try:
            smaller = assemble(
                kept_nodes, graph.initializer, kept_arrays, kept_outputs, case.opset, bool(graph.value_info)
            )
        except InvalidGraphError:
            continue
        if size_of(smaller) < size_of(case):
            yield smaller
