"""Running an engine from Python."""

import concurrent.futures
import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import edgewise
import onnx
from tests.e2e.graphs import HELD_OUT, SAMPLES, build_model, small_network
from tests.e2e.support import FLOAT_DB, assert_close, assert_identical, run, run_onnxruntime

X = HELD_OUT["x"]


@pytest.fixture(scope="module")
def engine():
    return edgewise.compile(small_network(), SAMPLES, threads=2)


class Foreign:
    """Speaks nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture
def ctrl_c():
    """Comes soon, from another thread. A job in the background would ignore it, so it gets Python's usual handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    signal.signal(signal.SIGINT, before)


def endless_loop():
    body = """
        y = Loop (trips, "", x) <body = step (int64 i, bool go, float[4] a) => (bool more, float[4] b) {
            more = Identity (go)
            b = Sin (a)
        }>
    """
    return edgewise.load(build_model("(int64 trips, float[4] x) => (float[4] y)", body))


def test_a_float_engine_matches_onnx_runtime(network):
    assert_close(edgewise.compile(network).run(HELD_OUT), run_onnxruntime(network, HELD_OUT), FLOAT_DB)


def test_a_saved_engine_gives_the_same_bits_everywhere(engine, tmp_path):
    path = tmp_path / "ünï cöde.engine"
    engine.save(path)
    expected = run(path, HELD_OUT)
    assert path.read_bytes() == engine.to_bytes()
    for each in (engine, edgewise.load(path), edgewise.load(path.read_bytes(), isa="portable", threads=1)):
        assert_identical(each.run(HELD_OUT), expected)


def test_ports_are_described(network):
    engine = edgewise.compile(network, max_shapes={"x": (8, 3, 16, 16)}, opt_shapes=(2, 3, 16, 16))
    assert engine.inputs == (
        edgewise.Port("x", "float32", ("N", 3, 16, 16), False, False, (1, 3, 16, 16), (2, 3, 16, 16), (8, 3, 16, 16)),
    )
    assert [(port.name, port.dtype, port.shape) for port in engine.outputs] == [("y", np.float32, ("N", 10))]
    assert "'x' float32['N', 3, 16, 16]" in repr(engine)


@pytest.mark.parametrize(
    "form",
    [
        Foreign,
        lambda x: Foreign(np.asfortranarray(x)),
        lambda x: Foreign(x.astype(np.float64)),
        np.asfortranarray,
        np.ndarray.tolist,
        memoryview,
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: np.repeat(x, 2, axis=3)[..., ::2],
        lambda x: np.frombuffer(b"-" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
)
def test_every_form_of_an_array_gives_the_same(engine, form):
    assert_identical(engine.run({"x": form(X)}), engine.run(HELD_OUT))


@pytest.mark.parametrize("form", [np.asarray, Foreign])
def test_inputs_are_not_copied(form):
    engine = edgewise.load(build_model("(float[N] x) => (float y)", "y = ReduceMax <keepdims = 0> (x)"))
    x = np.arange(1 << 20, dtype=np.float32)
    tracemalloc.start()
    outputs = engine.run({"x": form(x)})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert outputs["y"] == x[-1]
    assert peak < x.nbytes / 10


def test_outputs_are_the_callers_own():
    model = build_model("(float[2] x) => (float[2] same, float[2] twice)", "same = Identity (x) twice = Add (x, x)")
    engine, x = edgewise.load(model), np.float32([1, 2])
    first = engine.run({"x": x})
    x += 1
    engine.run({"x": x})["same"][:] = 0
    assert {name: array.tolist() for name, array in first.items()} == {"same": [1, 2], "twice": [2, 4]}
    assert x.tolist() == [2, 3]


def test_scalars_empty_tensors_and_narrow_floats_pass():
    model = build_model("(bfloat16[N] x, int64 n) => (bfloat16[N] y, int64 m)", "y = Neg (x) m = Neg (n)")
    engine = edgewise.load(model)
    outputs = engine.run({"x": np.array([1.5], ml_dtypes.bfloat16), "n": 3})
    assert (outputs["y"].dtype, outputs["y"].tolist(), outputs["m"].shape, outputs["m"]) == ("bfloat16", [-1.5], (), -3)
    assert engine.run({"x": [], "n": np.int32(1)})["y"].shape == (0,)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, r"takes the inputs \['x'\], but is given \[\]"),
        ({"image": X}, r"is given \['image'\]"),
        ({"x": X, "more": X}, "more"),
        ({"x": X[0]}, "the input 'x' must be float32"),
        ({"x": X.astype(np.uint8)}, "the input 'x' must be float32, but is uint8"),
        ({"x": None}, "the input 'x'"),
        ({"x": "cat.jpg"}, "the input 'x'"),
        ({"x": [[1], [1, 2]]}, "the input 'x'"),
    ],
)
def test_a_bad_input_is_named_and_harms_nothing(engine, inputs, message):
    expected = engine.run(HELD_OUT)
    with pytest.raises(edgewise.InputError, match=message):
        engine.run(inputs)
    assert_identical(engine.run(HELD_OUT), expected)


