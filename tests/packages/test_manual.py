"""Runs every fenced block of the README and the guides, in order, among stand-ins for the reader's own files."""

import json
import os
import re
import shutil
import textwrap

import numpy as np
import pytest
from PIL import Image

from benchmarks.cases.cache import cached_case
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import DEMO, PROGRAM, ROOT, VTA_SIMULATOR, save_arrays
from tests.packages.shell import shell

# Pages whose model.onnx is one of the cases. Elsewhere it is the demo's.
CASES = {
    "akida": "mobilenet_v2_padded",
    "hailo": "sparse4d_head",
    "tensorrt": "coordconv_qat",
    "trtexec": "coordconv_qat",
}
SOURCE_FILES = {"c": "main.c", "cpp": "main.cpp", "cmake": "CMakeLists.txt"}
IN_CHECKOUT = re.compile(r"make |cpack |cmake .*build-arm|.* (\./)?dist/")


def blocks_of(page):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, textwrap.dedent(text)) for language, text in found]


PAGES = [page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if blocks_of(page)]


def add_images(folder):
    shutil.copytree(DEMO / "calibration", folder / "photos")
    rows = (DEMO / "labels.csv").read_text().splitlines()[:5]
    (folder / "labels.csv").write_text("\n".join(rows))
    for name in ("test", "held_out"):
        (folder / name).mkdir()
        for row in rows[1:]:
            shutil.copy(DEMO / "test" / row.partition(",")[0], folder / name)
    Image.open(DEMO / "test" / "0000.png").save(folder / "cat.jpg")
    pixels = np.stack(
        [np.asarray(Image.open(path), np.float32)[None] / 255 for path in sorted((folder / "photos").iterdir())]
    )
    save_arrays({"image": pixels}, folder / "samples.npz")
    save_arrays({"image": pixels[:1]}, folder / "input.npz")


def add_models(folder, case):
    shutil.copy(DEMO / "model.onnx", folder)
    shutil.copy(cached_case("resnet18_v2") / "model.onnx", folder / "resnet18.onnx")
    if case:
        shutil.copytree(cached_case(case), folder, dirs_exist_ok=True)
    body = "normalized = Neg (x) a = Conv (normalized, w) b = Conv (normalized, w) y = Add (a, b)"
    detector = build_model("(float[1,3,4,4] x) => (float[1,1,4,4] y)", body, {"w": np.ones((1, 3, 1, 1))})
    detector.graph.node[1].name, detector.graph.node[2].name = "/head/cv1/Conv", "/head/cv2/Conv"
    save_model(detector, folder / "yolo.onnx")


def add_programs(folder):
    """For a board's driver there is our simulator, and for NVIDIA's trtexec a script that refuses any Gemm."""
    shutil.copy(VTA_SIMULATOR, folder / "libvta.so")
    np.zeros(3 * 224 * 224, np.float32).tofile(folder / "input.bin")
    programs = folder / "programs"
    programs.mkdir()
    (programs / "run_engine").symlink_to(PROGRAM.with_name("run_engine"))
    scripts = {"trtexec": 'if grep -q Gemm "${1#--onnx=}"; then echo "[E] no Gemm"; exit 1; fi'}
    if os.geteuid() == 0:
        scripts["sudo"] = '"$@"'
    for name, text in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    return programs


class Reader:
    def __init__(self, folder, variables):
        self.folder = folder
        self.variables = variables
        self.script = ""

    def command(self, line):
        if line.startswith("make test "):
            # It is what `make test-full` ran first.
            assert re.search(r"^test-full: test ", (ROOT / "Makefile").read_text(), re.MULTILINE)
            return ""
        if IN_CHECKOUT.match(line):
            return shell(line, ROOT, PATH=self.variables["PATH"])
        return shell(line, self.folder, [0, 1] if line.startswith("edgewise check") else [0], **self.variables)

    def sh(self, text):
        for line in text.replace("\\\n", " ").splitlines():
            self.command(line)

    def console(self, text):
        for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            line, _, transcript = exchange.partition("\n")
            printed = " ".join(self.command(line).split())
            for fragment in re.split("[…\n]", transcript):
                assert " ".join(fragment.split()) in printed

    def python(self, text):
        self.script += text
        (self.folder / "snippet.py").write_text(self.script)
        self.command("python snippet.py")

    def json(self, text):
        self.command(
            "edgewise compile model.onnx --calib photos/ --keep-float '*Gemm*' --plan-out plan.json -o model.engine"
        )
        assert json.loads(text).keys() <= json.loads((self.folder / "plan.json").read_text()).keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
@pytest.mark.usefixtures("system_without_edgewise")
def test_page(page, wheel_environment, unpacked, tmp_path):
    add_images(tmp_path)
    add_models(tmp_path, CASES.get(page.stem))
    path = [add_programs(tmp_path), unpacked / "bin", wheel_environment / "bin", os.environ["PATH"]]
    variables = {
        "PATH": os.pathsep.join(map(str, path)),
        "CMAKE_PREFIX_PATH": unpacked,
        "PKG_CONFIG_PATH": unpacked / "lib" / "pkgconfig",
        "LD_LIBRARY_PATH": unpacked / "lib",
    }
    reader = Reader(tmp_path, variables)
    if page.stem == "python":
        reader.command("pip install --quiet onnx")
    blocks = blocks_of(page)
    for language, text in blocks:
        assert language, "give each block a language; 'text' is for what cannot be run"
        if language in SOURCE_FILES:
            (tmp_path / SOURCE_FILES[language]).write_text(text)
            assert blocks[-1][0] == "sh", "a source file needs commands that build it"
        elif language == "text":
            assert not re.search(r"^(\$ )?(edgewise|make) ", text, re.MULTILINE)
        else:
            getattr(reader, language)(text)


def test_the_recipes_for_contributors_compile(tmp_path):
    headers = [
        "ops/op.hpp",
        "ops/inference.hpp",
        "ops/evaluation.hpp",
        "ops/elementwise/unary.hpp",
        "rewrite/rules/operands.hpp",
        "rewrite/match.hpp",
    ]
    code = "".join(text for language, text in blocks_of(ROOT / "CONTRIBUTING.md") if language == "cpp")
    includes = "".join(f'#include "{header}"\n' for header in headers)
    uses = 'const Op kOp = Softshrink{};\nconst Rule kRule = {"name", Exactness::kBitExact, cancel_negations};'
    (tmp_path / "recipes.cpp").write_text(
        f"#include <algorithm>\n{includes}namespace edgewise::rules {{\nusing namespace ops;\n{code}{uses}\n}}\n"
    )
    shell(f"c++ -std=c++20 -fsyntax-only -I{ROOT}/src recipes.cpp", tmp_path)
