import csv
import json
import threading
import time

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from support import ROOT, error_of, output_of, records, run

import offramp


@pytest.fixture(scope="module")
def mobilenet():
    return offramp.EarlyExitModel.load("mobilenet_v2")


@pytest.fixture(scope="module")
def pictures(walker_frames):
    rng = np.random.default_rng(0)
    return [
        walker_frames[n % 12, y : y + 100, x : x + 120]
        for n, (y, x) in enumerate(rng.integers(150, size=(40, 2)))
    ]


@pytest.fixture
def folder(pictures, tmp_path):
    (tmp_path / "pictures/more").mkdir(parents=True)
    for name, picture in zip(["1.jpg", "10.PNG", "2.bmp", "more/=3.webp"], pictures, strict=False):
        Image.fromarray(picture).save(tmp_path / "pictures" / name)
    return tmp_path / "pictures"


def as_a_viewer_shows(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
    return np.array(
        Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    )


def test_every_format_is_read_as_a_viewer_shows_it(data, mobilenet):
    paths = sorted((data / "formats").glob("*/*"))
    assert len(paths) > 50
    for path in paths:
        expected = mobilenet.preprocess(as_a_viewer_shows(path))
        for ours in (path, Image.open(path)):
            assert (mobilenet.preprocess(ours) - expected).abs().max() < 0.06, (
                path
            )  # About three levels of 255.


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png", "turned.webp", "turned.tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_exif_orientation(mobilenet, pictures, tmp_path, orientation, name):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pictures[0]).save(tmp_path / name, exif=exif, lossless=True)
    expected = mobilenet.preprocess(as_a_viewer_shows(tmp_path / name))
    assert (mobilenet.preprocess(tmp_path / name) - expected).abs().max() < 0.06


