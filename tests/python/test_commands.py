"""The commands as functions: each gives what the command line does."""

import itertools
import pickle
import re
import tempfile

import numpy as np
import pytest

import edgewise
import onnx
from edgewise import options
from tests.e2e import support
from tests.e2e.graphs import HELD_OUT, SAMPLES, build_model, small_network
from tests.e2e.support import DEMO, compile_engine, save_arrays, sqnr_db

FEW = SAMPLES[:12]


@pytest.fixture
def expected_bytes(network, tmp_path):
    samples = save_arrays({"x": FEW}, tmp_path / "samples.npz")
    return compile_engine(network, tmp_path / "cli.engine", "--calib", samples).read_bytes()


@pytest.mark.parametrize("form", [str, lambda path: path.read_bytes(), onnx.load])
def test_every_form_of_a_model_gives_the_engine_of_the_command_line(network, form, expected_bytes):
    assert edgewise.compile(form(network), calib=FEW).to_bytes() == expected_bytes


@pytest.mark.parametrize(
    "form",
    [
        lambda x: {"x": x},
        lambda x: (x[index : index + 1] for index in range(len(x))),
        lambda x: [{"x": x[:5]}, {"x": x[5:].astype(np.float64)}],
        lambda x: [(x[:6], np.zeros(6, int)), (x[6:], np.zeros(6, int))],
        list,
    ],
    ids=["dict", "generator", "batches", "loader", "without-batch-axis"],
)
def test_every_form_of_data_gives_it_too(network, form, expected_bytes):
    assert edgewise.compile(network, calib=form(FEW)).to_bytes() == expected_bytes


def test_a_count_ends_an_endless_iterable(network, expected_bytes):
    assert edgewise.compile(network, itertools.cycle(FEW[:, None]), calib_count=12).to_bytes() == expected_bytes


def test_a_list_of_images_is_as_their_folder():
    listed = edgewise.compile(DEMO / "model.onnx", sorted((DEMO / "calibration").iterdir()), mean=0.5, std=[0.5])
    assert (
        listed.to_bytes() == edgewise.compile(DEMO / "model.onnx", DEMO / "calibration", mean=0.5, std=0.5).to_bytes()
    )


def test_keywords_mean_their_flags(network, tmp_path):
    samples = save_arrays({"x": FEW}, tmp_path / "samples.npz")
    flags = [
        "--shape",
        "x=2x3x16x16",
        "--no-equalize",
        "--ranges",
        "mse",
        "--keep-float",
        "y_*",
        "--keep-float",
        "stem*",
    ]
    expected = compile_engine(network, tmp_path / "cli.engine", "--calib", samples, *flags).read_bytes()
    engine = edgewise.compile(
        network,
        samples,
        shapes={"x": (2, 3, 16, 16)},
        equalize=False,
        ranges="mse",
        keep_float=["y_*", "stem*"],
        protect=True,
    )
    assert engine.to_bytes() == expected
    assert set(engine.report["float_layers"]) == {"y_node", "stem_node"}


@pytest.mark.parametrize("command", ["simplify", "quantize", "compile", "check", "export", "compare"])
def test_the_keywords_and_the_flags_are_the_same_set(command):
    flags = set(re.findall(r"^  (?:-o, )?(--[a-z0-9-]+)", support.edgewise(command, "--help").stdout, re.MULTILINE))
    known = getattr(options, f"{command.title()}Options").__annotations__
    named = {"--output", "--target", "--calib", "--input", "--labels", "--max-drop", "--json", "--rgb"}
    assert {options._flag_of(keyword) for keyword in known} == flags - named


def test_models_go_from_one_function_to_the_next(network, tmp_path):
    int8 = edgewise.quantize(edgewise.simplify(network, opset=17), FEW)
    onnx.checker.check_model(int8.to_proto(), full_check=True)
    assert int8.report["macs"]["int8"] > 0
    assert int8.report["after"]["opset"] == 17
    int8.save(tmp_path / "int8.onnx")
    assert onnx.load(tmp_path / "int8.onnx") == int8.to_proto()

    found = edgewise.check(int8, "tensorrt-8.5")
    assert not found
    assert "zero-point" in [obstacle["rule"] for obstacle in found["obstacles"]]
    assert "zero-point" in str(found)
    edgewise.export(int8, tmp_path / "out.onnx", target="tensorrt-8.5", input=HELD_OUT)
    assert edgewise.check(tmp_path / "out.onnx", "tensorrt-8.5")


