"""Edgewise as an `onnx.backend`. The module itself serves as one, as in `onnx.backend.test.BackendTest(backend)`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx.backend.base import Backend, BackendRep, namedtupledict

import onnx
from edgewise.arrays import CARRIERS
from edgewise.engine import Engine, load
from edgewise.errors import InputError, UsageError
from edgewise.port import Port


def _as_onnx_has_it(value: Any, port: Port) -> Any:
    if port.element_type not in CARRIERS or not isinstance(value, np.ndarray):
        return value
    return value.astype(
        onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(port.element_type.upper()))
    )


class EdgewiseRep(BackendRep):
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name or in order, or the only one. The outputs can be had by place and by name."""
        if not isinstance(inputs, Mapping):
            given = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(given) > len(self.engine.inputs):
                raise InputError(f"the model takes {len(self.engine.inputs)} inputs, but is given {len(given)}")
            inputs = {port.name: value for port, value in zip(self.engine.inputs, given, strict=False)}
        outputs = self.engine.run(inputs)
        ports = self.engine.outputs
        result = namedtupledict("Outputs", [port.name for port in ports])
        return result(*(_as_onnx_has_it(outputs[port.name], port) for port in ports))


class EdgewiseBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except (InputError, UsageError):
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> EdgewiseRep:
        if not cls.supports_device(device):
            raise UsageError(f"Edgewise runs on the device 'CPU', and not on {device!r}")
        return EdgewiseRep(load(model, threads=kwargs.get("threads")))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        named = inputs if isinstance(inputs, Mapping) else dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in named.items()}
        taken = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        given = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = [onnx.helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))]
        if node.domain not in ("", "ai.onnx"):
            opsets.append(onnx.helper.make_opsetid(node.domain, 1))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", taken, given), opset_imports=opsets)
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = EdgewiseBackend.is_compatible
prepare = EdgewiseBackend.prepare
run_model = EdgewiseBackend.run_model
run_node = EdgewiseBackend.run_node
supports_device = EdgewiseBackend.supports_device
