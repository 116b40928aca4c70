"""Vision models that stop as soon as they know the answer."""

from offramp import _torch_version

_torch_version.check()

from offramp._build import VERSION as __version__  # noqa: E402
from offramp._core import (  # noqa: E402
    Detection,
    DetectStats,
    DownloadError,
    EarlyExitModel,
    Error,
    ExitScore,
    FrameResult,
    GateReport,
    InputError,
    ModelError,
    TemporalExitController,
    VideoDetector,
    VideoRun,
    WriteError,
    instruction_sets,
    largest_motion,
    train_gate,
)

__all__ = [
    "DetectStats",
    "Detection",
    "DownloadError",
    "EarlyExitModel",
    "Error",
    "ExitScore",
    "FrameResult",
    "GateReport",
    "InputError",
    "ModelError",
    "TemporalExitController",
    "VideoDetector",
    "VideoRun",
    "WriteError",
    "__version__",
    "instruction_sets",
    "largest_motion",
    "train_gate",
]
