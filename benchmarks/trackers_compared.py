"""Offramp's tracks of people beside other trackers', against true identities, by TrackEval.

Each video has its MOT boxes beside it. All sides run the same ONNX weights on OpenVINO, on all cores. A time
runs from opening the video to its last result, after a warm-up, and leaves out loading the model.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

os.environ.update(YOLO_OFFLINE="1", OPENVINO_TELEMETRY_OPTOUT="1", YOLO_VERBOSE="false")

import cv2
import numpy as np
import onnx
import openvino
import supervision
import trackers
import ultralytics
from common import CACHE, Targets, key_of
from trackeval.metrics import HOTA, Identity

import offramp

Tracks = tuple[np.ndarray, np.ndarray]  # One frame's boxes and ids.
CORES = len(os.sched_getaffinity(0))
NOBODY = np.empty((0, 4)), np.empty(0, int)


def for_ultralytics(model: Path) -> Path:
    folder = CACHE / f"{key_of(model.resolve())}_openvino_model"
    if not (folder / "metadata.yaml").exists():
        openvino.save_model(openvino.Core().read_model(model), folder / "model.xml", compress_to_fp16=False)
        metadata = {entry.key: entry.value for entry in onnx.load(model).metadata_props}
        lines = (f"{key}: {metadata[key]}\n" for key in ("task", "stride", "batch", "imgsz", "names", "args"))
        (folder / "metadata.yaml").write_text("".join(lines))
    return folder


def ours(model: offramp.Model, video: Path, **options: float) -> Iterator[Tracks]:
    for result in offramp.VideoDetector(model, classes="person", threads=CORES, **options).run(video):
        yield result.xyxy, result.track_id


def bytetrack(model: ultralytics.YOLO, video: Path, stride: int) -> Iterator[Tracks]:
    """Between its frames, the last boxes stay."""
    capture, last, number = cv2.VideoCapture(str(video)), NOBODY, 0
    while capture.grab():
        if number % stride == 0:
            (result,) = model.track(
                capture.retrieve()[1], persist=True, classes=[0], tracker="bytetrack.yaml"
            )
            last = (result.boxes.xyxy.numpy(), result.boxes.id.numpy()) if result.boxes.is_track else NOBODY
        number += 1
        yield last
    model.predictor.trackers[0].reset()


def packaged(model: ultralytics.YOLO, kind: type, video: Path) -> Iterator[Tracks]:
    capture = cv2.VideoCapture(str(video))
    tracker = kind(frame_rate=capture.get(cv2.CAP_PROP_FPS))
    while (frame := capture.read()[1]) is not None:
        found = supervision.Detections.from_ultralytics(model.predict(frame, conf=0.1, classes=[0])[0])
        found = tracker.update(found, frame if kind is trackers.BoTSORTTracker else None)
        yield found.xyxy[found.tracker_id >= 0], found.tracker_id[found.tracker_id >= 0]


def score(shown: list[Tracks], truth: dict[int, list[offramp.Detection]]) -> tuple[float, float, int]:
    """HOTA, IDF1 and the number of ids."""
    true = [
        (np.reshape([d.box for d in boxes], (-1, 4)), np.array([d.track_id for d in boxes], int))
        for boxes in truth.values()
    ]
    shown = [shown[frame] for frame in truth]
    data = {
        "similarity_scores": [supervision.box_iou_batch(a[0], b[0]) for a, b in zip(true, shown, strict=True)]
    }
    for side, frames in (("gt", true), ("tracker", shown)):
        known = np.unique(np.concatenate([ids for _, ids in frames]))
        data[f"{side}_ids"] = [np.searchsorted(known, ids) for _, ids in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(len(ids) for _, ids in frames)
    identity = Identity({"PRINT_CONFIG": False}).eval_sequence(data)
    return HOTA().eval_sequence(data)["HOTA"].mean(), identity["IDF1"], data["num_tracker_ids"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--moving", nargs="*", default=["mot16-11"], help="clips whose camera moves")
    parser.add_argument("--only", nargs="*", help="the start of each side's name; by default all")
    options = parser.parse_args()
    model, targets = offramp.open_model(options.model), Targets()
    tracking, plain = (ultralytics.YOLO(for_ultralytics(options.model), task="detect") for _ in range(2))
    sides: dict[str, Callable[[Path], Iterator[Tracks]]] = {
        "Offramp": partial(ours, model),
        "Offramp, no look-ahead": partial(ours, model, lookahead=0),
        "ByteTrack": partial(bytetrack, tracking, stride=1),
        **{f"ByteTrack, stride {stride}": partial(bytetrack, tracking, stride=stride) for stride in (2, 4)},
        "BoT-SORT": partial(packaged, plain, trackers.BoTSORTTracker),
        "C-BIoU": partial(packaged, plain, trackers.CBIoUTracker),
    }
    truths = {video: offramp.find_scenes(video)[0].read_truth() for video in options.videos}
    print("| HOTA, IDF1, ids, seconds |", " | ".join(video.stem for video in truths), "| Mean HOTA, IDF1 |")
    scores, seconds = {}, {}
    for name, side in sides.items():
        if options.only and not name.startswith(tuple(options.only)):
            continue
        list(side(min(truths, key=lambda video: len(truths[video]))))
        rows = []
        for video, truth in truths.items():
            start = time.perf_counter()
            shown = list(side(video))
            elapsed = time.perf_counter() - start
            rows.append((*score(shown, truth), elapsed))
        scores[name] = np.array(rows)[:, :2]
        seconds[name] = sum(
            row[3] for row, video in zip(rows, truths, strict=True) if video.stem not in options.moving
        )
        cells = ["{:.3f}, {:.3f}, {}, {:.1f}".format(*row) for row in rows]
        print(
            f"| {name} |", " | ".join(cells), "| {:.3f}, {:.3f} |".format(*scores[name].mean(0)), flush=True
        )
    if options.only:
        return
    lead, causal = (scores[name] - scores["ByteTrack"] for name in ("Offramp", "Offramp, no look-ahead"))
    targets.check("lead in mean HOTA and IDF1, the lower", lead.mean(0).min(), at_least=0)
    targets.check("lead on the worst sequence", lead.min(), at_least=-0.02)
    targets.check("speed on fixed cameras", seconds["ByteTrack"] / seconds["Offramp"], at_least=6)
    targets.check("no look-ahead: lead in mean HOTA", causal[:, 0].mean(), at_least=-0.02)
    targets.check(
        "no look-ahead: speed", seconds["ByteTrack"] / seconds["Offramp, no look-ahead"], at_least=4
    )
    targets.finish()


if __name__ == "__main__":
    main()
