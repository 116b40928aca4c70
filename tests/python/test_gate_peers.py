"""`Gate` around other libraries' models, and the frames of results."""

import gc

import numpy as np
import pytest
import torch
from exports import import_ultralytics
from loopback import RtspCameras
from support import ffmpeg, records, rows_of, share_found

import offramp


@pytest.fixture(scope="module")
def yolo(yolo11n):
    return import_ultralytics().YOLO(yolo11n, task="detect")


def one_box(frame):
    return [[40, 60, 120, 200, 0.95, 0]]


def test_an_ultralytics_model_gets_bgr_and_keeps_its_names(yolo, walkers):
    rgb = offramp.read_frame(walkers)
    bgr = rgb[..., ::-1].copy()
    expected = yolo(bgr, verbose=False)[0].boxes.data.numpy()
    assert abs(yolo(rgb, verbose=False)[0].boxes.conf[0] - expected[0, 4]) > 1e-3, (
        "the order of colours tells"
    )
    for result in (
        next(offramp.Gate(yolo).run(walkers)),
        offramp.Gate(yolo)(rgb),
        offramp.Gate(yolo)(bgr, format="bgr"),
        next(offramp.Gate(lambda frame: yolo(frame, verbose=False)).run(walkers)),
        next(offramp.Gate(lambda frame: yolo(frame[..., ::-1].copy(), verbose=False)[0]).run(walkers)),
        next(offramp.Gate(lambda frame: yolo(frame, stream=True, verbose=False), format="bgr").run(walkers)),
    ):
        assert share_found(expected[expected[:, 5] == 0], rows_of(result), 0.99) == 1
        assert result.confidence[0] == pytest.approx(expected[0, 4], abs=1e-5)
        assert result.detections[0].label == "person"
    with pytest.raises(offramp.InputError, match="no class 'persons'"):
        offramp.Gate(yolo, classes="persons")


def test_torchvisions_results_take_the_names_of_its_weights(walker_frames):
    from torchvision.models.detection import SSDLite320_MobileNet_V3_Large_Weights as Weights

    def model(frame):
        boxes = torch.tensor([[10.0, 10, 50, 90], [99, 10, 150, 90]], requires_grad=True)
        return [{"boxes": boxes, "scores": torch.tensor([0.9, 0.8]), "labels": torch.tensor([1, 18])}]

    gate = offramp.Gate(model, class_names=Weights.DEFAULT.meta["categories"], classes="dog")
    assert [(found.class_id, found.label) for found in gate(walker_frames[0]).detections] == [(18, "dog")]
    with pytest.raises(offramp.InputError, match="results for 2 pictures"):
        offramp.Gate(lambda frame: model(frame) * 2)(walker_frames[0])


def test_a_gate_can_write_be_compared_and_be_trained(yolo, walkers, tmp_path):
    gate = offramp.Gate(yolo, classes="person")
    stats = gate.write(walkers, [tmp_path / "a.jsonl", tmp_path / "a.mp4"])
    written = records((tmp_path / "a.jsonl").read_text())
    assert written == [records(result.to_json(walkers))[0] for result in gate.run(walkers)]
    assert len(list(offramp.read_frames(tmp_path / "a.mp4"))) == stats.frames == 12

    trials = offramp.compare(gate, walkers, methods="auto").trials
    assert [trial.detector_runs for trial in trials if trial.setting == 0.96] == [stats.detector_runs]
    report = offramp.train_gate(gate, walkers, tmp_path / "mine")
    assert report.gate_scores[0].after.agreement > 0.8
    assert sorted(file.name for file in (tmp_path / "mine").iterdir()) == ["gate.safetensors", "report.json"]
    assert len(list(offramp.Gate(yolo, trained=tmp_path / "mine").run(walkers))) == 12


def test_compare_times_a_plain_function(walkers):
    calls = []
    compared = offramp.compare(lambda frame: calls.append(frame) or one_box(frame), walkers, methods="stride")
    assert len(calls) > compared.frames == 12
    assert compared.timed
    assert {trial.agreement for trial in compared.trials} == {1}


def test_every_result_of_a_recording_gives_its_frame(walkers, tmp_path):
    frames = list(offramp.read_frames(walkers))
    for result, frame in zip(offramp.Gate(one_box).run(walkers), frames, strict=True):
        np.testing.assert_array_equal(result.image(), frame)
    path = tmp_path / "copy.mp4"
    path.write_bytes(walkers.read_bytes())
    results = list(offramp.Gate(one_box).run(path))
    for number in (3, 3, 4, 9, 0, 11):
        np.testing.assert_array_equal(results[number].image("bgr"), frames[number][..., ::-1])
    ffmpeg("-i", walkers, "-vf", "hflip", path)
    with pytest.raises(offramp.InputError, match="has changed"):
        results[0].image()


def test_an_annotated_frame_differs_only_at_its_boxes(walker_frames):
    frame = walker_frames[0][:255, :383].copy()
    result = offramp.Gate(one_box)(frame)
    rows, columns = np.nonzero((result.annotated() != frame).any(2))
    assert (columns.max(), rows.max()) == pytest.approx((120, 200), abs=2)
    assert columns.min() == pytest.approx(40, abs=2)
    assert 40 < rows.min() < 58, "the caption stands above the box"
    assert result.annotated()[130, 40].tolist() == [0x1A, 0x98, 0x50]


def test_the_captions_of_a_group_do_not_hide_each_other():
    black = np.zeros((300, 400, 3), np.uint8)
    group = [[100 + 25 * n, 100, 120 + 25 * n, 200] for n in range(3)]

    def letters(boxes):
        return (offramp.Gate(lambda frame: boxes)(black).annotated().min(2) > 150).sum()

    assert letters(group) == pytest.approx(3 * letters(group[:1]), rel=0.1)


def test_a_result_never_gives_another_frame_for_its_own(walker_frames):
    gate, buffer = offramp.Gate(one_box), walker_frames[0].copy()
    first = gate(buffer)
    np.testing.assert_array_equal(first.image(), buffer)
    buffer[:] = walker_frames[5]
    second = gate(buffer.copy())
    gc.collect()
    np.testing.assert_array_equal(second.image(), walker_frames[5])
    gate(buffer)
    for result in (first, second):
        with pytest.raises(offramp.InputError, match="changed or freed"):
            result.image()
    for result, frame in zip(gate.run(f[::-1] for f in walker_frames), walker_frames, strict=True):
        np.testing.assert_array_equal(result.image(), frame[::-1])


def test_a_live_result_gives_its_frame(walkers, tmp_path):
    ffmpeg("-i", walkers, "-bf", 0, tmp_path / "camera.mp4")
    with RtspCameras([tmp_path / "camera.mp4"]) as cameras:
        results = offramp.Gate(one_box).run(cameras.url(), frames=3)
        first = next(results)
        np.testing.assert_array_equal(first.image(), offramp.read_frame(tmp_path / "camera.mp4", first.frame))
        last = list(results)[-1]
    assert (last.annotated() != last.image()).any()
    with pytest.raises(offramp.InputError, match="kept only until"):
        first.image()
