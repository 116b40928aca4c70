"""LibTorch's binary interface changes with each minor version, so a mismatch is refused before loading."""

from importlib import metadata

from offramp._build import TORCH_VERSION


def check() -> None:
    try:
        installed = metadata.version("torch")
    except metadata.PackageNotFoundError:
        raise ImportError(f"offramp needs torch. Run `pip install torch=={TORCH_VERSION}`.") from None
    if installed.split(".")[:2] != TORCH_VERSION.split(".")[:2]:
        raise ImportError(
            f"offramp was built for torch {TORCH_VERSION}, but torch {installed} is installed. "
            f"Run `pip install torch=={TORCH_VERSION}`, or rebuild offramp in its source folder with "
            "`pip install scikit-build-core && pip install --no-build-isolation .`"
        )
