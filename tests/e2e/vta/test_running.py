"""The path to a real device, through the simulator as a driver library, and the reports of an engine."""

import json
import subprocess

import pytest

from tests.e2e.graphs import small_network
from tests.e2e.support import (
    VTA_SIMULATOR,
    WRONG_USAGE,
    assert_identical,
    edgewise,
    edgewise_json,
    error_of,
    run,
)
from tests.e2e.vta.networks import Trial, estimate_of

DRIVER = ("--vta-driver", VTA_SIMULATOR)

MOCK_DRIVER = """
#include <cstdlib>
#include <cstring>
#include <unistd.h>
extern "C" {
void* VTADeviceAlloc() { static int device; return &device; }
void VTADeviceFree(void*) {}
int VTADeviceRun(void*, unsigned, unsigned, unsigned) { RUN }
void* VTAMemAlloc(size_t size, int) { ALLOCATE }
void VTAMemFree(void* buffer) { free(buffer); }
unsigned VTAMemGetPhyAddr(void*) { return 4096; }
void VTAMemCopyFromHost(void* to, const void* from, size_t size) { memcpy(to, from, size); }
void VTAMemCopyToHost(void* to, const void* from, size_t size) { memcpy(to, from, size); }
void VTAFlushCache(void*, unsigned, int) {}
void VTAInvalidateCache(void*, unsigned, int) {}
}
"""


@pytest.fixture
def trial(tmp_path):
    compiled = Trial(small_network(), tmp_path)
    compiled.compile()
    return compiled


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("vta-pynq", "TARGET=pynq"),
        ("vta-ultra96", "TARGET=ultra96,HW_VER=0.0.1"),
        ("vta-de10nano", "TARGET=de10nano,HW_VER=0.0.1"),
    ],
)
def test_a_driver_library_gives_the_same_bits(target, settings, trial, monkeypatch):
    monkeypatch.setenv("EDGEWISE_VTA", settings)
    trial.compile(target=("--target", target))
    assert_identical(run(trial.engine, trial.samples, *DRIVER), run(trial.engine, trial.samples))
    report = edgewise_json("compare", trial.engine, trial.engine, "--input", trial.samples, *DRIVER)
    assert [output["largest_error"] for output in report["outputs"]] == [0]


def test_the_caches_are_maintained_as_the_board_needs(trial, monkeypatch):
    expected = run(trial.engine, trial.inputs)
    monkeypatch.setenv("EDGEWISE_VTA", "TARGET=de10nano")
    assert "does not maintain the cache" in error_of("run", trial.engine, "--input", "random", *DRIVER)
    trial.compile(target=("--target", "vta-de10nano@0.0.2"))
    assert_identical(run(trial.engine, trial.inputs, *DRIVER), expected)
    monkeypatch.setenv("EDGEWISE_VTA", "TARGET=pynq")
    assert "did not finish" in error_of("run", trial.engine, "--input", "random", *DRIVER)


def test_a_bitstream_of_the_other_revision(trial, monkeypatch):
    monkeypatch.setenv("EDGEWISE_VTA", "TARGET=pynq,HW_VER=0.0.1")
    assert "the engine's revision" in error_of("run", trial.engine, "--input", "random", *DRIVER)


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"RUN": "for (;;) sleep(1);"}, "did not finish within 0.2 s"),
        ({"ALLOCATE": "return nullptr;"}, "cannot allocate"),
        ({"ALLOCATE": "return (void*)-1;"}, "cannot allocate"),
        ({"return &device": "return nullptr"}, "cannot open its device"),
        ({"VTAFlushCache": "Other"}, "lacks VTAFlushCache"),
    ],
)
def test_a_driver_that_fails(changes, phrase, trial, tmp_path, monkeypatch):
    # A device that hangs keeps its memory on purpose.
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    source = MOCK_DRIVER
    for old, new in ({"RUN": "return 0;", "ALLOCATE": "return malloc(size);"} | changes).items():
        source = source.replace(old, new)
    library = tmp_path / "libmock.so"
    subprocess.run(["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library], input=source, text=True, check=True)
    assert phrase in error_of("run", trial.engine, "--input", "random", "--vta-driver", library, "--vta-timeout", "0.2")


def test_flags_that_have_nothing_to_work_on(trial, demo_int8_engine, tmp_path):
    assert "libmissing.so" in error_of("run", trial.engine, "--input", "random", "--vta-driver", "libmissing.so")
    for arguments in (
        ["run", demo_int8_engine, "--input", "random", *DRIVER],
        ["run", trial.engine, "--input", "random", "--vta-timeout", "1"],
        ["inspect", demo_int8_engine, "--disassemble"],
        ["inspect", trial.model, "--disassemble"],
        ["bench", demo_int8_engine, "--trace", tmp_path / "trace.json"],
    ):
        assert "vta" in error_of(*arguments, status=WRONG_USAGE).lower()


def test_disassembly_lists_every_instruction_by_layer(trial):
    lines = edgewise("inspect", trial.engine, "--disassemble").stdout.splitlines()
    instructions = [line.split() for line in lines if line and not line.startswith(";")]
    assert len(instructions) == sum(layer["instructions"] for layer in estimate_of(trial.engine)["layers"])
    assert {words[2] for words in instructions} == {"LOAD", "GEMM", "ALU", "STORE", "FINISH"}
    assert '; "mixed_node: Conv+add+relu"' in lines


def test_bench_keeps_modelled_and_measured_apart(trial, tmp_path):
    text = edgewise("bench", trial.engine, "--seconds", "0.01").stdout
    assert "modelled and not measured" in text
    assert "not those of a board" in text

    report = edgewise_json("bench", trial.engine, "--seconds", "0.01", "--trace", tmp_path / "trace.json")
    estimate = report["estimate"]
    assert (report["timed_on_simulator"], estimate["basis"]) == (True, "modelled")
    assert estimate["latency_ms"] == pytest.approx(sum(layer["ms"] for layer in estimate["layers"]))
    assert estimate["fps"] == pytest.approx(1000 / estimate["latency_ms"])

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = [event["args"]["name"] for event in events if event["ph"] == "M"]
    assert "modelled" in names[0]
    assert names[1:] == ["layers", "load", "compute", "store"]
    ends = [event["ts"] + event["dur"] for event in events if event["ph"] == "X"]
    assert max(ends) == pytest.approx(1000 * estimate["latency_ms"], abs=0.01)
