"""Resident memory over a long video, and over frames of ever-changing size."""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from common import Targets

import offramp


def growth(results: Iterable[offramp.FrameResult], what: str) -> float:
    """The most memory in the last quarter over the most in the second."""
    pages = [int(Path("/proc/self/statm").read_text().split()[1]) for _ in results]
    quarters = [part.max() * resource.getpagesize() / 2**20 for part in np.array_split(pages, 4)]
    print(f"{what}: {len(pages)} frames, MB by quarter {np.round(quarters, 1).tolist()}")
    return float(quarters[3] / quarters[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="is looped")
    parser.add_argument("--frames", type=int, default=20000)
    parser.add_argument("--size", type=int, default=480)
    options = parser.parse_args()
    targets, detector = Targets(), offramp.VideoDetector(size=options.size)
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder, "long.mkv")
        loop = ["-stream_loop", "-1", "-i", options.video, "-frames:v", str(options.frames), "-c", "copy"]
        subprocess.run(["ffmpeg", "-v", "error", *loop, long], check=True)
        targets.check("growth over a long video", growth(detector.run(long), "long video"), at_most=1.02)
    shapes = np.random.default_rng(0).integers(100, 400, (400, 2))
    changing = detector.run(np.zeros((*shape, 3), np.uint8) for shape in shapes)
    targets.check("growth with changing sizes", growth(changing, "changing sizes"), at_most=1.05)
    targets.finish()


if __name__ == "__main__":
    main()
