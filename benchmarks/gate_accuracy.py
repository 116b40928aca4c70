"""The automatic gate at default settings: agreement, the estimate of it, and detector work.

The advantage is the detector work that a stride with Offramp's own tracker needs for the same agreement, over
the gate's. The stride is the best single one for all clips, chosen afterwards.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import CACHE, Targets, boxes, every_frame

import offramp


def at_rate(video: Path, fps: int) -> Path:
    path = CACHE / f"{video.stem}-{fps}fps.mp4"
    if not path.exists():
        coding = f"-vf fps=min({fps}\\,source_fps) -qp 0 -preset ultrafast -f mp4".split()
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", video, *coding, path.with_suffix(".part")], check=True
        )
        path.with_suffix(".part").rename(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--min-score", type=float, default=0.4)
    parser.add_argument("--size", type=int, default=0)
    parser.add_argument("--frames", type=int, default=0)
    parser.add_argument("--fps", type=int, help="drop frames down to this rate")
    options = parser.parse_args()
    model, targets = offramp.open_model(options.model), Targets()
    settings = {"min_score": options.min_score, "size": options.size}
    modes = {"files": {}, "no look-ahead": {"lookahead": 0}}
    rows, strides = {mode: [] for mode in modes}, []
    print("| Agreement, its estimate, frames per run, ms a frame |", " | ".join(modes), "|")
    for video in [at_rate(video, options.fps) if options.fps else video for video in options.videos]:
        records = every_frame(options.model, video, options.size, options.frames)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, f"{video.stem}.jsonl").write_text("\n".join(map(json.dumps, records)))
            trials = offramp.compare(None, video, answers=folder, methods="stride+tracker", **settings).trials
        strides.append([(1, 1), *((trial.detector_work / len(records), trial.agreement) for trial in trials)])
        for mode, more in modes.items():
            start = time.perf_counter()
            run = offramp.VideoDetector(model, **settings, **more).run(video, frames=options.frames)
            shown = [result.detections for result in run]
            milliseconds = (time.perf_counter() - start) * 1000 / len(shown)
            agreement = offramp.agreement(shown, list(map(boxes, records)), options.min_score)
            rows[mode].append(
                (agreement, run.stats.estimated_agreement, run.stats.detector_work / len(shown), milliseconds)
            )
        cells = [
            f"{a:.3f}, {e:.3f}, {1 / share:.1f}, {ms:.1f}"
            for a, e, share, ms in (r[-1] for r in rows.values())
        ]
        print(f"| {video.stem} |", " | ".join(cells), "|", flush=True)
    shares, reached = np.mean(strides, 0)[::-1].T
    for (mode, results), least_advantage in zip(rows.items(), (4, 2), strict=True):
        agreement, estimate, share, milliseconds = np.transpose(results)
        stride_share = np.interp(agreement.mean(), np.maximum.accumulate(reached), shares)
        print(f"{mode}: {1 / share.mean():.1f} frames per run, and a stride {1 / stride_share:.1f}")
        print(f"{milliseconds.mean():.1f} ms a frame")
        targets.check("mean agreement", agreement.mean(), at_least=0.96)
        targets.check("lowest agreement", agreement.min(), at_least=0.92)
        targets.check("advantage", stride_share / share.mean(), at_least=least_advantage)
        targets.check("estimates within 0.02", np.mean(abs(estimate - agreement) <= 0.02), at_least=0.9)
        targets.check("most that one is too high", max(estimate - agreement), at_most=0.04)
    targets.finish()


if __name__ == "__main__":
    main()
