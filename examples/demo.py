#!/usr/bin/env python3
"""Quantizes, compiles, evaluates and times the Fashion-MNIST model, and prints float beside int8."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "fashion_mnist"
PROGRAM = Path(os.environ.get("EDGEWISE_BIN", ROOT / "build" / "bin" / "edgewise")).absolute()


class Measurement(NamedTuple):
    image_count: int
    top1: float
    latency_ms: float
    engine_bytes: int
    int8_share: float


def edgewise(*arguments: str | Path) -> str:
    """Shows the command as a user would type it, runs it and returns its standard output."""
    words = [os.path.relpath(argument) if isinstance(argument, Path) else argument for argument in arguments]
    print(f"$ edgewise {shlex.join(words)}", flush=True)
    result = subprocess.run([str(PROGRAM), *words], stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"The demo stopped: edgewise {words[0]} ended with status {result.returncode}.")
    return result.stdout


def measure(engine: Path) -> Measurement:
    evaluation = edgewise("eval", engine, "--input", EXAMPLE / "test", "--labels", EXAMPLE / "labels.csv", "--json")
    accuracy = json.loads(evaluation)
    timing = json.loads(edgewise("bench", engine, "--threads", "1", "--seconds", "1", "--json"))
    macs = json.loads(edgewise("inspect", engine, "--json"))["macs"]
    return Measurement(
        image_count=accuracy["samples"],
        top1=accuracy["top1"],
        latency_ms=timing["latency_ms"]["median"],
        engine_bytes=engine.stat().st_size,
        int8_share=macs["int8"] / macs["total"],
    )


def print_table(float32: Measurement, int8: Measurement) -> None:
    rows = [
        ("", "float", "int8"),
        (f"Top-1 on {int8.image_count} test images", f"{float32.top1:.2%}", f"{int8.top1:.2%}"),
        ("Median latency, 1 thread", f"{float32.latency_ms:.3f} ms", f"{int8.latency_ms:.3f} ms"),
        ("Engine size", f"{float32.engine_bytes / 1000:.0f} KB", f"{int8.engine_bytes / 1000:.0f} KB"),
        ("Multiply-adds in int8", f"{float32.int8_share:.0%}", f"{int8.int8_share:.0%}"),
    ]
    print()
    for title, left, right in rows:
        print(f"{title:<28}{left:>12}{right:>12}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build" / "demo", help="the folder to write to")
    output = parser.parse_args().output
    if not PROGRAM.is_file():
        sys.exit(f"{PROGRAM} does not exist: run `make demo`, which builds it first.")
    output.mkdir(parents=True, exist_ok=True)
    model = EXAMPLE / "model.onnx"
    quantized = output / "model.int8.onnx"
    float_engine = output / "float.engine"
    int8_engine = output / "int8.engine"

    print(edgewise("quantize", model, "--calib", EXAMPLE / "calibration", "--pixel-scale", "1/255", "-o", quantized))
    print(edgewise("compile", quantized, "-o", int8_engine))
    print(edgewise("compile", model, "-o", float_engine))
    print_table(measure(float_engine), measure(int8_engine))


if __name__ == "__main__":
    main()
