"""Writes the files that every later release must open: `python -m tests.stored.write tests/stored/VERSION`."""

import json
import sys
from pathlib import Path

from tests.e2e.graphs import HELD_OUT, SAMPLES, save_model, small_network
from tests.e2e.support import compile_engine, edgewise, run, save_arrays

TARGETS = ["cpu", "vta-pynq", "vta-ultra96", "vta-de10nano", "dataflow-8", "dataflow-4", "tensorrt-8.5", "akida-2"]
VTA_CONFIG = {"TARGET": "pynq", "HW_VER": "0.0.1", "LOG_BATCH": 1, "LOG_BLOCK": 3, "LOG_WGT_BUFF_SIZE": 16}


def write(folder):
    folder.mkdir()
    model = save_model(small_network(), folder / "model.onnx")
    data = save_arrays({"x": HELD_OUT["x"][:1]}, folder / "input.npz")
    samples = save_arrays({"x": SAMPLES[:8]}, folder / "samples.npz")
    compile_engine(model, folder / "float.engine")
    for target in TARGETS:
        plan = ["--plan-out", folder / "plan.json"] if target == "cpu" else []
        compile_engine(model, folder / f"{target}.engine", "--target", target, "--calib", samples, *plan)

    (folder / "fabric.json").write_text(edgewise("targets", "--target", "dataflow-4", "--describe").stdout)
    (folder / "vta_config.json").write_text(json.dumps(VTA_CONFIG, indent=2) + "\n")
    outputs = {engine.stem: run(engine, data)["y"] for engine in sorted(folder.glob("*.engine"))}
    save_arrays(outputs, folder / "outputs.npz")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
