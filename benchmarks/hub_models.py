"""Exports pretrained classifiers once, in an environment of their own, as only that needs PyTorch."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.program import ROOT

FOLDER = Path(os.environ.get("EDGEWISE_MODELS", ROOT / "build" / "models"))
EXPORT_PYTHON = os.environ.get("EDGEWISE_EXPORT_PYTHON", sys.executable)

RESNET_18 = "timm/resnet18.a1_in1k"
RESNET_50 = "timm/resnet50.a1_in1k"
MOBILENETS = ["google/mobilenet_v2_1.0_224", "timm/mobilenetv2_100.ra_in1k"]
VIT = "google/vit-base-patch16-224"


def exported(name: str, *flags: str) -> Path | None:
    """None, with a notice, where the model does not download or export."""
    path = FOLDER / f"{name.partition('/')[2]}{''.join(flags)}.onnx"
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    script = ["export_timm.py"] if name.startswith("timm/") else ["export_transformers.py", "--exporter", "torchscript"]
    command = [EXPORT_PYTHON, str(ROOT / "benchmarks" / script[0]), *script[1:], *flags, name, "-o", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return path
    print(f"{name} is left out: {result.stderr.strip().splitlines()[-1][:200]}", file=sys.stderr)
    return None


def exported_untrained(architecture: str) -> Path | None:
    """One of timm's, for measuring what does not depend on the weights."""
    return exported(f"timm/{architecture}", "--untrained")
