"""The real models on which Edgewise is checked, each with inputs to run it on."""

import csv
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

from benchmarks.cases.arrays import Array
from benchmarks.peers.onnx_runtime import SampleReader

Sample = dict[str, Array]

FLOAT_MODEL_DB = 60
FLOAT_PITFALL_DB = 80
# Lower, because a value on the edge between two quantization steps may round to either.
QUANTIZED_DB = 35

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_VOCABULARY = 30522
MINILM_SHAPES = [(1, 7), (1, 128), (3, 33)]


class ZooModel(NamedTuple):
    name: str
    path: Path
    samples: list[Sample]
    least_db: float
    expected: Sample | None = None  # of the first sample; without it ONNX Runtime is the oracle


def load_arrays(path: Path) -> Sample:
    with np.load(path) as archive:
        return dict(archive)


def signed_noise(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def corpus_models(corpus: Path) -> Iterator[ZooModel]:
    with (corpus / "models" / "index.tsv").open(newline="") as index:
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            sample = {}
            for name, port in json.loads(row["inputs"]).items():
                noise = signed_noise(*port["shape"])
                if "value" in port:
                    noise = np.full(port["shape"], port["value"])
                elif "int" in port["dtype"]:
                    noise = np.abs(noise * 100) % 256
                sample[name] = np.asarray(noise, port["dtype"])
            yield ZooModel(row["name"], corpus / "models" / f"{row['name']}.onnx", [sample], FLOAT_MODEL_DB)


def pitfalls(corpus: Path) -> Iterator[ZooModel]:
    for model in sorted(corpus.glob("pitfalls/*/model.onnx")):
        folder = model.parent
        least_db = QUANTIZED_DB if b"QuantizeLinear" in model.read_bytes() else FLOAT_PITFALL_DB
        sample = load_arrays(folder / "input.npz")
        yield ZooModel(folder.name, model, [sample], least_db, load_arrays(folder / "expected.npz"))


def minilm() -> ZooModel:
    rng = np.random.default_rng(0)
    samples = []
    for shape in MINILM_SHAPES:
        mask = np.ones(shape, np.int64)
        mask[-1, -2:] = 0
        tokens = rng.integers(0, MINILM_VOCABULARY, shape)
        samples.append({"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros(shape, np.int64)})
    return ZooModel("MiniLM", Path(hf_hub_download(MINILM, "onnx/model.onnx")), samples, FLOAT_MODEL_DB)


def exported_classifier(path: Path) -> ZooModel:
    """One that export_timm.py or export_transformers.py wrote."""
    samples = [{"image": signed_noise(batch, 3, 224, 224)} for batch in (1, 2)]
    return ZooModel(path.stem, path, samples, FLOAT_MODEL_DB)


def quantized_by_onnx_runtime(model: ZooModel, scratch: Path) -> Iterator[ZooModel]:
    logging.getLogger().setLevel(logging.ERROR)
    for form in (quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator):
        path = scratch / f"{model.name}_{form.name}.onnx"
        # With unsigned weights its own kernels do not saturate, so it can be the oracle.
        unsigned = quantization.QuantType.QUInt8
        reader = SampleReader(model.samples)
        quantization.quantize_static(model.path, path, reader, form, activation_type=unsigned, weight_type=unsigned)
        yield ZooModel(f"{model.name}, {form.name}", path, model.samples, QUANTIZED_DB)
