"""Runs beside BrainChip's tools. Quantizes, converts, runs and maps each model, and tells how far it came."""

import json
import sys
import warnings
from pathlib import Path

import akida
import cnn2snn
import numpy as np
import onnxruntime
import quantizeml.models

import onnx

DEVICES = {
    "six nodes": akida.SixNodesIPv2,
    "twelve nodes": akida.TwelveNodesIPv2,
}


def random_samples(model):
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    return np.random.default_rng(0).random((2, *shape), np.float32)


def quantize(model, samples, input_dtype):
    """It does not fail on what it cannot take, but warns and leaves the rest in float."""
    parameters = quantizeml.models.QuantizationParams(input_dtype=input_dtype)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return quantizeml.models.quantize(model, qparams=parameters, samples=samples, batch_size=1)


def run_onnx(model, sample):
    """With the channels last, as Akida gives them."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (result,) = session.run(None, {session.get_inputs()[0].name: sample})
    return result.transpose(0, 2, 3, 1) if result.ndim == 4 else result


def check_conversion(exact, quantized, converted):
    """It can drop a node without a word. Bits cannot be compared, as one tie that rounds the other way spreads."""
    before, after = (np.sum((result.reshape(exact.shape) - exact) ** 2) for result in (quantized, converted))
    if after > 2 * before:
        raise ValueError(f"the conversion makes the squared error {after / before:.1f} times as large")


def try_model(path, input_dtype="uint8", device="six nodes", samples=None, inputs=None, outputs=None):
    """With `inputs`, it also saves what the simulator gives for them. Without a device, it ends before mapping."""
    stage = "quantize"
    try:
        model = onnx.load(path)
        samples = np.load(samples) if samples else random_samples(model)
        quantized = quantize(model, samples, input_dtype)
        stage = "convert"
        converted = cnn2snn.convert(quantized)
        stage = "run"
        sample = samples[:1]
        check_conversion(run_onnx(onnx.load(path), sample), run_onnx(quantized, sample), converted.predict(sample))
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
