"""`cut`: the parts, run in order, equal the whole."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, int8_weights, normal, save_model, small_network
from tests.e2e.support import (
    FLOAT_DB,
    WRONG_USAGE,
    assert_close,
    edgewise,
    edgewise_json,
    error_of,
    run,
    run_onnxruntime,
)


def tangled_model():
    """Has all that can cross a cut: a skip, a late input, an early output, a capture, an open size and a weight."""
    body = """
        weight = DequantizeLinear (codes, scale)
        early = MatMul (x, weight)
        size = Shape (early)
        captured = Abs (early)
        a = Tanh (early)
        b = MatMul (a, weight)
        c = Add (b, late)
        chosen = If (flag) <
            then_branch = yes () => (float[N,4] sum) { sum = Add (c, captured) },
            else_branch = no () => (float[N,4] difference) { difference = Sub (c, captured) }>
        flat = Flatten <axis = 0> (chosen)
        restored = Reshape (flat, size)
        y = Mul (restored, a)
    """
    signature = "(float[N,4] x, float[N,4] late, bool flag) => (float[N,4] y, float[N,4] early, float[N,4] late)"
    return build_model(signature, body, {"codes": int8_weights(np.random.default_rng(1), 4, 4), "scale": 0.01})


@pytest.fixture
def model(tmp_path):
    return save_model(tangled_model(), tmp_path / "model.onnx")


def cut(model, folder, *flags):
    parts = edgewise_json("cut", model, *flags, "-o", folder)["parts"]
    assert sorted(path.name for path in folder.iterdir()) == sorted(f"{part['name']}.onnx" for part in parts)
    return parts


def names(ports):
    return [port["name"] for port in ports]


def assert_parts_equal_whole(model, parts, inputs, above_db=FLOAT_DB):
    expected = run_onnxruntime(model, inputs)
    for runner in (run_onnxruntime, run):
        values = dict(inputs)
        for part in parts:
            values |= runner(part["path"], {name: values[name] for name in names(part["inputs"])})
        assert_close({name: values[name] for name in expected}, expected, above_db)


def tangled_inputs(batch, flag):
    rng = np.random.default_rng(batch)
    return {"x": normal(rng, batch, 4), "late": normal(rng, batch, 4), "flag": np.array(flag)}


@pytest.mark.parametrize(
    ("flags", "first_outputs"),
    [
        ("--from a --to c", {"head": "early a", "body": "b c", "tail": "size captured chosen flat restored y"}),
        (
            "--from a_node --to chosen_node",
            {"head": "early", "body": "captured a b c chosen", "tail": "size flat restored y"},
        ),
        ("--from b_node", {"head": "early a", "body": "size captured b c chosen flat restored y"}),
        ("--to early", {"body": "early", "tail": "size captured a b c chosen flat restored y"}),
        ("--from x --to y", {"body": "early size captured a b c chosen flat restored y"}),
        (
            "--from c captured size --to restored",
            {"head": "early size captured a b c", "body": "chosen flat restored", "tail": "y"},
        ),
        (
            "--from a_node --from chosen_node --to b flat",
            {"head": "early captured", "body": "a b c chosen flat", "tail": "size restored y"},
        ),
    ],
)
def test_parts_hold_the_right_nodes_and_equal_the_whole(flags, first_outputs, model, tmp_path):
    parts = cut(model, tmp_path / "parts", *flags.split())
    held = {}
    for part in parts:
        onnx.checker.check_model(part["path"], full_check=True)
        nodes = [node for node in onnx.load(part["path"]).graph.node if node.output[0] != "weight"]
        assert all(node.name == f"{node.output[0]}_node" for node in nodes)
        held[part["name"]] = " ".join(node.output[0] for node in nodes)
    assert held == first_outputs
    assert_parts_equal_whole(model, parts, tangled_inputs(1, True))
    assert_parts_equal_whole(model, parts, tangled_inputs(3, False))


def test_only_what_varies_crosses(model, tmp_path):
    head, body, tail = cut(model, tmp_path / "parts", "--from", "b_node", "--to", "c")
    assert (names(head["inputs"]), names(head["outputs"])) == (["x"], ["early", "a"])
    assert (names(body["inputs"]), names(body["outputs"])) == (["late", "a"], ["c"])
    assert (names(tail["inputs"]), names(tail["outputs"])) == (["late", "flag", "early", "a", "c"], ["y", "late"])
    assert body["operators"] == {"DequantizeLinear": 1, "MatMul": 1, "Add": 1}
    assert body["outputs"][0]["shape"] == ["N", 4]


def test_a_known_size_is_stored_instead_of_passed(model, tmp_path):
    parts = cut(model, tmp_path / "parts", "--to", "size_node", "flat", "--shape", "x=3x4")
    assert "size" not in names(parts[-1]["inputs"])
    assert_parts_equal_whole(model, parts, tangled_inputs(3, True))


def test_sizes_that_are_formulas_stay_open(tmp_path):
    model = save_model(small_network("(float[N,3,H,W] x) => (float[N,10] y)"), tmp_path / "model.onnx")
    parts = cut(model, tmp_path / "parts", "--from", "filtered", "--to", "features_node")
    for shape in [(1, 3, 16, 16), (2, 3, 9, 13)]:
        assert_parts_equal_whole(model, parts, {"x": normal(np.random.default_rng(2), *shape)})


def test_the_report_says_what_each_part_holds_takes_and_gives(model, tmp_path):
    text = " ".join(edgewise("cut", model, "--from", "b", "--to", "c", "-o", tmp_path).stdout.split())
    assert "Holds 1 Add Takes late float32[N, 4] Takes b float32[N, 4] Gives c float32[N, 4]" in text


def test_no_part_of_an_earlier_cut_remains(model, tmp_path):
    assert len(cut(model, tmp_path / "parts", "--from", "a", "--to", "c")) == 3
    assert len(cut(model, tmp_path / "parts", "--to", "c")) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "cut needs --from"),
        ("--from restord", "did you mean 'restored'"),
        ("--to Chosen_Node", "did you mean 'chosen_node'"),
        ("--to capt", "did you mean 'captured'"),
        ("--to qqqqqq", "no node or tensor"),
        ("--to difference", "inside node 'chosen_node'"),
        ("--from codes", "is constant"),
        ("--to weight_node", "is constant"),
        ("--to x", "an input of the model"),
        ("--from c --to a", "does not come after --from"),
        ("--from c --to c", "does not come after --from"),
        ("--from y", "would not use it"),
        ("--from captured_node --to c", "does not lead to --to"),
        ("--from a_node c", "computed after a node"),
    ],
)
def test_a_senseless_cut_is_refused(flags, message, model, tmp_path):
    assert message in error_of("cut", model, *flags.split(), "-o", tmp_path / "parts", status=WRONG_USAGE)
    assert not (tmp_path / "parts").exists()


def test_the_model_is_not_overwritten(tmp_path):
    model = save_model(tangled_model(), tmp_path / "head.onnx")
    assert "would overwrite" in error_of("cut", model, "--to", "c", "-o", tmp_path, status=WRONG_USAGE)


@pytest.mark.parametrize("name", ["fastestdet", "mnist_cntk", "ultraface_rfb320", "yunet_n_dynamic"])
def test_real_models(name, corpus, tmp_path):
    model = corpus / "models" / f"{name}.onnx"
    weighted = [node for node in onnx.load(model).graph.node if node.op_type == "Conv"]
    parts = cut(model, tmp_path / "parts", "--from", weighted[0].output[0], "--to", weighted[-1].output[0])
    assert len(parts) == 3
    (port,) = parts[0]["inputs"]
    shape = [size if isinstance(size, int) else 64 if axis else 2 for axis, size in enumerate(port["shape"])]
    assert_parts_equal_whole(model, parts, {port["name"]: normal(np.random.default_rng(3), *shape)}, above_db=60)


def custom_model(tmp_path, declared):
    body = "a = Relu (x) b = acme.Magic <strength = 3> (a) y = Neg (b)"
    model = build_model("(float[N,4] x) => (float[N,4] y)", body)
    model.opset_import.append(onnx.helper.make_opsetid("acme", 2))
    if declared:
        model.graph.value_info.append(onnx.helper.make_tensor_value_info("b", onnx.TensorProto.FLOAT, ["N", 4]))
    return save_model(model, tmp_path / "model.onnx")


def test_a_custom_operator_can_be_cut_out(tmp_path):
    model = custom_model(tmp_path, declared=True)
    assert edgewise_json("inspect", model)["operators"]["acme.Magic"] == 1
    head, body, tail = cut(model, tmp_path / "parts", "--from", "b_node", "--to", "b_node")
    assert list(onnx.load(body["path"]).graph.node) == [onnx.load(model).graph.node[1]]
    values = np.float32([[1, -2, 3, -4]])
    assert run(head["path"], {"x": values})["a"].tolist() == [[1, 0, 3, 0]]
    assert run(tail["path"], {"b": values})["y"].tolist() == [[-1, 2, -3, 4]]


def test_a_value_of_unknown_type_cannot_cross(tmp_path):
    model = custom_model(tmp_path, declared=False)
    assert "its type is unknown" in error_of("cut", model, "--to", "b", "-o", tmp_path / "parts")
