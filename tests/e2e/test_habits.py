"""Spellings of shapes, colour, completion, and the data of the report's page."""

import json
import os
import pty
import re
import subprocess

import pytest

from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import DEMO, PROGRAM, ROOT, WRONG_USAGE, edgewise, edgewise_json, error_of, page_data


@pytest.mark.parametrize("name", ["x", "input:0", "a=b", "one,two", "7"])
@pytest.mark.parametrize(
    "spelling",
    [
        "{}=2x3 b=4x5",
        "{}:2x3 b:4x5",
        "{}:[2,3] b:[4,5]",
        "{}=2,3 b=4,5",
        "{}:2x3,b:4x5",
        "b=4,5,{}=2,3",
        "b:[4,5],'{}':[2,3]",
    ],
)
def test_every_spelling_of_a_shape_means_the_same(name, spelling, tmp_path):
    model = build_model("(float[N,M] a, float[P,Q] b) => (float[N,M] y, float[P,Q] z)", "y = Neg (a) z = Neg (b)")
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    flags = [f"--shape={word}" for word in spelling.format(name).split()]
    inputs = edgewise_json("inspect", save_model(model, tmp_path / "model.onnx"), *flags)["inputs"]
    assert [port["shape"] for port in inputs] == [[2, 3], [4, 5]]


def on_terminal(**variables):
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "nonsense"], stderr=theirs, env={"TERM": "xterm", **variables}, check=False)
    printed = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return printed


def test_colour_is_only_for_a_terminal_that_wants_it():
    assert b"\x1b[1;31merror" in on_terminal()
    assert b"\x1b[1;31merror" in on_terminal(NO_COLOR="")
    assert b"\x1b" not in on_terminal(NO_COLOR="1")
    assert "\x1b" not in error_of("nonsense", status=WRONG_USAGE)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("comp", ["compile", "compare", "completion"]),
        ("compile model.onnx --cal", ["--calib", "--calib-count"]),
        ("check model.onnx --target hai", ["hailo-8"]),
        ("trtexec --save", ["--saveEngine"]),
        ("inspect mod", []),
    ],
)
def test_bash_completes(line, expected):
    script = f"""{edgewise("completion", "bash").stdout}
        COMP_WORDS=(edgewise {line}); COMP_CWORD={len(line.split())}; _edgewise; echo "${{COMPREPLY[@]}}" """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split() == expected


def test_the_page_agrees_with_the_command_and_changes_nothing(network, samples, tmp_path):
    plain = edgewise_json("compile", network, "--calib", samples, "-o", tmp_path / "plain.engine")
    flags = ["--plan-out", tmp_path / "plan.json", "--report", tmp_path / "page.html"]
    edgewise("compile", network, "--calib", samples, "-o", tmp_path / "shown.engine", *flags)
    assert (tmp_path / "plain.engine").read_bytes() == (tmp_path / "shown.engine").read_bytes()

    page = page_data(tmp_path / "page.html")
    assert f"{plain['accuracy']['sqnr_db']:.1f} dB" in page["verdict"]
    nodes = page["graph"]
    (addition,) = (node for node in nodes if node["op"] == "Add")
    assert [nodes[index]["name"] for index in addition["inputs"]] == ["active_node", "mixed_node"]
    planned = json.loads((tmp_path / "plan.json").read_text())["activations"]
    assert len(page["ranges"]) == 4
    for entry in page["ranges"]:
        assert entry["chosen"] == pytest.approx([planned[entry["value"]][end] for end in ("min", "max")])
    assert sum(page["ranges"][0]["counts"]) == 200 * 3 * 16 * 16
    assert page["errors"]["samples"] == 8


@pytest.mark.parametrize("command", ["compile", "quantize"])
@pytest.mark.parametrize(
    "flags",
    [
        ["--bake-preprocessing", "--std", "0.5"],
        ["--mean", "0.5"],
        ["--min-shape", "1x1x28x28", "--max-shape", "4x1x28x28"],
        ["--shape", "2x1x28x28"],
    ],
)
def test_the_page_has_errors_and_times_with_any_flags(command, flags, tmp_path):
    page = tmp_path / "page.html"
    edgewise(
        command, DEMO / "model.onnx", "--calib", DEMO / "calibration", *flags, "-o", tmp_path / "out", "--report", page
    )
    data = page_data(page)
    usual = ["--shape", flags[-1]] if "--max-shape" in flags else []
    assert data["errors"]["outputs"][0]["sqnr_db"] > 20
    assert all("ms" in layer for layer in data["layers"])
    assert (
        sum(layer["macs"] for layer in data["layers"])
        == edgewise_json("inspect", tmp_path / "out", *usual)["macs"]["total"]
    )


def test_a_figure_that_cannot_be_measured_does_not_fail_the_command(network, tmp_path):
    edgewise("compile", network, "-o", "/dev/null", "--report", tmp_path / "page.html")
    assert "could not be measured" in page_data(tmp_path / "page.html")["notes"][0]


def test_the_page_overwrites_nothing_that_is_used(network):
    assert "would overwrite" in error_of(
        "check", network, "--target", "hailo-8", "--report", network, status=WRONG_USAGE
    )


def test_the_commands_that_the_manual_mentions_in_passing_exist():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    mentions = [found for page in pages for found in re.findall(r"`edgewise ([a-z]+)([^`\n]*)`", page.read_text())]
    assert len(mentions) > 3
    for command, rest in mentions:
        known = edgewise(command, "--help").stdout.split()
        assert [flag for flag in re.findall(r"--[\w-]+", rest) if flag not in known] == []
