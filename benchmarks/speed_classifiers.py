"""The classifiers beside their peers, from JPEG files to answers."""

import csv
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import peer_models
import torch
from blurred_traces import held_out
from common import CACHE, offramp_command
from contest import (
    CORES,
    OPENVINO,
    PYTORCH,
    CppTimer,
    Peer,
    Record,
    Step,
    check_start_up,
    note_peak_share,
    peers,
    remembered,
)
from peer_models import CALTECH, MODELS
from peer_runtimes import answer_all, centre_crop
from PIL import Image

import offramp

SIZE = 224
WHOLE_TARGETS = {"mobilenet_v2": 1.3, "resnet18": 1, "resnet50": 1}
EXIT_TARGETS = {CALTECH: 2, "resnet50": 2, "mobilenet_v2": 1.5}


@dataclass
class Task:
    name: str
    calibration: list[Path]
    files: list[Path]
    class_ids: list[int]

    @staticmethod
    def of(name: str, data: Path) -> "Task":
        if name == CALTECH:
            files, class_ids = held_out(MODELS / name, data / "caltech101")
            return Task(name, files[:300], files[300:], class_ids[300:])
        with (data / "imagenet-like/labels.csv").open() as table:
            rows = list(csv.DictReader(table))
        files = [data / "imagenet-like/images" / row["file"] for row in rows]
        return Task(name, files[:300], files[300:], [int(row["label"]) for row in rows[300:]])

    def top1(self, answers: object) -> float:
        return float(np.mean(np.equal(answers, self.class_ids)))

    def peer(self, peer: Peer, size: int, workers: int, threads: int) -> Callable[[list[Path]], np.ndarray]:
        load = partial(centre_crop, size=size, share=peer_models.crop_share(self.name))
        pool = peer.workers(
            self.name, (size, size), lambda: map(load, self.calibration[:100]), workers, threads
        )
        return partial(answer_all, pool, load)

    def peer_top1(self, peer: Peer, size: int = SIZE) -> float:
        def score() -> float:
            return self.top1(self.peer(peer, size, CORES, CORES)(self.files).argmax(1))

        # In f32 they all give the same answers.
        return remembered(score, self.name, size, "f32" if peer.precision == "f32" else peer)

    def answers(self, model: offramp.EarlyExitModel, **options: object) -> list[int]:
        return [result.class_id for result in offramp.Classifier(model, **options).batch(self.files)]


def resized(files: list[Path], size: tuple[int, int]) -> list[Path]:
    """With a camera's grain, without which a large picture would decode too easily."""
    folder = CACHE / "photos" / f"{size[0]}x{size[1]}"
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not (folder / file.name).exists():
            grain = np.random.default_rng(0).normal(0, 3, (size[1], size[0], 1))
            pixels = np.asarray(Image.open(file).convert("RGB").resize(size)) + grain
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / file.name, quality=90)
    return [folder / file.name for file in files]


def command_seconds(name: str, threads: int, files: list[Path]) -> float:
    """By its own clock, which leaves out start-up."""
    return offramp_command(
        "classify", *files, "--model", name, "--exit=off", "--threads", threads
    ).own_seconds()


def in_python(model: offramp.EarlyExitModel, threads: int, batch: bool, files: list[Path]) -> object:
    classifier = offramp.Classifier(model, exit="off", threads=threads)
    return classifier.batch(files) if batch else [classifier(file) for file in files]


def earlyon_steps(task: Task, files: list[Path]) -> dict[str, Step]:
    """Its exits would need training, so it gets its best case: every picture leaves at its first exit."""
    from earlyon import models

    wrapper = getattr(models, task.name.replace("_", "") + "_ee")(num_classes=1000, pretrained=False).eval()
    wrapper.config.confidence_thresholds = [0.0] * len(wrapper.config.confidence_thresholds)

    def run() -> None:
        for file in files:
            pixels = torch.from_numpy(centre_crop(file, SIZE, peer_models.crop_share(task.name)))
            with torch.inference_mode():
                assert wrapper(pixels.permute(0, 3, 1, 2) / 255, mode="inference").exit_taken == 0

    return {"earlyon's first exit": run}


def check_python_overhead(record: Record, task: Task, model: offramp.EarlyExitModel, timer: CppTimer) -> None:
    """Many short turns, and the best of each, since the machine's noise is larger than what is sought."""
    times = []
    for _ in range(40):
        start = time.perf_counter()
        in_python(model, 1, False, task.files[:2])
        times.append((time.perf_counter() - start, timer("one", 1, *task.files[:2])))
    python, cpp = np.min(times, axis=0)
    record.check(f"{task.name}: Python's time over C++'s", python / cpp, at_most=1.03)


