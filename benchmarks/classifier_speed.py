"""A trained classifier with and without its exits, from held-out files to answers."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from blurred_traces import held_out
from common import Targets, offramp_command

import offramp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    targets, model = Targets(), offramp.EarlyExitModel.load(options.model.resolve())
    files, class_ids = held_out(options.model, options.pictures)
    seconds: dict[tuple[str, str], list[float]] = {}
    accuracy = {}
    for _ in range(options.turns):
        for mode in ("off", "auto"):
            start = time.perf_counter()
            offramp.Classifier(model, exit=mode).batch(files)
            middle = time.perf_counter()
            list(map(offramp.Classifier(model, exit=mode), files))
            seconds.setdefault(("Python, a batch", mode), []).append(middle - start)
            seconds.setdefault(("Python, one at a time", mode), []).append(time.perf_counter() - middle)
            run = offramp_command("classify", *files, "--model", options.model.resolve(), "--exit", mode)
            seconds.setdefault(("command line, with start-up", mode), []).append(run.seconds)
            accuracy[mode] = float(
                np.mean(np.equal([record["class_id"] for record in run.records], class_ids))
            )
    targets.check(f"whole model's top-1 on {len(files)} pictures", accuracy["off"], at_least=0.92)
    targets.check("top-1 lost to the exits", accuracy["off"] - accuracy["auto"], at_most=0.01)
    for interface in dict.fromkeys(name for name, _ in seconds):
        whole, early = (statistics.median(seconds[interface, mode]) for mode in ("off", "auto"))
        targets.check(f"{interface}: {early:.2f} s over {whole:.2f} s", early / whole, at_most=0.5)
    targets.finish()


if __name__ == "__main__":
    main()
