"""Scores detections against a scene's true boxes."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import box_iou

import offramp

Frames = list[list[offramp.Detection]]


def boxes_of(detections: Sequence[offramp.Detection]) -> torch.Tensor:
    return torch.tensor([found.box for found in detections]).reshape(-1, 4)


def without_still_objects(frames: Frames, every_frame: Frames) -> Frames:
    """Masks have no box for what never moves, so a box that stays in nine frames of ten is left out."""
    samples = [boxes_of(frame) for frame in every_frame[:: max(1, len(every_frame) // 20)]]

    def moves(found: offramp.Detection) -> bool:
        return sum(bool((box_iou(boxes_of([found]), sample) > 0.7).any()) for sample in samples) < 0.9 * len(
            samples
        )

    return [list(filter(moves, frame)) for frame in frames]


def score(frames: Frames, truth: Frames) -> tuple[float, float]:
    """mAP over IoU 0.35 to 0.75, without classes; and the mean IoU of the true boxes that were found."""

    def coco(boxes: Frames) -> Any:
        rows = [
            (image, d.score, d.box[0], d.box[1], d.box[2] - d.box[0], d.box[3] - d.box[1])
            for image, frame in enumerate(boxes)
            for d in frame
        ]
        data = COCO()
        data.dataset = {
            "images": [{"id": image} for image in range(len(boxes))],
            "categories": [{"id": 1}],
            "annotations": [
                {
                    "id": n,
                    "image_id": image,
                    "category_id": 1,
                    "score": sure,
                    "bbox": box,
                    "area": box[2] * box[3],
                    "iscrowd": 0,
                }
                for n, (image, sure, *box) in enumerate(rows, 1)
            ],
        }
        data.createIndex()
        return data

    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(coco(truth), coco(frames), "bbox")
        evaluation.params.iouThrs = np.linspace(0.35, 0.75, 9)
        evaluation.evaluate()
        evaluation.accumulate()
    best = torch.cat(
        [box_iou(boxes_of(a), boxes_of(b)).amax(1) for a, b in zip(truth, frames, strict=True) if a and b]
        or [torch.zeros(0)]
    )
    return float(evaluation.eval["precision"][:, :, 0, 0, -1].mean()), float(best[best >= 0.35].mean())


def score_scene(
    frames: Frames, every_frame: Frames, truth: dict[int, list[offramp.Detection]]
) -> tuple[float, float]:
    """The same, over the frames that `truth` covers."""
    covered = [frames[number] for number in truth]
    if all(found.track_id is None for boxes in truth.values() for found in boxes):
        covered = without_still_objects(covered, every_frame)
    return score(covered, list(truth.values()))
