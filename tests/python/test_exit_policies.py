"""The learners and the agreement policy, on numbers alone."""

import json
import math

import numpy as np
import pytest
from support import error_of, output_of

import offramp

POLICIES = {
    "ucb1": lambda **exits: offramp.UCB1(0.1, **exits),
    "gain": lambda **exits: offramp.GainLearner(0.1, **exits),
    "random": lambda **exits: offramp.RandomThreshold(0.1, 5, **exits),
    "agreement": lambda **exits: offramp.AgreementPolicy(**exits),
}


def made_up_trace(seed=0, sureness=4.0, last=8.0, exits=1, honesty=1.0):
    """Exits that agree with the last layer about as often as they claim, if `honesty` is 1."""
    rng = np.random.default_rng(seed)
    confidence = np.stack(
        [rng.beta(sureness, 0.5, 20000) for _ in range(exits)] + [rng.beta(last, 1, 20000)], 1
    )
    return offramp.Trace(confidence, agrees=rng.random(confidence.shape) < confidence ** (1 / honesty))


def feed(policy, plan, confidence, agrees):
    stop = next((exit for exit, c in enumerate(confidence[:-1]) if plan.leaves(c, exit)), len(confidence) - 1)
    policy.update(plan, confidence[: stop + 1], agrees[:-1])


def state_of(policy, folder):
    policy.save(folder / "state.json")
    return (folder / "state.json").read_text()


def test_ucb1_picks_the_arms_of_the_published_rule():
    learner, counts, means = offramp.UCB1(0.05), [0] * 11, [0.0] * 11
    for t, (early, last) in enumerate(made_up_trace().confidence[:5000], 1):
        arm = (
            t - 1 if t <= 11 else max(range(11), key=lambda a: means[a] + math.sqrt(math.log(t) / counts[a]))
        )
        reward = 0 if early >= arm / 10 else max(last - early, 0) - 0.05
        counts[arm] += 1
        means[arm] += (reward - means[arm]) / counts[arm]
        plan = learner.choose()
        assert plan.threshold == arm / 10
        learner.update(plan, [early] if early >= arm / 10 else [early, last])


def test_regret_follows_the_papers_formula():
    trace = made_up_trace()
    early, last = trace.confidence.T
    rewards = [np.mean((early < arm / 10) * (np.maximum(last - early, 0) - 0.1)) for arm in range(11)]
    run = offramp.replay(offramp.UCB1(0.1), trace, 3000)
    assert run.best_thresholds == [np.argmax(rewards) / 10]
    assert run.regret == pytest.approx(
        sum(max(rewards) - rewards[round(10 * t)] for t in run.threshold_by_round)
    )


@pytest.mark.parametrize("name", ["alexnet", "mobilenetv2"])
@pytest.mark.parametrize("overhead", [0, 0.05, 0.1])
def test_the_default_learner_has_a_fifteenth_of_the_regret(data, name, overhead):
    words = (
        "replay",
        data / f"traces/{name}-cifar10.csv",
        "--overhead",
        overhead,
        "--rounds",
        100000,
        "--seed",
        1,
    )
    (ucb1,), (ours,) = output_of(*words, "--learner", "ucb1"), output_of(*words)
    assert 500 < ucb1["regret"] < 1400
    assert ours["regret"] < ucb1["regret"] / 15


@pytest.mark.parametrize("exits", [1, 2, 3])
def test_the_default_learner_beats_a_constant_when_the_last_layer_is_unsure(exits):
    trace = made_up_trace(sureness=1, last=1.5, exits=exits)
    ours, constant = (
        offramp.replay(p, trace).regret for p in (offramp.GainLearner(0.2), offramp.FixedThreshold(0.8, 0.2))
    )
    assert ours < constant / 4


def test_the_default_learner_notices_a_change():
    learner = offramp.GainLearner(0.2)
    offramp.replay(learner, made_up_trace(sureness=1, last=0.5), 50000)
    assert learner.changes == 0
    assert offramp.replay(learner, made_up_trace(sureness=0.5, last=30), 1000).regret < 5
    assert learner.changes == 1


def test_late_and_shuffled_feedback_teaches_the_same():
    trace, rng = made_up_trace(sureness=1, last=2), np.random.default_rng(0)
    confidence, agrees, learner = trace.confidence, trace.agrees, offramp.GainLearner(0.2)
    for first in range(0, len(trace), 100):
        plans = [learner.choose() for _ in range(100)]
        for index in rng.permutation(100):
            feed(learner, plans[index], confidence[first + index], agrees[first + index])
    assert offramp.replay(learner, trace, 1).regret < 0.002


@pytest.mark.parametrize("name", POLICIES)
def test_saved_state_resumes_exactly(tmp_path, name):
    trace, first, second = made_up_trace(exits=2), POLICIES[name](), POLICIES[name]()
    offramp.replay(first, trace, 777)
    first.save(tmp_path / "saved.json")
    second.load(tmp_path / "saved.json")
    np.testing.assert_array_equal(
        *(offramp.replay(policy, trace, 3000).threshold_by_round for policy in (first, second))
    )
    assert state_of(first, tmp_path) == state_of(second, tmp_path)


