"""A stand-in for onnxruntime.InferenceSession."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edgewise.engine import load
from edgewise.errors import UsageError
from edgewise.model import ModelSource
from edgewise.native import logger
from edgewise.port import Port

_PROVIDER = "CPUExecutionProvider"
_ONNX_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes it."""

    name: str
    type: str
    shape: list[int | str | None]


def _describe(port: Port) -> NodeArg:
    kind = f"tensor({_ONNX_NAMES.get(port.element_type, port.element_type.replace('_', ''))})"
    if port.is_sequence:
        kind = f"seq({kind})"
    if port.is_optional:
        kind = f"optional({kind})"
    return NodeArg(port.name, kind, [] if port.is_sequence else list(port.shape or ()))


class InferenceSession:
    """Runs a model as it is written, or an engine. Of ONNX Runtime's options it reads only `intra_op_num_threads`."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: Any = None,
        providers: Sequence[str | tuple[str, Any]] | None = None,
        provider_options: Any = None,
    ) -> None:
        names = [provider if isinstance(provider, str) else provider[0] for provider in providers or ()]
        if others := [name for name in names if name != _PROVIDER]:
            logger.warning("Edgewise runs on the processor, and not on %s.", " or ".join(others))
        self.engine = load(path_or_bytes, threads=getattr(sess_options, "intra_op_num_threads", None) or None)
        self._output_names = [port.name for port in self.engine.outputs]

    def get_inputs(self) -> list[NodeArg]:
        return [_describe(port) for port in self.engine.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_describe(port) for port in self.engine.outputs]

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """The outputs of those names, or all of them."""
        outputs = self.engine.run(input_feed)
        try:
            return [outputs[name] for name in output_names or self._output_names]
        except KeyError as error:
            raise UsageError(f"there is no output {error}; the outputs are {self._output_names}") from None
