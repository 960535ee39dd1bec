"""The packages that `make packages wheel` left in dist, installed outside the checkout."""

import os
import subprocess
import sys

import pytest

from tests.e2e.support import ROOT
from tests.packages.shell import AS_ROOT, newest, shell


@pytest.fixture(scope="session")
def wheel_environment(tmp_path_factory):
    """With nothing but the wheel and what it asks for."""
    folder = tmp_path_factory.mktemp("wheel")
    shell(f"{sys.executable} -m venv . && bin/pip install --quiet {newest('edgewise-*.whl')}", folder)
    return folder


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    shell(f"tar --extract --strip-components=1 --file {newest(f'edgewise-*-{os.uname().machine}.tar.gz')}", folder)
    return folder


@pytest.fixture
def system_without_edgewise():
    """For a test that installs the .deb, which is removed afterwards."""
    status = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${db:Status-Status}", "edgewise"], capture_output=True, check=False
    )
    assert status.stdout != b"installed", "this test would replace and then remove the edgewise that is installed"
    yield
    shell(f"{AS_ROOT} dpkg --purge edgewise", ROOT)
