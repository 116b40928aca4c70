import json
import shutil
import statistics

import pytest
from support import CLIP, error_of, ffmpeg, output_of, run

import offramp

QUICK = {"size": 96, "frames": 24, "pairs": 60, "epochs": 1, "exits": "deep"}
QUICK_OPTIONS = [f"--{name}={value}" for name, value in QUICK.items()]


@pytest.fixture
def cache(detr_folder, tmp_path, monkeypatch):
    """A cache of this test's own, which already has the weights."""
    (tmp_path / "cache/models").mkdir(parents=True)
    (tmp_path / "cache/models/detr_resnet50").symlink_to(detr_folder)
    monkeypatch.setenv("OFFRAMP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/training"


def sliding_person(path, background):
    """A person who slides two pixels a frame over a plain background, with MOT boxes beside the video."""
    person = (
        "[1]trim=end_frame=1,crop=40:96:248:214,loop=39:1,setpts=N/10/TB[person];[0][person]overlay=2*n:16"
    )
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        f"color={background}:160x128:r=10:d=4",
        "-i",
        CLIP,
        "-filter_complex",
        person,
        path,
    )
    path.with_suffix(".boxes.txt").write_text(
        "".join(f"{n + 1},1,{2 * n + 1},17,40,96,1\r\n" for n in range(40))
    )
    return path


def test_learns_from_mot_boxes_and_reports_on_another_scene(cache, tmp_path):
    scenes = [sliding_person(tmp_path / f"{colour}.mp4", colour) for colour in ("gray", "tan", "silver")]
    done = run("train", "gate", *scenes, "-o", tmp_path / "model", "--size=96", "--frames=40", "--pairs=200")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "model/report.json").read_text())
    assert report["held_out"] == [str(scenes[2])]
    assert {(s["exit"], s["split"]) for s in report["scores"]} == {
        (f"teem{n}", split) for n in (1, 2, 3, 4) for split in ("pair", "scene")
    }
    assert max(s["accuracy"] for s in report["scores"] if s["split"] == "scene") > 0.8
    exits = [
        r["exit"]
        for r in output_of("detect", scenes[2], "--model", tmp_path / "model", "--gate", "teem", "--size", 96)
    ]
    assert 3 <= exits.count("full") <= 20
    assert list(cache.iterdir()) == []


def test_resumes_to_the_same_exits(cache, detr, tmp_path):
    scene = sliding_person(tmp_path / "scene.mp4", "gray")
    offramp.train_gate(detr, scene, tmp_path / "whole", **QUICK)

    def stop_at(wanted, least):
        def progress(task, done, total):
            tasks.add(task)
            if task.startswith(wanted) and done >= least:
                raise KeyboardInterrupt

        tasks = set()
        with pytest.raises(KeyboardInterrupt):
            offramp.train_gate(detr, scene, tmp_path / "resumed", **QUICK, progress=progress)
        return tasks, {file: file.stat().st_mtime_ns for file in cache.rglob("*.safetensors")}

    _, early = stop_at("running the detector", 10)
    _, later = stop_at("training exit 3", 0)
    assert len(early) == 10
    assert early.items() <= later.items(), "no frame is computed twice"
    assert "training exit 2" not in stop_at("training exit 4", 0)[0]
    assert list((tmp_path / "resumed").iterdir()) == []
    offramp.train_gate(detr, scene, tmp_path / "resumed", **QUICK)
    assert (tmp_path / "resumed/exits.safetensors").read_bytes() == (
        tmp_path / "whole/exits.safetensors"
    ).read_bytes()


@pytest.mark.usefixtures("cache")
def test_labels_from_the_detector_make_a_folder_that_can_move(detr_folder, walkers, tmp_path):
    shutil.copytree(detr_folder, tmp_path / "mine")
    report = offramp.train_gate(
        tmp_path / "mine", walkers, tmp_path / "out", **{**QUICK, "size": 192}, classes="person"
    )
    assert report.held_out == [f"the last quarter of {walkers}"]
    shutil.rmtree(tmp_path / "mine")
    model = offramp.EarlyExitModel.load((tmp_path / "out").rename(tmp_path / "moved"))
    assert model.exit_names == ["teem1", "teem2", "teem3", "teem4"]
    assert model.labels[1] == "person"


