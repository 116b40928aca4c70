"""The automatic gate on scenes that its exit never saw: agreement, detector runs, flicker and mAP.

The scenes are dealt into folds. Each fold is detected with an exit that was trained from random weights on
all the others, at 320 px. It leaves references in DIR/SIZE/reference, results in DIR/SIZE/auto and models in
DIR/fold-N. Finished steps are not repeated: remove all but the references after a change to the gate.
"""

import argparse
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import CACHE, CLASSES, Targets, offramp_command
from ground_truth import Frames, boxes_of, score_scene
from torchvision.ops import box_iou

import offramp

TRAINING_SIZE = 320


def detect(video: Path, folder: Path, size: int, *options: object) -> Path:
    path = folder / f"{video.stem}.jsonl"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        offramp_command("detect", video, "--size", size, "--classes", CLASSES, *options, "-o", path)
    return path


def reference(video: Path, root: Path, size: int) -> Path:
    return detect(
        video, root / str(size) / "reference", size, "--gate=off", "--precision=f32", "--min-score=0.3"
    )


def read(path: Path, least: float = 0) -> tuple[Frames, float]:
    """The boxes, and the share of frames that ran the detector."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    frames = [
        [
            offramp.Detection(d["box"], d["score"], d["class_id"])
            for d in r["detections"]
            if d["score"] >= least
        ]
        for r in records
    ]
    return frames, float(np.mean([r["exit"] == "full" for r in records]))


def flicker(frames: Frames) -> float:
    """The share of boxes that have none in their place a frame later."""
    gone = sum(
        int((box_iou(boxes_of(now), boxes_of(later)).amax(1) < 0.3).sum()) if later else len(now)
        for now, later in pairwise(frames)
    )
    return gone / max(sum(map(len, frames[:-1])), 1)


def model_without(fold: list[Path], videos: list[Path], folder: Path, root: Path) -> Path:
    if not (folder / "report.json").exists():
        (answers,) = {reference(video, root, TRAINING_SIZE).parent for video in videos}
        options = {"exits": "teem0", "fresh": True, "consecutive_frames": 20000, "answers": answers}
        offramp.train_gate(
            "detr_resnet50", videos, folder, hold_out=fold, classes=CLASSES.split(","), **options
        )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", help="the names of the videos to score; by default all")
    parser.add_argument("--folds", type=int, default=6)
    parser.add_argument("--size", type=int, default=TRAINING_SIZE)
    parser.add_argument("--output", type=Path, default=CACHE / "gate", metavar="DIR")
    options = parser.parse_args()
    videos, root, targets = sorted(options.videos), options.output, Targets()
    agreements, shares, precisions = [], [], []
    print("| Clip | Agreement | Frames per run | Flicker | Flicker, every frame | mAP | mAP, every frame |")
    for index, video in enumerate(videos):
        if options.only and video.stem not in options.only:
            continue
        fold = index % options.folds
        model = model_without(videos[fold :: options.folds], videos, root / f"fold-{fold}", root)
        ours, share = read(detect(video, root / str(options.size) / "auto", options.size, "--model", model))
        faint, clear = (read(reference(video, root, options.size), least)[0] for least in (0, 0.7))
        agreements.append(offramp.agreement(ours, faint))
        shares.append(share)
        row = f"| {video.stem} | {agreements[-1]:.3f} | {1 / share:.1f} |"
        row += f" {flicker(ours):.1%} | {flicker(clear):.1%} |"
        if truth := offramp.find_scenes(video)[0].read_truth():
            precisions.append([score_scene(frames, clear, truth)[0] for frames in (ours, clear)])
            row += " {:.3f} | {:.3f} |".format(*precisions[-1])
        print(row, flush=True)
    print(f"frames per run: {1 / np.mean(shares):.1f}")
    targets.check("mean agreement", float(np.mean(agreements)), at_least=0.96)
    targets.check("lowest agreement", min(agreements), at_least=0.9)
    if precisions:
        gated, whole = np.mean(precisions, 0)
        targets.check(f"mAP lost, of {whole:.3f}", whole - gated, at_most=0.01)
    targets.finish()


if __name__ == "__main__":
    main()
