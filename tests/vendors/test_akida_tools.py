"""Our verdicts, exports and arithmetic against QuantizeML, CNN2SNN and a virtual Akida 2 device."""

import shlex
import subprocess

import numpy as np
import pytest

from benchmarks.cases.cache import cached_case
from benchmarks.image_models import CORPUS_MODELS
from tests.e2e.graphs import save_model
from tests.e2e.support import compile_engine, load_arrays, run, run_onnxruntime, sqnr_db
from tests.e2e.vendors.akida_graphs import graphs
from tests.e2e.vendors.exports import check, export, rules_of
from tests.vendors.tools import ask, tools_of

AKIDA = "akida-2"
GRAPHS = graphs()


def job_of(result):
    return {"path": result.path, "input_dtype": "int8" if "--input_dtype int8" in result.commands[0] else "uint8"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {name: save_model(model, tmp_path_factory.mktemp("graph") / "model.onnx") for name, model in GRAPHS.items()}


@pytest.fixture(scope="module")
def verdicts(models):
    return ask("akida", {name: {"path": path} for name, path in models.items()})


@pytest.fixture(scope="module")
def export_verdicts(models):
    return ask("akida", {name: job_of(export(path, AKIDA, path.parent)) for name, path in models.items()})


@pytest.mark.parametrize("name", GRAPHS)
def test_our_verdict_is_that_of_the_tools(name, models, verdicts):
    """They run with their defaults, so the warning that asks for another setting counts as a refusal."""
    report = check(models[name], AKIDA)
    rules = rules_of(report["obstacles"] + report["warnings"])
    assert verdicts[name]["passes"] == (not rules), (rules, verdicts[name]["words"])


@pytest.mark.parametrize("name", GRAPHS)
def test_an_export_maps(name, export_verdicts):
    assert export_verdicts[name]["passes"], export_verdicts[name]["words"]


@pytest.mark.parametrize("spec", CORPUS_MODELS, ids=lambda spec: spec.name)
def test_the_export_of_a_real_model_converts(spec, corpus, tmp_path):
    """On the skip connections of some, the mapper does not come to an end."""
    result = export(corpus / "models" / f"{spec.name}.onnx", AKIDA, tmp_path, *spec.flags())
    verdict = ask("akida", {spec.name: job_of(result) | {"device": None}})[spec.name]
    assert verdict["passes"], verdict["words"]


def test_the_tools_fold_the_padding_of_the_mobilenet_as_we_say(tmp_path):
    """Noise would leave channels dead in calibration, and the simulator saturates on those."""
    case = cached_case("mobilenet_v2_padded")
    model = case / "model.onnx"
    (samples,) = load_arrays(case / "calib.npz").values()
    np.save(tmp_path / "samples.npy", samples)
    job = {"path": model, "samples": tmp_path / "samples.npy", "device": "twelve nodes"}
    verdict = ask("akida", {"model": job})["model"]
    assert verdict["passes"] == (not check(model, AKIDA)["obstacles"]), verdict["words"]


def test_the_printed_commands_work(tmp_path):
    case = cached_case("mobilenet_v2_padded")
    for command in export(case / "model.onnx", AKIDA, tmp_path, "--calib", case / "calib.npz").commands:
        program, *words = shlex.split(command)
        result = subprocess.run([tools_of("akida") / program, *words], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        assert "UserWarning" not in result.stderr
    assert (tmp_path / "out.quantized.fbz").is_file()


@pytest.mark.parametrize(("name", "device"), [("mobilenet_v2_padded", "twelve nodes"), ("resnet18_v2", None)])
def test_a_whole_network_has_the_predicted_error(name, device, tmp_path):
    """The last layers of the ResNet need more processors than one pass can have, so it is not mapped."""
    case = cached_case(name)
    model = case / "model.onnx"
    ((input_name, samples),) = load_arrays(case / "calib.npz").items()
    calibration, held_out = np.array_split(samples, 2)
    np.save(tmp_path / "samples.npy", calibration)
    np.save(tmp_path / "inputs.npy", held_out)
    result = export(model, AKIDA, tmp_path)
    assert result.places == ["device"]
    files = {role: tmp_path / f"{role}.npy" for role in ("samples", "inputs", "outputs")}
    verdict = ask("akida", {name: job_of(result) | files | {"device": device}})[name]
    assert verdict["passes"], verdict["words"]

    engine = compile_engine(model, tmp_path / "akida.engine", "--target", AKIDA, "--calib", files["samples"])
    (predicted,) = run(engine, files["inputs"]).values()
    exact = np.concatenate([next(iter(run_onnxruntime(model, {input_name: x[None]}).values())) for x in held_out])
    simulated = np.load(files["outputs"]).reshape(exact.shape)
    print(f"predicted {sqnr_db(predicted, exact):.1f} dB, simulated {sqnr_db(simulated, exact):.1f} dB")
    assert sqnr_db(predicted, exact) == pytest.approx(sqnr_db(simulated, exact), abs=1)
