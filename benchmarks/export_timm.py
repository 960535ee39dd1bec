#!/usr/bin/env python3
"""Exports a pretrained timm model as one ONNX file with an open batch, and prints its preprocessing flags.

Needs PyTorch, timm and onnx. The weights are downloaded on first use.
"""

import argparse
from pathlib import Path

import timm
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as timm/resnet18.a1_in1k")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--opset", type=int, default=17)
    parser.add_argument("--untrained", action="store_true", help="take random weights, and download nothing")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    network = timm.create_model(arguments.model.removeprefix("timm/"), pretrained=not arguments.untrained).eval()
    config = network.pretrained_cfg
    torch.onnx.export(
        network,
        (torch.zeros(1, *config["input_size"]),),
        arguments.output,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=arguments.opset,
        dynamo=False,
    )

    mean = ",".join(map(str, config["mean"]))
    deviation = ",".join(map(str, config["std"]))
    print(
        f"Wrote {arguments.output}. Preprocessing: --mean {mean} --std {deviation} --crop-fraction {config['crop_pct']}"
    )


if __name__ == "__main__":
    main()
