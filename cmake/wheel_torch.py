"""Chooses the torch that a wheel is built for: the user's, which pip's build isolation would hide.

It is a dynamic-metadata provider for scikit-build-core. As a program, it prints that torch's folder.
"""

import subprocess
import sys
from pathlib import Path

PROBE = """
from importlib import metadata, util
print(metadata.version("torch"), util.find_spec("torch").submodule_search_locations[0], end="")
"""


def find_torch() -> tuple[str, Path] | None:
    # -E ignores the variables by which pip isolates a build.
    for flags in (["-E"], []):
        probe = subprocess.run([sys.executable, *flags, "-c", PROBE], capture_output=True, text=True)
        if probe.returncode == 0:
            version, folder = probe.stdout.split(" ", 1)
            return version, Path(folder)
    return None


def get_requires_for_dynamic_metadata(settings: object) -> list[str]:
    return [] if find_torch() else ["torch>=2.11"]


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    found = find_torch()
    if found is None:
        raise RuntimeError("Offramp is built against torch. Run `pip install torch`.")
    major, minor = found[0].split(".")[:2]
    return {"dependencies": ["numpy>=1.24", f"torch=={major}.{minor}.*"]}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__" and (torch := find_torch()):
    print(torch[1], end="")
