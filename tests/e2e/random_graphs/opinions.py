"""Breaks ties with onnx.reference.

It lacks many operators of older opsets and gets a few wrong, so it could rarely judge a whole graph. Instead both it
and ONNX Runtime run one node at a time, and wherever they differ, the rest of the graph is run on either answer.
"""

import itertools
import warnings

import numpy as np
from onnx.reference import ReferenceEvaluator

from onnx import numpy_helper
from tests.e2e.random_graphs.case import RUNTIME_ERRORS, copy_of, model_of_node, names_read, open_session, opset_of

MOST_OPINIONS = 16


def ask_runtime(model, feeds):
    try:
        session = open_session(model)
        return [session.run(None, feed) for feed in feeds]
    except RUNTIME_ERRORS:
        return None


def ask_reference(model, feeds):
    if model.graph.node[0].op_type == "Resize":
        # Before opset 13 an empty list stands for an input that is left out, and the reference does not know that.
        model = copy_of(model)
        inputs = model.graph.node[0].input
        inputs[:] = [name if name and feeds[0][name].size > 0 else "" for name in inputs]
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            evaluator = ReferenceEvaluator(model)
            return [list(map(np.asarray, evaluator.run(None, feed))) for feed in feeds]
    except Exception:  # It has no error type of its own.
        return None


def agree(first, second):
    pairs = zip(itertools.chain(*first), itertools.chain(*second), strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, rtol=1e-5, atol=1e-5) for a, b in pairs)


def answers_for(node, runs, opset):
    feeds = [{name: run[name] for name in names_read(node)} for run in runs]
    model = model_of_node(node, {name: [feed[name] for feed in feeds] for name in feeds[0]}, [], opset)
    answers = [answer for answer in (ask_runtime(model, feeds), ask_reference(model, feeds)) if answer is not None]
    return answers[:1] if len(answers) == 2 and agree(*answers) else answers


def continuations(nodes, runs, opset):
    if not nodes:
        yield runs
        return
    for answer in answers_for(nodes[0], runs, opset):
        results = [dict(zip(nodes[0].output, arrays, strict=True)) for arrays in answer]
        yield from continuations(nodes[1:], [run | result for run, result in zip(runs, results, strict=True)], opset)


def opinions_on(model, feeds):
    """Each is a list of outputs by name, one for each feed."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    ends = continuations(graph.node, [constants | feed for feed in feeds], opset_of(model))
    return [
        [{output.name: run[output.name] for output in graph.output} for run in runs]
        for runs in itertools.islice(ends, MOST_OPINIONS)
    ]
