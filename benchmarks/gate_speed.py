"""What the automatic gate costs and saves in wall time. `offramp compare` times it beside its rivals."""

import argparse
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from common import CACHE, CLASSES, CLIP, Targets, milliseconds, offramp_command
from transformers import AutoImageProcessor, DetrForObjectDetection

import offramp

SIZE = 320


def filtered(name: str, filters: str, frames: int) -> Path:
    path = CACHE / name
    words = ["-i", CLIP, "-frames:v", frames, "-vf", filters, "-preset", "veryfast", path]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)
    return path


def read_frames(video: Path, count: int) -> list[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    return [capture.read()[1] for _ in range(count)]


def skipped_frames(targets: Targets, model: offramp.EarlyExitModel) -> None:
    """On a busy scene, through Python, between real detector runs that empty the caches."""
    for width, height in ((320, 240), (1280, 720), (1920, 1080)):
        frames = [cv2.resize(frame, (width, height)) for frame in read_frames(CLIP, 120)]
        for layout in ("i420", "bgr"):
            detector, times = offramp.VideoDetector(model, size=SIZE, classes=CLASSES.split(",")), []
            for frame in frames:
                pixels = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420) if layout == "i420" else frame
                start = time.perf_counter()
                if detector(pixels, format=layout).exit != "full":
                    times.append(time.perf_counter() - start)
            targets.check(
                f"ms for a skipped {height}p {layout} frame", float(np.mean(times)) * 1000, at_most=1.5
            )


def moving_camera(targets: Targets, model: offramp.EarlyExitModel) -> None:
    pan = filtered("pan.mp4", "crop=480:360:144+140*sin(n/5):108+100*cos(n/3)", 60)
    for what, agreement in (("a panning camera", 0.96), ("a gate that may skip nothing", 1)):
        gated, plain = (
            offramp.VideoDetector(model, size=SIZE, gate=gate, agreement=agreement)
            for gate in ("auto", "off")
        )
        for frame in read_frames(pan, 60):
            gated(frame, format="bgr"), plain(frame, format="bgr")
        targets.check(
            f"{what}, time over --gate off", gated.stats.seconds / plain.stats.seconds, at_most=1.05
        )


def quiet_clips(targets: Targets, models: dict[Path, str]) -> None:
    """The peer's time does not depend on what a frame shows, so it comes from a sample."""
    peer = (
        DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
        .eval()
        .to(memory_format=torch.channels_last)
    )
    processor = AutoImageProcessor.from_pretrained(
        "facebook/detr-resnet-50", size={"shortest_edge": SIZE, "longest_edge": 4 * SIZE}
    )
    for video, model in models.items():
        capture = cv2.VideoCapture(str(video))

        @torch.inference_mode()
        def peer_step(capture: cv2.VideoCapture = capture) -> None:
            frame = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)
            processor.post_process_object_detection(
                peer(**processor(frame, return_tensors="pt")), 0.7, [frame.shape[:2]]
            )

        per_frame = milliseconds(peer_step, 25) / 1000
        ours = offramp_command("detect", video, "--size", SIZE, "--classes", CLASSES, "--model", model)
        print(f"{video.name}: {ours.seconds:.1f} s in all; transformers {per_frame * 1000:.0f} ms a frame")
        targets.check("speed over transformers", per_frame * len(ours.records) / ours.seconds, at_least=30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quiet_videos", type=Path, nargs="*")
    parser.add_argument("--models", nargs="+", help="for each video, a model whose exit has not seen it")
    options = parser.parse_args()
    targets, model = Targets(), offramp.EarlyExitModel.load("detr_resnet50")
    skipped_frames(targets, model)
    moving_camera(targets, model)
    models = options.models or ["detr_resnet50"] * len(options.quiet_videos)
    quiet_clips(targets, dict(zip(options.quiet_videos, models, strict=True)))
    targets.finish()


if __name__ == "__main__":
    main()
