"""A classifier's server: many clients, failures in mid-run, and a link whose delay steps."""

import argparse
import itertools
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from blurred_traces import held_out
from common import Targets
from loopback import Serving, SlowLink
from PIL import Image

import offramp

DEADLINE = 0.4


def labels(results: list[offramp.Classification]) -> np.ndarray:
    return np.array([result.class_id for result in results])


def many_clients(targets: Targets, model: offramp.EarlyExitModel, files: list[Path]) -> None:
    """The clients run on the server's cores, and their work counts against it."""
    with Serving("--model", model.name) as server, ThreadPoolExecutor(64) as pool:
        clients = [
            offramp.Classifier(model, exit="off", threads=1, server=server.url, deadline=30)
            for _ in range(64)
        ]
        shares = [files[first::64] for first in range(64)]
        ordered = list(itertools.chain(*shares))
        ratios = []
        for _ in range(3):
            start = time.perf_counter()
            local = offramp.Classifier(model, exit="off").batch(ordered)
            middle = time.perf_counter()
            remote = list(
                itertools.chain(
                    *pool.map(lambda client, own: [client(file) for file in own], clients, shares)
                )
            )
            ratios.append((middle - start) / (time.perf_counter() - middle))
        assert {result.answered_by for result in remote} == {"server"}
        targets.check("64 clients: throughput over a local batch's", np.median(ratios), at_least=0.8)
        targets.check(
            "64 clients, JPEG files: the local label",
            np.mean(labels(remote) == labels(local)),
            at_least=0.995,
        )
        arrays = [np.asarray(Image.open(file).convert("RGB")) for file in files]
        same = labels(clients[0].batch(arrays)) == labels(offramp.Classifier(model, exit="off").batch(arrays))
        targets.check("arrays, sent as crops or features: the local label", np.mean(same), at_least=0.995)


def failures(targets: Targets, model: offramp.EarlyExitModel, files: list[Path]) -> None:
    """One picture at a time, so that each one's wait can be timed from outside."""
    local = offramp.Classifier(model, exit="off")
    right = dict(zip(files, labels(local.batch(files)), strict=True))
    with Serving("--model", model.name) as server:

        def disturb() -> None:
            freeze, thaw = (
                lambda number=number: server.process.send_signal(number)
                for number in (signal.SIGSTOP, signal.SIGCONT)
            )
            for step in (freeze, thaw, server.kill, server.start, lambda: None) * 2:
                time.sleep(1)
                step()

        device = offramp.Classifier(model, exit="off", server=server.url, deadline=DEADLINE)
        (saboteur := threading.Thread(target=disturb)).start()
        seen = []
        for file in itertools.takewhile(lambda _: saboteur.is_alive(), itertools.cycle(files)):
            start = time.perf_counter()
            result = device(file)
            seen.append(
                (result.fallback or "server", time.perf_counter() - start, result.class_id == right[file])
            )
    print(
        "answered by:",
        *(f"{who} x{len(list(run))}" for who, run in itertools.groupby(entry[0] for entry in seen)),
    )
    local_time = np.median([seconds for who, seconds, _ in seen if who == "unreachable"])
    worst = max(seconds for _, seconds, _ in seen)
    targets.check("right answers", np.mean([entry[2] for entry in seen]), at_least=1)
    targets.check(
        f"the longest wait, {worst:.3f} s, over the deadline plus {local_time:.3f} s",
        worst / (DEADLINE + local_time),
        at_most=1,
    )


def stepping_delay(targets: Targets, model: offramp.EarlyExitModel, files: list[Path], figure: Path) -> None:
    """An input's overhead is the link's delay over the deadline, for the learner and each fixed threshold."""
    confidences = np.stack([model.exit_logits(file).softmax(1).amax(1) for file in files])
    order = np.random.default_rng(0).integers(len(files), size=(6, 25, 32))
    rows, thresholds = [], []
    with Serving("--model", model.name) as server:
        link = SlowLink(server.port)
        device = offramp.Classifier(model, offramp.GainLearner(0), server=link.url, deadline=DEADLINE)
        for link.delay, step in zip(itertools.cycle([0.001, 0.2]), order):
            for group in step:
                time.sleep(0.1)  # A step then lasts seconds, however fast the machine is.
                results = device.batch([files[index] for index in group])
                rows += [
                    (*confidences[i, [0, -1]], link.delay, r.exit == "full")
                    for i, r in zip(group, results, strict=True)
                ]
                thresholds.append((len(rows), device.policy.choose().threshold, device.policy.delay_overhead))
    first, last, delays, went_on = np.transpose(rows)
    gains = np.maximum(last - first, 0) - delays / DEADLINE
    fixed = {threshold: np.mean(gains * (first < threshold)) for threshold in np.arange(101) / 100}
    best = max(fixed, key=fixed.__getitem__)
    learned = np.mean(gains * went_on)
    targets.check(
        f"mean reward, {learned:.4f}, less that of the best fixed threshold, {best}",
        learned - fixed[best],
        at_least=0,
    )
    _, (above, below) = plt.subplots(2, sharex=True, figsize=(7, 3.6), layout="constrained")
    inputs, played, overheads = np.transpose(thresholds)
    above.plot(delays * 1000, color="0.6", label="the link's")
    above.plot(inputs, overheads * DEADLINE * 1000, label="as measured")
    (
        above.set(ylabel="Delay, ms"),
        above.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False),
    )
    below.step(inputs, played)
    below.set(xlabel="Inputs", ylabel="Threshold", ylim=(-0.05, 1.05))
    plt.savefig(figure, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument(
        "--model", type=Path, required=True, help="a folder from `train exits` on those pictures"
    )
    parser.add_argument("--figure", type=Path, default=Path(__file__).parents[1] / "docs/figures/offload.png")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "the server")
    targets, model = Targets(), offramp.EarlyExitModel.load(options.model.resolve())
    files, _ = held_out(options.model, options.pictures)
    many_clients(targets, model, files)
    failures(targets, model, files[:100])
    stepping_delay(targets, model, files, options.figure)
    targets.finish()


if __name__ == "__main__":
    main()
