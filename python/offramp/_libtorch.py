"""Finds the user's torch. Its binary interface changes with each minor version, so a mismatch is refused."""

import ctypes
from importlib import metadata, util
from pathlib import Path

from offramp._build import TORCH_VERSION


def library_folder() -> Path:
    spec = util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise ImportError(f"offramp needs torch. Run `pip install torch=={TORCH_VERSION}`.")
    installed = metadata.version("torch")
    if installed.split(".")[:2] != TORCH_VERSION.split(".")[:2]:
        raise ImportError(
            f"offramp was built for torch {TORCH_VERSION}, but torch {installed} is installed. "
            f"Run `pip install torch=={TORCH_VERSION}`, or rebuild offramp in its source folder with "
            "`pip install --force-reinstall --no-deps .`"
        )
    return Path(spec.origin).with_name("lib")


def load() -> None:
    """From wherever it is installed, and without the second that `import torch` takes."""
    ctypes.CDLL(str(library_folder() / "libtorch_cpu.so"))
