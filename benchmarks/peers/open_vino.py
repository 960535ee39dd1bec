"""OpenVINO tuned for latency, in float and through NNCF."""

import logging
from pathlib import Path

import nncf
import openvino
import openvino.passes

from benchmarks.peers.contestant import Contestant, Entry, in_process_contestant
from benchmarks.peers.workload import Workload

NAME = "OpenVINO"


def version() -> str:
    return str(openvino.__version__).partition("-")[0]


def recipes(workload: Workload) -> list[str]:
    return ["default", "transformer"] if workload.is_transformer else ["default"]


def int8_model(workload: Workload, recipe: str) -> Path:
    return workload.folder / f"openvino-{version()}-nncf-{nncf.__version__}-{recipe}" / "int8.xml"


def quantize(workload: Workload, recipe: str) -> None:
    samples = workload.peer_calibration
    model = openvino.Core().read_model(workload.float_model)
    # NNCF fails on weights that are reshaped on their way.
    passes = openvino.passes.Manager()
    passes.register_pass(openvino.passes.ConstantFolding())
    passes.run_passes(model)
    quantized = nncf.quantize(
        model,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if recipe == "transformer" else None,
        # It takes most of the time, and changes only the values of biases.
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    destination = int8_model(workload, recipe)
    unfinished = destination.parent.with_suffix(".part")
    openvino.save_model(quantized, unfinished / destination.name, compress_to_fp16=False)
    unfinished.rename(destination.parent)


def prepare(workload: Workload) -> None:
    nncf.set_log_level(logging.ERROR)
    for recipe in recipes(workload):
        if not int8_model(workload, recipe).exists():
            quantize(workload, recipe)


def load(workload: Workload, model: Path, precision: str, threads: int) -> Contestant:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": threads,
        # Where the processor has 16-bit floats, OpenVINO would otherwise pick them unasked.
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    for name, array in workload.peer_inputs.items():
        request.set_tensor(name, openvino.Tensor(array))
    return in_process_contestant(Entry(NAME, precision), model, lambda: request.infer(share_outputs=True))


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    floats = [load(workload, model, "float", threads) for model in workload.peer_float_models()]
    return floats + [load(workload, int8_model(workload, recipe), "int8", threads) for recipe in recipes(workload)]
