import csv
import json
import shutil
from xml.etree import ElementTree

import pytest
from support import error_of, output_of, records, run

import offramp

OPTIONS = "--size", 160, "--classes", "person"


@pytest.fixture
def answers(walkers, tmp_path):
    output_of(
        "detect", walkers, *OPTIONS, "--gate", "off", "--min-score", 0.3, "-o", tmp_path / "walkers.jsonl"
    )
    return tmp_path


def test_agreement_counts_moving_boxes_apart():
    def box(x, score=0.95, kind=0):
        return offramp.Detection((x, 0, x + 10, 10), score, kind)

    reference = [[box(-100), box(5 * n), box(-200, 0.4)] for n in range(30)]
    assert offramp.agreement(reference, reference) == 1
    assert offramp.agreement([frame[:2] for frame in reference], reference) == 1
    assert offramp.agreement([[box(-100), box(5 * n + 3.4)] for n in range(30)], reference) == pytest.approx(
        2 * 0.4 * 0.5 / 0.9
    ), "the parked box has no frame 25 away in 20 frames, so 20 of 50 moving boxes are found"
    assert offramp.agreement([[box(5 * n, kind=1)] for n in range(30)], reference) == 0


def test_agreement_follows_the_minimum_score_and_counts_only_steady_boxes():
    def box(x, score, label="person"):
        return offramp.Detection((x, 0, x + 10, 10), score, 0, label)

    def agreement(shown, reference, **options):
        return offramp.agreement([shown] * 5, [reference] * 5, **options)

    sure, weak = box(0, 0.9), box(50, 0.5)
    assert agreement([sure], [sure, weak]) == 1
    assert agreement([sure], [sure, weak], min_score=0.4) == pytest.approx(2 / 3)
    assert agreement([sure, weak], [sure, box(50, 0.2)], min_score=0.4) == 1
    assert agreement([sure, weak], [sure, box(50, 0.2)]) == pytest.approx(2 / 3)
    assert agreement([sure], [sure, box(0.5, 0.8)]) == 1, "a double does not count"
    assert agreement([box(0, 0.9, "car")], [box(0, 0.9, "truck")]) == 1
    flicker = [[sure, box(50, 0.9)] if n % 2 else [sure] for n in range(5)]
    assert offramp.agreement([[sure]] * 5, flicker) == 1


def test_reports_what_the_gates_really_do(walkers, answers, tmp_path):
    outputs = [word for name in ("a.svg", "a.csv", "a.jsonl") for word in ("-o", tmp_path / name)]
    done = run("compare", walkers, *OPTIONS, "--rerun", *outputs)
    assert done.returncode == 0, done.stderr
    trials = {(row["method"], row["setting"]): row for row in records((tmp_path / "a.jsonl").read_text())}
    methods = {"auto", "teem", "stride", "stride+tracker", "motion", "motion+tracker"}
    assert {method for method, _ in trials} == methods
    assert methods <= {text.text for text in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")}
    assert len(list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))) == len(trials)
    assert "times as fast as the best baseline" in done.stdout
    assert trials["auto", 0.96]["rerun_seconds"] > 0

    def boxes(results, least=0):
        return [
            [
                offramp.Detection(d["box"], d["score"], d["class_id"], d["label"])
                for d in result["detections"]
                if d["score"] >= least
            ]
            for result in results
        ]

    every = records((answers / "walkers.jsonl").read_text())
    for gate, setting in (("auto", 0.96), ("teem", 0.97)):
        results = output_of("detect", walkers, *OPTIONS, "--gate", gate)
        assert trials[gate, setting]["agreement"] == pytest.approx(
            offramp.agreement(boxes(results), boxes(every)), abs=0.03
        )
    strided = [boxes(every, 0.7)[n // 4 * 4] for n in range(12)]
    assert trials["stride", 4]["agreement"] == pytest.approx(
        offramp.agreement(strided, boxes(every)), abs=1e-4
    )
    assert trials["stride", 4]["frames_per_run"] == 4
    assert trials["stride+tracker", 12]["agreement"] > trials["stride", 12]["agreement"]


def test_stored_answers_stand_in_for_the_detector(detr, walkers, answers):
    options = {"size": 160, "classes": "person", "methods": "stride", "frames": 8}
    stored, fresh = (
        offramp.compare(detr, walkers, answers=answers, **options),
        offramp.compare(detr, walkers, **options),
    )
    assert stored.frames == 8
    assert stored.lead is None
    assert [trial.agreement for trial in stored.trials] == [trial.agreement for trial in fresh.trials]


def test_bad_requests_are_refused_by_name(walkers, answers, tmp_path):
    assert "no method 'flow'" in error_of("compare", walkers, "--methods", "flow")
    assert "expected 0 to 1" in error_of("compare", walkers, "--min-score", 2)
    assert ".svg, .csv or .jsonl" in error_of("compare", walkers, "-o", tmp_path / "a.png")
    assert "walkers.jsonl" in error_of(
        "compare", walkers, "--min-score=0.7", "--answers", tmp_path / "nowhere"
    )
    assert "need a minimum score" in error_of("compare", walkers, "--answers", answers)
    shutil.copy(walkers, tmp_path)
    assert "rename one" in error_of(
        "compare", walkers, tmp_path / walkers.name, "--min-score=0.7", "--answers", answers
    )
    (answers / "walkers.jsonl").write_text(json.dumps({"frame": 0, "exit": "teem0", "detections": []}))
    assert "--gate off" in error_of("compare", walkers, "--min-score=0.7", "--answers", answers)


def test_agreement_matches_named_classes_by_name():
    def frames(cat, dog):
        return [
            [offramp.Detection((0, 0, 9, 9), 1, cat, "cat"), offramp.Detection((20, 0, 29, 9), 1, dog, "dog")]
        ]

    assert offramp.agreement(frames(0, 1), frames(1, 0)) == 1
    assert offramp.agreement([[offramp.Detection((0, 0, 9, 9), 1, 0, "dog")]], frames(0, 1)) == 0
