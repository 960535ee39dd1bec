"""Checking files together must give the verdicts of checking each alone. It needs clang-tidy: see `make lint`."""

import pytest

from scripts.run_clang_tidy import Unit, failures_in

CHECKS = "Checks: '-*,misc-unused-alias-decls'\nWarningsAsErrors: '*'\n"
FINDING = "namespace unused = space;\n"  # its check looks only at the main file


def verdicts(folder, texts):
    """The numbers of the files that fail, and of those that are remembered as passed."""
    (folder / ".clang-tidy").write_text(CHECKS)
    batch = [Unit(folder / f"{number}.cpp", ("-std=c++20",)) for number in range(len(texts))]
    for unit, text in zip(batch, texts, strict=True):
        unit.source.write_text("namespace space {}\n" + text)
    failed = failures_in(batch, {unit: unit.source.with_suffix(".passed") for unit in batch})
    return [int(unit.source.stem) for unit in failed], sorted(int(path.stem) for path in folder.glob("*.passed"))


@pytest.mark.parametrize("faulty", range(3))
def test_a_finding_fails_its_own_file_at_its_own_line(tmp_path, capsys, faulty):
    texts = [FINDING if number == faulty else "" for number in range(3)]
    assert verdicts(tmp_path, texts) == ([faulty], [number for number in range(3) if number != faulty])
    assert f"{faulty}.cpp:2:" in capsys.readouterr().out


def test_files_may_use_one_name(tmp_path):
    assert verdicts(tmp_path, ["static int helper() { return 1; }\n"] * 3) == ([], [0, 1, 2])
