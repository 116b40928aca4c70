"""Faster R-CNN and its operators against torchvision."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from random_faster_rcnn import random_faster_rcnn
from safetensors.torch import load_file, save_file
from support import PROGRAM, error_of, hub, output_of, records
from torchvision.models.detection.anchor_utils import AnchorGenerator

import offramp

FEW = {"rpn_post_nms_top_n_test": 100}


def talkative(detector):
    """Random heads give every class nearly the same score, whose order would then depend on rounding."""
    with torch.no_grad():
        detector.rpn.head.cls_logits.weight *= 20
        detector.rpn.head.bbox_pred.weight *= 5
        detector.roi_heads.box_predictor.cls_score.weight *= 20
    return detector


@pytest.fixture(scope="module")
def peer():
    return talkative(random_faster_rcnn(50, 5, **FEW))


def assert_same_detections(model, peer, frame, size):
    peer.transform.min_size = (size,)
    with torch.no_grad():
        (theirs,) = peer([torch.tensor(frame).permute(2, 0, 1) / 255])
    ours = offramp.VideoDetector(model, size=size, gate="off", min_score=0)(frame)
    assert len(ours.xyxy) == len(theirs["boxes"])
    for box, score, class_id in zip(
        *(theirs[name].numpy() for name in ("boxes", "scores", "labels")), strict=True
    ):
        same = (np.abs(ours.xyxy - box).max(1) < 0.1) & (np.abs(ours.confidence - score) < 1e-3)
        assert class_id in ours.class_id[same]
    return len(ours.xyxy)


@pytest.mark.parametrize("depth", [50, 101])
def test_matches_torchvision(walker_frames, tmp_path, depth):
    peer = talkative(random_faster_rcnn(depth, 5))
    save_file(peer.state_dict(), tmp_path / "model.safetensors")
    model = offramp.EarlyExitModel.load(tmp_path, precision="f32")
    for frame, size in [
        (walker_frames[0], 224),
        (walker_frames[5, :251, :133], 97),
        (walker_frames[9, :40], 33),
    ]:
        assert assert_same_detections(model, peer, frame, size) > 10

    with torch.no_grad():
        peer.roi_heads.box_predictor.cls_score.bias[0] = 50
    save_file(peer.state_dict(), tmp_path / "model.safetensors")
    assert (
        assert_same_detections(
            offramp.EarlyExitModel.load(tmp_path, precision="f32"), peer, np.zeros((64, 64, 3), np.uint8), 64
        )
        == 0
    )


def with_old_names(weights):
    return {
        re.sub(r"(_blocks\.\d|head\.conv)(\.0)+\.", r"\1.", name): tensor for name, tensor in weights.items()
    }


@pytest.mark.parametrize(
    "wrap",
    [
        lambda weights: {"model": with_old_names(weights), "epoch": 1},
        lambda weights: {"state_dict": {f"module.{name}": tensor for name, tensor in weights.items()}},
    ],
)
def test_checkpoints_as_users_have_them(peer, walker_frames, tmp_path, wrap):
    torch.save(wrap(peer.state_dict()), tmp_path / "mine.pth")
    model = offramp.EarlyExitModel.load(tmp_path / "mine.pth", proposals=100, precision="f32")
    assert model.labels == list("01234")
    assert assert_same_detections(model, peer, walker_frames[0], 96) > 10


def test_other_anchors_come_from_the_configuration(walker_frames, tmp_path):
    sizes, ratios = [[8 << level, 11 << level] for level in range(5)], [1, 3]
    peer = talkative(
        random_faster_rcnn(18, 3, rpn_anchor_generator=AnchorGenerator(sizes, [ratios] * 5), **FEW)
    )
    save_file(peer.state_dict(), tmp_path / "model.safetensors")
    with pytest.raises(offramp.ModelError, match=r"4 anchors.*anchor_sizes"):
        offramp.EarlyExitModel.load(tmp_path, precision="f32")
    (tmp_path / "config.json").write_text(
        json.dumps({"anchor_sizes": sizes, "aspect_ratios": ratios, "proposals": 100})
    )
    assert (
        assert_same_detections(
            offramp.EarlyExitModel.load(tmp_path, precision="f32"), peer, walker_frames[0], 96
        )
        > 10
    )


@pytest.mark.parametrize(
    ("name", "called"),
    [
        ("fasterrcnn_resnet50_fpn_v2", "version 2"),
        ("fasterrcnn_mobilenet_v3_large_fpn", "MobileNet"),
        ("maskrcnn_resnet50_fpn", "Mask R-CNN"),
    ],
)
def test_its_relatives_are_named(walkers, tmp_path, name, called):
    with torch.device("meta"):
        names = torchvision.models.get_model(name, weights_backbone=None).state_dict()
    save_file({name: torch.zeros(1) for name in names}, tmp_path / "model.safetensors")
    assert called in error_of("detect", walkers, "--model", tmp_path)


def test_the_shipped_exits_go_as_far_as_the_backbone_is_detrs(peer, detr_folder, walkers, tmp_path):
    weights = peer.state_dict()
    save_file(weights, tmp_path / "model.safetensors")
    words = ("detect", walkers, "--model", tmp_path, "--size", 64, "--proposals", 10, "--frames", 3)
    assert f"offramp train gate VIDEO... --model {tmp_path}" in error_of(*words, "--gate", "teem")
    assert "teem0" in [r["exit"] for r in output_of(*words, "--agreement", 0.5)]

    for name, tensor in load_file(detr_folder / "model.safetensors").items():
        if (
            early := re.search(r"conv_encoder\.model\.((conv1|bn1|layer1)\..*)", name)
        ) and tensor.is_floating_point():
            weights[f"backbone.body.{early[1]}"] = tensor
    save_file(weights, tmp_path / "model.safetensors")
    model = offramp.EarlyExitModel.load(tmp_path, proposals=10, precision="f32")
    assert model.exit_names == ["teem1"]
    still = [np.zeros((70, 90, 3), np.uint8)] * 2
    assert [r.exit for r in offramp.VideoDetector(model, size=70, gate="teem").run(still)] == [
        "full",
        "teem1",
    ]


def test_the_coco_checkpoint_by_name(detr_folder, walker_frames, tmp_path):
    """From a stand-in on loopback, through a copy of the program whose catalogue points there."""
    peer = talkative(random_faster_rcnn(50, 91, min_size=96, **FEW))
    peer.roi_heads.box_predictor.cls_score.weight.data *= 5
    for module in peer.modules():
        if isinstance(module, torchvision.ops.FrozenBatchNorm2d):
            module.eps = 0
            module.running_var *= 1e-4
            module.weight *= 1e-2
    torch.save(with_old_names(peer.state_dict()), tmp_path / "served", _use_new_zipfile_serialization=False)
    served = {
        "config.json": (detr_folder / "config.json").read_bytes(),
        "weights": (tmp_path / "served").read_bytes(),
    }
    for part in (
        "bin/offramp",
        "lib/libofframp.so",
        "share/offramp/models/teem0/gate.safetensors",
        "share/offramp/models/catalogue.json",
    ):
        (tmp_path / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(sys.prefix, part), tmp_path / part)
    catalogue = json.loads((tmp_path / part).read_text())
    entry = catalogue["models"]["faster_rcnn_resnet50"]
    stored = entry["files"][entry["weights"]]
    assert stored["url"] == torchvision.models.detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url
    assert stored["url"].endswith(f"-{stored['sha256']}.pth")
    Image.fromarray(walker_frames[0]).save(tmp_path / "frame.png")

    with hub(lambda name: (200, len(served[name]), served[name])) as url:
        stored.update(url=f"{url}/weights", sha256=hashlib.sha256(served["weights"]).hexdigest()[:8])
        (tmp_path / part).write_text(json.dumps(catalogue))
        words = [
            tmp_path / "bin" / PROGRAM.name,
            "detect",
            tmp_path / "frame.png",
            "--size=96",
            "--proposals=100",
            "--min-score=0",
            "--model",
        ]
        env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path / "cache"}
        by_name = subprocess.check_output([*words, "faster_rcnn_resnet50"], env=env)
        by_file = subprocess.check_output(
            [*words, (tmp_path / "served").rename(tmp_path / entry["weights"])], env=env
        )
    assert by_file == by_name
    with torch.no_grad():
        (theirs,) = peer([torch.tensor(walker_frames[0]).permute(2, 0, 1) / 255])
    best = records(by_name)[0]["detections"][0]
    assert best["score"] == pytest.approx(theirs["scores"][0].item(), abs=1e-3)
    assert best["label"] == json.loads(served["config.json"])["id2label"][str(theirs["labels"][0].item())]


def random_boxes(count, extent):
    corners = torch.rand(count, 2) * extent * 1.2 - extent * 0.1
    return torch.cat([corners, corners + torch.rand(count, 2).square() * extent], 1)


@pytest.mark.parametrize("seed", range(20))
def test_nms_matches_torchvision(seed):
    torch.manual_seed(seed)
    count, threshold = [0, 1, 30, 500][seed % 4], [0, 0.3, 0.5, 0.7, 1][seed % 5]
    boxes, scores = random_boxes(count, 40).round(decimals=seed % 2), torch.rand(count).round(decimals=2)
    assert (
        offramp.nms(boxes, scores, threshold).tolist()
        == torchvision.ops.nms(boxes, scores, threshold).tolist()
    )


@pytest.mark.parametrize("seed", range(24))
def test_roi_align_matches_torchvision(seed):
    torch.manual_seed(seed)
    height, width, channels, size = torch.randint(1, 20, (4,)).tolist()
    maps, boxes = torch.randn(1, channels, height, width), random_boxes(seed % 8 * 3, 4 * max(height, width))
    samples, aligned = seed % 3, seed % 2 == 0
    ours = offramp.roi_align(maps, boxes, size, scale=0.25, samples=samples, aligned=aligned)
    torch.testing.assert_close(
        ours, torchvision.ops.roi_align(maps, [boxes], size, 0.25, samples, aligned), atol=1e-4, rtol=0
    )
