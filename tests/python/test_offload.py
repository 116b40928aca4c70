"""A device that runs the early exits, and asks a server for the rest."""

import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from loopback import Serving, SlowLink, free_port
from PIL import Image
from support import error_of, run

import offramp

PATIENT = 20  # Seconds, so that a busy machine misses no deadline.


@pytest.fixture(scope="module")
def server():
    with Serving() as serving:
        yield serving


@pytest.fixture(scope="module")
def model():
    return offramp.EarlyExitModel.load("mobilenet_v2")


@pytest.fixture(scope="module")
def files(walker_frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for number in range(40):
        Image.fromarray(walker_frames[0, 4 * number :, 6 * number :]).save(folder / f"{number}.jpg")
    return offramp.list_pictures(folder)


def answers(results):
    return [(result.class_id, round(result.confidence, 4), result.exit) for result in results]


def test_the_answers_are_those_of_a_local_run(server, model, files):
    threshold = np.median([float(model.exit_logits(file)[0].softmax(0).max()) for file in files])
    local = offramp.Classifier(model, offramp.FixedThreshold(threshold)).batch(files)
    device = offramp.Classifier(model, offramp.FixedThreshold(threshold), server=server.url, deadline=PATIENT)
    remote = device.batch(files)
    assert answers(remote) == answers(local)
    assert {(r.exit, r.answered_by, r.fallback) for r in remote} == {
        ("glance128", "device", ""),
        ("full", "server", ""),
    }
    assert device.stats.served == device.stats.exits["full"]


def test_it_sends_the_smallest_form(server, model, files, walker_frames):
    link = SlowLink(server.port)
    device = offramp.Classifier(model, exit="off", server=link.url, deadline=PATIENT)
    assert device(files[0]).answered_by == "server"
    assert link.bytes_sent == pytest.approx(files[0].stat().st_size, abs=2000)
    link.bytes_sent = 0
    large = np.asarray(Image.fromarray(walker_frames[0]).resize((1500, 1000)))
    assert device(large).confidence == pytest.approx(
        offramp.Classifier(model, exit="off")(large).confidence, abs=0.02
    )
    assert link.bytes_sent == pytest.approx(224 * 224 * 3, abs=2000)


def test_after_a_side_branch_it_sends_features(walker_frames):
    branched = offramp.EarlyExitModel.load(Path(__file__).parent / "stored/exits-1")
    with offramp.Server(branched, port=0) as server:
        link = SlowLink(int(server.url.rsplit(":", 1)[1]))
        remote = offramp.Classifier(branched, offramp.FixedThreshold(1), server=link.url, deadline=PATIENT)(
            walker_frames[0]
        )
    local = offramp.Classifier(branched, exit="off")(walker_frames[0])
    assert (remote.answered_by, remote.class_id) == ("server", local.class_id)
    assert remote.confidence == pytest.approx(local.confidence, abs=0.01)
    assert link.bytes_sent == pytest.approx(14 * 14 * 96, abs=2500)


def test_requests_overlap(server, model, files):
    link = SlowLink(server.port)
    device = offramp.Classifier(model, exit="off", server=link.url, deadline=PATIENT)
    link.delay = 0.3
    assert {result.answered_by for result in device.batch(files[:20])} == {"server"}
    assert link.most_at_once >= 10


def test_an_absent_server_costs_no_answer(model, files, tmp_path):
    done = run(
        "classify",
        *files[:3],
        "--exit=off",
        f"--server=http://127.0.0.1:{free_port()}",
        "-o",
        tmp_path / "a.csv",
    )
    assert done.returncode == 0
    assert "this device answers" in done.stderr
    header, *rows = (tmp_path / "a.csv").read_text().splitlines()
    assert header.endswith("exit,answered_by,fallback")
    assert [row.split(",")[-3:] for row in rows] == [["full", "device", "unreachable"]] * 3
    assert "must begin with http" in error_of("classify", files[0], "--server=localhost:8000")


@pytest.mark.filterwarnings("ignore:the server")
@pytest.mark.parametrize("trouble", [signal.SIGKILL, signal.SIGSTOP])
def test_every_input_gets_one_right_answer_while_the_server_goes_and_returns(model, files, trouble):
    right = answers(offramp.Classifier(model, exit="off").batch(files))
    with Serving() as server:
        device = offramp.Classifier(model, exit="off", server=server.url, deadline=1)
        threading.Timer(0.1, server.process.send_signal, [trouble]).start()
        results = device.batch(files * 4)
        assert answers(results) == right * 4
        assert (results[-1].answered_by, results[-1].fallback) == ("device", "unreachable")
        assert trouble == signal.SIGKILL or "deadline" in {result.fallback for result in results}
        server.kill()
        server.start()
        limit = time.monotonic() + PATIENT
        while device(files[0]).answered_by != "server":
            assert time.monotonic() < limit


@pytest.mark.parametrize("learner", [offramp.GainLearner, offramp.UCB1])
def test_a_learner_follows_the_delay_at_once(learner):
    numbers, policy = np.random.default_rng(0), learner(0.0)

    def mean_threshold(rounds):
        thresholds = []
        for confidence in numbers.uniform(size=rounds):
            plan = policy.choose()
            policy.update(plan, [confidence] if plan.leaves(confidence) else [confidence, 1.0])
            thresholds.append(plan.threshold)
        return np.mean(thresholds[-1000:])

    assert mean_threshold(20000) > 0.75
    policy.delay_overhead = 0.6  # Going on then pays only below a confidence of 0.4.
    assert 0.1 < mean_threshold(1000) < 0.55  # UCB1 now explores the low arms that it had neglected.


def test_the_overhead_follows_the_measured_delay_even_without_requests(server, model, files):
    link = SlowLink(server.port)
    device = offramp.Classifier(model, offramp.FixedThreshold(0, 0), server=link.url, deadline=2)
    link.delay = 0.4
    time.sleep(4)
    assert device(files[0]).answered_by == "device"
    slow = device.policy.delay_overhead
    link.delay = 0
    time.sleep(3)
    device(files[0])
    assert slow > 0.12
    assert device.policy.delay_overhead < slow / 3
