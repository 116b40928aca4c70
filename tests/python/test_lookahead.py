"""A recording's frames are filled in from both sides, and the detector sees only what it must."""

import contextlib

import numpy as np
import pytest
from stage import Clip, backdrop, cut_out, number_of, play_recording, recorded, staged
from support import CLIP, error_of, ffmpeg, iou, output_of, records, run

import offramp


def swerving(count=150):
    return staged(count, cut_out("person", 70), lambda n: (200 + round(150 * np.sin(n / 9)), 220))


def test_it_holds_the_agreement_with_far_fewer_runs(junction, tmp_path):
    ahead, causal = (play_recording(junction, tmp_path, 7, lookahead=seconds) for seconds in (2, 0))
    assert ahead.runs() < 0.7 * causal.runs()
    assert ahead.agreement > 0.96


@pytest.mark.parametrize("start", [7, 49, 50, 51, 83])
def test_a_track_starts_and_ends_when_its_object_does(start, tmp_path):
    clip = staged(140, cut_out("person", 80), lambda n: (2 * n, 200) if start <= n < start + 40 else None)
    played = play_recording(clip, tmp_path)
    assert played.overlaps.min() > 0.7
    assert [(r.frame, r.entered) for r in played.results if r.entered] == [(start, [1])]
    assert played.runs() <= 12


@pytest.mark.parametrize("start", [3, 48, 99])
def test_a_car_seen_for_three_frames_between_two_empty_ones_is_reported(start, tmp_path):
    clip = staged(
        120, cut_out("car", 40), lambda n: (20 + 130 * (n - start), 230) if 0 <= n - start < 3 else None
    )
    assert play_recording(clip, tmp_path).overlaps[start : start + 3].max() > 0.9


@pytest.mark.parametrize("seconds", [0, 0.3, 2])
def test_no_result_waits_longer_than_it_was_told_to(seconds, tmp_path):
    clip, asked = swerving(), []

    def detector(frame):
        asked.append(number_of(frame))
        return clip.truth[asked[-1]]

    results = offramp.Gate(detector, lookahead=seconds).run(recorded(clip, tmp_path / "clip.nut"))
    for number, result in enumerate(results):
        assert (result.frame, result.time) == (number, pytest.approx(number / 25))
        assert max(asked) <= number + seconds * 25 + 1e-6 or max(asked) == number + np.ceil(seconds * 25)
    assert number == 149
    assert len(set(asked)) == len(asked)


