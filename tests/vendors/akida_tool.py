"""Runs beside BrainChip's tools. Quantizes, converts and maps each model, and tells how far it came."""

import json
import sys
import warnings
from pathlib import Path

import akida
import cnn2snn
import numpy as np
import quantizeml.models

import onnx

DEVICES = {
    "six nodes": akida.SixNodesIPv2,
    "twelve nodes": akida.TwelveNodesIPv2,
}


def quantize(model, samples, input_dtype):
    """It does not fail on what it cannot take, but warns and leaves the rest in float."""
    if samples is None:
        shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim[1:]]
        samples = np.random.default_rng(0).random((2, *shape), np.float32)
    parameters = quantizeml.models.QuantizationParams(input_dtype=input_dtype)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return quantizeml.models.quantize(model, qparams=parameters, samples=samples, batch_size=1)


def try_model(path, input_dtype="uint8", device="six nodes", samples=None, inputs=None, outputs=None):
    """With `inputs`, it also saves what the simulator gives for them. Without a device, it ends before mapping."""
    stage = "quantize"
    try:
        quantized = quantize(onnx.load(path), np.load(samples) if samples else None, input_dtype)
        stage = "convert"
        converted = cnn2snn.convert(quantized)
        if inputs:
            np.save(outputs, converted.predict(np.load(inputs)))
        stage = "map"
        if device:
            converted.map(DEVICES[device](), hw_only=True)
    except Exception as error:
        return {"passes": False, "words": f"{stage}: {error}"}
    return {"passes": True, "words": ""}


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    exchange.write_text(json.dumps({name: try_model(**job) for name, job in json.loads(exchange.read_text()).items()}))
