"""Gathers the fuzzer's first inputs. All are the project's own: what its tests write, and what it compiles of that."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e.support import PROGRAM, ROOT

LARGEST = 24_000
STORED = ROOT / "tests" / "stored" / "1"

# The first reads ONNX's own cases. The rest take long, and write little that is new.
SKIPPED_TESTS = ["conformance", "cases", "demo", "determinism", "limits", "mixed_precision", "reduce", "reports"]

TARGET_BY_SUFFIX = {
    ".onnx": "onnx",
    ".npy": "arrays",
    ".npz": "arrays",
    ".pb": "arrays",
    ".csv": "labels",
    ".txt": "labels",
    ".png": "image",
    ".jpg": "image",
}


def add(corpus, target, content):
    if 0 < len(content) <= LARGEST:
        (corpus / target).mkdir(parents=True, exist_ok=True)
        (corpus / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


def add_file(corpus, path):
    if path.stat().st_size > LARGEST:
        return
    content = path.read_bytes()
    if path.suffix == ".engine":
        add(corpus, "vta" if b"VtaRegion" in content else "engine", content)
    elif b"edgewise_plan" in content and path.suffix == ".json":
        moments = Path(f"{path}.moments")
        content = content.replace(moments.name.encode(), b"plan.json.moments")
        add(corpus, "plan", content + b"\0" + (moments.read_bytes() if moments.exists() else b""))
    elif path.suffix == ".json" and re.search(rb'"(edgewise_fabric|TARGET|LOG_\w+)"', content):
        add(corpus, "description", content)
    elif path.suffix in TARGET_BY_SUFFIX:
        add(corpus, TARGET_BY_SUFFIX[path.suffix], content)


def run_tests(folder):
    """Without the third-party corpus, and keeping what each test writes."""
    command = [sys.executable, "-m", "pytest", "-q", "--numprocesses=auto", "-m", "not slow and not large", "tests/e2e"]
    command += [f"--basetemp={folder}", "-o", "tmp_path_retention_policy=all", "--ignore=tests/e2e/vendors"]
    command += [f"--ignore=tests/e2e/test_{name}.py" for name in SKIPPED_TESTS]
    environment = {name: value for name, value in os.environ.items() if name != "EDGEWISE_CORPUS"}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def compile_all(models, folder):
    def compile_one(model):
        for name, flags in (("float", []), ("int8", ["--calib", "random", "--calib-count", "1"])):
            command = [
                PROGRAM,
                "compile",
                model,
                *flags,
                "--threads",
                "1",
                "-o",
                folder / f"{model.name}-{name}.engine",
            ]
            subprocess.run(command, capture_output=True, check=False)  # many are meant to be refused

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, models))


def add_folder(corpus, folder):
    for path in folder.rglob("*"):
        if path.is_file():
            add_file(corpus, path)


def add_graphs(corpus, source):
    """Unit tests hold whole graphs in text form, and pairs of inputs and a body."""
    for text in re.findall(r'R"\((\s*graph\(.*?)\)"', source, re.DOTALL):
        add(corpus, "text", text.encode())
    for inputs, raw, plain in re.findall(r'"(\w+: \w+\[[^"]*)",\s*(?:R"\((.*?)\)"|"([^"]*)")', source, re.DOTALL):
        add(corpus, "text", f"graph({inputs}) {{ {raw or plain} }}".encode())


def gather(corpus):
    add_folder(corpus, STORED)
    with tempfile.TemporaryDirectory() as scratch:
        run_tests(scratch)
        add_folder(corpus, Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        compile_all(list((corpus / "onnx").iterdir()), Path(scratch))
        add_folder(corpus, Path(scratch))
    for source in (ROOT / "tests" / "unit").rglob("*.cpp"):
        add_graphs(corpus, source.read_text())