def test_a_jpeg_is_refused_only_when_pixels_are_lost(mobilenet, folder):
    path = folder / "1.jpg"
    clean, expected = path.read_bytes(), mobilenet.preprocess(path)
    stray = clean.replace(b"\xff\xdb", b"??\xff\xdb", 1)
    for harmless in (stray, clean[:-2], clean + b"trailer"):
        path.write_bytes(harmless)
        assert torch.equal(mobilenet.preprocess(path), expected)
    for damaged in (stray[: len(stray) // 2], stray.replace(b"\x01\x22\x00", b"\x01\x22\x03", 1)):
        path.write_bytes(damaged)
        with pytest.raises(offramp.InputError, match="damaged or cut off"):
            mobilenet.preprocess(path)


def test_a_batch_from_one_reused_buffer(mobilenet, pictures):
    classifier, buffer = offramp.Classifier(mobilenet, exit="off"), np.empty_like(pictures[0])
    refilled = (np.copyto(buffer, picture) or buffer for picture in pictures[:4])
    assert [r.confidence for r in classifier.batch(refilled)] == [
        r.confidence for r in classifier.batch(pictures[:4])
    ]
    with pytest.raises(offramp.InputError, match="got one picture"):
        classifier.batch(buffer)


def test_linked_folders_are_followed_without_looping(folder, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/there").symlink_to(folder)
    (folder / "back").symlink_to(tmp_path / "links")
    assert len(output_of("classify", tmp_path / "links")) == 4


def test_each_picture_of_a_batch_leaves_on_its_own(mobilenet, pictures):
    chances = torch.stack([mobilenet.exit_logits(picture).softmax(1) for picture in pictures])
    threshold = chances[:, 0].amax(1).quantile(0.5).item()
    classifier = offramp.Classifier(mobilenet, offramp.FixedThreshold(threshold))
    for results in (classifier.batch(pictures), [classifier(picture) for picture in pictures]):
        for result, by_exit in zip(results, chances, strict=True):
            exit = next((n for n, row in enumerate(by_exit[:-1]) if row.max() >= threshold), -1)
            assert result.exit == [*mobilenet.exit_names, "full"][exit]
            assert (result.class_id, result.confidence) == (
                by_exit[exit].argmax(),
                pytest.approx(by_exit[exit].max().item(), abs=1e-4),
            )
    assert classifier.stats.exits[mobilenet.exit_names[0]] == 40


def test_only_the_papers_reward_answers_with_the_surer_exit(mobilenet, pictures):
    chances = torch.stack([mobilenet.exit_logits(picture).softmax(1).amax(1) for picture in pictures])
    assert (chances.argmax(1) == 0).any()
    for policy, expected in [
        (offramp.FixedThreshold(1, 0.1), chances.amax(1)),
        (offramp.FixedThreshold(1), chances[:, -1]),
    ]:
        results = offramp.Classifier(mobilenet, policy).batch(pictures)
        assert [r.confidence for r in results] == pytest.approx(expected.tolist(), abs=1e-4)
        assert {r.exit for r in results} == {"full"}


def test_a_few_pictures_get_the_whole_models_answers(folder):
    results = output_of("classify", folder)
    assert results == output_of("classify", folder, "--exit", "off")
    assert [r["file"] for r in results] == [
        str(folder / name) for name in ("1.jpg", "2.bmp", "10.PNG", "more/=3.webp")
    ]
    from_python = offramp.Classifier().run(folder)
    assert [(str(file), r.label) for file, r in from_python.items()] == [
        (r["file"], r["label"]) for r in results
    ]


def test_exits_that_never_pay_are_mostly_not_run(mobilenet):
    policy = offramp.AgreementPolicy()
    offramp.Classifier(mobilenet, policy)
    exits = len(mobilenet.exit_names)
    offramp.replay(
        policy, offramp.Trace(np.full((1, exits + 1), 0.1), agrees=np.zeros((1, exits + 1), bool)), 1000
    )
    assert 0.7 < np.mean([policy.choose().bypass for _ in range(100)]) < 0.9


def test_an_unreadable_file_costs_no_other_result(folder):
    (folder / "0.jpg").write_bytes((folder / "1.jpg").read_bytes()[:900])
    (folder / "5.png").write_bytes((folder / "10.PNG").read_bytes()[:900])
    (folder / "6.jpg").write_text("not a picture")
    done = run("classify", folder, folder / "gone.jpg")
    assert done.returncode == 1
    assert len(records(done.stdout)) == 4
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    assert all(
        name in line for name, line in zip(("0.jpg", "5.png", "6.jpg", "gone.jpg"), errors, strict=True)
    )


def test_csv_keeps_names_as_text(folder):
    run("classify", "=3.webp", "-o", "out.csv", cwd=folder / "more")
    with (folder / "more/out.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    (expected,) = output_of("classify", "=3.webp", cwd=folder / "more")
    assert row == {**{name: str(value) for name, value in expected.items()}, "file": "'=3.webp"}


def test_state_carries_over_between_runs(folder, tmp_path):
    words = ("classify", folder, "--overhead", 0.1, "--learner", "ucb1", "--state", tmp_path / "state.json")
    for _ in range(3):
        output_of(*words)
    saved = (tmp_path / "state.json").read_text()
    assert sum(json.loads(saved)["counts"]) == 12
    assert "another model" in error_of(*words, "--model", "resnet18")
    assert "another state file" in error_of("classify", folder, "--state", tmp_path / "state.json")
    assert (tmp_path / "state.json").read_text() == saved


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--agreement 99", "agreement is 99"),
        ("--threshold 0.5 --agreement 0.9", "excludes"),
        ("--learner ucb1", "--overhead"),
    ],
)
def test_bad_policy_options(folder, options, cause):
    assert cause in error_of("classify", folder, *options.split())


def test_other_python_threads_run_during_a_call(mobilenet):
    classifier, huge = (
        offramp.Classifier(mobilenet, exit="off", threads=1),
        np.zeros((8000, 8000, 3), np.uint8),
    )
    worker, ticks = threading.Thread(target=classifier, args=(huge,)), 0
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 5


def test_the_shipped_caltech_model(data):
    names = json.loads((ROOT / "models/mobilenet_v2-caltech101/report.json").read_text())["held_out"]
    files = [data / "caltech101" / name for name in names]
    model = offramp.EarlyExitModel.load("mobilenet_v2-caltech101")
    whole, early = (offramp.Classifier(model, exit=mode).batch(files) for mode in ("off", "auto"))
    accuracy = [
        np.mean([r.label == file.parent.name for r, file in zip(run, files, strict=True)])
        for run in (whole, early)
    ]
    assert accuracy[0] >= 0.92
    assert accuracy[1] >= accuracy[0] - 0.01
    assert np.mean([r.exit != "full" for r in early]) > 0.6
    trace = offramp.record_trace(model, files, [model.labels.index(f.parent.name) for f in files])
    np.testing.assert_allclose(
        trace.confidence.mean(0), trace.correct.mean(0), atol=0.03, err_msg="calibration"
    )


def test_the_default_policy_takes_the_seed(folder, tmp_path):
    def state(name, *options):
        output_of("classify", folder / "1.jpg", "--seed", 3, "--state", tmp_path / name, *options)
        return (tmp_path / name).read_text()

    assert state("default.json") == state("named.json", "--agreement", 0.99)
