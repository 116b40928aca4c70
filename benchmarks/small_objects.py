"""People 30 px tall in a noisy 1080p scene: what the gate finds at `--size 1080`, and how much sooner.

The scene is made. People are cut from a fixed camera's clip by its true boxes, and walk over a photograph.
"""

import argparse
import subprocess
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import supervision
from common import CACHE, CLIP, Targets, key_of, offramp_command

import offramp

FPS, SECONDS, HEIGHT = 25, 24, 30
# The first and last second, and the start and the velocity in pixels.
WALKS = (3, 9, (500, 930), (35, -4)), (15, 21, (1500, 990), (-30, -6)), (17, 21, (900, 880), (25, 12))


def walkers(clip: Path) -> list[list[np.ndarray]]:
    """For each person, the longest seen first, RGBA pictures of the times when nobody else is near."""
    frames = list(offramp.read_frames(clip))
    background, pictures = np.median(frames[::10], 0), defaultdict(list)
    for number, people in offramp.find_scenes(clip)[0].read_truth().items():
        all_boxes = np.reshape([person.box for person in people], (-1, 4))
        for person, overlaps in zip(people, supervision.box_iou_batch(all_boxes, all_boxes), strict=True):
            x1, y1, x2, y2 = np.maximum(person.box, 0).astype(int)
            if np.count_nonzero(overlaps) > 1 or y2 - y1 < 2 * HEIGHT:
                continue
            piece = frames[number][y1:y2, x1:x2]
            opacity = np.clip((abs(piece - background[y1:y2, x1:x2]).max(2) - 12) / 20, 0, 1)
            size = round(HEIGHT * piece.shape[1] / piece.shape[0]), HEIGHT
            pictures[person.track_id].append(
                cv2.resize(np.dstack([piece, opacity]), size, interpolation=cv2.INTER_AREA)
            )
    return sorted(pictures.values(), key=len, reverse=True)


def scene(clip: Path, photo: Path) -> Path:
    path = CACHE / f"small-{key_of(clip.name, photo.name, WALKS)}.mp4"
    if path.exists():
        return path
    backdrop = cv2.resize(cv2.imread(str(photo))[..., ::-1], (1920, 1080), interpolation=cv2.INTER_CUBIC)
    source = f"-f rawvideo -pix_fmt rgb24 -s 1920x1080 -r {FPS} -i -"
    coding = "-vf format=yuv420p,noise=alls=6:allf=t -preset veryfast -b:v 4M -g 50 -f mp4"
    words = ["ffmpeg", "-v", "error", "-y", *source.split(), *coding.split(), path.with_suffix(".part")]
    people = walkers(clip)
    with subprocess.Popen(words, stdin=subprocess.PIPE) as encoder:
        for number in range(FPS * SECONDS):
            frame = backdrop.copy()
            for (first, last, start, velocity), pictures in zip(WALKS, people, strict=False):
                if not 0 <= (seconds := number / FPS - first) < last - first:
                    continue
                picture = pictures[int(seconds * 7) % len(pictures)]
                x, y = np.add(start, np.multiply(velocity, seconds)).astype(int)
                behind = frame[y : y + HEIGHT, x - picture.shape[1] // 2 :][:, : picture.shape[1]]
                behind[:] = behind + (picture[..., :3] - behind) * picture[..., 3:]
            encoder.stdin.write(frame.tobytes())
    return path.with_suffix(".part").rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="one with dynamic shapes")
    parser.add_argument("clip", type=Path, help="of people, with its MOT boxes beside it")
    parser.add_argument("--photo", type=Path, default=CLIP.parent / "leuvenA.jpg")
    options = parser.parse_args()
    targets = Targets()
    words = (
        "detect",
        scene(options.clip, options.photo),
        "--model",
        options.model,
        "--size=1080",
        "--classes=person",
    )
    every = offramp_command(*words, "--gate=off")
    for name, more in {"files": (), "no look-ahead": ("--lookahead=0",)}.items():
        gated, found = offramp_command(*words, *more), []
        for pair in zip(every.records, gated.records, strict=True):
            theirs, ours = (np.reshape([d["box"] for d in r["detections"]], (-1, 4)) for r in pair)
            overlaps = supervision.box_iou_batch(theirs, ours).max(1, initial=0)
            found += list(overlaps[theirs[:, 3] - theirs[:, 1] < 2 * HEIGHT] >= 0.5)
        print(f"{name}: {gated.seconds:.1f} s; every frame {every.seconds:.1f} s, {len(found)} small boxes")
        targets.check("share of those boxes found", np.mean(found), at_least=0.9)
        targets.check("speed", every.seconds / gated.seconds, at_least=20)
    targets.finish()


if __name__ == "__main__":
    main()
