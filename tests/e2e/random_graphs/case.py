"""A model with its inputs, and the ways to put one together, run it and show it."""

from dataclasses import dataclass

import numpy as np
import onnx.printer
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

import onnx
from onnx import helper

OLDEST_OPSET = 7
NEWEST_OPSET = 25  # that ONNX Runtime runs

RUNTIME_ERRORS = (
    runtime_errors.Fail,
    runtime_errors.InvalidArgument,
    runtime_errors.InvalidGraph,
    runtime_errors.NotImplemented,
    runtime_errors.RuntimeException,
)
CHECKER_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)

LONGEST_CONSTANT_SHOWN = 24


class InvalidGraphError(Exception):
    """A node or graph that cannot serve as a test. Whoever drew it draws again."""


@dataclass
class Case:
    model: onnx.ModelProto
    feeds: list  # arrays by input name: one set, or two of different sizes where a size is open

    @property
    def opset(self):
        return opset_of(self.model)


def opset_of(model):
    return next(entry.version for entry in model.opset_import if entry.domain == "")


def copy_of(message):
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def keep_casts_apart(graph):
    """Even with its optimiser off, ONNX Runtime merges two Casts in a row, and forgets what the first one loses."""
    nodes = []
    for node in graph.node:
        for body in bodies_of(node):
            keep_casts_apart(body)
        if node.op_type == "Cast":
            nodes.append(helper.make_node("Identity", node.input, [f"{node.output[0]}_source"]))
            node.input[0] = nodes[-1].output[0]
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)


def open_session(model):
    model = copy_of(model)
    keep_casts_apart(model.graph)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    # Starting threads would take longer than running these graphs.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def run_session(session, feed):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def results_of(model, feeds):
    session = open_session(model)
    return [run_session(session, feed) for feed in feeds]


def bodies_of(node):
    return [attribute.g for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH]


def names_read(node):
    """Its inputs, and what its bodies capture."""
    names = [name for name in node.input if name]
    for body in bodies_of(node):
        own = {value.name for value in body.input} | {name for inner in body.node for name in inner.output}
        names += [name for inner in body.node for name in names_read(inner) if name not in own]
    return list(dict.fromkeys(names))


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declare_input(name, arrays):
    """A size that differs between the arrays is open, and shares its name with all that vary alike."""
    sizes = zip(*(array.shape for array in arrays), strict=True)
    shape = [size[0] if size[0] == size[-1] else f"n{size[0]}or{size[-1]}" for size in sizes]
    return helper.make_tensor_value_info(name, element_type(arrays[0].dtype), shape)


def make_model(graph, opset):
    imports = [helper.make_opsetid("", opset)]
    # Version 3 would need every initializer among the inputs.
    ir_version = max(helper.find_min_ir_version_for(imports), 4)
    return helper.make_model(graph, opset_imports=imports, ir_version=ir_version)


def model_of_node(node, inputs, initializers, opset):
    """`inputs` holds lists of arrays by name."""
    declared = [declare_input(name, arrays) for name, arrays in inputs.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output]
    return make_model(helper.make_graph([node], "node", declared, outputs, initializers), opset)


def assemble(nodes, initializers, arrays, outputs, opset, keep_value_info=False):
    """The valid case that computes `outputs`. What nothing defines becomes an input; `arrays` has its numbers."""
    needed = dict.fromkeys(outputs)
    kept = []
    for node in reversed(nodes):
        if any(name in needed for name in node.output):
            kept.insert(0, node)
            needed.update(dict.fromkeys(names_read(node)))
    constants = [tensor for tensor in initializers if tensor.name in needed]
    defined = {tensor.name for tensor in constants} | {name for node in kept for name in node.output}
    inputs = sorted(name for name in needed if name not in defined)

    declared_inputs = [declare_input(name, arrays[name]) for name in inputs]
    declared_outputs = [
        helper.make_tensor_value_info(name, element_type(arrays[name][0].dtype), [None] * arrays[name][0].ndim)
        for name in outputs
    ]
    model = make_model(helper.make_graph(kept, "random", declared_inputs, declared_outputs, constants), opset)
    feeds = [{name: arrays[name][run] for name in inputs} for run in range(len(arrays[outputs[0]]))]
    try:
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        if not keep_value_info:
            del model.graph.value_info[:]
        onnx.checker.check_model(model, full_check=True)
        results_of(model, feeds)
    except (*CHECKER_ERRORS, *RUNTIME_ERRORS) as error:
        raise InvalidGraphError(str(error)) from error
    return Case(model, feeds)


def text_of(case):
    """The model in ONNX's text form, without the numbers of its large constants."""
    model = copy_of(case.model)
    del model.graph.value_info[:]
    in_nodes = [attribute.t for node in model.graph.node for attribute in node.attribute if attribute.HasField("t")]
    for tensor in [*model.graph.initializer, *in_nodes]:
        if np.prod(tensor.dims) > LONGEST_CONSTANT_SHOWN:
            tensor.ClearField("raw_data")
    return onnx.printer.to_text(model)
