"""`edgewise reduce`, against commands whose faults are known."""

import json
import os
import select
import signal
import subprocess
import sys

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import HELD_OUT, build_model, save_model, small_network
from tests.e2e.support import PROGRAM, WRONG_USAGE, constants_of, edgewise, error_of, operators, run_onnxruntime


@pytest.fixture
def reduce(tmp_path):
    def reduced(model, command, *flags):
        path = save_model(model, tmp_path / "model.onnx") if isinstance(model, onnx.ModelProto) else model
        result = edgewise("reduce", path, "--json", "-o", tmp_path / "small.onnx", *flags, "--", *command)
        return tmp_path / "small.onnx", json.loads(result.stdout) | {"notes": result.stderr}

    return reduced


def shell(script):
    """A command that finds the model in $1. Operators' names stand in a model's file as plain text."""
    return ["sh", "-c", script, "sh"]


def fails_on(*words):
    return shell(
        " && ".join(f'grep -q {word} "$1"' for word in words) + ' && echo "error: bad $1" >&2 && exit 7; exit 0'
    )


def chain(operators):
    body = " ".join(f"v{index + 1} = {op} (v{index})" for index, op in enumerate(operators))
    return build_model(f"(float[N,4] v0) => (float[N,4] v{len(operators)})", body)


def test_one_node_of_a_thousand_is_found_in_few_runs(reduce):
    small, report = reduce(chain(["Relu"] * 700 + ["Tanh"] + ["Relu"] * 299), fails_on("Tanh"))
    onnx.checker.check_model(small, full_check=True)
    assert operators(small) == ["Tanh"]
    assert (report["before"]["nodes"], report["after"]["nodes"]) == (1000, 1)
    assert report["trials"] < 30
    assert "status 7" in report["failure"]


def test_nodes_that_must_stay_connected_lose_what_lies_between(reduce):
    script = """
import sys, onnx
graph = onnx.load(sys.argv[1]).graph
after_sin = set()
for node in graph.node:
    if node.op_type == "Cos" and after_sin & set(node.input):
        raise RuntimeError(f"cannot fuse {node.name} of {len(graph.node)} nodes")
    if node.op_type == "Sin" or after_sin & set(node.input):
        after_sin |= set(node.output)
raise KeyError("another fault")
"""
    small, report = reduce(chain(["Sin", "Relu", "Abs", "Cos", "Neg"]), [sys.executable, "-c", script])
    onnx.checker.check_model(small, full_check=True)
    assert operators(small) == ["Sin", "Cos"]
    assert "RuntimeError: cannot fuse" in report["failure"]


def test_it_does_not_slip_to_another_failure(reduce):
    command = shell('grep -q Sin "$1" && echo "error: no sine" || echo "error: no cosine"; exit 1')
    assert operators(reduce(chain(["Cos", "Relu", "Sin", "Cos"]), command)[0]) == ["Sin"]


@pytest.mark.parametrize(
    ("fault", "flags", "words"),
    [
        ("kill -SEGV $$", [], "signal 11"),
        ("exec sleep 600", ["--timeout", "2"], "in time"),
        ("echo odd", ["--match", "odd"], "odd"),
    ],
)
def test_crashes_hangs_and_mere_messages_count(reduce, fault, flags, words):
    small, report = reduce(chain(["Relu", "Sin"]), shell(f'grep -q Sin "$1" && {fault}; exit 0'), *flags)
    assert operators(small) == ["Sin"]
    assert words in report["failure"]


def test_a_model_that_edgewise_refuses_is_reduced_too(reduce, tmp_path):
    model = chain(["Relu", "Abs", "Frobnicate", "Frobnicate", "Neg"])
    small, _ = reduce(model, [PROGRAM, "compile", tmp_path / "model.onnx", "-o", "/dev/null"], "--anonymize")
    assert operators(small) == ["Frobnicate"]

    body = "a = Relu (x) b = Abs (a) c = MatMul (b, w) y = Neg (c)"
    broken = build_model("(float[1,4] x) => (float[1,4] y)", body, {"w": np.ones((5, 4))})
    assert operators(reduce(broken, [PROGRAM, "inspect"])[0]) == ["MatMul"]


def test_a_computed_shape_becomes_a_constant(reduce):
    body = "size = Shape (x) two = Concat <axis = 0> (size, one) a = Relu (x) y = Reshape (a, two)"
    small, _ = reduce(build_model("(float[3] x) => (float[3,1] y)", body, {"one": [1]}), fails_on("Reshape"))
    assert operators(small) == ["Reshape"]
    assert run_onnxruntime(small, {"a": np.ones(3, np.float32)})["y"].shape == (3, 1)


