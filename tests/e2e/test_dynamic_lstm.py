"""The LSTM that ONNX Runtime's dynamic quantizer writes."""

import numpy as np
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import QDQ_DB, assert_close, compile_engine, operators, run, run_onnxruntime, simplify


@pytest.mark.parametrize("weight_type", [QuantType.QInt8, QuantType.QUInt8])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("direction", "count"), [("forward", 1), ("bidirectional", 2)])
def test_results(direction, count, per_channel, weight_type, tmp_path):
    rng = np.random.default_rng(4)
    signature = f"(float[T,N,10] x) => (float[T,{count},N,8] y, float[{count},N,8] h, float[{count},N,8] c)"
    body = f'y, h, c = LSTM <hidden_size = 8, direction = "{direction}"> (x, w, r, b)'
    weights = {"w": normal(rng, count, 32, 10) / 3, "r": normal(rng, count, 32, 8) / 3, "b": normal(rng, count, 64) / 3}
    plain = save_model(build_model(signature, body, weights), tmp_path / "plain.onnx")
    model = tmp_path / "model.onnx"
    # With weights of 8 full bits, ONNX Runtime's sums saturate on AVX2.
    quantize_dynamic(plain, model, per_channel=per_channel, reduce_range=True, weight_type=weight_type)
    assert "DynamicQuantizeLSTM" in operators(model)

    inputs = {"x": normal(rng, 7, 3, 10)}
    expected = run_onnxruntime(model, inputs)
    engine = compile_engine(model, tmp_path / "model.engine")
    assert_close(run(model, inputs, "--reference"), expected, QDQ_DB)
    assert_close(run(engine, inputs), expected, QDQ_DB)
    assert_close(run_onnxruntime(simplify(model, tmp_path / "simple.onnx"), inputs), expected, QDQ_DB)
