import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import supervision
import torch
from PIL import Image
from safetensors.numpy import load_file
from stage import Clip, backdrop, cut_out, play, play_recording, staged
from support import ROOT, error_of, iou, output_of, records, run

import offramp

STORED = ROOT / "tests/python/stored"


BOX = [10.0, 20.0, 50.0, 90.0]
FORMS = {
    "rows": [[*BOX, 0.75, 3]],
    "a tuple of rows": ((*BOX, 0.75, 3),),
    "an array": np.array([[*BOX, 0.75, 3]]),
    "a tensor": torch.tensor([[*BOX, 0.75, 3]], requires_grad=True),
    "columns": (np.array([BOX]), [0.75], torch.tensor([3])),
    "torchvision": {
        "boxes": torch.tensor([BOX]),
        "scores": torch.tensor([0.75]),
        "labels": torch.tensor([3]),
    },
    "supervision": supervision.Detections(
        np.array([BOX]), confidence=np.array([0.75]), class_id=np.array([3])
    ),
    "ours": [offramp.Detection(BOX, 0.75, 3)],
}


@pytest.mark.parametrize("answer", FORMS.values(), ids=FORMS)
def test_takes_boxes_as_other_libraries_give_them(answer):
    (found,) = offramp.Gate(lambda frame: answer)(backdrop()).detections
    assert (*found.box, found.score) == pytest.approx((*BOX, 0.75))
    assert (found.class_id, found.label, found.track_id) == (3, "3", 1)


@pytest.mark.parametrize("nothing", [[], (), np.empty((0, 6)), ([], [], []), supervision.Detections.empty()])
def test_takes_no_boxes(nothing):
    result = offramp.Gate(lambda frame: nothing)(backdrop())
    assert result.xyxy.shape == (0, 4)
    assert len(result.to_supervision()) == 0


def test_labels_without_ids_are_numbered_filtered_and_passed_on_to_supervision():
    corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True))
    answer = [
        {"box": corners, "score": score, "label": label}
        for score, label in ((0.8, "Fox"), (0.7, "cat"), (0.9, "hen"))
    ]
    theirs = offramp.Gate(lambda frame: answer, classes=["fox", "HEN"])(backdrop()).to_supervision()
    assert theirs["class_name"].tolist() == ["hen", "Fox"]
    assert theirs.class_id.tolist() == [2, 0]
    assert theirs.tracker_id.tolist() == [1, 2]
    assert theirs.confidence == pytest.approx([0.9, 0.8])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "NoneType"),
        ([[1, 2, 3]], "cannot read boxes"),
        ([[50, 50, 20, 20]], "expected x1, y1, x2, y2"),
        ([[0, 0, np.nan, 5]], "nan"),
        ([[*BOX, 87]], "score from the detector is 87"),
    ],
)
def test_a_wrong_answer_is_refused(answer, cause):
    with pytest.raises(offramp.InputError, match=cause):
        offramp.Gate(lambda frame: answer)(backdrop())


def test_classes_without_names_are_chosen_by_number():
    def gate(classes):
        return offramp.Gate(lambda frame: [[*BOX, 0.9, 3], [*BOX, 0.8, 4]], classes=classes)

    assert gate("4")(backdrop()).class_id.tolist() == [4]
    with pytest.raises(offramp.InputError, match="'person' is a name"):
        gate("person")(backdrop())


@pytest.mark.parametrize("earlier", [0, 1])
def test_the_detector_is_asked_again_after_it_fails(earlier):
    answers = [*[[]] * earlier, OSError("busy"), [[200, 200, 235, 290]]]

    def detector(frame):
        if isinstance(answer := answers.pop(0), OSError):
            raise answer
        return answer

    gate = offramp.Gate(detector)
    for _ in range(earlier):
        gate(backdrop(), 0)
    with pytest.raises(OSError, match="busy"):
        gate(backdrop(), 10)
    assert len(gate(backdrop(), 10.04).detections) == 1


def test_a_detector_may_hold_its_gate_but_not_use_it():
    class Camera:
        def __init__(self):
            self.gate = offramp.Gate(self.detect)

        def detect(self, frame):
            self.gate.reset()

    camera = Camera()
    with pytest.raises(offramp.InputError, match="cannot use or reset"):
        camera.gate(backdrop())
    alive = weakref.ref(camera)
    del camera
    gc.collect()
    assert alive() is None