@pytest.mark.parametrize("seed", range(8))
def test_any_boxes_give_one_result_a_frame_and_every_track_that_enters_leaves(seed, tmp_path):
    random = np.random.default_rng(seed)
    scenes = [backdrop(160, 120), backdrop(160, 120)[::-1], np.zeros((120, 160, 3), np.uint8)]
    frames = [np.roll(scenes[n // 40], n * seed, 1) for n in range(120)]

    def detector(frame):
        count = random.integers(0, 5)
        corners = np.sort(random.uniform(-20, 180, (count, 2, 2)), 1).reshape(-1, 4)
        return corners, random.uniform(0, 1, count), random.integers(0, 2, count)

    gate = offramp.Gate(detector, min_score=0.5, agreement=0.7, lookahead=random.uniform(0, 3))
    results = list(gate.run(recorded(Clip(frames, []), tmp_path / "clip.nut", random.choice([1, 7, 30]))))
    assert [result.frame for result in results] == list(range(120))
    entered, left = set(), set()
    for result in results:
        assert ((result.xyxy >= 0) & (result.xyxy <= [160, 120] * 2)).all()
        assert (result.confidence >= 0.5).all()
        assert len(set(result.track_id)) == len(result.track_id)
        assert not set(result.track_id) & left
        assert set(result.entered) <= set(result.track_id) - entered
        entered |= set(result.entered)
        assert set(result.left) <= entered - left
        left |= set(result.left)
    assert entered == left
    assert any(result.detections for result in results)


@pytest.mark.parametrize("lookahead", [0, 2])
@pytest.mark.parametrize("seed", range(4))
def test_failures_at_any_call_lose_no_result(seed, lookahead, tmp_path):
    clip, random = swerving(110), np.random.default_rng(seed)
    clip.frames[70:] = [frame[::-1] for frame in clip.frames[70:]]
    path = recorded(clip, tmp_path / "clip.nut")

    def detector(frame):
        if random.random() < 0.6:
            raise OSError("busy")
        return clip.truth[number_of(frame)]

    results, found = offramp.Gate(detector, lookahead=lookahead).run(path, frames=100), []
    while len(found) < 100:
        with contextlib.suppress(OSError):
            found.append(next(results))
    assert [result.frame for result in found] == list(range(100))
    assert all(result.detections for result in found[:50])
    assert {t for r in found for t in r.entered} == {t for r in found for t in r.left} != set()


def test_a_detector_that_keeps_failing_holds_the_recording_up(tmp_path):
    asked = set()

    def detector(frame):
        asked.add(number_of(frame))
        raise OSError("busy")

    results = offramp.Gate(detector).run(recorded(swerving(20), tmp_path / "clip.nut"))
    for _ in range(30):
        with pytest.raises(OSError, match="busy"):
            next(results)
    assert asked == {0}


def test_a_time_must_be_finite_and_may_jump():
    gate = offramp.Gate(lambda frame: [[100, 100, 140, 180]])
    gate(backdrop(), 0)
    for time in (np.inf, np.nan):
        with pytest.raises(offramp.InputError, match="finite"):
            gate(backdrop(), time)
    for time in (1e18, 2e18, 1e300, 1e300):
        assert len(gate(backdrop(), time).detections) == 1


def test_a_bad_look_ahead_is_refused(walkers):
    assert "look-ahead is -1" in error_of("detect", walkers, "--lookahead", -1)
    assert "look-ahead is 99" in error_of("compare", walkers, "--lookahead", 99, "--methods", "auto")


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    """One person crosses a wide, still picture."""
    clip = staged(
        75,
        cut_out("person", 200),
        lambda n: (200 + 7 * n, 450) if n > 10 else None,
        lambda n: backdrop(1280, 720),
    )
    folder = tmp_path_factory.mktemp("crossing")
    ffmpeg(
        "-i",
        recorded(clip, folder / "raw.nut"),
        "-preset",
        "ultrafast",
        "-crf",
        15,
        "-pix_fmt",
        "yuv420p",
        folder / "crossing.mp4",
    )
    (folder / "raw.nut").unlink()
    return folder / "crossing.mp4", clip.truth


@pytest.mark.parametrize("lookahead", [0, 2])
@pytest.mark.parametrize("model", ["yolo11n-dynamic.onnx", "yolo11n.onnx", "yolo11n_int8_openvino_model"])
def test_regions_find_what_moves_for_a_share_of_a_run(data, crossing, model, lookahead):
    video, truth = crossing
    words = "--classes", "person", "--lookahead", lookahead, "--agreement", 0.99
    results = output_of("detect", video, "--model", data / "models" / model, *words)
    shares = [result["share"] for result in results if result["exit"] == "region"]
    assert len(shares) > sum(result["exit"] == "full" for result in results)
    assert 0 < min(shares) <= np.median(shares) < 0.35
    assert not any("share" in result for result in results if result["exit"] == "teem0")
    overlaps = [
        iou([d["box"] for d in r["detections"]], boxes).max(initial=0)
        for r, boxes in zip(results, truth, strict=True)
        if boxes
    ]
    assert np.mean(np.array(overlaps) > 0.5) > 0.9


def test_large_frames_give_the_same_results_whatever_is_written(yolo11n, crossing, tmp_path):
    words = "detect", crossing[0], "--model", yolo11n, "--frames", 30
    plain = output_of(*words)
    assert records(run(*words, "-o", "-", "-o", tmp_path / "a.mp4").stdout) == plain
    results = offramp.VideoDetector(yolo11n).run(crossing[0], frames=30)
    for result, record, frame in zip(results, plain, offramp.read_frames(crossing[0]), strict=False):
        assert records(result.to_json(crossing[0])) == [record]
        np.testing.assert_array_equal(result.image(), frame)


def test_a_transformer_gets_only_whole_frames(detr):
    exits = {result.exit for result in offramp.VideoDetector(detr, size=160).run(CLIP, frames=20)}
    assert exits == {"full", "teem0"}
