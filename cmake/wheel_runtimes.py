"""Chooses the torch and OpenVINO for a wheel: the user's, which pip's build isolation would hide.

It is a dynamic-metadata provider for scikit-build-core. As a program, it prints the folder of a package.
"""

import os
import subprocess
import sys
from pathlib import Path

PROBE = """
import sys
from importlib import metadata, util
print(metadata.version(sys.argv[1]), util.find_spec(sys.argv[1]).submodule_search_locations[0], end="")
"""

OLDEST = {"openvino": "2025.4", "torch": "2.11"}
# How many parts of its version a library's binary interface depends on.
SIGNIFICANT_PARTS = {"openvino": 3, "torch": 2}


def runtimes() -> list[str]:
    # The words that CMake takes for false.
    without_torch = os.environ.get("OFFRAMP_TORCH", "").upper() in ("OFF", "0", "NO", "N", "FALSE")
    return ["openvino"] if without_torch else ["openvino", "torch"]


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def find(package: str) -> tuple[str, Path] | None:
    # -E ignores the variables by which pip isolates a build.
    for flags in (["-E"], []):
        probe = subprocess.run([sys.executable, *flags, "-c", PROBE, package], capture_output=True, text=True)
        if probe.returncode == 0:
            version, folder = probe.stdout.split(" ", 1)
            if package != "openvino" or numbers(version) >= numbers(OLDEST[package]):
                return version, Path(folder)
    return None


def get_requires_for_dynamic_metadata(settings: object) -> list[str]:
    return [f"{package}>={OLDEST[package]}" for package in runtimes() if not find(package)]


def requirement(package: str) -> str:
    found = find(package)
    if found is None:
        raise RuntimeError(f"Offramp is built against {package}. Run `pip install {package}`.")
    return f"{package}=={'.'.join(found[0].split('.')[: SIGNIFICANT_PARTS[package]])}.*"


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    return {"dependencies": ["numpy>=1.24", *map(requirement, runtimes())]}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__" and (located := find(sys.argv[1])):
    print(located[1], end="")
