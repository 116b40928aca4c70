"""Files that released versions stored. Every later release must open them, so never regenerate these.

`gate-1` is opened in test_gate.py.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import records

import offramp

STORED = Path(__file__).parent / "stored"
THRESHOLDS = {"ucb1": 0.1, "gain": 0.8, "agreement": 0.9514, "fixed": 0.7, "random": 0.1}


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("ucb1", offramp.UCB1(0.1)),
        ("gain", offramp.GainLearner(0.1)),
        ("agreement", offramp.AgreementPolicy()),
        ("fixed", offramp.FixedThreshold(0.7, 0.1)),
        ("random", offramp.RandomThreshold(0.1)),
    ],
)
def test_policy_state_version_1(name, policy):
    policy.load(STORED / f"{name}-1.json")
    assert policy.rounds == 500
    assert policy.choose().threshold == pytest.approx(THRESHOLDS[name], abs=1e-4)


def test_exits_version_1():
    model = offramp.EarlyExitModel.load(STORED / "exits-1")
    assert (model.labels, model.exit_names) == (["black", "white"], ["paper"])
    assert offramp.Classifier(model)(np.full((40, 40), 250, np.uint8)).label == "white"


def test_calibration_version_1(walker_frames):
    narrow, exact = (
        offramp.EarlyExitModel.load(STORED / "calibration-1", precision=p) for p in ("int8", "f32")
    )
    assert narrow.precision_agreement == pytest.approx(0.9909, abs=1e-4)
    logits, right = (model.exit_logits(walker_frames[0])[-1] for model in (narrow, exact))
    assert (logits - right).norm() < 0.15 * right.norm()


def test_a_whole_model_folder_with_each_kind_of_classifier_exit_version_1():
    """A very thin MobileNetV2 that was trained to tell three colours apart."""
    green = np.full((48, 48, 3), (40, 190, 60), np.uint8)
    model = offramp.EarlyExitModel.load(STORED / "model-1", precision="f32")
    assert (model.labels, model.exit_names) == (["blue", "green", "red"], ["glance32", "branch7", "paper"])
    logits = [
        [-5.089, 6.561, -1.473],
        [-3.018, 5.164, -2.146],
        [-8.834, 9.189, -0.356],
        [-3.602, 7.199, -3.597],
    ]
    np.testing.assert_allclose(model.exit_logits(green), logits, atol=0.01)
    narrow = offramp.EarlyExitModel.load(STORED / "model-1", precision="int8")
    assert offramp.Classifier(narrow, exit="off")(green).label == "green"


def test_deep_exits_version_1():
    """The shipped teem1, cut down to eight channels."""
    model = offramp.EarlyExitModel.load(STORED / "deep-exits-1", precision="f32")
    assert model.teem_stages == [0]
    maps = torch.linspace(0, 1, 256 * 16).reshape(1, 256, 4, 4)
    logits = torch.cat([model.teem(0, maps, maps.flip(1)), model.teem(0, maps, maps)])
    np.testing.assert_allclose(logits, [[0, -0.8153], [0, -0.9063]], atol=1e-3)


def test_trace_version_1():
    trace = offramp.Trace.read(STORED / "trace-1.csv")
    assert trace.confidence.tolist() == [[0.25, 0.5, 0.875], [0.75, 0.625, 1]]
    assert trace.correct.tolist() == trace.agrees.tolist() == [[0, 1, 1], [1, 0, 1]]


def test_a_clusters_results_version_1_serve_as_stored_answers(detr, walkers, tmp_path):
    stored = shutil.copy(STORED / "cluster-1/results.jsonl", tmp_path / "walkers.jsonl")
    every = [
        [offramp.Detection(d["box"], d["score"], d["class_id"]) for d in record["detections"]]
        for record in records(stored.read_text())
    ]
    trials = offramp.compare(detr, walkers, answers=tmp_path, methods="stride", size=32).trials
    (fourth,) = (trial for trial in trials if trial.setting == 4)
    assert fourth.agreement == pytest.approx(offramp.agreement([every[n // 4 * 4] for n in range(12)], every))
    assert 0.3 < fourth.agreement < 1
