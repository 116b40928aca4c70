import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from support import error_of, output_of, run
from torch.nn import functional

import offramp


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    for name in ("ellipse", "line", "rectangle"):
        (folder / name).mkdir()
        for number in range(20):
            image = Image.new("RGB", (96, 80), tuple(rng.integers(0, 100, 3)))
            corners = [*rng.integers(10, 25, 2), *rng.integers(55, 70, 2)]
            getattr(ImageDraw.Draw(image), name)(corners, tuple(rng.integers(150, 255, 3)), width=4)
            image.save(folder / name / f"{number}.png")
    (folder / "line/broken.jpg").write_text("not a picture")
    return folder


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    done = run("train", "exits", shapes, "-o", folder)
    assert done.returncode == 0, done.stderr
    assert "broken.jpg" in done.stderr
    return folder


def test_learns_a_folders_classes(shapes, trained):
    report = json.loads((trained / "report.json").read_text())
    assert (report["trained_on"], len(report["held_out"])) == (48, 12)
    assert report["whole_accuracy"] > 0.9
    results = output_of("classify", *report["held_out"], "--model", trained, "--threshold", 0, cwd=shapes)
    assert np.mean([r["file"].startswith(r["label"]) for r in results]) > 0.8
    assert "full" not in {r["exit"] for r in results}


def test_without_labels_a_trained_head_is_kept(shapes, trained, tmp_path):
    with pytest.warns(RuntimeWarning):
        report = offramp.train_exits(
            trained, shapes, tmp_path, ignore_labels=True, exits=["glance64", "branch7"]
        )
    assert report.accuracy is None
    before, after = offramp.EarlyExitModel.load(trained), offramp.EarlyExitModel.load(tmp_path)
    assert (after.labels, after.exit_names) == (before.labels, ["glance64", "branch7"])
    logits = torch.stack([after.exit_logits(shapes / file) for file in report.held_out])
    torch.testing.assert_close(logits[0, -1], before.exit_logits(shapes / report.held_out[0])[-1])
    assert (logits.argmax(2) == logits.argmax(2)[:, -1:]).float().mean() > 0.8


@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet18"])
def test_a_flat_folder_keeps_the_models_classes(shapes, tmp_path, name):
    offramp.train_exits(name, shapes / "ellipse", tmp_path)
    stock, model = (offramp.EarlyExitModel.load(which, precision="f32") for which in (name, tmp_path))
    assert model.labels == stock.labels
    picture = shapes / "line/0.png"
    torch.testing.assert_close(model.exit_logits(picture)[-1], stock.exit_logits(picture)[-1])


def test_joint_training_with_the_papers_branch(shapes, cached_models, tmp_path):
    with pytest.warns(RuntimeWarning):
        report = offramp.train_exits("mobilenet_v2", shapes, tmp_path, joint=True, epochs=1)
    assert report.whole_accuracy > 0.9
    old, new = (
        load_file(cached_models / "mobilenet_v2/model.safetensors"),
        load_file(tmp_path / "model.safetensors"),
    )
    assert not torch.equal(old["conv_stem.weight"], new["conv_stem.weight"])

    model = offramp.EarlyExitModel.load(tmp_path)
    assert model.exit_names == ["paper"]
    maps = model.preprocess(shapes / "line/0.png")
    for stage in range(11):
        maps = model.run_stage(stage, maps)
    assert maps.shape == (1, 96, 14, 14)
    w = {name: tensor.float() for name, tensor in load_file(tmp_path / "exits.safetensors").items()}
    norm = (w[f"paper.norm.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
    expected = functional.linear(
        functional.batch_norm(maps, *norm).mean((2, 3)), w["paper.linear.weight"], w["paper.linear.bias"]
    )
    ours = model.exit_logits(shapes / "line/0.png")[:1]
    torch.testing.assert_close(
        functional.normalize(ours), functional.normalize(expected), atol=1e-4, rtol=0
    )  # Up to a temperature.


def test_unclear_folders_are_refused(shapes, tmp_path):
    def error_with(*files, options=()):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).symlink_to(shapes / "line/0.png")
        return error_of("train", "exits", folder, "-o", tmp_path / "out", *options)

    assert "too few" in error_with("a/1.png", "b/1.png")
    assert "splits, not classes" in error_with("train/a/1.png", "val/a/1.png")
    assert "beside them" in error_with("a/1.png", "b/1.png", "1.png")
    assert "no exit 'glance7'" in error_with("a/1.png", options=["--exits", "glance7"])
    assert "needs labels" in error_with(*(f"{n}.png" for n in range(20)), options=["--joint"])


def test_another_trained_model_is_not_overwritten(trained, walkers):
    assert "holds another model" in error_of("train", "gate", walkers, "-o", trained)