def test_the_detector_gets_the_callers_own_frame_or_a_files_frame_as_an_array(walkers, walker_frames):
    seen = []
    gate = offramp.Gate(lambda frame: seen.append(frame) or [], lookahead=0)
    gate(image := Image.fromarray(backdrop()))
    next(gate.run(walkers))
    next(gate.run(walkers, format="bgr"))
    assert seen[0] is image
    assert np.abs(seen[1].astype(int) - walker_frames[0]).mean() < 2
    assert np.array_equal(seen[2][..., ::-1], seen[1])


@pytest.mark.parametrize("score", [0.3, 0.6, 0.99])
def test_follows_a_detector_whatever_its_scores(score):
    clip = staged(100, cut_out("person", 90), lambda n: (3 * n, 200) if n > 20 else None)
    played = play(clip, answer=lambda boxes: [[*box, score] for box in boxes], min_score=0)
    assert (played.overlaps >= 0.5).mean() >= 0.96
    assert played.results[-1].confidence == pytest.approx([score])
    assert played.runs() < 25


def test_two_who_cross_keep_their_ids():
    left = staged(90, cut_out("person", 90), lambda n: (40 + 4 * n, 200))
    both = staged(90, cut_out("car", 50), lambda n: (380 - 4 * n, 250), lambda n: left.frames[n])
    played = play(Clip(both.frames, [a + b for a, b in zip(left.truth, both.truth, strict=True)]))
    for result, truth in zip(played.results, played.truth, strict=True):
        assert result.track_id[iou(result.xyxy, truth).argmax(0)].tolist() == [1, 2]


@pytest.mark.parametrize("form", ["booleans", "ones", "small", "file"])
def test_a_mask_decides_what_counts(form, tmp_path):
    inside = np.zeros((360, 480), bool)
    inside[:, 300:] = True
    Image.fromarray(inside).save(tmp_path / "mask.png")
    mask = {
        "booleans": inside,
        "ones": np.uint8(inside),
        "small": np.uint8(inside[::10, ::10]) * 255,
        "file": tmp_path / "mask.png",
    }[form]
    played = play(staged(100, cut_out("person", 90), lambda n: (4 * n, 200) if n > 5 else None), mask=mask)
    assert played.runs(1, 55) <= 1
    assert not any(result.detections for result in played.results[:69])
    assert played.overlaps[75:].min() >= 0.5


def test_the_command_line_masks_every_gate_and_reports_tracks(walkers, tmp_path):
    mask = Image.new("L", (384, 256))
    mask.save(tmp_path / "black.png")
    mask.paste(255, (0, 0, 150, 256))
    mask.save(tmp_path / "left.png")
    words = "detect", walkers, "--size", 256, "--classes", "person"
    assert "all black" in error_of(*words, "--mask", tmp_path / "black.png")
    assert "agreement is 96" in error_of(*words, "--agreement", 96)
    everyone, masked = (
        output_of(*words, "--gate", "off", "--frames", 1, *more)[0]["detections"]
        for more in ((), ("--mask", tmp_path / "left.png"))
    )
    assert masked == [found for found in everyone if found["box"][2] < 150] != everyone
    done = run(*words, "--mask", tmp_path / "left.png")
    results = records(done.stdout)
    assert all(1 in [found["track_id"] for found in result["detections"]] for result in results)
    assert all(found["box"][0] < 150 for result in results for found in result["detections"])
    assert results[0]["entered"] == list(range(1, len(masked) + 1))
    assert {result["exit"] for result in results} == {"full", "teem0"}
    assert "Estimated agreement" in done.stderr


