"""The agreement policy on steady, stepped and sorted streams, drawn from a model's held-out pictures."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from blurred_traces import blurred_traces, held_out
from common import Targets
from numpy.typing import NDArray

import offramp

SEEDS = range(10)
WINDOW = 2000
BATCH = 32  # As `offramp classify` plans them.


def agrees_of(trace: offramp.Trace) -> NDArray[np.bool_]:
    assert trace.agrees is not None
    return trace.agrees


def best_fixed_exit_rate(trace: offramp.Trace) -> float:
    """Of the thresholds, one for each exit, that give 0.99 on this very trace."""
    confidence, agrees = trace.confidence[:, :-1], agrees_of(trace)[:, :-1]
    steps = np.linspace(0, 1, {1: 1000, 2: 100}.get(confidence.shape[1], 20))
    best = 0.0
    for thresholds in itertools.product(*np.quantile(confidence, steps, axis=0).T):
        leaves = confidence >= thresholds
        early = leaves.any(1)
        if np.mean(early & ~agrees[np.arange(len(agrees)), leaves.argmax(1)]) <= 0.01:
            best = max(best, float(early.mean()))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    options = parser.parse_args()
    targets, traces = Targets(), blurred_traces(options.model, options.pictures)
    model = offramp.EarlyExitModel.load(options.model.resolve())
    class_ids = np.array(held_out(options.model, options.pictures)[1])

    def play(
        stream: list[offramp.Trace], rounds: int, seed: int, in_order: bool = False
    ) -> list[offramp.ReplayResult]:
        policy = offramp.AgreementPolicy(seed=seed)
        offramp.Classifier(model, policy)  # Tells it the exits' costs and evidence.
        return [
            offramp.replay(policy, trace, rounds, seed=seed, in_order=in_order, batch=BATCH)
            for trace in stream
        ]

    def by_class(trace: offramp.Trace, seed: int) -> offramp.Trace:
        rows = np.random.default_rng(seed).integers(len(trace), size=20_000)
        rows = rows[np.argsort(class_ids[rows], kind="stable")]
        return offramp.Trace(trace.confidence[rows], agrees=agrees_of(trace)[rows])

    streams = {
        "steady": [play([traces[0]], 50_000, seed) for seed in SEEDS],
        "blur 0, 3, 0": [play([traces[b] for b in (0, 3, 0)], 10_000, seed) for seed in SEEDS],
        "blur in steps": [play([traces[b] for b in (0, 1, 2, 3, 2, 1, 0)], 5000, seed) for seed in SEEDS],
        "sorted by class": [play([by_class(traces[0], seed)], 20_000, seed, in_order=True) for seed in SEEDS],
    }
    for name, runs in streams.items():
        agreed = [np.concatenate([part.agrees_by_round for part in run]) for run in runs]
        rate = float(np.mean([[part.exit_rate for part in run] for run in runs]))
        print(f"{name}: mean agreement {np.mean(agreed):.4f}, exit rate {rate:.3f}")
        targets.check("  lowest agreement of a stream", min(flags.mean() for flags in agreed), at_least=0.99)
        windows = (np.convolve(flags, np.ones(WINDOW) / WINDOW, "valid").min() for flags in agreed)
        targets.check(f"  lowest in {WINDOW} inputs", min(windows), at_least=0.97)
    rate = float(np.mean([run[0].exit_rate for run in streams["steady"]]))
    targets.check(
        "steady exit rate over the best fixed thresholds'",
        rate / best_fixed_exit_rate(traces[0]),
        at_least=0.8,
    )
    targets.finish()


if __name__ == "__main__":
    main()
