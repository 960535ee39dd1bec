"""How near MiniLM's sentence embeddings stay to the float ones."""

import json
import re
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.accuracy import peers
from benchmarks.accuracy.trial import Outputs, Sample, Trial, run_edgewise, save_samples
from benchmarks.cases.arrays import Array
from benchmarks.zoo import MINILM

CALIBRATION_SENTENCES = 32
EVALUATION_SENTENCES = 256
TOKENS = 48


def sentences() -> list[str]:
    """From Python's language reference, which every installation holds."""
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z]* [a-zA-Z ,]{20,200}\.", text)))
    return [found[index] for index in np.random.default_rng(0).permutation(len(found))]


def word_pieces(word: str, vocabulary: dict[str, int]) -> list[int]:
    """The longest first. The sentences hold only letters, commas and full stops, so some piece always fits."""
    tokens = []
    prefix = ""
    while word:
        length = next(length for length in range(len(word), 0, -1) if prefix + word[:length] in vocabulary)
        tokens.append(vocabulary[prefix + word[:length]])
        word, prefix = word[length:], "##"
    return tokens


def encode(sentence: str, vocabulary: dict[str, int], length: int = TOKENS) -> Sample:
    pieces = [token for word in re.findall(r"\w+|\S", sentence.lower()) for token in word_pieces(word, vocabulary)]
    tokens = [vocabulary["[CLS]"], *pieces[: length - 2], vocabulary["[SEP]"]]
    ids = np.full((1, length), vocabulary["[PAD]"], np.int64)
    ids[0, : len(tokens)] = tokens
    mask = (np.arange(length) < len(tokens)).astype(np.int64)[None]
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def embeddings(outputs: Outputs, masks: Array) -> Array:
    """The mean over each sentence's tokens, at unit length."""
    sums = (outputs["last_hidden_state"].reshape(*masks.shape, -1) * masks[..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def load_vocabulary() -> dict[str, int]:
    return dict(json.loads(Path(hf_hub_download(MINILM, "tokenizer.json")).read_bytes())["model"]["vocab"])


def print_cosines(_corpus: Path) -> None:
    vocabulary = load_vocabulary()
    samples = [encode(text, vocabulary) for text in sentences()[: CALIBRATION_SENTENCES + EVALUATION_SENTENCES]]
    calibration, held_out = samples[:CALIBRATION_SENTENCES], samples[CALIBRATION_SENTENCES:]
    masks = np.concatenate([sample["attention_mask"] for sample in held_out])
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(
            name="MiniLM",
            model=Path(hf_hub_download(MINILM, "onnx/model.onnx")),
            calibration=calibration,
            evaluation=lambda: iter(held_out),
            evaluation_count=len(held_out),
            calibration_source=save_samples(iter(calibration), Path(scratch, "calibration")),
            flags=[],
            scratch=Path(scratch),
            is_transformer=True,
        )
        expected = embeddings(peers.float_outputs(trial), masks)
        results = [run_edgewise(trial).outputs, *peers.best_outputs(trial)]
    print(f"| Cosine with float, {len(held_out)} sentences | Mean | Least |\n|---|---:|---:|")
    for name, outputs in zip(["Edgewise", "ONNX Runtime's best", "NNCF's best"], results, strict=True):
        cosines = (embeddings(outputs, masks) * expected).sum(axis=1) if outputs else None
        print(
            f"| {name} | fails | |" if cosines is None else f"| {name} | {cosines.mean():.4f} | {cosines.min():.4f} |"
        )
