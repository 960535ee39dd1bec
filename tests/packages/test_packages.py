"""Each package does the main job from outside the checkout, and the examples build against it."""

import os
import re
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from tests.e2e.support import DEMO, ROOT, compile_engine
from tests.packages.shell import AS_ROOT, newest, shell

EXAMPLES = ROOT / "examples"
ANKLE_BOOT = 9


@pytest.fixture
def job(tmp_path):
    """A folder with the demo, its first image as bare elements, and the engine that the checkout's program makes."""
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    (np.asarray(Image.open(DEMO / "test" / "0000.png"), np.float32) / 255).tofile(tmp_path / "input.bin")
    compile_engine(DEMO / "model.onnx", tmp_path / "expected.engine", "--calib", DEMO / "calibration")
    return tmp_path


def assert_command_works(program, job):
    shell(f"{program} compile model.onnx --calib calibration -o made.engine && cmp made.engine expected.engine", job)
    assert re.search(
        rf"^ +{ANKLE_BOOT} ", shell(f"{program} run made.engine --input test/0000.png --top 1", job), re.MULTILINE
    )
    assert "no command" in shell(f"{program} nonsense", job, [2])


def assert_python_works(environment, job):
    (job / "job.py").write_text("""
import edgewise, numpy as np
engine = edgewise.compile("model.onnx", calib="calibration")
assert engine.to_bytes() == open("expected.engine", "rb").read()
print(edgewise.__file__, engine.run({"image": np.fromfile("input.bin", "f4").reshape(1, 1, 28, 28)})["logits"].argmax())
""")
    path, best = shell(f"{environment}/bin/python job.py", job).split()[-2:]
    assert path.startswith(str(environment))
    assert int(best) == ANKLE_BOOT
    assert_command_works(environment / "bin" / "edgewise", job)


def assert_examples_work(job, flags=""):
    strict = "-DCMAKE_C_FLAGS='-std=c99 -pedantic -Wall -Wextra -Werror'"
    shell(f"cmake -S {EXAMPLES} -B out {flags} {strict} && cmake --build out", job)
    assert "the same scores" in shell("out/compile_and_serve model.onnx calibration made.engine", job)
    assert (
        shell("cmp made.engine expected.engine && out/classify made.engine input.bin", job) == f"class {ANKLE_BOOT}\n"
    )


def test_the_wheel(wheel_environment, job):
    assert_python_works(wheel_environment, job)
    shell(f"{wheel_environment}/bin/pip install --quiet pillow", job)
    assert "are right" in shell(f"{wheel_environment}/bin/python {EXAMPLES}/quantize_with_metric.py out.engine", job)
    installed = {path.name for path in wheel_environment.glob("lib/*/site-packages/edgewise/*")}
    assert {"py.typed", "_core.pyi"} <= installed


def test_installing_from_git(job):
    """This installs the last commit, and not what has changed since."""
    flags = f"-DEDGEWISE_WERROR={os.environ.get('EDGEWISE_WERROR', 'OFF')}"
    shell(
        f"{sys.executable} -m venv venv && venv/bin/pip install --quiet git+{ROOT.as_uri()}",
        job,
        CMAKE_ARGS=flags,
        CXX=os.environ.get("CXX", "c++"),
    )
    assert_python_works(job / "venv", job)


@pytest.mark.usefixtures("system_without_edgewise")
def test_the_deb(job):
    package = newest("edgewise_*.deb")
    assert "libzip" in shell(f"dpkg-deb --field {package} Depends", job)
    shell(f"{AS_ROOT} dpkg --install {package}", job)
    assert_command_works("/usr/bin/edgewise", job)
    assert_examples_work(job)


def test_the_tarball(unpacked, job):
    assert_command_works(unpacked / "bin" / "edgewise", job)
    assert_examples_work(job, f"-DCMAKE_PREFIX_PATH={unpacked}")
    places = {"PKG_CONFIG_PATH": unpacked / "lib" / "pkgconfig", "LD_LIBRARY_PATH": unpacked / "lib"}
    shell(
        f"c++ -std=c++17 {EXAMPLES}/compile_and_serve.cpp $(pkg-config --cflags --libs edgewise-compiler)",
        job,
        **places,
    )
    assert "the same scores" in shell("./a.out model.onnx calibration made.engine", job, **places)


def test_a_project_in_c_alone_finds_it(unpacked, job):
    (job / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app C)
        find_package(edgewise 0.1 REQUIRED)
        add_executable(app {EXAMPLES}/classify.c)
        target_link_libraries(app edgewise::runtime)""")
    shell(f"cmake -B out -DCMAKE_PREFIX_PATH={unpacked} && cmake --build out", job)
    assert shell("out/app expected.engine input.bin", job) == f"class {ANKLE_BOOT}\n"


@pytest.mark.parametrize(("library", "header"), [("edgewise", "edgewise.h"), ("edgewise_compiler", "compiler.h")])
def test_only_the_public_functions_are_exported(unpacked, library, header):
    declared = re.findall(
        r"^EDGEWISE_API [^(]*\b(\w+)\(", (unpacked / "include" / "edgewise" / header).read_text(), re.MULTILINE
    )
    symbols = shell(f"nm --dynamic --defined-only --format=just-symbols lib/lib{library}.so", unpacked).split()
    assert {symbol.partition("@")[0] for symbol in symbols} == {*declared, "EDGEWISE_0"}


@pytest.mark.parametrize(
    ("build", "triple", "emulator"),
    [("build-arm", "aarch64-linux-gnu", "qemu-aarch64"), ("build-armv7", "arm-linux-gnueabihf", "qemu-arm")],
)
def test_a_boards_package_runs_the_c_example(build, triple, emulator, job):
    shell(f"cmake -G Ninja -B {build} -DEDGEWISE_RUNTIME_ONLY=ON --toolchain cmake/{triple}.cmake", ROOT)
    shell(f"cmake --build {build}", ROOT)
    shell(f"cpack --config {ROOT / build}/CPackConfig.cmake -B packages && dpkg-deb --extract packages/*.deb root", job)
    assert shell("dpkg-deb --field packages/edgewise-runtime_*.deb Architecture", job).strip() in ("arm64", "armhf")
    shell(f"{triple}-gcc {EXAMPLES}/classify.c -Iroot/usr/include -Lroot/usr/lib -ledgewise -o classify", job)
    assert (
        shell(f"{emulator} -E LD_LIBRARY_PATH=root/usr/lib classify expected.engine input.bin", job)
        == f"class {ANKLE_BOOT}\n"
    )


def test_a_build_names_every_missing_package_with_the_command(tmp_path):
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON"
    printed = shell(f"cmake -S {ROOT} -B out {hidden}", tmp_path, [1], PKG_CONFIG_LIBDIR=tmp_path)
    assert "sudo apt-get install libfmt-dev libpng-dev libzip-dev\n" in printed


def test_an_import_names_the_missing_package_with_the_command(wheel_environment, tmp_path):
    (package,) = wheel_environment.glob("lib/*/site-packages/edgewise")
    (module,) = shutil.copytree(package, tmp_path / "edgewise").glob("_core*.so")
    module.write_bytes(re.sub(rb"libzip\.so\.\d", b"libzip.so.0", module.read_bytes()))
    assert "sudo apt-get install libzip-dev" in shell(
        f"{wheel_environment}/bin/python -c 'import edgewise'", tmp_path, [1]
    )
