"""Many 720p cameras at 10 frames/s over RTSP: lag, drops and agreement, or a soak with disconnects."""

import argparse
import json
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
from common import CACHE, CLASSES, PROGRAM, Targets, boxes, key_of, offramp_command
from loopback import RtspCameras, megabytes

import offramp

SCORED_EVERY = 25  # Frames. Agreement looks so far ahead and back to tell what moves.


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


def reference(video: Path, model: offramp.Model, size: int) -> dict[int, list[offramp.Detection]]:
    """The detector's boxes on the scored frames, and on their neighbours, which tell what is steady."""
    path = CACHE / f"{video.stem}-{key_of(model.name, size)}.json"
    if not path.exists():
        detector = offramp.VideoDetector(
            model, size=size, gate="off", min_score=0.1, classes=CLASSES.split(",")
        )
        records = {
            number: json.loads(detector(frame).to_json())
            for number, frame in enumerate(offramp.read_frames(video))
            if (number + 1) % SCORED_EVERY < 3
        }
        path.write_text(json.dumps(records))
    return {int(number): boxes(record) for number, record in json.loads(path.read_text()).items()}


def watch(targets: Targets, videos: list[Path], options: argparse.Namespace) -> None:
    frames = options.seconds * 10 - 5
    model = offramp.open_model(options.model)
    references = [reference(video, model, options.size) for video in videos]
    with RtspCameras(videos) as server:
        settings = [
            "--model",
            options.model,
            f"--size={options.size}",
            "--classes",
            CLASSES,
            f"--frames={frames}",
            f"--min-score={options.min_score}",
        ]
        run = offramp_command("detect", *map(server.url, range(len(videos))), *settings)
    records = run.records
    agreements = []
    for camera, right in enumerate(references):
        shown = {
            r["frame"]: boxes(r)
            for r in records
            if r["source"].endswith(f"/{camera}") and r["frame"] % SCORED_EVERY == 0
        }
        timelines = ([each.get(frame, []) for frame in range(frames)] for each in (shown, right))
        agreements.append(offramp.agreement(*timelines, options.min_score))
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
    print(f"dropped: {len(videos) * frames - len(records)} frames, {late} of them after a stream's first 3 s")
    targets.check("worst lag, s", max(r["lag"] for r in records), at_most=1)
    targets.check("share of frames dropped", 1 - len(records) / len(videos) / frames, at_most=0.01)
    targets.check("mean agreement", np.mean(agreements), at_least=0.95)


def soak(targets: Targets, videos: list[Path], options: argparse.Namespace) -> None:
    """The cameras' server is killed every 20 seconds."""
    with RtspCameras(videos) as server:
        words = [
            PROGRAM,
            "detect",
            *map(server.url, range(len(videos))),
            f"--model={options.model}",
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
    parser.add_argument("--model", required=True)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--min-score", type=float, default=0.25)
    parser.add_argument("--size", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=90)

    parser.add_argument("--soak", type=int, metavar="MINUTES")
    parser.add_argument("--threads", type=int, default=0, help="of the soak")
    options = parser.parse_args()
    targets, count = Targets(), len(options.clips)
    videos = [
        footage(options.clips[n % count], 20 * (n // count), options.seconds) for n in range(options.cameras)
    ]
    (soak if options.soak else watch)(targets, videos, options)
    targets.finish()


if __name__ == "__main__":
    main()
