"""Files that released versions stored. Every later release must open them, so never regenerate these."""

from pathlib import Path

import numpy as np
import pytest

import offramp

STORED = Path(__file__).parent / "stored"
THRESHOLDS = {"ucb1": 0.1, "gain": 0.8, "agreement": 0.9514}


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("ucb1", offramp.UCB1(0.1)),
        ("gain", offramp.GainLearner(0.1)),
        ("agreement", offramp.AgreementPolicy()),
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
