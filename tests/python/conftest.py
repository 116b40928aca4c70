import os
from pathlib import Path

import pytest
from support import CLIP, ffmpeg, frames_of

import offramp


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("OFFRAMP_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("OFFRAMP_TEST_NO_SKIPS") else pytest.skip
        stop("OFFRAMP_TEST_DATA does not name the folder of public data")
    return folder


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
