"""Offramp inside somebody else's program."""

import resource
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from support import CLIP, PROGRAM, ROOT, ffmpeg, records

import offramp


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)


def test_every_layout_gives_the_same_input(detr, walker_frames):
    rgb = walker_frames[0]
    bgr = rgb[..., ::-1].copy()
    wide = np.concatenate([rgb, rgb], 1)
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    expected = detr.preprocess(rgb.copy(), 96)
    for image, order in [
        (rgb, "rgb"),
        (bgr, "bgr"),
        (bgr[..., ::-1], "rgb"),
        (wide[:, :384], "rgb"),
        (rgb[::-1].copy()[::-1], "rgb"),
        (np.asfortranarray(rgb), "rgb"),
        (rgba, "rgb"),
        (rgba[..., :3], "rgb"),
        (Image.fromarray(rgb), "rgb"),
        (Image.fromarray(rgba), "rgb"),
        (torch.tensor(rgb), "rgb"),
        (torch.tensor(rgb).permute(2, 0, 1).contiguous(), "rgb"),
    ]:
        torch.testing.assert_close(detr.preprocess(image, 96, format=order), expected)
    grey = rgb[..., 1]
    torch.testing.assert_close(detr.preprocess(grey, 96), detr.preprocess(np.dstack([grey] * 3), 96))


@pytest.mark.parametrize(("ours", "theirs"), [("nv12", "nv12"), ("i420", "yuv420p")])
def test_yuv_frames_match_ffmpegs_conversion(detr, walkers, walker_frames, ours, theirs):
    raw = ffmpeg("-i", walkers, "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", theirs, "-")
    yuv = detr.preprocess(np.frombuffer(raw, np.uint8).reshape(-1, 384), 128, format=ours)
    assert (yuv - detr.preprocess(walker_frames[0], 128)).abs().mean() < 0.03  # Under two levels of 255.


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros(9, np.uint8), "a.jpg", None]
)
def test_other_layouts_name_the_one_expected(detr, image):
    with pytest.raises(offramp.InputError, match=r"uint8 with the shape \(H, W, 3\)"):
        offramp.VideoDetector(detr)(image)


def test_wrong_tensors_are_refused(detr):
    with pytest.raises(offramp.InputError, match=r"\[N, 256, H, W\]"):
        detr.run_stage(1, torch.zeros(1, 3, 8, 8))
    with pytest.raises(offramp.InputError, match="float32"):
        detr.run_stage(0, torch.zeros(1, 3, 8, 8, dtype=torch.float64))
    with pytest.raises(offramp.InputError, match="no stage 4"):
        detr.run_stage(4, torch.zeros(1, 2048, 8, 8))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 5)])
def test_extreme_shapes_run(detr, shape):
    assert offramp.VideoDetector(detr, size=64)(np.zeros(shape, np.uint8)).size == shape[::-1]


def test_the_caller_may_reuse_its_buffer(detr, walker_frames):
    frames = [walker_frames[index] for index in (0, 0, 11, 11)]
    expected = [(r.exit, r.detections) for r in offramp.VideoDetector(detr, size=192).run(frames)]
    assert [exit == "full" for exit, _ in expected] == [True, False, True, False]
    detector, buffer, results = offramp.VideoDetector(detr, size=192), np.empty_like(frames[0]), []
    for frame in frames:
        buffer[:] = frame
        results.append(detector(buffer))
    assert [(r.exit, r.detections) for r in results] == expected
    assert [r.frame for r in results] == [0, 1, 2, 3]
    assert detector.stats.detector_runs == 2


def test_torch_settings_are_left_alone(detr, walker_frames):
    before = torch.get_num_threads()
    offramp.VideoDetector(detr, size=32, threads=1)(walker_frames[0])
    assert torch.get_num_threads() == before
    assert torch.is_grad_enabled()


def test_one_thread_starts_no_other(walkers, tmp_path):
    done = python(f"""
import os, numpy, offramp
before, counts = len(os.listdir("/proc/self/task")), set()
count = lambda *_: counts.add(len(os.listdir("/proc/self/task")) - before)
offramp.VideoDetector(size=64, threads=1).write("{walkers}", "{tmp_path}/out.mp4", progress=count)
offramp.Classifier(threads=1).run(["{CLIP.parent}/leuvenA.jpg", "{CLIP.parent}/box.png"] * 4, progress=count)
print(counts)""")
    assert done.stdout == "{0}\n", done.stderr


@pytest.mark.parametrize("imports", ["torch, offramp", "offramp, torch"])
def test_either_import_order_works(imports):
    done = python(
        f"import {imports}; model = offramp.EarlyExitModel.load('resnet18');"
        "print(model.run_stage(0, torch.ones(1, 3, 8, 8)).shape)"
    )
    assert done.stdout == "torch.Size([1, 64, 2, 2])\n", done.stderr


