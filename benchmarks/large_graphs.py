"""Measures how `simplify` scales: its time on ever longer graphs, and its memory on heavy ones."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import onnx
from benchmarks.cases.arrays import Array
from benchmarks.program import PROGRAM, measure

MEGABYTE = 10**6


class Chain:
    """A graph in which each block reads the one before."""

    def __init__(self, shape: list[int | str]) -> None:
        self.shape = shape
        self.last = "x"
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.rng = np.random.default_rng(0)

    def constant(self, array: Array) -> str:
        self.constants.append(onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape: int, low: float = -1, high: float = 1) -> str:
        return self.constant(low + (high - low) * self.rng.random(shape, np.float32))

    def add(self, operator: str, *inputs: str, **attributes: int | list[int]) -> str:
        self.last = f"v{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [self.last], None, None, None, None, **attributes))
        return self.last

    def save(self, path: Path) -> None:
        ports = [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shape) for name in ("x", self.last)
        ]
        graph = onnx.helper.make_graph(self.nodes, "chain", ports[:1], ports[1:], self.constants)
        onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8), path)


def add_normalized_conv(chain: Chain, channels: int) -> None:
    bound = channels**-0.5
    chain.add("Conv", chain.last, chain.weights(channels, channels, 1, 1, low=-bound, high=bound))
    chain.add("BatchNormalization", chain.last, *(chain.weights(channels, low=0.5) for _ in range(4)))


def residual_block(chain: Chain) -> None:
    start = chain.last
    add_normalized_conv(chain, 4)
    chain.add("Tanh", chain.add("Add", chain.add("Identity", chain.last), start))


def transposed_block(chain: Chain) -> None:
    forked = chain.add("Transpose", chain.last, perm=[0, 2, 3, 1])
    chain.add("Transpose", chain.add("Add", chain.add("Sin", forked), chain.add("Cos", forked)), perm=[0, 3, 1, 2])


def reshaped_block(chain: Chain) -> None:
    start = chain.last
    batch = chain.add("Gather", chain.add("Shape", start), chain.constant(np.array([0])))
    target = chain.add("Concat", batch, chain.constant(np.array([4, -1, 3])), axis=0)
    chain.add("Sin", chain.add("Reshape", start, target))


BLOCKS: dict[str, Callable[[Chain], None]] = {
    "Conv, BatchNorm and residual": residual_block,
    "Transposes around forks": transposed_block,
    "Computed shapes": reshaped_block,
}


def simplify(chain: Chain, scratch: Path) -> tuple[float, float, float]:
    """The seconds, and the megabytes of the model and of peak memory."""
    model = scratch / "model.onnx"
    chain.save(model)
    cost = measure(PROGRAM, "simplify", model, "-o", scratch / "simple.onnx")
    return cost.seconds, model.stat().st_size / MEGABYTE, cost.peak_bytes / MEGABYTE


def print_row(name: str, chain: Chain, scratch: Path) -> None:
    seconds, size, peak = simplify(chain, scratch)
    print(f"| {name} | {len(chain.nodes):,} | {size:.0f} MB | {seconds:.2f} s | {peak:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_graphs", description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    print("| Graph | Nodes | Model | Time | Peak memory |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, add_block in BLOCKS.items():
            for count in arguments.nodes:
                chain = Chain(["N", 4, 3, 3])
                while len(chain.nodes) < count:
                    add_block(chain)
                print_row(name, chain, Path(scratch))
        for name, layers, channels in [("Many weights to fold", 100, 1024), ("One weight to fold", 1, 10_240)]:
            chain = Chain(["N", channels, 1, 1])
            for _ in range(layers):
                add_normalized_conv(chain, channels)
            print_row(name, chain, Path(scratch))


if __name__ == "__main__":
    main()
