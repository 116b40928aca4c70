"""DETR against transformers and pycocotools."""

import numpy as np
import pytest
import torch
from PIL import Image
from support import coco_average_precision, output_of
from transformers import DetrConfig, DetrForObjectDetection

import offramp


@pytest.fixture(scope="module")
def peer(detr_folder):
    return DetrForObjectDetection.from_pretrained(detr_folder).eval()


def assert_same_detections(model, peer, pixels):
    with torch.no_grad():
        theirs = peer(pixel_values=pixels)
    scores, classes = theirs.logits[0].softmax(1)[:, :-1].max(1)
    centres, extents = theirs.pred_boxes[0].chunk(2, 1)
    ours = model.detect(pixels)
    height, width = pixels.shape[2:]
    boxes = np.array([found.box for found in ours]) / [width, height, width, height]
    np.testing.assert_allclose(boxes, torch.cat([centres - extents / 2, centres + extents / 2], 1), atol=1e-3)
    np.testing.assert_allclose([found.score for found in ours], scores, atol=1e-3)
    assert [found.class_id for found in ours] == classes.tolist()


@pytest.mark.parametrize(
    ("engine", "size"), [("tuned", 480), ("tuned", 223), ("tuned", 33), ("reference", 160)]
)
def test_matches_transformers(detr, peer, walker_frames, engine, size):
    model = offramp.EarlyExitModel.load("detr_resnet50", engine=engine, precision="f32")
    assert_same_detections(model, peer, model.preprocess(walker_frames[0], size))


def test_loads_a_folder_that_transformers_saved(detr_folder, walker_frames, tmp_path):
    torch.manual_seed(0)
    config = DetrConfig.from_pretrained(
        detr_folder, id2label={0: "fox", 1: "hen"}, encoder_layers=2, decoder_layers=1
    )
    peer = DetrForObjectDetection.from_pretrained(
        detr_folder, config=config, ignore_mismatched_sizes=True
    ).eval()
    peer.save_pretrained(tmp_path)
    model = offramp.EarlyExitModel.load(tmp_path, precision="f32")
    assert model.labels == ["fox", "hen"]
    assert model.teem_stages == [0, 1, 2, 3], "the shipped exits fit its backbone"
    assert_same_detections(model, peer, model.preprocess(walker_frames[0], 128))


def test_a_pass_resumes_after_any_stage(detr, walker_frames):
    pixels = detr.preprocess(walker_frames[0], 128)
    whole, features = detr.detect(pixels), []
    for stage in range(detr.stage_count):
        features.append(detr.run_stage(stage, features[-1] if features else pixels))
        assert detr.detect(pixels, features) == whole


@pytest.mark.parametrize("size", [64, 256, 333])
def test_preprocessing_matches_pillow(detr, walker_frames, size):
    ours = detr.preprocess(walker_frames[0], size)[0].permute(1, 2, 0).numpy()
    theirs = Image.fromarray(walker_frames[0]).resize((size * 384 // 256, size), Image.Resampling.BILINEAR)
    levels = (ours * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406]) * 255
    np.testing.assert_allclose(levels, theirs, atol=1.01)  # Pillow rounds after each of its two passes.


def test_teem_follows_the_papers_equations(walker_frames):
    from safetensors.torch import load_file
    from support import ROOT
    from torch.nn import functional

    detr = offramp.EarlyExitModel.load("detr_resnet50", precision="f32")
    stored = load_file(ROOT / "models/detr_resnet50/exits.safetensors")
    current, reference = (detr.preprocess(walker_frames[index], 128) for index in (5, 0))
    for stage in detr.teem_stages:
        current, reference = detr.run_stage(stage, current), detr.run_stage(stage, reference)
        w = {
            name.split(".", 1)[1]: t.float()
            for name, t in stored.items()
            if name.startswith(f"teem{stage + 1}.")
        }
        both = torch.cat([current - reference, current], 1)
        attention = functional.conv2d(both, w["attention.weight"], w["attention.bias"], padding=1).sigmoid()
        maps = functional.conv2d(attention * current, w["conv.weight"], padding=1)
        norm = (w[f"norm.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        pooled = functional.batch_norm(maps, *norm).relu().amax((2, 3))
        expected = functional.linear(pooled, w["linear.weight"], w["linear.bias"])
        torch.testing.assert_close(detr.teem(stage, current, reference), expected, atol=1e-3, rtol=0)


def test_coco_average_precision(data):
    found = {
        record["file"]: [[*d["box"], d["score"], d["class_id"]] for d in record["detections"]]
        for record in output_of("detect", data / "coco/val2017", "--gate", "off", "--min-score", 0)
    }
    assert coco_average_precision(data, lambda path: found[path.name]) == pytest.approx(0.425, abs=0.01)
