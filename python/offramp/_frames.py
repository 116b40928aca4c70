"""A recording's frames as arrays."""

import itertools
import os
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from offramp._core import Gate, InputError


def read_frames(source: str | os.PathLike[str], frames: int = 0) -> Iterator[NDArray[np.uint8]]:
    """The RGB frames of a video file, a folder of frames or a picture, as `run` sees them; 0 for all."""
    if re.match(r"\w+:/|/dev/(video|v4l)", os.fsdecode(source)):
        raise InputError("only a recording's frames can be read; use run or watch for a live source")
    decoded: list[NDArray[np.uint8]] = []

    def keep(frame: NDArray[np.uint8]) -> list[object]:
        decoded.append(frame)
        return []

    # At this agreement a gate hands every frame to its detector.
    return (decoded.pop() for _ in Gate(keep, agreement=1).run(source, frames=frames))


def read_frame(source: str | os.PathLike[str], number: int = 0) -> NDArray[np.uint8]:
    """One of those frames, counting from 0."""
    if number >= 0:
        for frame in itertools.islice(read_frames(source, number + 1), number, None):
            return frame
    raise InputError(f"{os.fsdecode(source)} has no frame {number}")
