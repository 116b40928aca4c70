"""Boxes and ids that can be counted."""

import itertools

import numpy as np
import pytest
from PIL import Image
from stage import Clip, backdrop, cut_out, play, play_recording, staged, together
from support import ffmpeg, iou, run

import offramp


@pytest.fixture(params=["frame by frame", "from a file"])
def either_way(request, tmp_path):
    return (
        play
        if request.param == "frame by frame"
        else lambda clip, **options: play_recording(clip, tmp_path, **options)
    )


def test_a_photo_that_does_not_continue_the_last_gets_a_whole_run_and_new_tracks(data, either_way):
    files = sorted((data / "coco/val2017").iterdir())[:40]
    photos = [np.asarray(Image.open(file).convert("RGB").resize((320, 240))) for file in files]
    played = either_way(Clip(photos, [[[50, 50, 150, 200]]] * 40))
    assert played.runs() == len(played.ids) == 40
    assert [result.left for result in played.results[1:-1]] == [[n] for n in range(1, 39)]


def test_a_frame_that_ran_the_detector_reports_all_its_boxes(junction, either_way):
    random, given = np.random.default_rng(0), {}

    def flickering(boxes):
        given[id(boxes)] = [[*box, random.uniform(0.3, 1)] for box in boxes]
        return given[id(boxes)]

    clip = Clip(junction.frames[:90], junction.truth[:90])
    played = either_way(clip, fps=7, answer=flickering)
    assert played.runs() > 5
    for result, boxes in zip(played.results, clip.truth, strict=True):
        clear = [row[:4] for row in given.get(id(boxes), []) if row[4] >= 0.7]
        assert (iou(clear, result.xyxy).max(1, initial=0) > 0.8).all()
        assert (result.track_id > 0).all()


@pytest.mark.parametrize(("usual", "other"), [("car", "truck"), ("dog", "cat")])
def test_a_label_that_flips_makes_one_track_of_the_class_that_it_mostly_had(usual, other, either_way):
    calls = itertools.count()

    def flipping(boxes):
        flips = next(calls) % 4 == 2
        found = [offramp.Detection(boxes[0], 0.95, -1, other if flips else usual)]
        return [*found, offramp.Detection(boxes[0], 0.8, -1, "bus")] if usual == "car" else found

    played = either_way(staged(90, cut_out("car", 60), lambda n: (4 * n, 250)), answer=flipping, max_age=0.3)
    assert {tuple((d.track_id, d.label) for d in result.detections) for result in played.results} == {
        ((1, usual),)
    }


@pytest.mark.parametrize(("clip", "visitors"), [("one-by-one", 6), ("sbi-hall", 2)])
def test_visitors_are_counted(data, yolo11n, clip, visitors):
    results = list(offramp.VideoDetector(yolo11n, classes="person").run(data / f"video/{clip}.mp4"))
    # The detector may give the upper body a box of its own for half a second, and that can enter too.
    assert visitors <= sum(len(result.entered) for result in results) <= visitors + 1


@pytest.mark.parametrize("seconds", [0.5, 2])
@pytest.mark.parametrize("speed", [0, 2])
def test_someone_who_is_hidden_for_a_while_keeps_their_id(seconds, speed, either_way):
    end = 30 + round(25 * seconds)
    played = either_way(
        staged(end + 30, cut_out("person", 80), lambda n: None if 30 <= n < end else (100 + speed * n, 200))
    )
    assert played.ids == {1}
    assert played.overlaps[end + 3 :].min() > 0.5


def test_one_frame_a_second_keeps_most_ids(junction, either_way):
    played = either_way(Clip(junction.frames[::7], junction.truth[::7]), fps=1)
    assert 10 <= len(played.ids) <= 20


def test_each_visitor_in_a_trail_cameras_bursts_gets_an_id(data, yolo11n, tmp_path):
    bursts = "select=lt(mod(n\\,130)\\,30)*not(mod(n\\,10))"
    ffmpeg(
        "-i",
        data / "video/one-by-one.mp4",
        "-vf",
        bursts,
        "-fps_mode",
        "passthrough",
        "-frames:v",
        30,
        "-q:v",
        3,
        tmp_path / "%d.jpg",
    )
    ids = {
        track for r in offramp.VideoDetector(yolo11n, classes="person").run(tmp_path) for track in r.track_id
    }
    assert 5 <= len(ids) <= 8


@pytest.mark.parametrize("arrives", [False, True], ids=["always there", "just arrived"])
def test_a_newcomer_in_front_of_another_object_is_found(arrives, either_way):
    lorry = cut_out("car", 180), lambda n: (min(8 * n, 120) if arrives else 120, 150)
    clip = together(80, lorry, (cut_out("person", 60), lambda n: (150 + n, 230) if n >= 40 else None))
    played = either_way(clip, answer=lambda boxes: [[*box, 0.98, kind] for kind, box in enumerate(boxes)])
    found = [
        iou(r.xyxy, boxes[1]).max() > 0.5
        for r, boxes in zip(played.results[43:], clip.truth[43:], strict=True)
    ]
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize("fps", [1, 2, 5])
def test_a_small_newcomer_is_found_at_once_at_a_low_frame_rate(fps, either_way):
    clip = staged(30, cut_out("person", 22), lambda n: (20 + (n - 12) * 20 // fps, 250) if n >= 12 else None)
    assert (either_way(clip.through("noise=alls=4:allf=t"), fps=fps).overlaps[12:] > 0.5).mean() >= 0.9


def test_a_dark_empty_garden_gets_no_false_estimate(data, yolo11n):
    done = run(
        "detect",
        data / "cameras/night_dark_garden_5mp.hevc",
        "--model",
        yolo11n,
        "--classes",
        "person",
        "--frames",
        40,
    )
    assert done.returncode == 0, done.stderr
    assert "no estimate of the agreement, since nothing was found" in done.stderr


def test_open_tracks_leave_when_the_stream_ends(tmp_path):
    clip = staged(20, cut_out("person", 80), lambda n: (3 * n, 200))
    for lookahead in (0, 2):
        assert [r.left for r in play_recording(clip, tmp_path, lookahead=lookahead).results] == [[]] * 19 + [
            [1]
        ]
    gate = offramp.Gate(lambda frame: [[100, 200, 130, 280]])
    assert list(gate.run([backdrop()] * 3))[-1].left == [1]
    assert gate(backdrop()).entered == gate.finish() == [1]
    assert gate(backdrop()).entered == [2]


def test_open_tracks_leave_however_a_stream_is_fed(walkers):
    gate = offramp.Gate(lambda frame: [[100, 100, 130, 180]])
    assert list(gate.watch([walkers]))[-1][1].left == [1]
    results = gate.run(backdrop() for _ in range(3))
    assert [result.entered for result in results] == [[1], [], []]
    assert results.finish() == [1]

    answers = iter([[[100, 100, 130, 180]]])
    gate = offramp.Gate(lambda frame: next(answers))
    gate(backdrop(), 0)
    with pytest.raises(StopIteration):
        gate(backdrop(), 10)
    assert gate.finish() == [1]


def test_a_box_that_is_seen_once_has_an_id_but_never_enters():
    answers = iter([[[10, 10, 40, 80, 0.75]]])
    gate = offramp.Gate(lambda frame: next(answers, []), min_score=0.7, agreement=1)
    results = [gate(backdrop()) for _ in range(100)]
    assert results[0].track_id.tolist() == [1]
    assert not any(result.entered or result.left for result in results)
