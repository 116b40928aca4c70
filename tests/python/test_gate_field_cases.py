"""What cameras meet, under default settings."""

import time

import numpy as np
import pytest
from stage import backdrop, cut_out, play, staged
from support import CLIP, frames_of, iou

import offramp


def first(flags):
    return list(flags).index(True)


@pytest.mark.parametrize("height", [40, 90, 200])
def test_a_creeping_person_is_followed(height):
    played = play(
        staged(300, cut_out("person", height), lambda n: (100 + n // 5, 140)).through("noise=alls=4:allf=t")
    )
    assert played.overlaps.min() >= 0.6
    assert played.ids == {1}
    assert played.runs() < 30


def test_a_creeping_person_is_followed_as_the_real_detector_sees_them(detr):
    clip = staged(200, cut_out("person", 130), lambda n: (150 + n // 5, 200))
    options = {"size": 256, "classes": "person"}
    gated = list(offramp.VideoDetector(detr, **options).run(clip.frames))
    fresh = offramp.VideoDetector(detr, gate="off", **options)
    for n in range(9, 200, 20):
        boxes = fresh(clip.frames[n]).xyxy
        creeper = boxes[iou(boxes, clip.truth[n]).argmax()]
        assert iou(creeper, clip.truth[n]).max() > 0.5
        assert iou(gated[n].xyxy, creeper).max() >= 0.6
    assert sum(result.exit == "full" for result in gated) < 50


@pytest.mark.parametrize(
    "place",
    [
        lambda n: (n - 68, 900),
        lambda n: (1920 - (n - 60) * 2, 1000),
        lambda n: (900, 850) if n >= 60 else None,
    ],
    ids=["from the left", "from the right", "from a door"],
)
def test_a_tiny_person_entering_1080p_is_reported_within_three_frames(place):
    played = play(
        staged(
            80, cut_out("person", 20), lambda n: place(n) if n >= 60 else None, lambda n: backdrop(1920, 1080)
        )
    )
    assert first(bool(r.detections) for r in played.results) - first(map(bool, played.truth)) <= 3
    assert played.runs(0, 60) <= 3


@pytest.mark.parametrize("start", [3, 40, 111])
@pytest.mark.parametrize("height", [30, 100])
def test_a_car_seen_for_three_frames_is_reported(start, height):
    clip = staged(
        start + 10,
        cut_out("car", height),
        lambda n: (20 + 130 * (n - start), 230) if 0 <= n - start < 3 else None,
    )
    assert play(clip.through("noise=alls=4:allf=t")).overlaps[start : start + 3].max() > 0.9


def test_a_parked_car_keeps_its_box_and_id_for_an_hour():
    random = np.random.default_rng(1)

    def wavering(boxes):
        score = random.choice([0.97, 0.85, 0.55, 0], p=[0.7, 0.15, 0.1, 0.05])
        return [[*(box + random.normal(0, 1.5, 4)), score] for box in boxes if score]

    arrival = staged(60, cut_out("car", 60), lambda n: (min(10 + 5 * n, 200), 250)).through(
        "noise=alls=6:allf=t"
    )
    arrival.frames += arrival.frames[40:] * 360
    arrival.truth += arrival.truth[40:] * 360
    played = play(arrival, fps=2, answer=wavering)
    parked = played.results[100:]
    assert parked[-1].time > 3600
    assert {tuple(result.track_id) for result in parked} == {tuple(parked[0].track_id)}
    assert played.overlaps[100:].min() > 0.8
    assert not any(result.entered or result.left for result in parked)


@pytest.mark.parametrize(
    "place",
    [
        lambda n: (200, 200) if n < 70 else None,
        lambda n: (100 + n, 200) if n < 70 else None,
        lambda n: (200 + 4 * n, 200),
    ],
    ids=["vanishes at rest", "vanishes on the move", "walks out"],
)
@pytest.mark.parametrize("kind", ["person", "car"])
def test_the_box_of_an_object_that_leaves_is_gone_within_three_frames(kind, place):
    played = play(staged(150, cut_out(kind, 80), place).through("noise=alls=4:allf=t"))
    gone = first(not boxes for boxes in played.truth)
    assert not any(result.detections for result in played.results[gone + 3 :])
    assert [track for result in played.results for track in result.left] == [1]


def test_a_person_filling_the_frame_is_a_change():
    giant = np.repeat(np.repeat(cut_out("person", 90), 4, 0), 11, 1)[:, :384]
    played = play(staged(50, giant, lambda n: (50, 0) if n >= 40 else None))
    assert played.overlaps.min() > 0.9


@pytest.mark.parametrize("start", [15, 80])
@pytest.mark.parametrize("table", [[20, 100, 460, 355], [0, 0, 480, 360]])
def test_furniture_hides_nobody(table, start):
    clip = staged(start + 40, cut_out("person", 40), lambda n: (100 + 2 * n, 200) if n >= start else None)
    played = play(clip, answer=lambda boxes: [*([*box, 0.98, 1] for box in boxes), [*table, 0.95, 2]])
    assert played.overlaps[start + 3 :].min() >= 0.5
    assert played.runs() < 15


LIGHT = {
    "lights go on": "lutrgb=r=val/3:g=val/3:b=val/3:enable='lt(n,50)'",
    "exposure swings": "eq=brightness='if(between(n,50,100),0.2*sin((n-50)*PI/25),0)':eval=frame",
    "infra-red": "hue=s=0:enable='gte(n,50)',eq=gamma=1.6:contrast=0.7:enable='gte(n,50)'",
}


@pytest.mark.parametrize("filters", LIGHT.values(), ids=LIGHT)
def test_a_change_of_light_costs_a_few_runs_and_hides_nobody(filters):
    filters += ",noise=alls=4:allf=t"
    empty = play(staged(200).through(filters))
    assert empty.runs(50, 110) <= 8
    assert empty.runs(110) <= 3
    visited = play(
        staged(120, cut_out("person", 80), lambda n: (2 * n, 240) if n >= 52 else None).through(filters)
    )
    assert visited.overlaps[55:].min() >= 0.5


def rain(n):
    random, frame = np.random.default_rng(n), backdrop().copy()
    for x, y in random.integers(0, (470, 340), (150, 2)):
        down = np.arange(18)
        frame[y + down, x + down // 4] = frame[y + down, x + down // 4] // 2 + 110
    return frame


def trees(n, frames=[]):  # noqa: B006
    if not frames:
        frames += list(frames_of(CLIP.parent / "tree.avi", 320, 240)[:45])  # Later, a hand comes into view.
    frame = backdrop().copy()
    frame[:240, 160:] = frames[abs(n % 88 - 44)]
    return frame


DISTURBANCES = {
    "wind in trees": (trees, "null"),
    "rain": (rain, "null"),
    "noise at night": (None, "lutrgb=r=val/3:g=val/3:b=val/3,noise=alls=25:allf=t"),
    "a clock": (
        None,
        "drawtext=text='%{pts\\:hms}':fontsize=22:fontcolor=white:box=1:boxcolor=black:x=10:y=10",
    ),
    "key-frame pulses": (
        None,
        "noise=alls=12:allf=t",
        "-g",
        20,
        "-crf",
        34,
        "-x264-params",
        "ipratio=3",
        "-preset",
        "veryfast",
    ),
}


@pytest.mark.parametrize("disturbance", DISTURBANCES.values(), ids=DISTURBANCES)
def test_harmless_motion_is_mostly_skipped_and_hides_nobody(disturbance):
    background, *filters = disturbance
    clip = staged(
        300, cut_out("person", 90), lambda n: (3 * (n - 220), 260) if n >= 250 else None, background
    )
    played = play(clip.through(*filters))
    assert played.runs(0, 250) <= 25
    assert played.overlaps[253:].min() >= 0.5


CAMERAS = {
    "shakes": lambda n: np.random.default_rng(n).integers(-5, 6, 2),
    "is knocked": lambda n: (45, -30) if n >= 40 else (0, 0),
    "pans": lambda n: (3 * n, 0),
    "whips round": lambda n: (round(110 + 110 * np.sin(n / 4)), 0),
}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_results_stay_right_when_the_camera_moves(camera):
    def window(n):
        x, y = np.add(camera(n), 50)
        return np.ascontiguousarray(backdrop(900, 500)[y : y + 360, x : x + 480])

    clip = staged(
        100, cut_out("person", 90), lambda n: tuple(np.subtract((330 + n, 220), camera(n)).tolist()), window
    )
    assert (play(clip).overlaps >= 0.5).mean() >= 0.96


def test_a_moving_camera_costs_at_most_a_twentieth_more_than_the_detector_alone(detr, walker_frames):
    """Both are timed in one run, on the core's own clock, so that a busy machine changes little."""
    alone, runs = offramp.VideoDetector(detr, gate="off", threads=1), []

    def detector(frame):
        start = time.thread_time()
        result = alone(frame)
        runs.append(time.thread_time() - start)
        return np.c_[result.xyxy, result.confidence]

    frames = [
        np.roll(frame, CAMERAS["whips round"](3 * n)[0], 1) for n, frame in enumerate(walker_frames[:6])
    ]
    gate, start = offramp.Gate(detector), time.thread_time()
    for frame in frames:
        gate(frame)
    assert time.thread_time() - start < 1.05 * len(frames) * np.mean(runs)
