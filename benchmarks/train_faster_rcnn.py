"""Trains a torchvision Faster R-CNN's pyramid and heads on DETR's frozen backbone.

The boxes are DETR's own (model-labelled). The result is a model folder with real detections, for machines
that cannot download torchvision's COCO checkpoint.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from common import CACHE, CLASSES
from safetensors.torch import save_file
from torchvision.models import resnet50
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FrozenBatchNorm2d
from transformers import DetrForObjectDetection

import offramp

SIZE = 224
LABELS = ["background", *CLASSES.split(",")]
Example = tuple[Any, torch.Tensor, torch.Tensor]  # Pixels, boxes from 0 to 1, and class ids.


def label(video: Path, count: int) -> Iterator[Example]:
    detector = offramp.VideoDetector(size=320, gate="off", classes=LABELS[1:], min_score=0.8)
    capture = cv2.VideoCapture(str(video))
    wanted = np.linspace(0, capture.get(cv2.CAP_PROP_FRAME_COUNT) - 1, count).astype(int)
    for number in range(wanted[-1] + 1):
        found, frame = capture.read()
        if found and number in wanted:
            result = detector(frame, format="bgr")
            class_ids = torch.tensor([LABELS.index(d.label) for d in result.detections], dtype=torch.int64)
            yield frame, torch.tensor(result.xyxy) / torch.tensor(result.size * 2), class_ids


def make_detector(channels: int) -> Any:
    body = resnet50(norm_layer=FrozenBatchNorm2d).requires_grad_(False)
    detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").state_dict()
    by_name = {name.split(".model.", 1)[1]: tensor for name, tensor in detr.items() if ".backbone." in name}
    body.load_state_dict({**by_name, "fc.weight": body.fc.weight, "fc.bias": body.fc.bias})
    stages = {f"layer{stage + 1}": str(stage) for stage in range(4)}
    backbone = BackboneWithFPN(body, stages, [256, 512, 1024, 2048], channels)
    few = {"rpn_pre_nms_top_n_train": 300, "rpn_post_nms_top_n_train": 300, "box_batch_size_per_image": 64}
    return FasterRCNN(backbone, len(LABELS), **few)


def loss_of(detector: Any, detr: offramp.EarlyExitModel, example: Example) -> torch.Tensor:
    frame, boxes, class_ids = example
    pixels = detr.preprocess(frame, random.randint(SIZE - 32, SIZE), format="bgr")
    if random.random() < 0.5:
        pixels, boxes = (
            pixels.flip(3),
            torch.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], 1),
        )
    height, width = pixels.shape[2:]
    maps = [torch.nn.functional.pad(pixels, (0, -width % 32, 0, -height % 32))]
    for stage in range(4):  # The same weights as the frozen body, in half the time.
        maps.append(detr.run_stage(stage, maps[-1]))
    levels = detector.backbone.fpn({str(stage): features for stage, features in enumerate(maps[1:])})
    targets = [{"boxes": boxes * torch.tensor([width, height] * 2), "labels": class_ids}]
    proposals, proposal_losses = detector.rpn(ImageList(maps[0], [(height, width)]), levels, targets)
    _, box_losses = detector.roi_heads(levels, proposals, [(height, width)], targets)
    return torch.stack([*proposal_losses.values(), *box_losses.values()]).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, default=CACHE / "faster-rcnn")
    parser.add_argument("--frames", type=int, default=100, help="of each video")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--channels", type=int, default=256, help="of the pyramid")
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    examples = [example for video in options.videos for example in label(video, options.frames)]
    examples = [example for example in examples if len(example[1]) or random.random() < 0.2]
    detector, detr = make_detector(options.channels).train(), offramp.EarlyExitModel.load("detr_resnet50")
    optimiser = torch.optim.AdamW([p for p in detector.parameters() if p.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-4, options.steps, pct_start=0.1)
    losses = []
    for step in range(1, options.steps + 1):
        optimiser.zero_grad()
        loss = loss_of(detector, detr, random.choice(examples))
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 200 == 0:
            print(f"step {step}: loss {np.mean(losses[-200:]):.3f}", flush=True)
    options.output.mkdir(parents=True, exist_ok=True)
    save_file(
        {name: t.contiguous() for name, t in detector.state_dict().items()},
        options.output / "model.safetensors",
    )
    (options.output / "config.json").write_text(
        json.dumps(
            {"label_names": LABELS, "proposals": 100, "trained_on": [video.name for video in options.videos]}
        )
    )


if __name__ == "__main__":
    main()
