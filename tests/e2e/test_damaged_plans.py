"""Plans that an editor has changed, and plans and moments that are damaged."""

import shutil

import pytest

from tests.e2e.support import ROOT, compile_engine, error_of

STORED = ROOT / "tests" / "stored" / "1"
MODEL = STORED / "model.onnx"

DEPTH = 300_000
NESTED_LISTS = "[" * DEPTH + "]" * DEPTH
HUGE = b"\x7f" + b"\xff" * 7


@pytest.fixture
def plan(tmp_path):
    shutil.copy(STORED / "plan.json.moments", tmp_path)
    shutil.copy(STORED / "plan.json", tmp_path)
    return tmp_path / "plan.json"


def error_with(plan):
    message = error_of("compile", MODEL, "--plan", plan, "-o", plan.with_suffix(".engine"))
    assert "plan.json" in message
    return message


def test_a_plan_saved_on_windows_reads_the_same(plan, tmp_path):
    expected = compile_engine(MODEL, tmp_path / "model.engine", "--plan", plan).read_bytes()
    plan.write_text(plan.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert compile_engine(MODEL, tmp_path / "model.engine", "--plan", plan).read_bytes() == expected


@pytest.mark.parametrize(
    ("entry", "phrase"),
    [
        ('"edgewise_plan": NESTED', "no quantization plan"),
        ('"scheme": NESTED', "must be a string"),
        ('"dequantize_first": NESTED', "implied clipping"),
        ('"moments": NESTED', "named by a string"),
        ('"float_layers": NESTED', "must hold entries by name"),
        ('"float_layers": {"x": NESTED}', "needs a reason"),
        ('"activations": {"x": {"min": NESTED}}', "needs a finite"),
        ('"channel_factors": {"x": NESTED}', "list of numbers"),
        ('"reaches": {"x": NESTED}', "number from 0 up"),
    ],
)
def test_deep_nesting_is_refused_in_every_section(plan, entry, phrase):
    # Of two entries with one key, the later counts.
    plan.write_text('{"edgewise_plan": 1, "activations": {}, ' + entry.replace("NESTED", NESTED_LISTS) + "}")
    assert phrase in error_with(plan)


DAMAGES = {
    "empty": lambda whole: b"",
    "cut short": lambda whole: whole[:-1],
    "too long": lambda whole: whole + b"\0",
    "nested lists": lambda whole: b"\x81" * DEPTH,
    "nested maps": lambda whole: b"\xa1\x61x" * DEPTH,
    "nested strings": lambda whole: b"\xa1" + b"\x7f" * DEPTH,
    "many layers": lambda whole: b"\xbb" + HUGE + whole[1:],
    "long list": lambda whole: b"\xa1\x61x\xa1\x65means\x5b" + HUGE,
    "no fields": lambda whole: b"\xa1\x61x\xa0",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_moments_are_refused(plan, damage):
    moments = plan.with_name("plan.json.moments")
    moments.write_bytes(DAMAGES[damage](moments.read_bytes()))
    message = error_with(plan)
    assert "damaged" in message
    assert "calibrate anew" in message