def whole_model(record: Record, task: Task) -> None:
    name, timer = task.name, CppTimer(task.name)
    ours = {
        precision: offramp.EarlyExitModel.load(name, precision=precision)
        for precision in ("auto", "f32", "int8", "bf16")
    }
    answers = {label: task.answers(ours[label], exit="off") for label in ("auto", "f32", "int8")}
    top1 = {peer: task.peer_top1(peer) for peer in peers()}
    record.note(
        f"{name}: top-1", {f"Offramp {label}": task.top1(found) for label, found in answers.items()} | top1
    )
    agreement = {label: float(np.mean(np.equal(found, answers["f32"]))) for label, found in answers.items()}
    record.note(f"{name}: agreement with f32, where auto is {ours['auto'].precision}", agreement)
    record.check(
        f"{name}: top-1 lost to auto", task.top1(answers["f32"]) - task.top1(answers["auto"]), at_most=0.005
    )
    eligible = [peer for peer in top1 if top1[OPENVINO] - top1[peer] <= 0.005]

    few = task.files[: 32 if name == "mobilenet_v2" else 6]
    cases = {
        "batch 1, 1 thread": (few, False, 1),
        f"batch 1, {CORES} threads": (few, False, CORES),
        "batch 32, 1 thread": (task.files[:32], True, 1),
        f"batch 32, {CORES} threads": (task.files[:32], True, CORES),
        "a folder of 300": (task.files[:300], True, CORES),
        "thumbnails": (resized(task.files[:32], (160, 120)), True, CORES),
        "12 megapixels": (resized(task.files[:4], (4000, 3000)), True, CORES),
    }
    for case, (files, batch, threads) in cases.items():
        in_full = case.endswith("threads")  # The other cases leave out what is far behind in these two.
        rivals = peers() if in_full else [peer for peer in peers() if peer != PYTORCH and peer in eligible]
        if not in_full and name != "mobilenet_v2" and any(peer.precision != "f32" for peer in rivals):
            rivals = [peer for peer in rivals if peer.precision != "f32"]
        steps: dict[object, Step] = {
            "C++": partial(timer, "batch" if batch else "one", threads, *files),
            "Python": partial(in_python, ours["auto"], threads, batch, files),
        }
        if batch:
            steps["command line"] = partial(command_seconds, name, threads, files)
        for precision in ("int8", "f32", "bf16") if in_full and not batch else ("int8",):
            steps[f"Offramp {precision}"] = partial(in_python, ours[precision], threads, batch, files)
        steps |= {
            peer: partial(task.peer(peer, SIZE, threads if batch else 1, threads), files) for peer in rivals
        }
        if in_full and not batch:
            steps |= earlyon_steps(task, files)
        times = record.race(f"{name}, {case}", steps, len(files), warm_up=not batch)
        record.check_lead(f"{name}, {case}", times, "Python", eligible, WHOLE_TARGETS[name])
        if in_full and batch:
            note_peak_share(record, name, (SIZE, SIZE), times, timer)
    check_python_overhead(record, task, ours["auto"], timer)
    command = ["classify", task.files[0], "--model", name]
    code = f"offramp.Classifier({name!r})({str(task.files[0])!r})"
    check_start_up(record, name, (SIZE, SIZE), command, code, 1 if name == "mobilenet_v2" else None)


def with_exits(record: Record, task: Task) -> None:
    """Each side takes its fastest setting that is within a point of the whole f32 model on these pictures."""
    name, model = task.name, offramp.EarlyExitModel.load(task.name)
    whole = task.top1(task.answers(offramp.EarlyExitModel.load(name, precision="f32"), exit="off"))
    top1: dict[str, float] = {}
    steps: dict[str, Step] = {}

    def classify(label: str, agreement: float) -> None:
        top1[label] = task.top1(task.answers(model, policy=offramp.AgreementPolicy(agreement)))

    for agreement in (0.99, 0.97):
        steps[f"agreement {agreement}"] = partial(classify, f"agreement {agreement}", agreement)
    ours = list(steps)
    # A quarter of the pictures will do for a peer, whose time does not depend on them.
    sample = task.files[::4]

    def scaled(run: Callable[[list[Path]], object]) -> float:
        start = time.perf_counter()
        run(sample)
        return (time.perf_counter() - start) * len(task.files) / len(sample)

    floor = min(whole, task.peer_top1(OPENVINO)) - 0.01
    for size in range(SIZE, 0, -32):
        scores = {peer: task.peer_top1(peer, size) for peer in peers() if peer != PYTORCH}
        top1 |= {f"{peer} at {size}": score for peer, score in scores.items()}
        accurate = [peer for peer, score in scores.items() if score >= floor]
        if not accurate:
            break
        runs = {peer: task.peer(peer, size, CORES, CORES) for peer in accurate}
        trial = record.race(
            f"{name} at {size}", {p: partial(run, sample[:16]) for p, run in runs.items()}, 16
        )
        best = min(trial, key=trial.__getitem__)
        steps[f"{best} at {size}"] = partial(scaled, runs[best])
    times = record.race(f"{name} with exits", steps, len(task.files), warm_up=False)
    record.note(f"{name} with exits: top-1", {"whole f32": whole} | top1)
    chosen = min(
        (label for label in ours if top1[label] >= whole - 0.01), key=times.__getitem__, default=ours[0]
    )
    rivals = [label for label in steps if label not in ours]
    record.check(f"{name}: top-1 lost at {chosen}", round(whole - top1[chosen], 6), at_most=0.01)
    record.check_lead(f"{name} with exits", times, chosen, rivals[:1], EXIT_TARGETS[name])
    record.check_lead(f"{name} with exits, peers at any size", times, chosen, rivals, 1)
