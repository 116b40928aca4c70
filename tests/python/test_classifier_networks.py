"""The classifiers against timm and torchvision, and checkpoints as users save them."""

import argparse
import json
import os
import random

import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file, save_file

import offramp

TIMM_NAMES = {
    "mobilenet_v2": "mobilenetv2_100.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
}


def assert_same_logits(model, peer, pixels):
    with torch.no_grad():
        torch.testing.assert_close(model.classify(pixels), peer.eval()(pixels), atol=1e-4, rtol=0)


def randomised(peer):
    """Fresh batch norms are the identity, which would hide a mistake in folding them."""
    torch.manual_seed(0)
    peer.train()(torch.randn(4, 3, 64, 64))
    return peer.eval()


@pytest.mark.parametrize("name", TIMM_NAMES)
def test_matches_timm(cached_models, walker_frames, name):
    model = offramp.EarlyExitModel.load(name, precision="f32")
    peer = timm.create_model(TIMM_NAMES[name])
    peer.load_state_dict(load_file(cached_models / name / "model.safetensors"))
    pictures = [Image.fromarray(walker_frames[0]), Image.fromarray(walker_frames[9, :201, 100:233])]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(peer))
    pixels = torch.stack([transform(picture) for picture in pictures])
    assert_same_logits(model, peer, pixels)
    assert_same_logits(model, peer, pixels[:1, :, :97, :131])
    assert_same_logits(offramp.EarlyExitModel.load(name, engine="reference"), peer, pixels)
    ours = torch.cat([model.preprocess(picture) for picture in pictures])
    assert (ours - pixels).abs().mean() < 0.006, "Pillow rounds to whole levels, which are 0.017 apart"
    assert model.labels[281] == "tabby"


@pytest.mark.parametrize(
    ("make", "preprocessing"),
    [("mobilenet_v2", ""), ("resnet18", "torchvision"), ("resnet50", "torchvision")],
)
def test_matches_torchvision(tmp_path, walker_frames, make, preprocessing):
    peer = randomised(torchvision.models.get_model(make, num_classes=7))
    torch.save(peer.state_dict(), tmp_path / "mine.pth")
    model = offramp.EarlyExitModel.load(tmp_path / "mine.pth", preprocessing=preprocessing, precision="f32")
    pixels = torchvision.models.ResNet18_Weights.DEFAULT.transforms()(Image.fromarray(walker_frames[0]))[None]
    assert_same_logits(model, peer, pixels)
    assert (model.preprocess(walker_frames[0]) - pixels).abs().mean() < 0.006
    assert model.labels == list("0123456")


@pytest.fixture(scope="module")
def small():
    return randomised(torchvision.models.mobilenet_v2(num_classes=3, width_mult=0.25))


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda weights: {
            "model": weights,
            "epoch": 3,
            "lr": 0.1,
            "args": argparse.Namespace(x={1}),
            "trap": Trap(),
        },
        lambda weights: {
            "state_dict": {f"module.{name}": t for name, t in weights.items()},
            "best": torch.ones(1),
        },
        lambda weights: {f"_orig_mod.{name}": torch.nn.Parameter(t.double()) for name, t in weights.items()},
        lambda weights: {
            n: t.contiguous(memory_format=torch.channels_last) if t.dim() == 4 else t
            for n, t in weights.items()
        },
    ],
)
def test_checkpoints_load_without_running_code(small, tmp_path, monkeypatch, wrap, zipped):
    monkeypatch.chdir(tmp_path)
    torch.save(
        wrap(small.state_dict()),
        "mine.pt",
        _use_new_zipfile_serialization=zipped,
        pickle_protocol=4 if zipped else 2,
    )
    assert_same_logits(
        offramp.EarlyExitModel.load("mine.pt", precision="f32"), small, torch.randn(1, 3, 64, 64)
    )
    assert os.listdir() == ["mine.pt"]


@pytest.mark.parametrize("zipped", [True, False])
def test_damaged_checkpoints_load_or_are_refused(small, tmp_path, zipped):
    path = tmp_path / "mine.pth"
    torch.save(small.state_dict(), path, _use_new_zipfile_serialization=zipped)
    whole, chance, refusals = path.read_bytes(), random.Random(0), 0
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[chance.randrange(30000)] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            offramp.EarlyExitModel.load(path)
        except offramp.ModelError:
            refusals += 1
    assert refusals > 30
    for length in (1, 10, 1000, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(offramp.ModelError, match=r"mine\.pth"):
            offramp.EarlyExitModel.load(path)


def test_what_a_checkpoint_does_not_say_is_asked_for(small, tmp_path):
    path = tmp_path / "mine.pth"
    for saved, cause in [
        (torchvision.models.resnet18().state_dict(), "--preprocessing timm"),
        (small, r"torch.save\(model.state_dict\(\)"),
        (torchvision.models.squeezenet1_1().state_dict(), "does not support"),
    ]:
        torch.save(saved, path)
        with pytest.raises(offramp.ModelError, match=cause):
            offramp.EarlyExitModel.load(path)
    torch.save(timm.create_model("seresnet18").state_dict(), path)
    with pytest.raises(offramp.ModelError, match=r"se\.fc1\.bias belongs to a layer"):
        offramp.EarlyExitModel.load(path, preprocessing="timm")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("names.txt", "\ufeffcat\r\nhot dog, plain \r\nñu\r\n\r\n"),
        ("names.json", json.dumps(["cat", "hot dog, plain", "ñu"])),
    ],
)
def test_class_names_from_a_file(small, tmp_path, name, text):
    save_file(small.state_dict(), tmp_path / "model.safetensors")
    (tmp_path / name).write_bytes(text.encode())
    assert offramp.EarlyExitModel.load(tmp_path, class_names=tmp_path / name).labels == [
        "cat",
        "hot dog, plain",
        "ñu",
    ]
    with pytest.raises(offramp.ModelError, match="names 3 classes, but the weights have 1000"):
        offramp.EarlyExitModel.load("mobilenet_v2", class_names=tmp_path / name)


def test_each_kind_of_model_refuses_the_others_job(detr):
    with pytest.raises(offramp.ModelError, match="needs a classifier"):
        offramp.Classifier(detr)
    with pytest.raises(offramp.ModelError, match="needs a detector"):
        offramp.VideoDetector("mobilenet_v2")
