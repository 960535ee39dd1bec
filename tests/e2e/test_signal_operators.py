"""Fourier transforms, their weights and Det, with open sizes, in other opsets and on bad input."""

from dataclasses import replace

import numpy as np
import pytest

from tests.e2e.node_cases import NodeCase, by_name, check_refusal, check_results, output_type, weights
from tests.e2e.support import assert_close, run, run_onnx_reference

FLOAT64_DB = 270


def dft(node, opset, parts, moves_to=(), **constants):
    signature = f"(float[N,H,W,{parts}] x) => (float[?,?,?,?] y)"
    return NodeCase(signature, f"y = {node}", opset, constants, moves_to=moves_to, oracle=run_onnx_reference)


def stft(node, signal, moves_to=(), **constants):
    return NodeCase(f"(float[{signal}] x) => (float[?,?,?,?] y)", node, 17, constants, moves_to=moves_to)


def mel(highest):
    return NodeCase(
        "(float[N,201] x) => (float[?,?] y)",
        "w = MelWeightMatrix (bands, length, rate, lowest, highest) y = MatMul (x, w)",
        17,
        {"bands": 80, "length": 400, "rate": 16000, "lowest": 20.0, "highest": highest},
    )


CASES = {
    "default_axis_17": dft("DFT (x)", 17, 2, (20,)),
    "default_axis_20": dft("DFT (x)", 20, 1, (17,)),
    "padded": dft("DFT <onesided = 1> (x, length, axis)", 20, 1, (17,), length=32, axis=-3),
    "cut": dft("DFT <inverse = 1> (x, length)", 20, 2, length=5),
    "real_inverse": dft("DFT <inverse = 1, onesided = 1> (x)", 20, 2),
    "odd_real_inverse": dft("DFT <inverse = 1, onesided = 1> (x, length)", 20, 2, length=15),
    "stft_of_speech": stft("w = HannWindow (length) y = STFT (x, step, w)", "N,1000,1", (7, 20), length=400, step=160),
    "stft_of_open_length": stft("y = STFT (x, step, , length)", "N,H", (7,), step=2, length=4),
    # ONNX Runtime takes steps of twice the length through a complex signal.
    "complex_stft": replace(
        stft("y = STFT <onesided = 0> (x, step, w)", "N,H,2", step=3, w=weights(4)), oracle=run_onnx_reference
    ),
    "windows_of_open_length": NodeCase(
        "(float[H] x) => (float[?] a, float[?] b)",
        "n = Size (x) a = BlackmanWindow <periodic = 0> (n) b = HammingWindow (n)",
        17,
    ),
    "mel": mel(8000.0),
    "determinant": NodeCase("(float[N,H,H] x) => (float[?] y)", "y = Det (x)", 11, moves_to=(22,)),
}

BAD_CASES = {
    "three_parts": (dft("DFT (x)", 20, 3), "the last axis must have size 1"),
    "axis_of_parts": (dft("DFT (x, , axis)", 20, 2, axis=-1), "cannot be transformed"),
    "no_step": (stft("y = STFT (x, step, , length)", "N,H,1", step=0, length=4), "frame_step must be at least 1"),
    "long_frame": (stft("y = STFT (x, step, , length)", "N,H,1", step=1, length=10), "holds no frame of 10"),
    "high_frequency": (mel(12000.0), "half the sample rate"),
}


@pytest.mark.parametrize(**by_name(CASES))
def test_results(case, tmp_path):
    check_results(case, tmp_path)


@pytest.mark.parametrize(**by_name(BAD_CASES))
def test_bad_input_is_refused(case, tmp_path):
    check_refusal(*case, tmp_path)


@pytest.mark.parametrize("length", [1, 2, 31, 37, 400, 512, 2 * 3 * 5 * 7 * 11, 4 * 101, 65537])
def test_transforms_of_any_length_keep_the_precision_of_float64(length, tmp_path):
    model = NodeCase("(double[2,H,2] x) => (double[2,H,2] y)", "y = DFT (x)", 20).save(tmp_path)
    x = np.random.default_rng(length).standard_normal((2, length, 2))
    spectrum = np.fft.fft(x[..., 0] + 1j * x[..., 1])
    assert_close(run(model, {"x": x}), {"y": np.stack([spectrum.real, spectrum.imag], -1)}, FLOAT64_DB)


def test_the_number_of_frames_stays_symbolic(tmp_path):
    assert output_type(CASES["stft_of_open_length"], tmp_path) == "float32[N, floordiv(H, 2) - 1, 3, 2]"
