import csv
import json
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from support import CLIP, PROGRAM, error_of, frames_of, records, run

import offramp


@pytest.fixture(scope="module")
def outputs(walkers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    names = [f"-o{folder}/out.{kind}" for kind in ("jsonl", "csv", "txt", "mp4")]
    done = run("detect", walkers, "--size", 192, "--classes", "Person, 3", *names)
    assert (done.returncode, done.stdout) == (0, "")
    assert "12 frames" in done.stderr
    return folder


@pytest.fixture(scope="module")
def results(outputs):
    return records((outputs / "out.jsonl").read_text())


def test_python_gives_the_command_lines_results(detr, walkers, results):
    detector = offramp.VideoDetector(detr, size=192, classes=["person", "car"])
    assert [json.loads(r.to_json(walkers)) for r in detector.run(walkers)] == results
    assert {d["label"] for r in results for d in r["detections"]} == {"person", "car"}


def test_csv_and_mot_hold_the_same_boxes(outputs, results):
    boxes = [[r["frame"], *d["box"], d["score"]] for r in results for d in r["detections"]]
    with (outputs / "out.csv").open(newline="") as file:
        rows = [
            [float(row[name]) for name in ("frame", "x1", "y1", "x2", "y2", "score")]
            for row in csv.DictReader(file)
        ]
    assert rows == boxes
    mot = np.loadtxt(outputs / "out.txt", delimiter=",")
    np.testing.assert_allclose(
        np.c_[mot[:, 0] - 1, mot[:, 2:4] - 1, mot[:, 2:4] - 1 + mot[:, 4:6], mot[:, 6]], boxes, atol=0.02
    )


def test_the_annotated_video_shows_each_box(outputs, results, walker_frames):
    painted = frames_of(outputs / "out.mp4", 384, 256).astype(int)
    assert len(painted) == 12
    for result, frame, original in zip(results, painted, walker_frames, strict=True):
        difference = np.abs(frame - original).sum(2)
        assert np.median(difference) < 15
        for x1, y1, _, y2 in np.array([d["box"] for d in result["detections"]], int):
            assert difference[y1:y2, x1].mean() > 40


def test_names_stay_text_in_csv(walkers, tmp_path):
    name = '=SUM(1,"2").mp4'
    shutil.copy(walkers, tmp_path / name)
    run("detect", name, "--size", 32, "--frames", 2, "--min-score", 1, "-o", "out.csv", cwd=tmp_path)
    with (tmp_path / "out.csv").open(newline="") as file:
        assert [(row["source"], row["frame"], row["x1"]) for row in csv.DictReader(file)] == [
            ("'" + name, "0", ""),
            ("'" + name, "1", ""),
        ]


def test_each_source_is_a_stream_and_a_bad_one_costs_no_other(walkers, tmp_path):
    done = run(
        "detect",
        walkers,
        tmp_path / "gone.mp4",
        walkers,
        "--size",
        32,
        "--frames",
        1,
        "-o",
        tmp_path / "o.jsonl",
    )
    assert done.returncode == 1
    assert "gone.mp4" in done.stderr
    assert [(r["frame"], r["exit"]) for r in records((tmp_path / "o.jsonl").read_text())] == [(0, "full")] * 2


def test_unfit_outputs_are_refused(walkers, tmp_path):
    assert "also an input" in error_of("detect", walkers, "-o", walkers)
    assert "only one source" in error_of("detect", walkers, walkers, "-o", tmp_path / "out.txt")
    assert ".jsonl" in error_of("detect", walkers, "-o", tmp_path / "out.xml")
    assert "No such file" in error_of("detect", walkers, "-o", tmp_path / "nowhere/out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_valid_output(tmp_path, stop):
    words = [
        PROGRAM,
        "detect",
        CLIP,
        "--size",
        "128",
        "-o",
        tmp_path / "out.jsonl",
        "-o",
        tmp_path / "out.mp4",
        "-o",
        "-",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
    count = len(records((tmp_path / "out.jsonl").read_text()))
    assert 0 < count < 400
    assert len(frames_of(tmp_path / "out.mp4", 768, 576)) == count
