"""Each failure gives one clear line and a non-zero exit, and leaves nothing half-written."""

import json
import shutil
import subprocess

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import PROGRAM, ROOT, error_of, ffmpeg, file_size_limit, hub, output_of, records, run


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "empty"),
        ("empty.jpg", b"", "empty"),
        ("page.mp4", b"<html>Not found</html>" * 99, "not a video"),
        ("notes.txt", b"Some notes.\n" * 999, "video"),
        ("noise.avi", bytes(range(256)) * 99, "not a video"),
        ("noise.h264", b"hello" * 99, "video"),
        ("page.png", b"<html>Not found</html>", "picture"),
    ],
)
def test_bad_source(tmp_path, name, contents, cause):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old.jsonl").write_text("old")
    line = error_of("detect", name, "-o", "out/old.jsonl", "-o", "out/new.mp4", cwd=tmp_path)
    assert name in line
    assert cause in line
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["old"]


def test_sound_and_empty_folders_are_no_video(tmp_path):
    assert "no pictures" in error_of("detect", tmp_path)
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "song.m4a")
    assert "holds no video" in error_of("detect", tmp_path / "song.m4a")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--size", 1, "size is 1"),
        ("--size", "big", "--size"),
        ("--min-score", 70, "score is 70"),
        ("--classes", "persn", "no class 'persn'"),
        ("--gate", "on", "no gate 'on'"),
        ("--max-age", -1, "age is -1"),
        ("--threads", -1, "threads is -1"),
        ("--model", "yolo", "catalogue has"),
    ],
)
def test_bad_option(walkers, option, value, cause):
    assert cause in error_of("detect", walkers, f"{option}={value}")


def test_damaged_weights(detr_folder, walkers, tmp_path):
    with (detr_folder / "model.safetensors").open("rb") as file:
        start = file.read(1 << 20)
    for contents, cause in [
        (b"", "empty"),
        (start, "cut off"),
        (start[:100], "cut off"),
        (b"<html>Sign in</html>", "safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        (tmp_path / "model.safetensors").write_bytes(contents)
        assert cause in error_of("detect", walkers, "--model", tmp_path)


def test_mismatched_weights(detr_folder, walkers, tmp_path):
    weights = load_file(detr_folder / "model.safetensors")
    stem = "model.backbone.conv_encoder.model.conv1.weight"

    def error_with(tensors, *options):
        save_file(tensors, tmp_path / "model.safetensors")
        return error_of("detect", walkers, "--model", tmp_path, *options)

    assert "does not support" in error_with({"wte.weight": torch.zeros(2, 2)})
    assert "conv1.weight has the shape [64, 4, 7, 7]" in error_with(
        {**weights, stem: torch.zeros(64, 4, 7, 7)}
    )
    assert "NaN" in error_with({**weights, stem: weights[stem] * torch.nan})
    assert "offramp train gate" in error_with({**weights, stem: weights[stem] * 1.01}, "--gate", "teem")
    (result,) = output_of("detect", walkers, "--model", tmp_path, "--frames", 1, "--size", 192)
    assert result["detections"][0]["label"] == "1", "without a configuration, classes get no names"

    shutil.copy(ROOT / "models/detr_resnet50/exits.safetensors", tmp_path)
    assert "trained on other weights" in error_of("detect", walkers, "--model", tmp_path)
    (tmp_path / "exits.safetensors").unlink()
    for config, cause in [({"id2label": {"0": "fox"}}, "names 1 classes"), ({"dilation": True}, "dilation")]:
        (tmp_path / "config.json").write_text(json.dumps(config))
        assert cause in error_of("detect", walkers, "--model", tmp_path)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [((404, 0, b""), "404"), ((200, 99, b"{}"), "remaining"), ((200, 2, b"{}"), "SHA-256")],
)
def test_failed_download(walkers, tmp_path, answer, cause):
    with hub(lambda name: answer) as url:
        line = error_of("detect", walkers, env={"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path})
    assert cause in line
    assert "secret" not in line
    assert files_in(tmp_path) == []


def test_a_damaged_cache_is_fetched_again(detr_folder, walkers, tmp_path):
    def answer(name):
        body = (detr_folder / name).read_bytes()
        return 200, len(body), body

    words = ("detect", walkers, "--frames", 1, "--size", 32)
    with hub(answer) as url:
        env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path}
        assert "cannot write" in error_of(*words, env=env, preexec_fn=file_size_limit(1 << 20))
        assert files_in(tmp_path) == ["config.json"]
        (tmp_path / "models/detr_resnet50/model.safetensors").write_bytes(b"damaged")
        assert output_of(*words, env=env) == output_of(*words)
    assert files_in(tmp_path) == ["config.json", "model.safetensors"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.mp4"])
def test_full_disk(walkers, tmp_path, name):
    (tmp_path / name).write_text("old")
    line = error_of("detect", walkers, "--size", 192, "-o", tmp_path / name, preexec_fn=file_size_limit(1500))
    assert f"cannot write {tmp_path / name}" in line
    assert (tmp_path / name).read_text() == "old"
    kept = list(tmp_path.glob("*.partial"))
    if name == "out.mp4":
        assert kept == []
    else:
        assert str(kept[0]) in line
        assert records(kept[0].read_text())[0]["frame"] == 0


def test_full_device(walkers, tmp_path):
    (tmp_path / "out.csv").symlink_to("/dev/full")
    assert "No space left" in error_of("detect", walkers, "-o", tmp_path / "out.csv")


def test_full_standard_output():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "info"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "offramp: error: cannot write to standard output\n")


def test_only_the_automatic_gate_needs_the_shipped_first_exit(walkers, tmp_path):
    for part in ("bin/offramp", "lib/libofframp.so", "share/offramp/models/catalogue.json"):
        (tmp_path / part).parent.mkdir(parents=True)
        shutil.copy(PROGRAM.parents[1] / part, tmp_path / part)
    words = [tmp_path / "bin/offramp", "detect", walkers, "--size=64", "--frames=1"]
    assert len(records(subprocess.check_output([*words, "--gate=off"]))) == 1
    assert "teem0/gate.safetensors" in subprocess.run(words, capture_output=True, text=True).stderr


def test_one_failed_output_gives_no_other_its_final_name(walkers, tmp_path):
    (tmp_path / "out.txt").write_text("old")
    outputs = ("-o", tmp_path / "out.txt", "-o", tmp_path / "out.jsonl")
    done = run("detect", walkers, "--size", 192, *outputs, preexec_fn=file_size_limit(1500))
    assert done.returncode == 1
    assert (tmp_path / "out.txt").read_text() == "old"
    assert [str(path) in done.stderr for path in tmp_path.glob("*.partial")] == [True, True]


def test_a_mistyped_command_is_named_beside_the_real_ones():
    assert "no command 'detct'; expected one of detect, compare," in error_of("detct", "a.mp4")
    assert "missing; expected one of exits, gate, calibration" in error_of("train")
    assert "hunter2" not in error_of("rtsp://me:hunter2@127.0.0.1/a")
