"""The default learner's regret beside UCB1's, and how it follows a jump in blur."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from blurred_traces import blurred_traces
from common import Targets

import offramp

SEEDS = range(20)


def compare(name: str, trace: offramp.Trace, overheads: tuple[float, ...]) -> float:
    """Returns the worst ratio of the default learner's regret to UCB1's."""
    cells, ratios = [], []
    for overhead in overheads:
        ucb1, ours = (
            np.mean([offramp.replay(learner(overhead), trace, seed=seed).regret for seed in SEEDS])
            for learner in (offramp.UCB1, offramp.GainLearner)
        )
        constant = offramp.replay(offramp.FixedThreshold(1 - overhead, overhead), trace).regret
        cells.append(f"{ucb1:.0f} / {ours:.1f} / {constant:.0f}")
        ratios.append(float(ours / ucb1))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return max(ratios)


def shortfall_after_jump(before: offramp.Trace, after: offramp.Trace, overhead: float) -> float:
    """Over the first 1,000 rounds after the jump."""
    shortfalls = []
    for seed in SEEDS:
        learner = offramp.GainLearner(overhead)
        offramp.replay(learner, before, 20_000, seed=seed)
        shortfalls.append(offramp.replay(learner, after, 1000, seed=seed).regret / 1000)
    return float(np.mean(shortfalls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument(
        "--models", type=Path, nargs="+", required=True, help="folders trained on those pictures"
    )
    parser.add_argument("--traces", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    targets = Targets()
    print("Regret of UCB1 / GainLearner / the constant 1 - o, at o = 0, 0.05, 0.1, 0.2")
    for path in options.traces:
        ratio = compare(path.stem, offramp.Trace.read(path), (0, 0.05, 0.1))
        targets.check("worst regret over UCB1's", ratio, at_most=1 / 15)
    for model in options.models:
        traces = blurred_traces(model, options.pictures)
        ratio = max(
            compare(f"{model.name}, blur {blur}", trace, (0, 0.05, 0.1, 0.2))
            for blur, trace in traces.items()
        )
        targets.check("worst regret over UCB1's", ratio, at_most=1 / 15)
        jumps = itertools.product(itertools.permutations((0, 1, 2, 3), 2), (0.05, 0.1, 0.2))
        worst = max(shortfall_after_jump(traces[a], traces[b], overhead) for (a, b), overhead in jumps)
        targets.check("worst shortfall in mean reward after a jump", worst, at_most=0.005)
    targets.finish()


if __name__ == "__main__":
    main()
