"""ONNX Runtime with all its optimisations, in float and through its own static quantizer."""

import logging
import tempfile
from pathlib import Path

import onnxruntime
from onnxruntime import quantization

from benchmarks.peers.contestant import Contestant, Entry, in_process_contestant
from benchmarks.peers.models import Sample
from benchmarks.peers.workload import Workload

NAME = "ONNX Runtime"
LOG_ERRORS_ONLY = 3

# Which of these is faster depends on the model. None stands for every operator that the quantizer knows.
QUANTIZED_OPERATORS = {"all": None, "products": ["Conv", "Gemm", "MatMul", "Relu", "Clip"]}


class SampleReader(quantization.CalibrationDataReader):
    def __init__(self, samples: list[Sample]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Sample | None:
        return next(self._samples, None)


def version() -> str:
    return str(onnxruntime.__version__)


def int8_model(workload: Workload, coverage: str) -> Path:
    return workload.folder / f"onnxruntime-{version()}-int8-{coverage}.onnx"


def fold_constants(model: Path, destination: Path) -> None:
    """Folds batch normalisations too. quant_pre_process drops this step's result unless it also infers symbols."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(destination)
    options.log_severity_level = LOG_ERRORS_ONLY
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def quantize_by_channel(model: Path, destination: Path, samples: list[Sample], **settings: object) -> None:
    """Unsigned activations with signed weights are its fastest choice on x86, although they can saturate on AVX2."""
    # The quantizer warns on the root logger about every vector that it cannot scale per channel.
    logging.getLogger().setLevel(logging.ERROR)
    settings |= {"activation_type": quantization.QuantType.QUInt8, "weight_type": quantization.QuantType.QInt8}
    try:
        quantization.quantize_static(model, destination, SampleReader(samples), per_channel=True, **settings)
    except ValueError:
        quantization.quantize_static(model, destination, SampleReader(samples), per_channel=False, **settings)


def quantize(workload: Workload, coverage: str) -> None:
    with tempfile.TemporaryDirectory(dir=workload.folder) as scratch:
        folded = Path(scratch, "folded.onnx")
        quantized = Path(scratch, "quantized.onnx")
        fold_constants(workload.float_model, folded)
        quantize_by_channel(
            folded, quantized, workload.peer_calibration, op_types_to_quantize=QUANTIZED_OPERATORS[coverage]
        )
        quantized.rename(int8_model(workload, coverage))


def quantize_dynamically(workload: Workload) -> None:
    """What its manual advises for transformers."""
    unfinished = int8_model(workload, "dynamic").with_suffix(".part")
    quantization.quantize_dynamic(workload.float_model, unfinished, op_types_to_quantize=["MatMul"])
    unfinished.rename(int8_model(workload, "dynamic"))


def recipes(workload: Workload) -> list[str]:
    return [*QUANTIZED_OPERATORS, "dynamic"] if workload.is_transformer else [*QUANTIZED_OPERATORS]


def prepare(workload: Workload) -> None:
    for recipe in recipes(workload):
        if int8_model(workload, recipe).exists():
            continue
        if recipe == "dynamic":
            quantize_dynamically(workload)
        else:
            quantize(workload, recipe)


def load(workload: Workload, model: Path, precision: str, threads: int) -> Contestant:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = LOG_ERRORS_ONLY
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return in_process_contestant(Entry(NAME, precision), model, lambda: session.run(None, workload.peer_inputs))


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    floats = [load(workload, model, "float", threads) for model in workload.peer_float_models()]
    quantized = [load(workload, int8_model(workload, recipe), "int8", threads) for recipe in recipes(workload)]
    return floats + quantized
