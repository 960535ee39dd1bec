"""Breaks ties with onnx.reference.

It lacks many operators of older opsets and gets a few wrong, so it could rarely judge a whole graph. Instead both it
and ONNX Runtime run one node at a time. An opinion is what the graph gives when some of the nodes on which they differ
take the reference's answer.
"""

import contextlib
import warnings

import numpy as np
from onnx.reference import ReferenceEvaluator

from onnx import helper, numpy_helper
from tests.e2e.random_graphs.case import RUNTIME_ERRORS, model_of_node, names_read, open_session, opset_of

MOST_OPINIONS = 16


class NoAnswerError(Exception):
    """Neither can run a node."""


def ask_runtime(model, feed):
    try:
        return open_session(model).run(None, feed)
    except RUNTIME_ERRORS:
        return None


def resize_axis_by_axis(node, feed):
    """Given all axes at once, the reference reads the whole input for each element of the result."""
    x, region, scales, sizes = (feed.get(name, np.zeros(0)) for name in [*node.input, "", ""][:4])
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    axes = attributes.pop("axes", range(x.ndim))
    crops = attributes.get("coordinate_transformation_mode") == b"tf_crop_and_resize"
    for index, axis in enumerate(axes):
        step = {"sizes": sizes[[index]]} if sizes.size > 0 else {"scales": scales[[index]]}
        if crops:
            step["roi"] = region[index :: len(axes)]
        elif sizes[index] == x.shape[axis] if sizes.size > 0 else scales[index] == 1:
            continue
        inputs = ["x", *(name if name in step else "" for name in ("roi", "scales", "sizes"))]
        single = helper.make_node("Resize", inputs, ["y"], axes=[axis % x.ndim], **attributes)
        (x,) = ReferenceEvaluator(single).run(None, step | {"x": x})
    return [x]


def ask_reference(model, feed):
    node = model.graph.node[0]
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            if node.op_type == "Resize" and opset_of(model) >= 11:
                return resize_axis_by_axis(node, feed)
            return list(map(np.asarray, ReferenceEvaluator(model).run(None, feed)))
    except Exception:  # It has no error type of its own.
        return None


def agree(first, second):
    pairs = zip(first, second, strict=False)
    return all(a.shape == b.shape and np.allclose(a, b, rtol=1e-5, atol=1e-6) for a, b in pairs)


class Walk:
    """Runs a graph node by node. Nodes go by the name of their first output."""

    def __init__(self, opset, left_to_reference, known_answers):
        self.opset = opset
        self.left_to_reference = left_to_reference
        self.known_answers = known_answers  # shared by the walks of one graph, since the reference is slow
        self.contested = set()

    def run_graph(self, graph, values):
        values = values | {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        for node in graph.node:
            run = {"If": self.run_if, "Loop": self.run_loop}.get(node.op_type, self.run_plain)
            values.update(zip(node.output, run(node, values), strict=False))
        return [values[output.name] for output in graph.output]

    def run_if(self, node, values):
        branch = "then_branch" if values[node.input[0]].item() else "else_branch"
        return self.run_graph(helper.get_node_attr_value(node, branch), values)

    def run_loop(self, node, values):
        body = helper.get_node_attr_value(node, "body")
        proceeds = values[node.input[1]] if node.input[1] else np.array(True)
        carried = [values[name] for name in node.input[2:]]
        trips = []
        while proceeds.item() and (not node.input[0] or len(trips) < values[node.input[0]].item()):
            arguments = zip(body.input, [np.array(len(trips)), proceeds, *carried], strict=True)
            proceeds, *results = self.run_graph(body, values | {formal.name: array for formal, array in arguments})
            trips.append(results[len(carried) :])
            carried = results[: len(carried)]
        return carried + [np.stack(slices) for slices in zip(*trips, strict=True)]

    def answers_for(self, node, feed):
        key = (node.output[0], *((array.shape, array.tobytes()) for array in feed.values()))
        if key not in self.known_answers:
            model = model_of_node(node, {name: [array] for name, array in feed.items()}, [], self.opset)
            self.known_answers[key] = [ask_runtime(model, feed), ask_reference(model, feed)]
        return [answer for answer in self.known_answers[key] if answer is not None]

    def run_plain(self, node, values):
        answers = self.answers_for(node, {name: values[name] for name in names_read(node)})
        if not answers:
            raise NoAnswerError
        if agree(answers[0], answers[-1]):
            return answers[0]
        self.contested.add(node.output[0])
        return answers[-1 if node.output[0] in self.left_to_reference else 0]


def opinions_on(model, feeds):
    """Each is a list of outputs by name, one for each feed."""
    names = [output.name for output in model.graph.output]
    opinions = []
    choices = [frozenset()]
    known_answers = {}
    for left_to_reference in choices:  # which grows meanwhile
        walk = Walk(opset_of(model), left_to_reference, known_answers)
        with contextlib.suppress(NoAnswerError):
            opinions.append([dict(zip(names, walk.run_graph(model.graph, feed), strict=True)) for feed in feeds])
        for name in sorted(walk.contested):
            if left_to_reference | {name} not in choices and len(choices) < MOST_OPINIONS:
                choices.append(left_to_reference | {name})
    return opinions