@pytest.mark.usefixtures("cache")
def test_labels_from_a_cdnet_folder(data, detr, tmp_path):
    report = offramp.train_gate(detr, data / "video/cdnet-layout", tmp_path / "out", **QUICK)
    assert report.trained_on == [str(data / "video/cdnet-layout/highway")]
    assert all(score.pairs > 0 for score in report.scores)


@pytest.mark.usefixtures("cache")
def test_footage_without_change_is_refused(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=gray:64x64:d=1", tmp_path / "wall.mp4")
    assert "needs both kinds" in error_of(
        "train", "gate", tmp_path / "wall.mp4", "-o", tmp_path / "out", *QUICK_OPTIONS
    )


def test_fits_the_first_exit_to_any_detectors_stored_answers(cache, detr, tmp_path):
    """This detector ignores the person, so their movement is harmless."""
    scenes = [tmp_path / f"{colour}.mp4" for colour in ("gray", "tan")]
    lines = "".join(json.dumps({"frame": n, "detections": []}) + "\r\n" for n in range(160))
    for scene in scenes:
        ffmpeg("-stream_loop", 3, "-i", sliding_person(tmp_path / f"once-{scene.name}", scene.stem), scene)
        scene.with_suffix(".jsonl").write_text(lines, encoding="utf-8-sig")
    gains = []
    for seed in range(5):  # So short a scene has few runs, and one more or less is chance.
        (score,) = offramp.train_gate(
            detr, scenes[0], tmp_path / "out", hold_out=scenes[1], exits="teem0", answers=tmp_path, seed=seed
        ).gate_scores
        gains.append(score.after.frames_per_run / score.before.frames_per_run)
    assert statistics.median(gains) > 1

    assert not cache.parent.joinpath("detections").exists(), "the model did not run"

    def runs(**options):
        return sum(
            result.exit == "full" for result in offramp.Gate(lambda frame: [], **options).run(scenes[1])
        )

    assert runs(trained=tmp_path / "out") == pytest.approx(160 / score.after.frames_per_run)
    assert runs() == pytest.approx(160 / score.before.frames_per_run)
    assert offramp.EarlyExitModel.load(tmp_path / "out").exit_names == detr.exit_names

    def files():
        return [(tmp_path / "out" / f"{name}.safetensors").read_bytes() for name in ("gate", "exits")]

    first = files()
    offramp.train_gate(detr, scenes[0], tmp_path / "out", **QUICK)
    both = files()
    offramp.train_gate(detr, scenes[0], tmp_path / "out", exits="teem0", answers=tmp_path)
    assert first[0] == both[0], "training some exits keeps the folder's others"
    assert first[1] != both[1] == files()[1]


@pytest.mark.usefixtures("cache")
def test_an_unreadable_frame_does_not_shift_the_held_out_ones(detr, tmp_path):
    (tmp_path / "frames").mkdir()
    ffmpeg("-f", "lavfi", "-i", "color=gray:32x32:r=25", "-frames:v", 9, tmp_path / "frames/%d.png")
    (tmp_path / "frames/2.png").write_text("damaged")
    lines = "".join(json.dumps({"frame": n, "detections": []}) + "\n" for n in range(8))
    (tmp_path / "frames.jsonl").write_text(lines)
    report = offramp.train_gate(detr, tmp_path / "frames", tmp_path / "out", exits="teem0", answers=tmp_path)
    assert report.gate_scores[0].before.frames_per_run == 2, "one run, on the last two of eight frames"


def test_resumes_detecting_every_frame(cache, walkers, tmp_path):
    detr = offramp.EarlyExitModel.load("detr_resnet50", precision="int16")  # Training does not use int8.

    def stop(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    def cached():
        (file,) = cache.parent.glob("detections/*/*")
        return file.read_text().splitlines()

    with pytest.raises(KeyboardInterrupt):
        offramp.train_gate(detr, walkers, tmp_path / "out", exits="teem0", size=96, progress=stop)
    early = cached()
    offramp.compare(detr, walkers, size=96, methods="stride")
    assert (len(early), len(cached())) == (5, 12)
    assert cached()[:5] == early