def test_a_model_is_pickled_whole(network):
    pickled = pickle.dumps(edgewise.simplify(network))
    assert pickle.loads(pickled).to_proto() == edgewise.simplify(network).to_proto()


def test_raw_pixels_for_a_float_input_get_a_notice(network):
    assert "raw pixels" in edgewise.compile(network, (50 * abs(FEW)).astype(np.uint8)).report.notes[0]


def test_compare_measures_what_numpy_does(network, tmp_path):
    engine = edgewise.compile(network, FEW)
    report = edgewise.compare(network, engine, HELD_OUT, report=tmp_path / "page.html")
    measured = sqnr_db(engine.run(HELD_OUT)["y"], edgewise.load(network).run(HELD_OUT)["y"])
    assert report.passes
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(measured, abs=0.01)
    assert not edgewise.compare(network, engine, HELD_OUT, min_sqnr=measured + 1)
    assert (tmp_path / "page.html").is_file()


def test_a_metric_keeps_layers_in_float_until_it_is_met(network):
    exact = edgewise.load(network).run(HELD_OUT)["y"]

    def closeness(engine):
        return -np.abs(engine.run(HELD_OUT)["y"] - exact).mean()

    loose = edgewise.compile(network, SAMPLES, metric=closeness, max_drop=100)
    assert loose.report["float_layers"] == {}
    assert loose.report["accuracy"]["metric_drop"] == pytest.approx(-closeness(loose), abs=1e-6)  # equalising rounds

    budget = -0.6 * closeness(loose)
    tight = edgewise.quantize(network, SAMPLES, metric=closeness, max_drop=budget)
    assert -closeness(edgewise.load(tight)) <= budget
    assert 0 < len(tight.report["float_layers"]) < 4


def test_labels_may_be_a_list(network):
    labels = edgewise.load(network).run({"x": FEW})["y"].argmax(axis=1).tolist()
    assert edgewise.compile(network, FEW, labels=labels, max_drop=0).report["accuracy"]["top1_drop"] == 0


def test_an_exception_of_the_metric_reaches_the_caller(network):
    with pytest.raises(ZeroDivisionError):
        edgewise.quantize(network, FEW, metric=lambda engine: 1 / 0, max_drop=1)


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"calibration": FEW}, TypeError, "unexpected keyword argument 'calibration'"),
        ({"calib": 5}, TypeError, "`calib` takes"),
        ({"calib": iter([])}, edgewise.UsageError, "`calib` is empty"),
        ({"calib": ["no such.png"]}, FileNotFoundError, "no such.png"),
        ({"calib": {"x": FEW[:, :2]}}, edgewise.InputError, "^[^/]*<calib>.*'x'"),
        ({"min_sqnr": 30}, edgewise.UsageError, "^`min_sqnr` needs `calib` too$"),
        ({"target": "gpu"}, edgewise.UsageError, "gpu"),
        ({"shapes": {"image": (1, 3, 16, 16)}}, edgewise.UsageError, "image"),
        ({"calib": FEW, "metric": len}, edgewise.UsageError, "needs `max_drop`"),
        ({"calib": FEW, "metric": lambda engine: np.nan, "max_drop": 1}, edgewise.UsageError, "finite"),
    ],
)
def test_a_mistake_has_its_type_and_leaves_no_file(keywords, kind, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(kind, match=message):
        edgewise.compile(small_network(), **keywords)
    assert list(tmp_path.iterdir()) == []


def test_a_bad_model_is_an_input_error():
    with pytest.raises(edgewise.InputError, match=r"(?s)^'<model>'.*Frobnicate"):
        edgewise.compile(build_model("(float[1] x) => (float[1] y)", "y = Frobnicate (x)"))
    with pytest.raises(edgewise.InputError, match=r"absent\.onnx"):
        edgewise.compile("absent.onnx")


def test_notices_are_logged_and_kept(network, caplog):
    notes = edgewise.compile(network, "random").report.notes
    assert "give `input_range`" in notes[0]
    assert caplog.messages == list(notes)


def test_odd_names_pass_through_shapes_and_data():
    model = build_model("(float[N,2] a, float[M,2] b) => (float[K,2] y)", "y = Concat <axis = 0> (a, b)")
    names = ["file", "in:0/x=y"]
    for index, name in enumerate(names):
        model.graph.input[index].name = model.graph.node[0].input[index] = name
    data = dict.fromkeys(names, np.ones((3, 2), np.float32))
    engine = edgewise.compile(model, data, shapes=dict.fromkeys(names, (3, 2)))
    assert [(port.name, port.shape) for port in engine.inputs] == [(name, (3, 2)) for name in names]
