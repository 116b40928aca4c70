"""ONNX and OpenVINO models as users bring them: files, the hub, the cache, and every job."""

import hashlib
import json
import os
import resource
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import exports
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from support import CLIP, error_of, hub, output_of, records, rows_of, run

import offramp


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(exports.picture()).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def labels_found(*words, **options):
    (record,) = output_of("detect", *words, "--gate", "off", **options)
    return [found["label"] for found in record["detections"]]


def constant_model(path, takes, gives, value=0.5, operation="Add"):
    """It gives `value` everywhere, in the shape `gives`."""
    nodes = [
        helper.make_node("ReduceMax", ["images"], ["most"], keepdims=0),
        helper.make_node("Mul", ["most", "zero"], ["nothing"]),
        helper.make_node(operation, ["nothing", "values"], ["output0"]),
    ]
    constants = {"zero": np.float32(0), "values": np.full(gives, value, np.float32)}
    graph = helper.make_graph(
        nodes,
        "constant",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, takes)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, gives)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


@pytest.mark.parametrize(
    ("takes", "gives", "words"),
    [
        ([1, 3, 224, 224], [1, 1000], "takes images [1, 3, 224, 224] and gives output0 [1, 1000]"),
        ([1, 64, 64, 3], [1, 84, 84], "takes images [1, 64, 64, 3]"),
        ([1, 1, 64, 64], [1, 9, 84], "takes images [1, 1, 64, 64]"),
        ([1, 3, 96, 96], [1, 189, 85], "gives output0 [1, 189, 85]"),  # YOLOv6 has YOLOX's output.
        ([1, 3, 96, 96], [1, 567, 85], "gives output0 [1, 567, 85]"),
        (["batch", "tokens"], [1, 384], "takes images [1, ?]"),
        ([4, 3, 64, 64], [4, 9, 84], "batches of 4; export it with a batch of 1"),
    ],
)
def test_a_foreign_model_is_refused_with_its_shapes(photo, tmp_path, takes, gives, words):
    assert words in error_of(
        "detect", photo, "--model", constant_model(tmp_path / "other.onnx", takes, gives)
    )


@pytest.mark.parametrize(("value", "words"), [(7, "gave a score of 7"), (np.nan, "gave NaN")])
def test_outputs_that_are_no_detections_are_refused(photo, tmp_path, value, words):
    model = constant_model(tmp_path / "odd.onnx", [1, 3, 64, 64], [1, 9, 84], value)
    assert words in error_of("detect", photo, "--model", model)


def test_an_unknown_operation_is_named(photo, tmp_path):
    model = constant_model(tmp_path / "odd.onnx", [1, 3, 64, 64], [1, 9, 84], operation="Frobnicate")
    assert "Frobnicate" in error_of("detect", photo, "--model", model)


@pytest.mark.parametrize(
    ("export", "words"), [(exports.yolo11_obb, "task obb"), (exports.yolo11_cls, "task classify")]
)
def test_other_tasks_are_refused_by_name(photo, tmp_path, export, words):
    assert words in error_of("detect", photo, "--model", export(tmp_path))


def test_a_pt_gets_the_line_that_exports_it(photo, tmp_path):
    real = exports.yolo11_pt(tmp_path).rename(tmp_path / "my best.pt")
    (tmp_path / "junk.pt").write_text("junk")
    assert f"`yolo export model='{real}' format=onnx dynamic=True`" in error_of(
        "detect", photo, "--model", real
    )
    for name in ("junk.pt", "absent.pt"):
        assert f"yolo export model={name} " in error_of("detect", photo, "--model", name, cwd=tmp_path)


