import itertools
import os
from pathlib import Path

import pytest
from exports import EXPORTS
from stage import Clip
from support import CLIP, ffmpeg, frames_of

import offramp


def pytest_configure():
    """The hub's client overflows on a timeout of more than 24 days."""
    if seconds := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
        os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(seconds), 2_000_000))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("OFFRAMP_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("OFFRAMP_TEST_NO_SKIPS") else pytest.skip
        stop("OFFRAMP_TEST_DATA does not name the folder of public data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def quiet_peers(tmp_path_factory):
    """Ultralytics and OpenVINO's Python tools would report usage, and the first writes its settings."""
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(tmp_path_factory.mktemp("ultralytics")),
        OPENVINO_TELEMETRY_OPTOUT="1",
    )


@pytest.fixture(scope="session")
def tiny_yolo(quiet_peers, tmp_path_factory):
    """A dynamic YOLO11 of random weights, for `exports.picture()`."""
    return EXPORTS["yolo11_dynamic"](tmp_path_factory.mktemp("yolo"))


@pytest.fixture(scope="session")
def yolo11n(data):
    return data / "models/yolo11n-dynamic.onnx"


@pytest.fixture(scope="session")
def detr():
    return offramp.EarlyExitModel.load("detr_resnet50")


@pytest.fixture(scope="session")
def cached_models():
    caches = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return Path(os.environ.get("OFFRAMP_CACHE", caches / "offramp"), "models")


@pytest.fixture(scope="session")
def detr_folder(detr, cached_models):
    return cached_models / detr.name


@pytest.fixture(scope="session")
def walkers(tmp_path_factory):
    """Twelve frames of three people walking, 384x256 at 10 frames/s."""
    path = tmp_path_factory.mktemp("clips") / "walkers.mp4"
    ffmpeg("-i", CLIP, "-frames:v", 12, "-vf", "crop=510:340:220:80,scale=384:256,setsar=1", "-crf", 12, path)
    return path


@pytest.fixture(scope="session")
def walker_frames(walkers):
    return frames_of(walkers, 384, 256)


@pytest.fixture(scope="session")
def junction(data):
    """The first 300 frames of a clip, and its true boxes."""
    video = data / "video/pets09-s2l1.mp4"
    truth = offramp.find_scenes(video)[0].read_truth()
    return Clip(
        list(itertools.islice(offramp.read_frames(video), 300)),
        [[d.box for d in truth[n]] for n in range(300)],
    )
