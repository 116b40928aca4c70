"""YOLO11n from a file to results, beside OpenVINO's bare calls and Ultralytics; start-up and memory."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from common import CACHE, PROGRAM, Targets, key_of, offramp_command, timed_process

# Each file, and the height of its input for a 16:9 frame.
MODELS = {"yolo11n.onnx": 640, "yolo11n-dynamic.onnx": 384, "yolo11n_int8_openvino_model/yolo11n.xml": 640}

PYTHON_LOOP = """
import sys, time, offramp
detector = offramp.VideoDetector(sys.argv[1], gate=sys.argv[3])
start = time.perf_counter()
boxes = [result.xyxy for result in detector.run(sys.argv[2], frames=int(sys.argv[4]))]
print(time.perf_counter() - start, flush=True)
"""

ULTRALYTICS_LOOP = """
import os, sys, time
os.environ.update(YOLO_OFFLINE="1", OPENVINO_TELEMETRY_OPTOUT="1", YOLO_VERBOSE="false")
import numpy, ultralytics
model = ultralytics.YOLO(sys.argv[1], task="detect")
model(numpy.zeros((720, 1280, 3), "uint8"))
start = time.perf_counter()
boxes = [result.boxes.xyxy for result in model(sys.argv[2], stream=True)]
print(time.perf_counter() - start)
"""


def encoded(video: Path, height: int, frames: int) -> Path:
    path = CACHE / f"{key_of(video.resolve(), height, frames)}.mp4"
    if not path.exists():
        words = ["-i", video, "-frames:v", frames, "-vf", f"scale=-2:{height}", path.with_suffix(".part.mp4")]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)
        path.with_suffix(".part.mp4").rename(path)
    return path


def printed_seconds(*words: object) -> float:
    return float(timed_process(*words).output.split()[-1])


def seconds_to_first_line(*words: object) -> float:
    start = time.perf_counter()
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        if not process.stdout.readline():
            raise SystemExit(f"{words[0]} printed nothing")
        return time.perf_counter() - start


def medians(sides: dict[str, Callable[[], float]], turns: int) -> dict[str, float]:
    """In turns, so that a machine whose speed drifts treats the sides alike."""
    times = [[side() for side in sides.values()] for _ in range(turns)]
    return dict(zip(sides, map(statistics.median, zip(*times, strict=True)), strict=True))


def every_frame(model: Path, height: int, options: argparse.Namespace, targets: Targets) -> None:
    video, timer = encoded(options.video, 720, options.frames), options.timer
    sides = {
        "bare calls": lambda: printed_seconds(timer, "bare", model, options.frames, height, 640),
        "C++": lambda: printed_seconds(timer, "offramp", model, video),
        "Python": lambda: printed_seconds(sys.executable, "-c", PYTHON_LOOP, model, video, "off", 0),
        "command line": lambda: offramp_command(
            "detect", video, "--model", model, "--gate", "off"
        ).own_seconds(),
    }
    if options.ultralytics:
        theirs = model.parent if model.suffix == ".xml" else model
        sides["Ultralytics"] = lambda: printed_seconds(sys.executable, "-c", ULTRALYTICS_LOOP, theirs, video)
    seconds = medians(sides, options.turns)
    print(model.name, ", ".join(f"{side} {1000 * s / options.frames:.1f} ms" for side, s in seconds.items()))
    for side in ("C++", "Python", "command line"):
        targets.check(f"  {side} over bare calls", seconds[side] / seconds["bare calls"], at_most=1.1)


def start_and_memory(model: Path, options: argparse.Namespace, targets: Targets) -> None:
    video = encoded(options.video, 1080, options.frames)
    commands = {
        "command line": lambda frames: [PROGRAM, "detect", video, "--model", model, "--frames", frames],
        "Python": lambda frames: [sys.executable, "-c", PYTHON_LOOP, model, video, "auto", frames],
    }
    light = "without LibTorch" in offramp_command("info").output
    for side, command in commands.items():
        first = statistics.median(seconds_to_first_line(*command(1)) for _ in range(5))
        targets.check(f"  {side}, seconds to a first result", first, at_most=0.7)
        peak = timed_process(*command(0)).peak_megabytes
        if light:
            targets.check(f"  {side}, MB while tracking at 1080p", peak, at_most=250)
        else:
            print(f"  {side}, MB while tracking at 1080p, with LibTorch: {peak:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help=f"a folder with {', '.join(MODELS)}")
    parser.add_argument("video", type=Path, help="of 1080p or more")
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--ultralytics", action="store_true", help="time it too")
    parser.add_argument(
        "--timer", type=Path, default=Path(__file__).parents[1] / "build/bin/offramp_onnx_timer"
    )
    options = parser.parse_args()
    targets = Targets()
    for name, height in MODELS.items():
        every_frame(options.models / name, height, options, targets)
        start_and_memory(options.models / name, options, targets)
    targets.finish()


if __name__ == "__main__":
    main()
