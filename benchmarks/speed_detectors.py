"""The detectors beside their peers: whole, and with frames skipped."""

import contextlib
import io
import itertools
import subprocess
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from common import CACHE, CLASSES, CLIP, offramp_command
from contest import (
    CORES,
    OPENVINO,
    CppTimer,
    Peer,
    Record,
    Step,
    check_start_up,
    note_peak_share,
    peers,
    remembered,
)
from peer_models import DETR
from peer_runtimes import Infer
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from random_faster_rcnn import random_faster_rcnn

import offramp

SIZE = 320
# The peers are fastest with a fixed shape, so for every side each picture and video is made 4:3.
SHAPE = (SIZE, SIZE * 4 // 3)
FRAMES = 6


def as_input(bgr: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.resize(bgr, SHAPE[::-1], interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)[None]


def frames_of(video: Path, count: int, stride: float = 1) -> list[np.ndarray]:
    """Every frame is decoded, and one in `stride` made ready for the network."""
    capture, frames = cv2.VideoCapture(str(video)), []
    for number in range(count):
        if capture.grab() and number >= len(frames) * stride:
            frames.append(
                cv2.cvtColor(cv2.resize(capture.retrieve()[1], SHAPE[::-1]), cv2.COLOR_BGR2RGB)[None]
            )
    return frames


def detr_peer(peer: Peer, threads: int, data: Path) -> Infer:
    def samples() -> list[np.ndarray]:
        return [
            as_input(cv2.imread(str(file))) for file in sorted(data.glob("imagenet-like/images/*"))[:24]
        ] + frames_of(CLIP, 400, 25)

    return peer.workers(DETR, SHAPE, samples, 1, threads)[0]


def average_precision(data: Path, detect: Infer) -> float:
    """`detect` gives rows of x1, y1, x2, y2, as shares of the picture, and the score and the class."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth, found = COCO(data / "coco/instances_val2017.json"), []
        for number, image in truth.imgs.items():
            for x1, y1, x2, y2, score, class_id in detect(
                as_input(cv2.imread(str(data / "coco/val2017" / image["file_name"])))
            ):
                box = np.array([x1, y1, x2 - x1, y2 - y1]) * ([image["width"], image["height"]] * 2)
                found.append(
                    {"image_id": number, "category_id": int(class_id), "bbox": box.tolist(), "score": score}
                )
        scoring = COCOeval(truth, truth.loadRes(found), "bbox")
        scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    return float(scoring.stats[0])


def peer_ap(peer: Peer, data: Path) -> float:
    def score() -> float:
        infer = detr_peer(peer, CORES, data)

        def detect(pixels: np.ndarray) -> np.ndarray:
            chances, centres, sides = np.split(infer(pixels)[0], [-4, -2], axis=1)
            best = chances[:, :-1]
            return np.column_stack(
                [centres - sides / 2, centres + sides / 2, best.max(1), best.argmax(1)]
            ).tolist()

        return average_precision(data, detect)

    return remembered(score, DETR, SHAPE, "f32" if peer.precision == "f32" else peer)


def our_ap(model: offramp.EarlyExitModel, data: Path) -> float:
    def detect(pixels: np.ndarray) -> list[list[float]]:
        found = model.detect(model.preprocess(pixels[0], SIZE))
        return [[*np.divide(d.box, SHAPE[::-1] * 2), d.score, d.class_id] for d in found]

    return average_precision(data, detect)


def accurate_peers(data: Path) -> list[Peer]:
    return [peer for peer in peers() if peer_ap(OPENVINO, data) - peer_ap(peer, data) <= 0.01]


def scaled_clip(height: int) -> Path:
    path = CACHE / f"street-{height}.mp4"
    if not path.exists():
        scale = f"scale={height * 4 // 3}:{height}"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", CLIP, "-frames:v", "30", "-vf", scale, path], check=True
        )
    return path


def in_python(model: offramp.EarlyExitModel, threads: int, video: Path) -> object:
    return list(
        itertools.islice(
            offramp.VideoDetector(model, size=SIZE, gate="off", threads=threads).run(video), FRAMES
        )
    )


def run_peer(infer: Infer, video: Path, count: int, stride: float = 1) -> None:
    for pixels in frames_of(video, count, stride):
        infer(pixels)


def whole_detr(record: Record, data: Path) -> None:
    ours = {
        precision: offramp.EarlyExitModel.load(DETR, precision=precision)
        for precision in ("auto", "f32", "int8")
    }
    scores = {f"Offramp {precision}": our_ap(model, data) for precision, model in ours.items()}
    record.note(
        f"{DETR}: AP, where auto is {ours['auto'].precision}",
        scores | {peer: peer_ap(peer, data) for peer in peers()},
    )
    record.check(f"{DETR}: AP lost to auto", scores["Offramp f32"] - scores["Offramp auto"], at_most=0.01)
    timer, eligible = CppTimer(DETR), accurate_peers(data)
    for height, threads in ((240, CORES), (1080, CORES), (240, 1)):
        video, in_full = scaled_clip(height), (height, threads) == (240, CORES)
        command = [
            "detect",
            video,
            "--gate=off",
            f"--size={SIZE}",
            f"--threads={threads}",
            f"--frames={FRAMES}",
        ]
        steps: dict[object, Step] = {
            "C++": partial(timer, "video", threads, SIZE, FRAMES, video),
            "Python": partial(in_python, ours["auto"], threads, video),
            "command line": lambda command=command: offramp_command(*command).own_seconds(),
        }
        for precision in ("f32", "int8") if in_full else ():
            steps[f"Offramp {precision}"] = partial(in_python, ours[precision], threads, video)
        for peer in peers() if in_full else [peer for peer in eligible if peer.runtime != "PyTorch"]:
            steps[peer] = partial(run_peer, detr_peer(peer, threads, data), video, FRAMES)
        case = f"{DETR}, {height}p, {threads} threads"
        times = record.race(case, steps, FRAMES, warm_up=False)
        record.check_lead(case, times, "Python", eligible, 1)
        if in_full:
            note_peak_share(record, DETR, SHAPE, times, timer)
    code = f"next(offramp.VideoDetector({DETR!r}, size={SIZE}).run({str(CLIP)!r}))"
    check_start_up(record, DETR, SHAPE, ["detect", CLIP, f"--size={SIZE}", "--frames=1"], code, 2)


def whole_faster_rcnn(record: Record) -> None:
    """With random weights, which are as much work as trained ones: all 1,000 proposals are used.

    Its only peer is torchvision, since PyTorch's exporter cannot follow its choice of proposals.
    """
    frame = torch.randint(256, (3, 576, 768), dtype=torch.uint8)
    for depth, size in ((50, 224), (50, 800), (101, 224)):
        peer = random_faster_rcnn(depth, min_size=size).to(memory_format=torch.channels_last)
        torch.save(peer.state_dict(), path := CACHE / f"random-{depth}.pth")
        steps = {
            "Python": partial(offramp.VideoDetector(path, size=size, gate="off"), frame),
            "torchvision": partial(torch.inference_mode()(peer), [frame / 255]),
        }
        case = f"Faster R-CNN, ResNet-{depth}, {size} px"
        record.check_lead(case, record.race(case, steps, 1, warm_up=False), "Python", ["torchvision"], 1.5)
        run = offramp_command("detect", CLIP, "--model", path, f"--size={size}", "--gate=off", "--frames=1")
        record.check(f"{case}: peak memory in GB", run.peak_megabytes / 1024, at_most=2)


def gated_video(
    record: Record, data: Path, model: Path, clips: list[Path], answers: Path | None, frames: int
) -> None:
    """The peer decodes each clip, and detects as often as the best rival must for the gate's agreement.

    It is not charged for that rival's tracker or motion test.
    """
    options = {"size": SIZE, "classes": CLASSES.split(",")}
    methods = ["auto", "stride", "stride+tracker", "motion", "motion+tracker"]
    comparison = offramp.compare(model, clips, methods=methods, answers=answers, frames=frames, **options)
    gate = next(trial for trial in comparison.trials if trial.method == "auto" and trial.setting == 0.96)
    runs = {}
    for method in methods[1:]:
        curve = sorted((t.agreement, t.detector_runs) for t in comparison.trials if t.method == method)
        runs[method] = float(np.interp(gate.agreement, *zip(*curve, (1, comparison.frames), strict=True)))
    record.note(
        f"detector runs in {comparison.frames} frames at agreement {gate.agreement:.3f}",
        {"gate": gate.detector_runs} | runs,
    )
    stride = comparison.frames / min(runs.values())
    rivals = {
        peer: detr_peer(peer, CORES, data) for peer in accurate_peers(data) if peer.runtime == "OpenVINO"
    }
    trial = record.race(
        "OpenVINO", {peer: partial(run_peer, infer, CLIP, 2) for peer, infer in rivals.items()}, 2
    )
    best = min(trial, key=trial.__getitem__)
    seconds = {"command line": 0.0, best: 0.0}
    for clip in clips:
        command = [
            "detect",
            clip,
            "--model",
            model,
            f"--size={SIZE}",
            "--classes",
            CLASSES,
            f"--frames={frames}",
        ]
        run = offramp_command(*command)
        seconds["command line"] += run.own_seconds()
        start = time.perf_counter()
        run_peer(rivals[best], clip, len(run.records), stride)
        seconds[best] += time.perf_counter() - start
    record.note("gated video, s", seconds)
    record.check_lead("gated video", seconds, "command line", [best], 2)
