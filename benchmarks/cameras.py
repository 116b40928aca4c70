"""Eight 720p cameras at 10 frames/s over RTSP: lag, drops and agreement, or a soak with disconnects."""

import argparse
import json
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
from common import CACHE, CLASSES, PROGRAM, Targets, key_of, offramp_command
from loopback import RtspCameras, megabytes

import offramp

CAMERAS = 8


def footage(clip: Path, start: float, seconds: int) -> Path:
    """In real time, and starting over when it ends."""
    path = CACHE / f"camera-{key_of(clip.name, start, seconds)}.mp4"
    if not path.exists():
        filters = "fps=10,scale=1280:720:force_original_aspect_ratio=decrease,pad=1280:720:-1:-1,setsar=1"
        source = [
            "-stream_loop",
            "-1",
            "-i",
            clip,
            "-ss",
            str(start),
            "-t",
            str(seconds),
            "-an",
            "-vf",
            filters,
        ]
        coding = ["-preset", "superfast", "-bf", "0", "-g", "20", "-crf", "26", "-f", "mp4"]
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", *source, *coding, path.with_suffix(".part")], check=True
        )
        path.with_suffix(".part").rename(path)
    return path


def boxes(record: dict) -> list[offramp.Detection]:
    return [offramp.Detection(d["box"], d["score"], d["class_id"]) for d in record["detections"]]


def reference(video: Path, size: int, stride: int) -> dict[int, list[offramp.Detection]]:
    """The detector's boxes on one frame in `stride`."""
    path = CACHE / f"{video.stem}-{size}-{stride}.json"
    if not path.exists():
        detector = offramp.VideoDetector(size=size, gate="off", min_score=0.3, classes=CLASSES.split(","))
        words = ["ffmpeg", "-v", "error", "-i", video, "-vf", f"framestep={stride}", "-f", "rawvideo", "-"]
        frames = np.frombuffer(subprocess.run(words, capture_output=True, check=True).stdout, np.uint8)
        path.write_text(
            json.dumps(
                [json.loads(r.to_json()) for r in detector.run(frames.reshape(-1, 1080, 1280), format="i420")]
            )
        )
    return {number * stride: boxes(record) for number, record in enumerate(json.loads(path.read_text()))}


def watch(targets: Targets, videos: list[Path], options: argparse.Namespace) -> None:
    frames = options.seconds * 10 - 5
    references = [reference(video, options.size, options.stride) for video in videos]
    with RtspCameras(videos) as server:
        settings = [
            "--model",
            options.model,
            f"--size={options.size}",
            "--classes",
            CLASSES,
            f"--frames={frames}",
        ]
        run = offramp_command("detect", *map(server.url, range(CAMERAS)), *settings)
    records = run.records
    agreements = []
    for camera, right in enumerate(references):
        shown = {
            r["frame"]: boxes(r)
            for r in records
            if r["source"].endswith(f"/{camera}") and r["frame"] in right
        }
        timelines = ([each.get(frame, []) for frame in range(frames)] for each in (shown, right))
        agreements.append(offramp.agreement(*timelines))
    exits = dict(zip(*np.unique([r["exit"] for r in records], return_counts=True), strict=True))
    print(
        "exits:",
        *(f"{name} {count}" for name, count in exits.items()),
        "\nagreements:",
        np.round(agreements, 3),
    )
    print(
        "lag, median and 99th percentile:",
        np.percentile([r["lag"] for r in records], [50, 99]),
        run.peak_megabytes,
        "MB",
    )
    late = sum(r.get("dropped", 0) for r in records if r["frame"] > 30)
    print(f"dropped: {CAMERAS * frames - len(records)} frames, {late} of them after a stream's first 3 s")
    targets.check("worst lag, s", max(r["lag"] for r in records), at_most=1)
    targets.check("share of frames dropped", 1 - len(records) / CAMERAS / frames, at_most=0.01)
    targets.check("mean agreement", np.mean(agreements), at_least=0.95)


def soak(targets: Targets, videos: list[Path], options: argparse.Namespace) -> None:
    """The cameras' server is killed every 20 seconds."""
    with RtspCameras(videos) as server:
        words = [
            PROGRAM,
            "detect",
            *map(server.url, range(CAMERAS)),
            f"--size={options.size}",
            f"--threads={options.threads}",
        ]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        gaps: list[bool] = []
        reader = threading.Thread(target=lambda: gaps.extend(b'"gap"' in line for line in process.stdout))
        reader.start()
        memory, files = [], []
        for _ in range(options.soak * 3):
            time.sleep(19)
            memory.append(megabytes(process.pid))
            files.append(len(list(Path(f"/proc/{process.pid}/fd").iterdir())))
            server.kill()
            time.sleep(1)
            server.start()
        process.terminate()
        reader.join()
    sixths = [np.median(part) for part in np.array_split(memory, 6)]
    print(
        f"{len(gaps)} results, {sum(gaps)} reconnections, {min(files)} to {max(files)} open files; MB:",
        np.round(sixths),
    )
    targets.check("exit status", process.wait(), at_most=0)
    targets.check("memory in the last sixth over the second", sixths[-1] / sixths[1], at_most=1.03)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clips", nargs="+", type=Path, help="each is used as often as need be, from another start"
    )
    parser.add_argument("--model", default="detr_resnet50", help="one that was not trained on them")
    parser.add_argument("--size", type=int, default=480)
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument(
        "--stride", type=int, default=5, choices=[1, 5, 25], help="score one frame in so many"
    )
    parser.add_argument("--soak", type=int, metavar="MINUTES")
    parser.add_argument("--threads", type=int, default=0, help="of the soak")
    options = parser.parse_args()
    targets, count = Targets(), len(options.clips)
    videos = [footage(options.clips[n % count], 20 * (n // count), options.seconds) for n in range(CAMERAS)]
    (soak if options.soak else watch)(targets, videos, options)
    targets.finish()


if __name__ == "__main__":
    main()
