"""The folder rules that scripts/check_includes.py enforces."""

import pytest

from scripts.check_includes import find_problems


def problems_of(root, source, include):
    path = root / source
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#pragma once\n#include {include}\n")
    return list(find_problems(root))


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("base/file.cpp", '"base/file.hpp"'),
        ("base/file.cpp", "<vector>"),
        ("base/checksum.cpp", "<zlib.h>"),
        ("ops/nn/conv.cpp", '"tensor/tensor.hpp"'),
        ("quant/plan.cpp", '"base/error.hpp"'),
        ("quant/plan.cpp", "<nlohmann/json.hpp>"),
        ("data/png.cpp", "<png.h>"),
        ("runtime/context.cpp", '"kernels/avx2/gemm.hpp"'),
        ("targets/cpu/lower.cpp", '"targets/cpu/cpu_target.hpp"'),
        ("targets/cpu/lower.cpp", '"targets/common/target.hpp"'),
        ("targets/cpu/lower.cpp", '"kernels/descriptors.hpp"'),
        ("targets/registry.cpp", '"targets/vta/target.hpp"'),
        ("cli/main.cpp", '"tensor/tensor.hpp"'),
    ],
)
def test_allows(tmp_path, source, include):
    assert problems_of(tmp_path, source, include) == []


@pytest.mark.parametrize(
    ("source", "include", "reason"),
    [
        ("base/file.cpp", '"tensor/tensor.hpp"', "base may use only base"),
        ("ops/nn/conv.cpp", '"ir/graph.hpp"', "ops may use only base, ops, tensor"),
        ("kernels/avx2/gemm.cpp", '"tensor/tensor.hpp"', "kernels may use only"),
        ("runtime/context.cpp", '"ir/graph.hpp"', "runtime may use only"),
        ("targets/cpu/lower.cpp", '"runtime/context.hpp"', "targets may use only"),
        ("targets/cpu/lower.cpp", '"targets/vta/target.hpp"', "share only targets/common"),
        ("targets/common/target.hpp", '"targets/cpu/cpu_target.hpp"', "share only targets/common"),
        ("targets/cpu/lower.cpp", '"kernels/avx2/gemm.hpp"', "descriptors"),
        ("runtime/context.cpp", "<nlohmann/json.hpp>", "no JSON library"),
        ("tensor/tensor.cpp", "<jpeglib.h>", "no image library"),
        ("engine/reader.cpp", "<zip.h>", "no zip library"),
        ("base/text.cpp", "<CLI/CLI.hpp>", "no command-line library"),
        ("base/file.cpp", '"file.hpp"', "relative to src/"),
        ("base/file.cpp", '"base/../ir/graph.hpp"', "relative to src/"),
        ("base/file.cpp", "<ir/graph.hpp>", "with quotes"),
    ],
)
def test_refuses(tmp_path, source, include, reason):
    (problem,) = problems_of(tmp_path, source, include)
    assert f"{source}:2:" in problem
    assert reason in problem


def test_refuses_a_folder_that_has_no_row(tmp_path):
    (problem,) = problems_of(tmp_path, "misc/helpers.cpp", "<vector>")
    assert "no known folder" in problem
