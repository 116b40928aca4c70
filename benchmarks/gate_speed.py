"""A gate's wall time beside detecting every frame, and the files from which its agreement is scored.

For each video it leaves NAME.reference.jsonl and NAME.GATE.jsonl in the output folder. References are kept
between runs. The time without a gate comes from a sample of frames in this run, since it does not depend
on what they show.
"""

import argparse
import json
from collections import Counter
from functools import partial
from pathlib import Path

from common import CACHE, CLASSES, machine, offramp_command

SAMPLE = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--gate", default="teem")
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--output", type=Path)
    options = parser.parse_args()
    folder = options.output or CACHE / f"detections-{options.size}"
    folder.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}; results in {folder}")
    for video in options.videos:
        detect = partial(offramp_command, "detect", video, "--size", options.size, "--classes", CLASSES)
        reference = folder / f"{video.stem}.reference.jsonl"
        if not reference.exists() or json.loads(reference.read_text().split("\n")[0])["source"] != str(video):
            detect("--gate=off", "--precision=f32", "--min-score=0.3", "-o", reference)
        first, sample = (detect("--gate=off", "--frames", count).seconds for count in (1, 1 + SAMPLE))
        gated = detect("--gate", options.gate)
        lines = (json.dumps(record) + "\n" for record in gated.records)
        (folder / f"{video.stem}.{options.gate}.jsonl").write_text("".join(lines))
        ungated = first + (sample - first) / SAMPLE * (len(gated.records) - 1)
        exits = dict(sorted(Counter(record["exit"] for record in gated.records).items()))
        print(
            f"{video.name}: {gated.seconds:.1f} s, {ungated / gated.seconds:.2f}x; {exits}",
            flush=True,
        )


if __name__ == "__main__":
    main()
