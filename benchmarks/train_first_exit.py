"""Trains the shipped first exit from random weights, on the boxes of several detectors.

Each --detector is MODEL,MIN_SCORE[,SIZE[,FRAMES]]. Its boxes are cached, and their scores are bent so that
all minimums lie at 0.7. Training itself varies the frame rate.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from common import every_frame

import offramp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--hold-out", type=Path, required=True, help="one more video, to report on")
    parser.add_argument("--detector", action="append", required=True)
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, scenes, held_out = Path(name), [], []
        for number, detector in enumerate(options.detector):
            model, least, size, frames = [*detector.split(","), "0", "0"][:4]
            for video in [*options.videos, *[options.hold_out] * (number == 0)]:
                records = every_frame(model, video, int(size), int(frames))
                for found in (found for record in records for found in record["detections"]):
                    found["score"] = np.interp(found["score"], [0, float(least), 1], [0, 0.7, 1])
                scene = folder / f"{video.stem}-{Path(model).stem}-{least}{video.suffix}"
                shutil.copy(video, scene)  # Links would count as one scene.
                (folder / f"{scene.stem}.jsonl").write_text("\n".join(map(json.dumps, records)))
                (held_out if video == options.hold_out else scenes).append(scene)
        settings = {"exits": "teem0", "fresh": True, "consecutive_frames": 800, "min_score": 0.7}
        offramp.train_gate(list, scenes, options.output, hold_out=held_out, answers=folder, **settings)
        report = options.output / "report.json"
        report.write_text(report.read_text().replace(f"{folder}/", ""))


if __name__ == "__main__":
    main()
