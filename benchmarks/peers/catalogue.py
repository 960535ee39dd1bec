"""The models that are timed."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import hub_models
from benchmarks.accuracy.embeddings import encode, load_vocabulary, sentences
from benchmarks.cases.cache import cached_case
from benchmarks.cases.catalogue import CASE_NAMES
from benchmarks.cases.writer import portable_model
from benchmarks.image_models import CORPUS_MODELS, ImageModel, exported_classifier
from benchmarks.peers.workload import Workload
from benchmarks.zoo import MINILM, load_arrays

SAMPLES = 17
MINILM_TOKENS = 128
SENTENCES_PER_TEXT = 8

CLASSIFIERS = {"resnet50": hub_models.RESNET_50, "vit_b16": hub_models.VIT}
CORPUS = {spec.name: spec for spec in CORPUS_MODELS}
NAMES = [*CASE_NAMES, *CLASSIFIERS, "minilm", *CORPUS]


def case_workload(name: str) -> Workload:
    folder = cached_case(name)
    stacked = load_arrays(folder / "calib.npz")
    count = len(next(iter(stacked.values())))
    samples = [{port: array[index : index + 1] for port, array in stacked.items()} for index in range(count)]
    return Workload(name, folder / "model.onnx", [*samples, load_arrays(folder / "input.npz")], portable_model(folder))


def minilm_workload() -> Workload:
    vocabulary = load_vocabulary()
    pool = sentences()
    texts = [" ".join(pool[index::SAMPLES][:SENTENCES_PER_TEXT]) for index in range(SAMPLES)]
    samples = [encode(text, vocabulary, MINILM_TOKENS) for text in texts]
    return Workload("minilm", Path(hf_hub_download(MINILM, "onnx/model.onnx")), samples)


def photo_workload(name: str, spec: ImageModel, model: Path, corpus: Path) -> Workload:
    photos = sorted((corpus / "photos").glob("*.jpg"))[:SAMPLES]
    return Workload(name, model, [spec.inputs_from(photo) for photo in photos])


def workloads(names: Sequence[str]) -> Iterator[Workload]:
    """Says which models cannot be had, and leaves them out."""
    corpus = Path(os.environ["EDGEWISE_CORPUS"]) if "EDGEWISE_CORPUS" in os.environ else None
    for name in names:
        if name in CASE_NAMES:
            yield case_workload(name)
        elif name == "minilm":
            yield minilm_workload()
        elif corpus is None:
            print(f"{name} is left out: it needs photos, and EDGEWISE_CORPUS is not set", file=sys.stderr)
        elif name in CORPUS:
            yield photo_workload(name, CORPUS[name], corpus / "models" / f"{name}.onnx", corpus)
        elif model := hub_models.exported(CLASSIFIERS[name]):
            yield photo_workload(name, exported_classifier(model.stem), model, corpus)