def test_a_damaged_onnx_file_gives_one_line(tiny_yolo, photo, tmp_path):
    whole, path = tiny_yolo.path.read_bytes(), tmp_path / "model.onnx"
    for contents, words in [
        (b"", "is empty"),
        (whole[:100], "cut off"),
        (whole[: len(whole) // 2], "cut off"),
        (whole[:-10], "cut off"),
        (np.random.default_rng(0).bytes(5000), "not an ONNX model"),
        (b"<!DOCTYPE html><title>Not found</title>", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        path.write_bytes(contents)
        line = error_of("detect", photo, "--model", path)
        assert words in line
        assert str(path) in line
    assert "No such file" in error_of("detect", photo, "--model", "models/absent.onnx", cwd=tmp_path)


def test_a_damaged_openvino_folder_gives_one_line(data, photo, tmp_path):
    for number, (name, keep, words) in enumerate(
        [
            ("yolo11n.bin", None, "yolo11n.bin is missing"),
            ("yolo11n.bin", 0.5, "cut off"),
            ("yolo11n.xml", 0.5, "cut off"),
            ("metadata.yaml", 0.5, "names"),
        ]
    ):
        folder = shutil.copytree(
            data / "models/yolo11n_int8_openvino_model", tmp_path / str(number), copy_function=shutil.copyfile
        )
        folder.chmod(0o755)
        whole = (folder / name).read_bytes()
        (folder / name).unlink()
        if keep:
            (folder / name).write_bytes(whole[: int(len(whole) * keep)])
        assert words in error_of("detect", photo, "--model", folder / "yolo11n.xml")


def test_options_that_do_not_apply_are_refused(tiny_yolo, photo, tmp_path):
    words = "detect", photo, "--model", tiny_yolo.path
    assert "export it in int8" in error_of(*words, "--precision", "int8")
    assert "only on the device cpu" in error_of(*words, "--device", "cuda")
    assert "no deep exits" in error_of(*words, "--gate", "teem")
    assert "no class 'cat'" in error_of(*words, "--min-score", "cat=0.5")
    assert "is a detector" in error_of("classify", photo, "--model", tiny_yolo.path)
    assert "built-in" in error_of(
        "train", "calibration", photo, "--model", tiny_yolo.path, "-o", tmp_path / "out"
    )
    (tmp_path / "names.txt").write_text("a\nb\n")
    assert "names 2 classes" in error_of(*words, "--class-names", tmp_path / "names.txt")
    (tmp_path / "names.txt").write_text("a\nb\nc\nd\ne\n")
    assert set(labels_found(*words[1:], "--class-names", tmp_path / "names.txt")) <= set("abcde")


def test_the_minimum_score_can_differ_by_class(tiny_yolo, photo):
    def detect(min_score):
        return rows_of(
            offramp.VideoDetector(tiny_yolo.path, gate="off", min_score=min_score)(exports.picture())
        )

    every = detect(0.2)
    least = np.array([0.45, 0.2, 0.45, 0.6, 0.45])[every[:, 5].astype(int)]
    expected = every[every[:, 4] >= least]
    assert len(detect(0.6)) < len(expected) != len(detect(0.45))
    np.testing.assert_array_equal(detect({"*": 0.45, "Traffic_Light": 0.2, 3: 0.6}), expected)
    np.testing.assert_array_equal(detect(None), every[every[:, 4] >= 0.25])
    words = (
        photo,
        "--model",
        tiny_yolo.path,
        "--min-score",
        "0.45,traffic light=0.2",
        "--min-score",
        "dog=0.6",
    )
    assert labels_found(*words) == [exports.NAMES[kind] for kind in expected[:, 5]]
    assert "expected such as 0.5" in error_of("detect", photo, "--min-score", "0,5")


def test_the_cache_is_used_and_never_trusted(tiny_yolo, photo, tmp_path):
    model = shutil.copy(tiny_yolo.path, tmp_path / "model.onnx")
    words, env = (photo, "--model", model), {"OFFRAMP_CACHE": tmp_path / "cache"}
    expected = labels_found(*words, env=env)
    (compiled,) = (tmp_path / "cache/compiled").iterdir()
    whole, written = compiled.read_bytes(), compiled.stat().st_ino
    assert labels_found(*words, env=env) == expected
    assert compiled.stat().st_ino == written
    for damaged in (whole[:1000], whole[:-5000] + bytes(4000) + whole[-1000:], b""):
        compiled.write_bytes(damaged)
        assert labels_found(*words, env=env) == expected
    assert labels_found(*words, env={"OFFRAMP_CACHE": photo / "not a folder"}) == expected
    constant_model(model, [1, 3, 64, 64], [1, 5, 84], 0.9)
    assert labels_found(*words, env=env) != expected

    assert len(list(compiled.parent.iterdir())) == 2


def test_a_model_outlives_its_file_and_serves_many_threads(tiny_yolo, tmp_path):
    path = shutil.copy(tiny_yolo.path, tmp_path)
    model = offramp.open_model(path)
    os.remove(path)
    pictures = [exports.picture()[: 120 + 40 * n, 30 * n :] for n in range(6)]

    def detect(picture, threads):
        return rows_of(offramp.VideoDetector(model, gate="off", threads=threads)(picture))

    with ThreadPoolExecutor(4) as pool:
        together = pool.map(detect, pictures * 2, [1] * 6 + [2] * 6)
    for found, picture in zip(together, pictures * 2, strict=True):
        np.testing.assert_allclose(found, detect(picture, 0), atol=1e-3)


def test_frames_detected_side_by_side_keep_their_order_and_boxes(tiny_yolo, walkers):
    alone, together = (
        list(offramp.VideoDetector(tiny_yolo.path, gate="off", threads=threads).run(walkers))
        for threads in (1, 2)
    )
    assert [(r.frame, r.time, r.detections) for r in together] == [
        (r.frame, r.time, r.detections) for r in alone
    ]
    assert alone[0].detections != alone[1].detections
    # This run is dropped with frames under way.
    next(offramp.VideoDetector(tiny_yolo.path, gate="off").run(walkers))


def test_one_thread_keeps_one_core_busy(yolo11n):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output_of("detect", CLIP, "--model", yolo11n, "--gate", "off", "--frames", 20, "--threads", 1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime < 1.15 * (
        time.perf_counter() - start
    )


def test_yolo_tracks_at_its_own_score(yolo11n, walkers):
    results = output_of("detect", walkers, "--model", yolo11n, "--classes", "person")
    assert len({found["track_id"] for record in results for found in record["detections"]}) in (3, 4)
    assert sum(record["exit"] == "teem0" for record in results) >= 3
    assert "minimum score: 0.25" in run("info", "--model", yolo11n).stdout


def test_train_gate_makes_a_model_folder(yolo11n, walkers, tmp_path):
    words = "train", "gate", walkers, "--classes", "person", "--size", 128, "-o", tmp_path / "mine"
    assert run(*words, "--model", yolo11n).returncode == 0
    assert (tmp_path / "mine" / yolo11n.name).read_bytes() == yolo11n.read_bytes()
    trained, plain = (
        output_of("detect", walkers, "--model", model, "--lookahead", 0)
        for model in (tmp_path / "mine", yolo11n)
    )
    assert trained[0] == plain[0]
    assert trained != plain
    assert "deep exits need" in error_of(*words, "--model", yolo11n, "--exits", "deep")
    assert "holds another model" in error_of(
        *words[:5], *words[7:], "--model", yolo11n.with_name("yolo11n.onnx")
    )


def test_compare_times_the_detector_that_it_was_given(yolo11n, walkers, tmp_path):
    detect = "detect", walkers, "--model", yolo11n, "--gate", "off", "--min-score", 0.1, "--size", 128
    output_of(*detect, "-o", tmp_path / "walkers.jsonl")
    words = "compare", walkers, "--answers", tmp_path, "--classes", "person", "--min-score", 0.25
    tables = []
    for model in (["--model", yolo11n, "--size", 128], []):
        done = run(*words, *model, "-o", tmp_path / "trials.jsonl", "-o", tmp_path / "plot.svg")
        assert ("nothing is timed" in done.stdout) == (not model), done.stderr
        tables.append(records((tmp_path / "trials.jsonl").read_text()))
    for timed, untimed in zip(*tables, strict=True):
        assert timed["seconds"] > 0
        assert untimed["seconds"] is None
        assert untimed["speed_up"] == untimed["frames_per_run"] == timed["frames_per_run"]
        assert untimed["agreement"] == timed["agreement"]
    assert min(trial["agreement"] for trial in tables[0]) < 0.8, (
        "the people count, and a long stride loses them"
    )
    assert "not those of detr_resnet50" in error_of(*words, "--model", "detr_resnet50")


def repository(files, asked):
    """A hub with the one repository owner/name."""

    def answer(path):
        asked.append(path)
        listing = [
            {"type": "file", "path": name, "lfs": {"oid": hashlib.sha256(files[name]).hexdigest()}}
            if name.endswith(".onnx")
            else {"type": "file", "path": name}
            for name in files
        ]
        body = {
            "/api/models/owner/name/revision/main": json.dumps({"sha": "c0ffee"}).encode(),
            "/api/models/owner/name/tree/c0ffee?recursive=true": json.dumps(listing).encode(),
            **{f"/owner/name/resolve/c0ffee/{name}": contents for name, contents in files.items()},
        }.get(path)
        return (404, 0, b"") if body is None else (200, len(body), body)

    return hub(answer, whole_paths=True)


def test_a_model_from_the_hub_is_fetched_once(photo, tmp_path):
    (tmp_path / "export").mkdir()
    folder, asked = exports.EXPORTS["hub_d_fine"](tmp_path / "export").path, []
    files = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.*")}
    with repository({**files, "onnx/model_fp16.onnx": b"large", "../config.json": b"outside"}, asked) as url:
        env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path / "cache"}
        found = labels_found(photo, "--model", "owner/name", env=env)
        line = error_of("detect", photo, "--model", "owner/other", env=env)
        assert "404" in line
        assert "secret" not in line
    assert found == labels_found(photo, "--model", folder) != []
    assert {path.split("c0ffee/")[1] for path in asked if "/resolve/" in path} == set(files)
    assert labels_found(photo, "--model", "owner/name", env=env) == found


def test_a_repository_of_several_models_needs_a_choice(tiny_yolo, photo, tmp_path):
    files, asked = {"a.onnx": b"other", "small/b.onnx": tiny_yolo.path.read_bytes()}, []
    with repository(files, asked) as url:
        env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path / "cache"}
        assert "owner/name/a.onnx, owner/name/small/b.onnx" in error_of(
            "detect", photo, "--model", "owner/name", env=env
        )
        assert labels_found(photo, "--model", "owner/name/small/b.onnx", env=env)
        files.clear()
        files["best.pt"] = b"weights"
        assert "yolo export model=best.pt" in error_of("detect", photo, "--model", "owner/name", env=env)
        asked.clear()
        (tmp_path / "owner").mkdir()
        assert "no model, folder or file" in error_of(
            "detect", photo, "--model", "owner/name", env=env, cwd=tmp_path
        )
        assert not asked, "a mistyped path stays on this machine"


def test_a_catalogue_models_repository_brings_its_exits(detr):
    assert offramp.open_model("facebook/detr-resnet-50").exit_names == detr.exit_names != []