def test_another_torch_is_named(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/version.py").write_text("__version__ = '2.3.1'\n")
    message = python(f"import sys; sys.path.insert(0, '{tmp_path}'); import offramp").stderr
    assert f"built for torch {torch.__version__.split('+')[0]}, but torch 2.3.1 is installed" in message
    assert f"pip install torch=={torch.__version__.split('+')[0]}" in message


def test_ctrl_c_stops_a_run_within_a_second_and_leaves_valid_output(tmp_path):
    done = python(f"""
import os, signal, threading, time, offramp
detector = offramp.VideoDetector(size=128)
def interrupt():
    global sent
    sent = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)
timer = threading.Timer(0.3, interrupt)
def start_timer(task, done, total):
    if done >= 1 and timer.ident is None:
        timer.start()
try:
    detector.write("{CLIP}", "{tmp_path}/out.jsonl", progress=start_timer)
except KeyboardInterrupt:
    print(time.monotonic() - sent)
run = detector.run("{CLIP}")
threading.Timer(0.3, interrupt).start()
try:
    list(run)
except KeyboardInterrupt:
    print(time.monotonic() - sent)""")
    assert [float(delay) < 1 for delay in done.stdout.split()] == [True, True], done.stderr
    frames = [result["frame"] for result in records((tmp_path / "out.jsonl").read_text())]
    assert 0 < len(frames) < 400
    assert frames == list(range(len(frames)))


def test_ctrl_c_stops_the_command_line_within_a_second():
    with subprocess.Popen([PROGRAM, "detect", CLIP, "--size=128"], stdout=subprocess.PIPE) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(1) == 128 + signal.SIGINT
        assert records(first + process.stdout.read())[0]["frame"] == 0


def test_memory_stays_flat_while_sizes_keep_changing():
    done = python("""
import numpy as np, offramp
detector, gate = offramp.VideoDetector(size=32, threads=1), offramp.Gate(lambda frame: [[9, 9, 50, 50, 0.9]])
classifier = offramp.Classifier(exit="off", threads=1)
for number, shape in enumerate(np.random.default_rng(0).integers(150, 600, (120, 2)), 1):
    frame = np.full((*shape, 3), number, np.uint8)
    detector(frame), gate(frame), classifier(frame)
    print(open("/proc/self/statm").read().split()[1])""")
    megabytes = np.array(done.stdout.split(), int) * resource.getpagesize() / 2**20
    assert len(megabytes) == 120, done.stderr
    assert megabytes[80:].max() - megabytes[:40].max() < 10  # The last 80 frames themselves take 32.


def test_the_first_calls_need_no_slow_warm_up():
    done = python("""
import time, numpy as np, offramp
frame = np.zeros((240, 320, 3), np.uint8)
detector = offramp.VideoDetector(size=128, gate="off", threads=1)
for model in (detector, offramp.Classifier(exit="off", threads=1)):
    for _ in range(6):
        start = time.thread_time()
        model(frame)
        print(time.thread_time() - start)""")
    # The core's own time, which other programs do not lengthen.
    for first, second, *later in np.array(done.stdout.split(), float).reshape(2, 6):
        assert first < 3 * np.median(later) + 0.1
        assert second < 2 * np.median(later) + 0.02


def test_the_controller_asks_only_as_far_as_needed():
    controller, asked = offramp.TemporalExitController(), []

    def exits():
        for logits in ([0, 0.1], torch.tensor([[4.0, 0.0]], requires_grad=True), np.array([0, 9])):
            asked.append(logits)
            yield logits

    assert controller.step(0, exits()) is None
    assert controller.step(1, exits()) == 1
    assert len(asked) == 2


def test_a_cmake_project_links_the_installed_library(walkers, tmp_path):
    subprocess.run(
        ["cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={sys.prefix}"], check=True
    )
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert subprocess.check_output([tmp_path / "count_people", walkers], text=True).startswith(
        "0 s: 3 people\n"
    )
    red = "color=gray:160x120:d=2[wall];color=red:30x30:d=2[box];[wall][box]overlay=2*n:40:enable='gte(n,10)'"
    ffmpeg("-filter_complex", red, tmp_path / "red.mp4")
    enters, leaves, summary = subprocess.check_output(
        [tmp_path / "gate_own_detector", tmp_path / "red.mp4"], text=True
    ).splitlines()
    assert (enters, leaves) == ("frame 10: 1 enters", "frame 49: 1 has left")
    assert int(summary.split()[0]) < 15


def test_the_type_stubs_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "pybind11_stubgen", "-o", tmp_path, "offramp._core"], check=True)
    stub = "offramp/_core.pyi"
    assert (tmp_path / stub).read_text() == (ROOT / "python" / stub).read_text(), "run `make stubs`"