def test_the_audit_finds_what_the_picture_does_not_show():
    """The detector's boxes jump about in a picture that never changes."""
    random, frames, results = np.random.default_rng(0), 1500, []
    places = np.repeat(random.integers(0, 250, (frames // 10, 2)), 10, 0)
    reference = [[offramp.Detection((x, y, x + 40, y + 80))] for x, y in places]
    gate = offramp.Gate(lambda frame: reference[len(results)], max_age=np.inf)
    for _ in range(frames):
        results.append(gate(backdrop()).detections)
    assert gate.stats.detector_runs > frames / 10
    assert offramp.agreement(results[1000:], reference[1000:]) > 0.85
    assert gate.stats.estimated_agreement == pytest.approx(offramp.agreement(results, reference), abs=0.15)


def test_a_still_picture_is_audited_now_and_then():
    gate = offramp.Gate(lambda frame: [], max_age=np.inf)
    for _ in range(1000):
        gate(backdrop())
    assert 3 <= gate.stats.audits <= gate.stats.detector_runs <= 10


def test_a_higher_agreement_costs_more_runs():
    clip = staged(150, cut_out("person", 60), lambda n: (200 + round(150 * np.sin(n / 9)), 220))
    runs = [play(clip, agreement=target).runs() for target in (0.85, 0.96, 0.995, 1)]
    assert runs[0] < runs[1] < runs[2] < runs[3] == 150


@pytest.mark.parametrize("seed", range(12))
def test_any_frames_and_boxes_give_boxes_in_the_frame_and_consistent_events(seed):
    random = np.random.default_rng(seed)

    def detector(frame):
        count = random.integers(0, 6)
        corners = np.sort(random.uniform(-0.2, 1.2, (count, 2, 2)) ** random.choice([1, 5]), 1).reshape(-1, 4)
        return (
            corners * np.tile(frame.shape[1::-1], 2),
            random.uniform(0, 1, count),
            random.integers(0, 2, count),
        )

    gate, present, ended = offramp.Gate(detector, min_score=0.5, agreement=0.6), set(), set()
    for _ in range(4):
        height, width = np.exp(random.uniform(0, 7.5, 2)).astype(int)
        picture = random.integers(0, 256, (height, width, random.choice([1, 3, 4])), np.uint8)
        for n in range(12):
            result = gate(np.roll(picture, n * random.integers(0, 3), 1))
            assert n > 0 or result.exit == "full"
            assert ((result.xyxy >= 0) & (result.xyxy <= [width, height] * 2)).all()
            assert (result.xyxy[:, 2:] > result.xyxy[:, :2]).all()
            assert (result.confidence >= 0.5).all()
            assert set(result.left) <= present
            assert not set(result.entered) & (present | ended)
            present, ended = (present | set(result.entered)) - set(result.left), ended | set(result.left)
            assert (result.track_id > 0).all()
            assert not set(result.track_id) & ended


def test_a_stored_exit_of_version_1_still_opens_and_works():
    clip = staged(80, cut_out("person", 90), lambda n: (3 * n, 200) if n > 20 else None)
    played = play(clip, trained=STORED / "gate-1")
    assert played.overlaps.min() > 0.5
    assert played.runs() < 20


def test_a_version_1_exit_keeps_its_target_on_its_own_footage_with_no_more_runs(junction):
    """Release 75925ba trained it on these frames, and then ran the detector on 52 of them."""
    played = play(junction, fps=7, trained=STORED / "gate-1-junction")
    assert played.agreement > 0.96
    assert played.runs() <= 52


def test_a_version_1_exit_keeps_what_it_learned(junction, tmp_path):
    own, other, shipped = (
        play_recording(junction, tmp_path, fps=7, **options)
        for options in ({"trained": STORED / "gate-1-junction"}, {"trained": STORED / "gate-1"}, {})
    )
    assert own.agreement > 0.97
    assert own.runs() <= 52
    assert len({tuple(result.exit for result in played.results) for played in (own, other, shipped)}) == 3


def test_a_version_1_exit_can_be_trained_further(walkers, tmp_path):
    old = offramp.Gate(lambda frame: [[40, 60, 120, 200]], trained=STORED / "gate-1")
    offramp.train_gate(old, walkers, tmp_path, exits="teem0")
    assert load_file(tmp_path / "gate.safetensors")["tracks.1.weight"].shape == (64, 64)
    assert offramp.Gate(lambda frame: [[40, 60, 120, 200]], trained=tmp_path)(backdrop()).entered == [1]


def test_a_damaged_exit_is_refused(tmp_path):
    stored = (ROOT / "models/teem0/gate.safetensors").read_bytes()
    with pytest.raises(offramp.ModelError, match=r"gate\.safetensors"):
        offramp.Gate(list, trained=tmp_path)
    (tmp_path / "gate.safetensors").write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]))
    with pytest.raises(offramp.ModelError, match="checksum"):
        offramp.Gate(list, trained=tmp_path)


@pytest.mark.parametrize("example", ["gate_transformers.py", "gate_onnxruntime.py"])
def test_the_examples_gate_other_libraries_detectors(example, walkers, tmp_path):
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples" / example, walkers], cwd=tmp_path, text=True
    )
    assert "person 3 enters" in printed or int(printed.splitlines()[-1].split()[0]) >= 3
    runs, frames = map(int, printed.split()[-6::4])
    assert 1 <= runs < frames == 12
