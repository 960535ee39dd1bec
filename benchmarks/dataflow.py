"""The dataflow mapper's time and results, and its modelled frame rates beside Hailo's published ones."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx.parser

import onnx
from benchmarks.cases.cache import cached_case
from benchmarks.hub_models import VIT, exported, exported_untrained
from benchmarks.peers.report import print_table
from benchmarks.program import edgewise, edgewise_json

CASES = ["sparse4d_head", "resnet18_v2", "mobilenet_v2_padded", "fastpose_opset6"]
RANDOM_IMAGES = ("--calib", "random", "--calib-count", 4, "--shape", "1x3x224x224", "--no-protect")
BATCHES = (1, 8)


class Published(NamedTuple):
    """Frames a second at each of BATCHES, from Hailo's model zoo 2.18."""

    architecture: str
    hailo_8: tuple[int, int]
    hailo_8l: tuple[int, int]


PUBLISHED = [
    Published("resnet18", (2718, 2718), (1281, 1281)),
    Published("resnet50", (1372, 1372), (138, 502)),
    Published("mobilenetv2_100", (2597, 2597), (1738, 1738)),
    Published("vit_tiny_patch16_224", (89, 406), (69, 258)),
]


class Mapped(NamedTuple):
    seconds: float
    report: Any
    engine: Path

    @property
    def contexts(self) -> int:
        return len(self.report["estimate"]["contexts"])

    @property
    def layers(self) -> int:
        return sum(len(context["layers"]) for context in self.report["estimate"]["contexts"])


def quantized(model: Path, scratch: Path, *flags: object) -> Path:
    edgewise("quantize", model, "--target", "dataflow-8", *flags, "-o", scratch / "int8.onnx")
    return scratch / "int8.onnx"


def map_model(model: Path, *flags: object, target: str = "dataflow-8") -> Mapped:
    """The time is that of the whole command, from reading a model with its scales to writing the engine."""
    engine = model.with_suffix(".engine")
    start = time.perf_counter()
    edgewise("compile", model, "--target", target, *flags, "-o", engine)
    return Mapped(time.perf_counter() - start, edgewise_json("inspect", engine), engine)


def worst_db(engine: Path, case: Path) -> float:
    outputs = engine.with_suffix(".npz")
    edgewise("run", engine, "--input", case / "input.npz", "-o", outputs)
    with np.load(outputs) as actual, np.load(case / "expected.npz") as expected:
        ratios = [np.square(expected[name]).sum() / np.square(actual[name] - expected[name]).sum() for name in expected]
    return float(10 * np.log10(min(ratios)))


def row_of(name: str, mapped: Mapped, accuracy: str = "") -> list[str]:
    macs, estimate = mapped.report["macs"], mapped.report["estimate"]
    share, gap = macs["device"] / macs["total"], estimate["above_lower_bound"]
    sizes = [f"{share:.1%}", str(mapped.layers), str(mapped.contexts)]
    return [name, f"{mapped.seconds:.1f} s", *sizes, f"{gap:.1%}", f"{estimate['fps']:,.0f}", accuracy]


def print_models(scratch: Path) -> None:
    rows = []
    for name in CASES:
        case = cached_case(name)
        mapped = map_model(quantized(case / "model.onnx", scratch, "--calib", case / "calib.npz"))
        rows.append(row_of(name, mapped, f"{worst_db(mapped.engine, case):.1f} dB"))
    if vit := exported(VIT):
        rows.append(row_of("ViT-B/16", map_model(quantized(vit, scratch, *RANDOM_IMAGES))))
    titles = [
        "Model",
        "Compile",
        "MACs on the fabric",
        "Layers",
        "Contexts",
        "Above the bound",
        "Modelled frames/s",
        "Worst output",
    ]
    print_table("On dataflow-8", titles, rows)


def residual_chain(blocks: int, path: Path) -> Path:
    rng = np.random.default_rng(0)
    body = "".join(
        f"""a{i} = Conv <pads = [1, 1, 1, 1]> (x{i}, u{i}) r{i} = Relu (a{i})
            b{i} = Conv (r{i}, v{i}) x{i + 1} = Add (b{i}, x{i}) """
        for i in range(blocks)
    )
    signature = f"(float[1,32,28,28] x0) => (float[1,32,28,28] x{blocks})"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> chain {signature} {{ {body} }}')
    for block in range(blocks):
        width = 16 * int(rng.integers(1, 5))
        for name, shape in ((f"u{block}", (width, 32, 3, 3)), (f"v{block}", (32, width, 1, 1))):
            weights = rng.standard_normal(shape, np.float32) / np.float32(50)
            model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)
    return path


def print_growth(scratch: Path) -> None:
    rows = []
    for blocks in (10, 100, 1000):
        chain = residual_chain(blocks, scratch / "chain.onnx")
        mapped = map_model(quantized(chain, scratch, "--calib", "random", "--calib-count", 2, "--no-protect"))
        rows.append([str(mapped.layers), str(mapped.contexts), f"{mapped.seconds:.2f} s"])
    print_table("Chains of residual blocks", ["Layers", "Contexts", "Compile"], rows)


def modelled_rates(model: Path, target: str) -> str:
    mappings = [map_model(model, "--batch", batch, target=target) for batch in BATCHES]
    return " / ".join(f"{mapped.report['estimate']['fps']:,.0f} ({mapped.contexts})" for mapped in mappings)


def print_beside_hailo(scratch: Path) -> None:
    rows = []
    for published in PUBLISHED:
        model = exported_untrained(published.architecture)
        if model is None:
            continue
        for scheme in ("8-bit", "4-bit") if published.architecture.startswith("resnet") else ("8-bit",):
            int8 = quantized(model, scratch, *RANDOM_IMAGES, "--scheme", scheme)
            row = [published.architecture, scheme]
            for target, rates in (("dataflow-8", published.hailo_8), ("dataflow-4", published.hailo_8l)):
                row += [modelled_rates(int8, target), " / ".join(f"{rate:,}" for rate in rates)]
            rows.append(row)
    titles = [
        "Model",
        "Weights",
        "dataflow-8, modelled",
        "Hailo-8, published",
        "dataflow-4, modelled",
        "Hailo-8L, published",
    ]
    print_table("Frames a second at batch 1 / 8, with the contexts in brackets", titles, rows)


def main() -> None:
    tables = {"models": print_models, "growth": print_growth, "hailo": print_beside_hailo}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dataflow", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().tables:
            tables[name](Path(scratch))


if __name__ == "__main__":
    main()
