"""What the parts of speed.py share: the peers to try, timing in turns, and the record of the figures."""

import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import peer_models
import peer_runtimes
import torch
from common import CACHE, Targets, key_of, machine, offramp_command, timed_process
from torch.utils.flop_counter import FlopCounterMode

CORES = len(os.sched_getaffinity(0))
TIMER = Path(__file__).parents[1] / "build/bin/offramp_timer"
Step = Callable[[], object]


@dataclass(frozen=True)
class Peer:
    runtime: str
    precision: str

    def __str__(self) -> str:
        return f"{self.runtime} {self.precision}"

    def workers(
        self, name: str, shape: tuple[int, int], samples: peer_models.Samples, workers: int, threads: int
    ) -> list[peer_runtimes.Infer]:
        if self.runtime == "PyTorch":
            return peer_runtimes.torch_workers(peer_models.network(name), workers, threads)
        if self.precision != "int8":
            path = peer_models.onnx_file(name, shape)
        elif self.runtime == "OpenVINO":
            path = peer_models.openvino_int8_file(name, shape, samples)
        else:
            path = peer_models.onnx_int8_file(name, shape, samples)
        if self.runtime == "OpenVINO":
            return peer_runtimes.openvino_workers(path, workers, threads, self.precision)
        return peer_runtimes.onnxruntime_workers(path, workers, threads)


OPENVINO = Peer("OpenVINO", "f32")
PYTORCH = Peer("PyTorch", "f32")


def peers() -> list[Peer]:
    """ONNX Runtime has no bf16 convolution for a CPU, and OpenVINO has one only where the CPU does."""
    found = [
        OPENVINO,
        Peer("OpenVINO", "int8"),
        Peer("ONNX Runtime", "f32"),
        Peer("ONNX Runtime", "int8"),
        PYTORCH,
    ]
    if "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        found.append(Peer("OpenVINO", "bf16"))
    return found


def remembered(score: Callable[[], float], *settings: object) -> float:
    """A peer's accuracy takes minutes and does not change, so it is kept between runs. No time is."""
    path = CACHE / "peers" / f"score-{key_of(machine(), openvino.__version__, *settings)}.json"
    if not path.exists():
        value = score()
        path.write_text(json.dumps(value))
    return float(json.loads(path.read_text()))


class Record(Targets):
    def __init__(self, turns: int, output: Path) -> None:
        super().__init__()
        self.turns, self.output = turns, output
        self.tables: dict[str, Any] = {"machine": machine()}

    def note(self, what: str, figures: dict[Any, float]) -> None:
        self.tables[what] = {str(name): value for name, value in figures.items()}
        self.output.write_text(json.dumps(self.tables, indent=1))
        print(f"{what}:", ", ".join(f"{name} {value:.4g}" for name, value in figures.items()), flush=True)

    def race(self, what: str, steps: dict[Any, Step], count: int, warm_up: bool = True) -> dict[Any, float]:
        """The median ms for each of `count` inputs. A step that returns a float has timed itself."""
        seconds: dict[Any, list[float]] = {name: [] for name in steps}
        for _ in range(self.turns + warm_up):
            for name, step in steps.items():
                time.sleep(0.05)  # The threads of the one before stop spinning.
                start = time.perf_counter()
                own = step()
                seconds[name].append(own if isinstance(own, float) else time.perf_counter() - start)
        figures = {name: statistics.median(times[warm_up:]) / count * 1000 for name, times in seconds.items()}
        self.note(f"{what}, ms", figures)
        return figures

    def check_lead(
        self, what: str, times: dict[Any, float], ours: str, eligible: list[Any], target: float
    ) -> None:
        best = min((name for name in times if name in eligible), key=times.__getitem__)
        self.check(f"{what}: {best}'s time over {ours}'s", times[best] / times[ours], at_least=target)


class CppTimer:
    def __init__(self, model: str) -> None:
        self.process = subprocess.Popen(
            [TIMER, model], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, *words: object) -> float:
        print(
            *(json.dumps(str(w)) if isinstance(w, Path) else w for w in words),
            file=self.process.stdin,
            flush=True,
        )
        return float(self.process.stdout.readline())


def note_peak_share(
    record: Record, name: str, shape: tuple[int, int], ms: dict[Any, float], timer: CppTimer
) -> None:
    """Narrow numbers and Winograd's method can pass 1, since the operations are those of plain f32 layers."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        peer_models.network(name).requires_grad_(False)(torch.zeros(1, 3, *shape))
    peak = timer("peak") * CORES
    shares = {contender: counter.get_total_flops() / (time / 1000) / peak for contender, time in ms.items()}
    record.note(f"{name}: share of the f32 peak of {peak / 1e9:.0f} GFLOP/s", shares)


def check_start_up(
    record: Record, name: str, shape: tuple[int, int], command: list[object], code: str, limit: float | None
) -> None:
    """Whole processes that give one answer. The peers get a ready export and a ready tensor."""
    peer = functools.partial(timed_process, sys.executable, peer_runtimes.__file__)
    export = peer_models.onnx_file(name, shape)
    processes = {
        "command line": lambda: offramp_command(*command),
        "Python": lambda: timed_process(sys.executable, "-c", f"import offramp; {code}"),
        "OpenVINO": lambda: peer("OpenVINO", export, *shape, CORES),
        "ONNX Runtime": lambda: peer("ONNX Runtime", export, *shape, CORES),
    }
    runs = {
        label: min((run() for _ in range(2)), key=lambda run: run.seconds) for label, run in processes.items()
    }
    runs["PyTorch"] = peer("PyTorch", name, *shape, CORES)
    record.note(f"{name}: first answer, s", {label: run.seconds for label, run in runs.items()})
    record.note(f"{name}: peak memory, MB", {label: run.peak_megabytes for label, run in runs.items()})
    ours = [runs["command line"], runs["Python"]]
    if limit:
        record.check(f"{name}: first answer, s", max(run.seconds for run in ours), at_most=limit)
    memory = np.max([run.peak_megabytes for run in ours]) / runs["PyTorch"].peak_megabytes
    record.check(f"{name}: peak memory over PyTorch's", memory, at_most=1)
