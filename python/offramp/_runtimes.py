"""Finds the user's torch and OpenVINO, and refuses versions with another binary interface."""

import ctypes
import runpy
from importlib import util
from pathlib import Path

from offramp._build import OPENVINO_LIBRARY, OPENVINO_VERSION, TORCH_VERSION


def _folder(package: str, version: str) -> Path:
    spec = util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ImportError(f"offramp needs {package}. Run `pip install {package}=={version}`.")
    return Path(spec.origin).parent


def _mismatch(package: str, version: str, installed: str) -> ImportError:
    return ImportError(
        f"offramp was built for {package} {version}, but {package} {installed} is installed. "
        f"Run `pip install {package}=={version}`, or rebuild offramp in its source folder with "
        "`pip install --force-reinstall --no-deps .`"
    )


def libraries() -> list[Path]:
    found = []
    if TORCH_VERSION:
        torch = _folder("torch", TORCH_VERSION)
        found.append(torch / "lib/libtorch_cpu.so")
        installed = runpy.run_path(str(torch / "version.py"))[
            "__version__"
        ]  # importlib.metadata takes 40 ms.
        if installed.split(".")[:2] != TORCH_VERSION.split(".")[:2]:
            raise _mismatch("torch", TORCH_VERSION, installed)
    if OPENVINO_LIBRARY:  # Its name holds its version.
        found.append(_folder("openvino", OPENVINO_VERSION) / "libs" / OPENVINO_LIBRARY)
        if not found[-1].exists():
            from importlib import metadata

            raise _mismatch("openvino", OPENVINO_VERSION, metadata.version("openvino"))
    return found


def load() -> None:
    """Without their Python packages: torch's takes a second to import, and OpenVINO's reports usage."""
    for library in libraries():
        if library.name != OPENVINO_LIBRARY:
            ctypes.CDLL(str(library))
        else:  # It comes last, and is loaded with the first model that needs it.
            from offramp._core import _locate_openvino

            _locate_openvino(library)