def test_integers_that_do_not_fit_are_refused():
    engine = edgewise.load(build_model("(int8[1] x) => (int8[1] y)", "y = Neg (x)"))
    with pytest.raises(edgewise.InputError, match="do not fit"):
        engine.run({"x": np.array([300])})


def test_a_damaged_engine_is_refused(engine):
    with pytest.raises(edgewise.InputError, match="<bytes>"):
        edgewise.load(engine.to_bytes()[:-1])


@pytest.mark.parametrize("kind", ["model", "external", "engine"])
def test_its_files_may_be_written_over(engine, kind, tmp_path):
    path = tmp_path / "file"
    onnx.save(small_network(), path, save_as_external_data=kind == "external", size_threshold=0)
    if kind == "engine":
        engine.save(path)
    expected, loaded = edgewise.load(path).run(HELD_OUT), edgewise.load(path)
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    assert_identical(loaded.run(HELD_OUT), expected)


def test_python_may_exit_while_a_daemon_thread_runs(network):
    script = f"""
import threading, time, edgewise, numpy
engine = edgewise.load({str(network)!r})
def serve():
    while True:
        engine.run({{"x": numpy.zeros((64, 3, 16, 16), "f4")}})
threading.Thread(target=serve, daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True
    )


def test_many_threads_share_one_engine(engine):
    inputs = [{"x": SAMPLES[start : start + 1 + start % 3]} for start in range(100)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for actual, given in zip(pool.map(engine.run, inputs), inputs, strict=True):
            assert_identical(actual, engine.run(given))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda engine: pickle.loads(pickle.dumps(engine))])
def test_a_copy_is_whole(engine, duplicate):
    other = duplicate(engine)
    assert (other.inputs, other.report["macs"]) == (engine.inputs, engine.report["macs"])
    assert_identical(other.run(HELD_OUT), engine.run(HELD_OUT))


def test_a_spawned_worker_runs_it(engine):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_identical(pool.apply_async(engine.run, (HELD_OUT,)).get(300), engine.run(HELD_OUT))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_and_drops_it_without_its_parents_threads():
    engines = [edgewise.compile(small_network(), threads=2)]
    expected = engines[0].run({"x": SAMPLES})
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_identical(engines.pop().run({"x": SAMPLES}), expected), daemon=True
    )
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_run(ctrl_c):
    engine, x = endless_loop(), np.ones(4, np.float32)
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        engine.run({"trips": 1 << 60, "x": x})
    np.testing.assert_allclose(engine.run({"trips": 1, "x": x})["y"], np.sin(x), rtol=1e-6)


def test_ctrl_c_stops_calibration(network, ctrl_c):
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        edgewise.compile(network, "random", calib_count=10_000_000)


@pytest.mark.parametrize(("keyword", "value"), [("threads", 0), ("threads", 1025), ("vta_timeout", float("inf"))])
def test_load_has_the_limits_of_the_flags(keyword, value):
    with pytest.raises(edgewise.UsageError, match=f"{keyword} is"):
        edgewise.load(small_network(), **{keyword: value})
