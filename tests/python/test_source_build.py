"""Configuring a source build. `make test-wheel` builds and installs one."""

import subprocess
import sys

import pytest
from support import ROOT


def configure(folder, *options):
    words = ["cmake", "-S", ROOT, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", *options]
    return subprocess.run(
        [*words, "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("hidden", "name", "package"),
    [
        ("-DCMAKE_DISABLE_FIND_PACKAGE_CURL=ON", "CURL", "libcurl4-openssl-dev"),
        ("-DCMAKE_IGNORE_PATH=/usr/include", "nlohmann/json.hpp", "nlohmann-json3-dev"),
        ("-DPKG_CONFIG_ARGN=--max-version=0", "libavformat", "libavformat-dev"),
    ],
)
def test_a_missing_library_names_the_line_that_installs_it(hidden, name, package, tmp_path):
    done = configure(tmp_path, hidden)
    assert done.returncode != 0
    assert f"Offramp needs {name}" in " ".join(done.stderr.split())
    (line,) = (line for line in done.stderr.splitlines() if "sudo apt-get install" in line)
    assert package in line.split()


def test_the_core_needs_neither_ffmpeg_nor_curl(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CURL", "OpenSSL", "PkgConfig")]
    done = configure(tmp_path, "-DOFFRAMP_MEDIA=OFF", "-DOFFRAMP_DOWNLOADS=OFF", *hidden)
    assert done.returncode == 0, done.stderr
