"""When scripts/run_clang_tidy.py may reuse an earlier pass, and when it must not."""

import json

import pytest

from scripts.run_clang_tidy import cache_key, read_units

FILES = {
    ".clang-tidy": "Checks: 'bugprone-*'\n",
    "src/ir/graph.cpp": '#include "ir/graph.hpp"\n#include <vector>\n',
    "src/ir/graph.hpp": '#include "base/error.hpp"\n',
    "src/base/error.hpp": '#include "ir/graph.hpp"\n',
    "src/base/unrelated.hpp": "\n",
}


def key_of(root, edited=None, flags="", version="14"):
    for name, text in FILES.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + ("\n" if name == edited else ""))
    build = root / "build"
    build.mkdir()
    source = root / "src/ir/graph.cpp"
    command = f"c++ -I{root}/src {flags} -o graph.o -c {source}"
    entry = {"directory": str(build), "file": str(source), "command": command}
    (build / "compile_commands.json").write_text(json.dumps([entry]))
    (unit,) = read_units(build, root)
    return cache_key(unit, root, version)


@pytest.mark.parametrize("change", [{}, {"edited": "src/base/unrelated.hpp"}, {"flags": "-Werror"}], ids=str)
def test_another_checkout_reuses_the_pass(tmp_path, change):
    assert key_of(tmp_path / "first") == key_of(tmp_path / "second", **change)


@pytest.mark.parametrize(
    "change",
    [
        {"edited": "src/ir/graph.cpp"},
        {"edited": "src/ir/graph.hpp"},
        {"edited": "src/base/error.hpp"},
        {"edited": ".clang-tidy"},
        {"flags": "-mavx2"},
        {"version": "15"},
    ],
    ids=str,
)
def test_a_change_voids_the_pass(tmp_path, change):
    assert key_of(tmp_path / "first") != key_of(tmp_path / "second", **change)
