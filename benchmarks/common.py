"""What the benchmark scripts share."""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import offramp

PROGRAM = Path(sys.executable).parent / "offramp"
CLIP = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")
CLASSES = "person,bicycle,car,motorcycle,bus,truck"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "offramp-benchmarks")
CACHE.mkdir(parents=True, exist_ok=True)


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    output: str
    messages: str

    @property
    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.splitlines()]

    def own_seconds(self) -> float:
        """From the summary of `offramp detect` or `classify`, which leaves out start-up."""
        count, rate = re.findall(r"(\d+) (?:frames|pictures) in .*?\(([\d.]+)", self.messages)[-1]
        return int(count) / float(rate)


def timed_process(*words: object) -> Run:
    """Times the whole process, start-up included."""
    start = time.perf_counter()
    # GNU time reports the child alone; os.wait4 would count this process's memory from before the fork.
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, words)], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    return Run(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout, done.stderr)


def offramp_command(*words: object) -> Run:
    return timed_process(PROGRAM, *words)


def milliseconds(step: Callable[[], object], count: int) -> float:
    step()
    start = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - start) / count * 1000


def key_of(*settings: object) -> str:
    """Names a cached result after all that it depends on."""
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:12]


def every_frame(model: str, video: Path, size: int = 0, frames: int = 0) -> list[dict[str, Any]]:
    """A detector's results down to a score of 0.1, cached."""
    path = CACHE / f"{video.stem}-{Path(model).stem}-{size}-{frames}.jsonl"
    if not path.exists():
        options = f"--size={size}", f"--frames={frames}", "--gate=off", "--min-score=0.1"
        offramp_command("detect", video, "--model", model, *options, "-o", path)
    return [json.loads(line) for line in path.read_text().splitlines()]


def boxes(record: dict[str, Any]) -> list[offramp.Detection]:
    return [offramp.Detection(d["box"], d["score"], d["class_id"], d["label"]) for d in record["detections"]]


def machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


class Targets:
    """Prints each figure beside its target; `finish` exits non-zero if any was missed."""

    def __init__(self) -> None:
        self.missed = 0
        print(machine())

    def check(
        self, what: str, value: float, *, at_most: float = float("inf"), at_least: float = -float("inf")
    ) -> None:
        met = at_least <= value <= at_most
        self.missed += not met
        target = f"at most {at_most:g}" if at_most < float("inf") else f"at least {at_least:g}"
        print(f"{what}: {value:.4g} ({target}: {'met' if met else 'MISSED'})", flush=True)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)
