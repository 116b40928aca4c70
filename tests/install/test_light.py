"""A build without LibTorch. `check-light` installs one, and runs these in its environment."""

import json
import os
import subprocess
import sys
from importlib import util
from pathlib import Path

import pytest

import offramp

CLIP = "/usr/share/doc/opencv-doc/examples/data/vtest.avi"


@pytest.fixture
def model():
    path = Path(os.environ.get("OFFRAMP_TEST_DATA", "/nonexistent"), "models/yolo11n-dynamic.onnx")
    if not path.exists():
        (pytest.fail if os.environ.get("OFFRAMP_TEST_NO_SKIPS") else pytest.skip)("no public data")
    return path


def run(*words):
    return subprocess.run(
        [Path(sys.executable).parent / "offramp", *map(str, words)], capture_output=True, text=True
    )


def test_no_torch_is_installed_and_openvinos_python_is_not_imported(model):
    offramp.open_model(model)
    assert util.find_spec("torch") is None
    assert not {"openvino", "openvino_telemetry"} & set(sys.modules)
    loaded = {
        line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libopenvino" in line
    }
    assert loaded
    assert all(path.startswith(sys.prefix) for path in loaded)


def test_it_tracks_from_the_command_line_and_from_python(model, tmp_path):
    words = "detect", CLIP, "--model", model, "--classes", "person", "--frames", 20
    done = run(*words, "-o", "-", "-o", tmp_path / "annotated.mp4")
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(lines[0]["detections"]) >= 3
    assert sum(line["exit"] == "teem0" for line in lines) >= 5
    results = list(offramp.VideoDetector(model, classes="person").run(CLIP, frames=20))
    assert [json.loads(result.to_json(CLIP)) for result in results] == lines
    assert results[-1].annotated().shape == offramp.read_frame(tmp_path / "annotated.mp4", 19).shape


def test_it_watches_compares_and_trains(model, tmp_path):
    detector = offramp.VideoDetector(model, size=192)
    assert len(list(detector.watch([CLIP, CLIP], frames=3))) == 6
    assert offramp.compare(detector, CLIP, frames=12).lead > 0
    offramp.train_gate(detector, CLIP, tmp_path / "mine", consecutive_frames=12)
    assert next(offramp.VideoDetector(tmp_path / "mine").run(CLIP)).detections


def test_policies_need_no_model():
    assert offramp.replay(offramp.UCB1(0.1), offramp.Trace([[0.3, 0.9], [0.8, 0.85]]), rounds=100).regret > 0


def test_without_a_model_it_says_how_to_get_one():
    done = run("detect", CLIP)
    assert done.returncode == 1
    assert "`yolo export model=yolo11n.pt format=onnx dynamic=True`" in done.stderr
    with pytest.raises(offramp.ModelError, match="pip install ultralytics"):
        offramp.VideoDetector()


def test_asked_for_what_it_lacks_it_says_how_to_get_it(model, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    for words in (
        ["classify", CLIP],
        ["serve", "--model", model],
        ["detect", CLIP, "--model", tmp_path],
        ["detect", CLIP, "--model", "facebook/detr-resnet-50"],
        ["explain", CLIP, "--frame", 1, "-o", tmp_path, "--model", model],
        ["train", "exits", tmp_path, "-o", tmp_path],
        ["train", "calibration", CLIP, "-o", tmp_path, "--model", model],
        ["info", "--device", "cuda"],
    ):
        done = run(*words)
        assert done.returncode == 1
        (line,) = done.stderr.splitlines()
        assert "without OFFRAMP_TORCH=OFF" in line
    for call in (
        offramp.Classifier,
        offramp.Server,
        offramp.roi_align,
        lambda: offramp.EarlyExitModel.load("resnet18"),
    ):
        with pytest.raises(offramp.ModelError, match="without OFFRAMP_TORCH=OFF"):
            call()