def test_what_remains_computes_as_before(reduce, tmp_path):
    path = tmp_path / "external.onnx"
    onnx.save(small_network(), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    small, _ = reduce(path, shell('grep -q stem_weight "$1" && exit 3; exit 0'))
    whole = small_network()
    whole.graph.output.add(name="stem")
    expected = run_onnxruntime(whole.SerializeToString(), HELD_OUT)["stem"]
    np.testing.assert_array_equal(run_onnxruntime(small, HELD_OUT)["stem"], expected)


def private_model():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "secret.domain" : 1], producer_name: "secret", doc_string: "secret",
         metadata_props: ["secret" : "secret"]>
        secret_graph (float[secret_batch,2] secret_x, bool secret_flag) => (float[secret_batch,2] secret_y)
            <float[2] secret_weight = {1234.5, -6789.5}> {
          secret_a = secret.domain.secret_block <secret_slope = 0.25> (secret_x, secret_weight)
          secret_y = If (secret_flag) <
            then_branch = secret_then () => (float[secret_batch,2] secret_b) {
              secret_c = Constant <value = float[2] {4321.5, 9876.5}> ()
              secret_b = Mul (secret_a, secret_c) },
            else_branch = secret_else () => (float[secret_batch,2] secret_d) { secret_d = Neg (secret_a) }>
        }
        <domain: "secret.domain", opset_import: ["" : 18]>
        secret_block <secret_slope> (secret_p, secret_q) => (secret_r) {
          secret_s = Add (secret_p, secret_q)
          secret_r = LeakyRelu <alpha: float = @secret_slope> (secret_s)
        }
    """)
    for node in model.graph.node:
        node.name = node.doc_string = f"secret_{node.op_type}"
    model.graph.initializer[0].doc_string = "secret"
    return model


def test_functions_and_bodies_are_rewritten_faithfully(reduce):
    small, _ = reduce(private_model(), fails_on("LeakyRelu", "Mul"))
    inputs = {"secret_x": np.ones((1, 2), np.float32), "secret_flag": np.array(True)}
    expected = run_onnxruntime(private_model().SerializeToString(), inputs)
    np.testing.assert_array_equal(run_onnxruntime(small, inputs)["secret_y"], expected["secret_y"])


def test_anonymizing_leaves_no_name_and_no_weight(reduce):
    small, report = reduce(private_model(), fails_on("LeakyRelu", "Mul"), "--anonymize")
    onnx.checker.check_model(small, full_check=True)
    assert (report["names_replaced"], report["weights_replaced"], report["weights_needed"]) == (True, 2, [])
    for private in (b"secret", *(np.float32(number).tobytes() for number in (1234.5, -6789.5, 4321.5, 9876.5))):
        assert private in private_model().SerializeToString()
        assert private not in small.read_bytes()


def test_what_the_failure_needs_is_kept_and_told(reduce):
    marker = np.frombuffer(b"MARKMARK", np.float32)
    model = build_model(
        "(float[2] x) => (float[2] y)", "y = Sum (x, marked, other)", {"marked": marker, "other": [5.0, 6]}
    )
    small, report = reduce(model, fails_on("MARKMARK", "y_node"), "--anonymize")
    assert (report["names_replaced"], report["weights_needed"]) == (False, ["marked"])
    assert report["notes"].count("STILL IN the file") == 2
    assert constants_of(small)["other"].max() <= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "after --"),
        (["--", "true", "--help"], "succeeds"),
        (["--", "no such program"], "cannot run 'no such program'"),
        (["--", PROGRAM, "check", "--target", "hailo-9"], "one Identity node"),
        (["--match", "absent", "--", "false"], "does not print"),
    ],
)
def test_wrong_usage_is_explained(network, words, message, tmp_path):
    assert message in error_of("reduce", network, "-o", tmp_path / "small.onnx", *words, status=WRONG_USAGE)
    assert not (tmp_path / "small.onnx").exists()


@pytest.mark.parametrize("spelling", ["model.onnx", "./model.onnx", "'../{folder}/model.onnx'"])
def test_the_models_path_is_found_within_a_line_for_a_shell(reduce, spelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["sh", "-c", f"! grep -q Sin {spelling.format(folder=tmp_path.name)}"]
    assert operators(reduce(chain(["Relu", "Sin", "Cos"]), command)[0]) == ["Sin"]


def test_lists_of_floats_and_integer_biases_are_weights_too(reduce):
    body = """
        sums = MatMulInteger (x, x)  biased = Add (sums, bias)  floats = Cast <to = 1> (biased)
        scale = Constant <value_floats = [1234.5, 6789.5]> ()  y = Mul (floats, scale)
    """
    model = build_model("(uint8[2,2] x) => (float[2,2] y)", body, {"bias": np.int32([111111, 222222])})
    small, report = reduce(model, fails_on("Add", "value_floats"), "--anonymize")
    assert report["weights_replaced"] == 2
    assert np.float32(1234.5).tobytes() not in small.read_bytes()
    assert np.int32(111111).tobytes() not in small.read_bytes()


def test_ctrl_c_leaves_no_process_and_no_copy_of_the_model(network, tmp_path):
    pipe, scratch = tmp_path / "pipe", tmp_path / "scratch"
    os.mkfifo(pipe)
    scratch.mkdir()
    command = [PROGRAM, "reduce", network, "-o", tmp_path / "small.onnx", "--", *shell(f"sleep 900 > {pipe}; true")]
    reducing = subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with pipe.open() as held_by_sleep:
        reducing.send_signal(signal.SIGINT)
        assert reducing.wait() == -signal.SIGINT
        assert select.select([held_by_sleep], [], [], 300)[0]
    assert list(scratch.iterdir()) == []
