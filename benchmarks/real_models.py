"""Checks real models against ONNX Runtime as imported, simplified and compiled, and `simplify` against its peers.

Prints a Markdown table, and exits with 1 where a model falls short.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

import onnx
from benchmarks import zoo
from benchmarks.program import PROGRAM, edgewise, measure
from benchmarks.zoo import Sample, ZooModel

PEERS = ["onnxslim", "onnxsim"]
QUANTIZED_TOO = ["st_mobilenetv2_035", "resnet18"]


class Simplified(NamedTuple):
    nodes: int
    seconds: float

    def __str__(self) -> str:
        return f"{self.nodes} in {self.seconds:.2f} s"


def count_nodes(graph: onnx.GraphProto) -> int:
    """Subgraphs count too. Constant nodes do not, as they are only another place for weights."""
    bodies = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, bodies))


def nodes_in(model: Path) -> int:
    return count_nodes(onnx.load(model, load_external_data=False).graph)


def run_peer(peer: str, model: Path, scratch: Path) -> Simplified | None:
    """With its defaults, under which it does not check its result."""
    output = scratch / f"{peer}.onnx"
    try:
        seconds = measure(Path(sys.executable).with_name(peer), model, output).seconds
    except subprocess.CalledProcessError:
        return None
    return Simplified(nodes_in(output), seconds)


def with_exact_sigmoids(path: Path) -> Path | bytes:
    """ONNX Runtime's Sigmoid errs by about 1e-7: as much as the scores of a detector that finds nothing."""
    graph = onnx.load(path, load_external_data=False).graph
    if all(node.op_type != "Sigmoid" for node in graph.node):
        return path
    model = onnx.load(path)
    del model.graph.node[:]
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1, np.float32), "oracle.one"))
    for node in graph.node:
        if node.op_type != "Sigmoid":
            model.graph.node.append(node)
            continue
        negated, power, total = (f"{node.output[0]}.{step}" for step in ("negated", "power", "total"))
        model.graph.node.append(onnx.helper.make_node("Neg", node.input, [negated]))
        model.graph.node.append(onnx.helper.make_node("Exp", [negated], [power]))
        model.graph.node.append(onnx.helper.make_node("Add", [power, "oracle.one"], [total]))
        model.graph.node.append(onnx.helper.make_node("Reciprocal", [total], node.output))
    return bytes(model.SerializeToString())


def run_oracle(model: Path, samples: list[Sample]) -> list[Sample]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(with_exact_sigmoids(model), options)
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(names, sample), strict=True)) for sample in samples]


def run_edgewise(runnable: Path, samples: list[Sample], scratch: Path, *flags: str) -> list[Sample]:
    results = []
    for sample in samples:
        np.savez(scratch / "input.npz", allow_pickle=False, **sample)
        edgewise("run", runnable, "--input", scratch / "input.npz", *flags, "-o", scratch / "output.npz")
        results.append(zoo.load_arrays(scratch / "output.npz"))
    return results


def worst_sqnr_db(actual: list[Sample], expected: list[Sample]) -> float:
    worst = math.inf
    for outputs, wanted in zip(actual, expected, strict=True):
        for name, array in wanted.items():
            if outputs[name].shape != array.shape or outputs[name].dtype != array.dtype:
                return -math.inf
            signal = np.square(array, dtype=np.float64).sum()
            noise = np.square(outputs[name].astype(np.float64) - array).sum()
            if np.isnan(noise) or (noise > 0 and signal == 0):
                return -math.inf
            if noise > 0:
                worst = min(worst, 10 * math.log10(signal / noise))
    return worst


def check(model: ZooModel, scratch: Path) -> bool:
    """Prints the model's row, and returns whether it meets every aim."""
    original = run_oracle(model.path, model.samples)
    expected = [model.expected] if model.expected else original
    simple = scratch / "simple.onnx"
    seconds = measure(PROGRAM, "simplify", model.path, "-o", simple).seconds
    ours = Simplified(nodes_in(simple), seconds)
    peers = [run_peer(peer, model.path, scratch) for peer in PEERS]
    engine = scratch / "model.engine"
    edgewise("compile", model.path, "-o", engine)

    # The interpreter is slow, so it takes one sample.
    decibels = [
        worst_sqnr_db(run_edgewise(model.path, model.samples[:1], scratch, "--reference"), expected[:1]),
        # Beside its own run of the original, as on AVX2 its integer products saturate in both.
        worst_sqnr_db(run_oracle(simple, model.samples), original),
        worst_sqnr_db(run_edgewise(engine, model.samples, scratch), expected),
    ]
    is_level = all(ours.nodes <= peer.nodes and ours.seconds < peer.seconds for peer in peers if peer)
    passes = is_level and min(decibels) > model.least_db
    cells = [f"`{model.name}`", nodes_in(model.path), ours, *(peer or "fails" for peer in peers)]
    cells += ["exact" if math.isinf(db) and db > 0 else f"{db:.0f} dB" for db in decibels]
    print(f"| {' | '.join(map(str, cells))} |{'' if passes else ' falls short'}", flush=True)
    return passes


def all_models(arguments: argparse.Namespace) -> Iterator[ZooModel]:
    if corpus := os.environ.get("EDGEWISE_CORPUS"):
        yield from zoo.corpus_models(Path(corpus))
        yield from zoo.pitfalls(Path(corpus))
    else:
        print("Skipped the corpus: EDGEWISE_CORPUS is not set.", file=sys.stderr)
    yield zoo.minilm()
    yield from map(zoo.exported_classifier, arguments.classifiers)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_models", description=__doc__)
    parser.add_argument("classifiers", nargs="*", type=Path, help="files from export_timm.py or export_transformers.py")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the models to check (default: all)")
    arguments = parser.parse_args()

    print(f"| Model | Nodes | Edgewise | {' | '.join(PEERS)} | Imported | Simplified | Engine |")
    print("|---|" + "---:|" * (5 + len(PEERS)))
    verdicts = []
    for model in all_models(arguments):
        if arguments.only and model.name not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            variants = zoo.quantized_by_onnx_runtime(model, Path(scratch)) if model.name in QUANTIZED_TOO else ()
            verdicts += [check(variant, Path(scratch)) for variant in (model, *variants)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