def test_unfit_state_is_refused_and_changes_nothing(tmp_path):
    learner = offramp.UCB1(0.1)
    offramp.replay(learner, made_up_trace(), 100)
    good = state_of(learner, tmp_path)
    for text, cause in [
        (state_of(offramp.UCB1(0.2), tmp_path), "overhead 0.2"),
        (state_of(offramp.GainLearner(0.1), tmp_path), 'policy "gain"'),
        (good[:50], "damaged"),
        (json.dumps({**json.loads(good), "rounds": 5, "mean_rewards": [1]}), "damaged"),
        (json.dumps({**json.loads(good), "format_version": 99}), "upgrade"),
    ]:
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(offramp.ModelError, match=cause):
            learner.load(tmp_path / "bad.json")
        assert state_of(learner, tmp_path) == good


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize(
    "confidences", [[math.nan], [0.0, math.nan], [1.5], [-0.1, 0.5], [0.0, math.inf], [], [0.0] * 3]
)
def test_bad_feedback_is_refused_and_changes_nothing(tmp_path, name, confidences):
    policy = POLICIES[name]()
    offramp.replay(policy, made_up_trace(), 100)
    plan = policy.choose()
    before = state_of(policy, tmp_path)
    with pytest.raises(offramp.InputError):
        policy.update(plan, confidences, [True])
    assert state_of(policy, tmp_path) == before


@pytest.mark.parametrize("exits", [1, 2])
@pytest.mark.parametrize("agreement", [0.95, 0.99])
def test_agreement_holds_while_the_exits_turn_overconfident(exits, agreement):
    policy = offramp.AgreementPolicy(agreement)
    honest, boastful = made_up_trace(exits=exits), made_up_trace(1, sureness=2, exits=exits, honesty=0.4)
    runs = [offramp.replay(policy, trace, 20000) for trace in (honest, boastful, honest)]
    agreed = np.concatenate([run.agrees_by_round for run in runs])
    assert agreed.mean() >= agreement
    assert np.convolve(agreed, np.ones(2000) / 2000, "valid").min() >= 1 - 3 * (1 - agreement)
    assert min(run.exit_rate for run in runs) > 0.15
    assert policy.estimated_agreement == pytest.approx(agreed.mean(), abs=(1 - agreement) / 3)


def test_agreement_is_cautious_without_evidence():
    always_wrong = offramp.Trace(np.full((1, 2), 0.9999), agrees=np.zeros((1, 2), bool))
    for seed in range(20):
        assert (
            offramp.replay(offramp.AgreementPolicy(seed=seed), made_up_trace(), 5, seed=seed).exit_rate == 0
        )
        assert offramp.replay(offramp.AgreementPolicy(seed=seed), always_wrong, 2000).agreement >= 0.99


def test_audits_catch_an_exit_that_turns_confidently_wrong():
    policy, honest = offramp.AgreementPolicy(), made_up_trace()
    offramp.replay(policy, honest, 20000)
    useless = offramp.Trace(honest.confidence, agrees=np.zeros_like(honest.agrees))
    assert offramp.replay(policy, useless, 10000).agreement > 0.98


def test_a_trace_survives_its_file(tmp_path):
    trace = made_up_trace(exits=2)
    trace.write(tmp_path / "trace.csv")
    read = offramp.Trace.read(tmp_path / "trace.csv")
    np.testing.assert_array_equal(read.confidence, trace.confidence)
    np.testing.assert_array_equal(read.agrees, trace.agrees)
    assert read.correct is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.5,0.6\n", "needs a header"),
        ("confidence_1,confidence_2\n0.5,60\n", "line 2: a confidence is 60"),
        ("confidence_1,confidence_2\n0.5,nan\n", "line 2: column 2"),
        ("confidence_1,confidence_2\n#N/A,0.5\n0.5,0.5\n", "line 2: '#N/A'"),
        ("confidence_1,confidence_2\n0,5,0,6\n", "more cells"),
    ],
)
def test_bad_traces_name_the_line(tmp_path, text, cause):
    (tmp_path / "trace.csv").write_text(text)
    assert cause in error_of("replay", tmp_path / "trace.csv", "--overhead", 0.1)


def test_a_replay_charges_the_delay_like_any_overhead(tmp_path):
    rows = np.random.default_rng(0).uniform(size=(200, 2))
    np.savetxt(tmp_path / "trace.csv", rows, delimiter=",", header="confidence_1,confidence_2", comments="")
    trace, delayed = offramp.Trace.read(tmp_path / "trace.csv"), offramp.FixedThreshold(0.8, overhead=0)
    delayed.delay_overhead = 0.3
    ours, plain = (
        offramp.replay(p, trace, rounds=500) for p in (delayed, offramp.FixedThreshold(0.8, overhead=0.3))
    )
    assert ours.best_thresholds == plain.best_thresholds
    assert (ours.mean_reward, ours.regret) == pytest.approx((plain.mean_reward, plain.regret))
