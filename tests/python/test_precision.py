import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from support import ROOT, error_of, iou, output_of, run

import offramp

load = offramp.EarlyExitModel.load


@pytest.fixture(scope="module")
def photos(data):
    """None of these was used for calibration."""
    rows = (data / "imagenet-like/labels.csv").read_text().splitlines()[-48:]
    return [data / "imagenet-like/images" / row.split(",")[0] for row in rows]


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "mine.pth"
    torch.save(timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).state_dict(), path)
    return path


@pytest.mark.parametrize(
    ("name", "peer"), [("mobilenet_v2", "mobilenetv2_100.ra_in1k"), ("resnet18", "resnet18.a1_in1k")]
)
def test_each_precision_stays_near_timm(name, peer, photos):
    pixels = torch.cat([load(name).preprocess(file) for file in photos[:8]])
    with torch.inference_mode():
        exact = timm.create_model(peer, pretrained=True).eval()(pixels)
    errors = {}
    for precision in ("f32", "int16", "bf16", "int8"):
        model = load(name, precision=precision)
        assert model.precision == precision
        errors[precision] = float((model.classify(pixels) - exact).norm() / (exact - exact.mean()).norm())
    assert errors["f32"] < 1e-5 < errors["int16"] < 3e-3
    assert errors["int16"] < errors["bf16"] < 0.06
    assert errors["int16"] < errors["int8"] < 0.12


def test_auto_gives_the_labels_of_f32(photos):
    auto, exact = (output_of("classify", *photos, "--exit=off", f"--precision={p}") for p in ("auto", "f32"))
    assert [record["class_id"] for record in auto] == [record["class_id"] for record in exact]
    slack = 0.08 if load("mobilenet_v2").precision == "int8" else 3e-3
    np.testing.assert_allclose([r["confidence"] for r in auto], [r["confidence"] for r in exact], atol=slack)


def test_auto_takes_int8_only_with_vnni():
    usual = {"AVX3_DL": "int8", "AVX3": "int16", "AVX2": "int16", "SSE4": "int16"}
    for name in ("mobilenet_v2", "resnet18", "mobilenet_v2-caltech101"):
        assert load(name).precision == usual.get(offramp.instruction_sets()[0], "f32")


@pytest.mark.parametrize(("precision", "overlap"), [("int16", 0.98), ("int8", 0.7)])
def test_detr_finds_the_people_that_f32_finds(precision, overlap, walker_frames):
    narrow, exact = (
        offramp.VideoDetector(load("detr_resnet50", precision=p), size=256, gate="off")(walker_frames[0])
        for p in (precision, "f32")
    )
    sure = exact.xyxy[(exact.confidence > 0.97) & (exact.class_id == 1)]
    assert len(sure) >= 3
    assert iou(sure, narrow.xyxy).max(1).min() > overlap


def test_every_catalogue_model_with_public_weights_ships_a_calibration():
    for name in set(offramp.EarlyExitModel.catalogue()) - {"faster_rcnn_resnet50"}:
        assert (ROOT / "models" / name / "calibration.safetensors").exists()


def test_an_uncalibrated_model_never_runs_in_int8(own_model, photos):
    assert load(own_model).precision != "int8"
    assert load(own_model, precision="int16").precision_agreement is None
    assert "offramp train calibration" in error_of(
        "classify", photos[0], "--model", own_model, "--precision=int8"
    )


def test_calibration_makes_a_folder_that_runs_in_int8(own_model, photos, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.warns(RuntimeWarning, match="broken.jpg"):
        agreement = offramp.calibrate(own_model, [tmp_path / "broken.jpg", *photos[:12]], tmp_path / "out")
    assert set(agreement) == {"int16", "int8", "bf16"}
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    narrow = load(moved, precision="int8")
    assert narrow.precision_agreement == agreement["int8"]
    assert load(moved).precision != "int8"  # Twelve samples show too little.
    answers = [offramp.Classifier(model, exit="off").batch(photos[12:]) for model in (narrow, own_model)]
    assert np.mean([a.class_id == b.class_id for a, b in zip(*answers, strict=True)]) > 0.9


def test_calibration_keeps_what_options_said_of_a_bare_checkpoint(photos, tmp_path):
    torch.save(timm.create_model("resnet18", num_classes=2).state_dict(), tmp_path / "mine.pth")
    (tmp_path / "names.txt").write_text("cat\ndog\n")
    model = load(tmp_path / "mine.pth", preprocessing="torchvision", class_names=tmp_path / "names.txt")
    offramp.calibrate(model, photos[:2], tmp_path / "out")
    offramp.calibrate(tmp_path / "out", photos[:2], tmp_path / "out")
    assert load(tmp_path / "out").labels == ["cat", "dog"]
    assert load(tmp_path / "out").preprocess(photos[0]).equal(model.preprocess(photos[0]))


def test_calibration_keeps_the_exits_and_no_other_folders(photos, tmp_path):
    name = "mobilenet_v2-caltech101"
    offramp.calibrate(name, photos[:2], tmp_path)
    assert (load(tmp_path).exit_names, load(tmp_path).labels) == (load(name).exit_names, load(name).labels)
    with pytest.raises(offramp.InputError, match="exits of its own"):
        offramp.calibrate("mobilenet_v2", photos[:2], tmp_path)
    with pytest.raises(offramp.InputError, match="another model"):
        offramp.calibrate("resnet18", photos[:2], tmp_path)
    offramp.calibrate(tmp_path, photos[:3], tmp_path)


def test_a_calibration_of_other_weights_is_refused(cached_models, tmp_path):
    load("mobilenet_v2")
    shutil.copytree(cached_models / "mobilenet_v2", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "models/resnet18/calibration.safetensors", tmp_path)
    with pytest.raises(offramp.ModelError, match="other weights"):
        load(tmp_path)


def test_precision_and_exits_spend_one_budget(photos):
    model = load("mobilenet_v2", precision="int8")
    pictures = [np.asarray(Image.open(file)) for file in photos] * 4

    def early_share(agreement):
        results = offramp.Classifier(model, offramp.AgreementPolicy(agreement)).batch(pictures)
        return np.mean([result.exit != "full" for result in results])

    assert early_share(model.precision_agreement) == 0
    assert early_share(model.precision_agreement - 0.05) > 0.2
    assert "leaves nothing" in run("classify", photos[0], "--precision=int8", "--agreement=0.999").stderr


def test_info_says_what_will_run():
    assert f"precision: {load('mobilenet_v2').precision}" in run("info", "--model=mobilenet_v2").stdout
    assert (
        "precision: bf16, with an agreement of 0.99"
        in run("info", "--model=mobilenet_v2", "--precision=bf16").stdout
    )
    assert "does not run f16" in error_of("info", "--model=mobilenet_v2", "--precision=f16")


def test_cuda_gives_the_cpus_labels_or_says_why_it_cannot(photos):
    words = ["classify", *photos[:8], "--exit=off"]
    if torch.cuda.is_available():
        assert [r["label"] for r in output_of(*words, "--device=cuda")] == [
            r["label"] for r in output_of(*words)
        ]
    else:
        assert "the device cuda" in error_of(*words, "--device=cuda")


def test_auto_leaves_int8_for_a_strict_agreement(photos):
    def confidences(model):
        return [
            r.confidence for r in offramp.Classifier(model, offramp.AgreementPolicy(0.999)).batch(photos[:3])
        ]

    assert confidences("resnet18") == pytest.approx(confidences(load("resnet18", precision="f32")), abs=3e-3)
    assert confidences("resnet18") != pytest.approx(confidences(load("resnet18", precision="int8")), abs=3e-3)
