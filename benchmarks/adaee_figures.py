"""Redraws figures 2, 3 and 4 of the AdaEE paper, for Caltech-101, Caltech-256 or any folder of classes."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from blurred_traces import BLURS, blurred_traces
from common import CACHE, key_of
from matplotlib.figure import Figure

import offramp

Traces = dict[float, offramp.Trace]
ROUNDS = 100_000
SEEDS = 5
POLICIES: dict[str, Callable[[float, int], offramp.ExitPolicy]] = {
    "random": lambda overhead, seed: offramp.RandomThreshold(overhead, seed),
    "fixed 0.8": lambda overhead, _: offramp.FixedThreshold(0.8, overhead),
    "UCB1 (AdaEE)": lambda overhead, _: offramp.UCB1(overhead),
    "GainLearner": lambda overhead, _: offramp.GainLearner(overhead),
}


def papers_model(pictures: Path, joint_epochs: int) -> Path:
    """MobileNetV2 with the paper's side branch, trained once."""
    folder = CACHE / f"paper-{key_of(pictures.resolve(), joint_epochs)}"
    if not (folder / "report.json").exists():
        offramp.train_exits(
            "mobilenet_v2",
            pictures,
            folder,
            exits="paper",
            joint=joint_epochs > 0,
            epochs=max(joint_epochs, 1),
        )
    return folder


def figure_2(traces: Traces) -> Figure:
    figure, (rates, spread, gains) = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
    fixed = [
        offramp.replay(offramp.FixedThreshold(0.8, 0), t, len(t), in_order=True) for t in traces.values()
    ]
    rates.plot(BLURS, [run.exit_rate for run in fixed], "o-", label="exit rate")
    rates.plot(BLURS, np.array([run.accuracy for run in fixed]), "s-", label="accuracy")
    rates.set(title="(a) threshold 0.8", xlabel="blur", ylim=(0, 1))
    rates.legend()
    spread.boxplot(
        [trace.confidence[:, 0] for trace in traces.values()], tick_labels=[str(blur) for blur in BLURS]
    )
    spread.set(title="(b) confidence at the branch", xlabel="blur")
    gains.hist(np.diff(traces[0].confidence).clip(0).ravel(), np.linspace(0, 1, 11), rwidth=0.9)
    gains.set(title="(c) gain of going on, without blur", xlabel="max($C_L - C_I$, 0)", ylabel="pictures")
    for blur, run in zip(BLURS, fixed, strict=True):
        print(f"blur {blur}, threshold 0.8: exit rate {run.exit_rate:.3f}, accuracy {run.accuracy:.3f}")
    return figure


def figure_3(traces: Traces) -> Figure:
    figure, grid = plt.subplots(2, 3, figsize=(12, 5.5), layout="constrained", sharex=True, sharey=True)
    shown = np.geomspace(10, ROUNDS, 200).astype(int) - 1
    for row, blur in zip(grid, (0, 2), strict=True):
        for axes, overhead in zip(row, (0, 0.05, 0.1), strict=True):
            for name, make in POLICIES.items():
                runs = [
                    offramp.replay(make(overhead, seed), traces[blur], ROUNDS, seed=seed)
                    for seed in range(SEEDS)
                ]
                regret = np.mean([run.regret_by_round.cumsum() for run in runs], 0)
                axes.plot(shown, regret[shown], label=name)
                print(f"blur {blur}, o {overhead}, best {runs[0].best_thresholds}: {name} {regret[-1]:.1f}")
            axes.set(title=f"blur {blur}, o = {overhead}", xscale="log")
            axes.set_yscale("symlog", linthresh=1)
    figure.supxlabel("round")
    figure.supylabel("cumulative regret")
    grid[0, 0].legend()
    return figure


def figure_4(traces: Traces) -> Figure:
    figure, (*steady, stepped) = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
    for name, make in POLICIES.items():
        for axes, letter, overhead in zip(steady, "ab", (0, 0.1), strict=True):
            accuracy = np.array(
                [offramp.replay(make(overhead, 0), trace, ROUNDS).accuracy for trace in traces.values()]
            )
            axes.plot(BLURS, accuracy, "o-", label=name)
            axes.set(title=f"({letter}) accuracy, o = {overhead}", xlabel="blur")
            print(f"o {overhead}: {name} accuracy by blur {accuracy.round(3).tolist()}")
        streams = []
        for seed in range(4 * SEEDS):
            policy = make(0.1, seed)
            streams.append(
                np.concatenate(
                    [offramp.replay(policy, traces[b], 5000, seed=seed).correct_by_round for b in BLURS[:4]]
                )
            )
        stepped.plot(np.arange(125, 20000, 250), np.mean(streams, 0).reshape(-1, 250).mean(1))
    stepped.set(
        title="(c) blur steps 0, 0.5, 0.8, 1; o = 0.1",
        xlabel="round",
        xticks=range(0, 20001, 5000),
    )
    steady[0].legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument(
        "--joint-epochs", type=int, default=0, help="train the whole network, as the paper does"
    )
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs/figures")
    options = parser.parse_args()
    traces = blurred_traces(papers_model(options.pictures, options.joint_epochs), options.pictures)
    options.output.mkdir(parents=True, exist_ok=True)
    for number, draw in enumerate((figure_2, figure_3, figure_4), 2):
        draw(traces).savefig(options.output / f"adaee-{number}.png", dpi=80)


if __name__ == "__main__":
    main()
