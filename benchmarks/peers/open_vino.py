"""OpenVINO tuned for latency, in float and through NNCF."""

import logging
from pathlib import Path

import nncf
import openvino

from benchmarks.peers.contestant import Contestant, Entry, in_process_contestant
from benchmarks.peers.workload import Workload

NAME = "OpenVINO"


def version() -> str:
    return str(openvino.__version__).partition("-")[0]


def int8_model(workload: Workload) -> Path:
    return workload.folder / f"openvino-{version()}-nncf-{nncf.__version__}" / "int8.xml"


def prepare(workload: Workload) -> None:
    destination = int8_model(workload)
    if destination.exists():
        return
    nncf.set_log_level(logging.ERROR)
    samples = workload.calibration_samples()
    model = openvino.Core().read_model(workload.float_model)
    quantized = nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples))
    unfinished = destination.parent.with_suffix(".part")
    openvino.save_model(quantized, unfinished / destination.name, compress_to_fp16=False)
    unfinished.rename(destination.parent)


def load(workload: Workload, model: Path, precision: str, threads: int) -> Contestant:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": threads,
        # Where the processor has 16-bit floats, OpenVINO would otherwise pick them unasked.
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    for name, array in workload.inputs.items():
        request.set_tensor(name, openvino.Tensor(array))
    return in_process_contestant(Entry(NAME, precision), lambda: request.infer(share_outputs=True))


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    floats = [load(workload, model, "float", threads) for model in workload.peer_float_models()]
    return [*floats, load(workload, int8_model(workload), "int8", threads)]
