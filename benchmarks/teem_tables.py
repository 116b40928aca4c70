"""Remakes the TEEM paper's three tables, at its 224 px, from videos with MOT boxes or from a CDnet folder."""

import argparse
import json
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import CACHE, CLASSES, key_of, machine, milliseconds
from ground_truth import score_scene
from random_faster_rcnn import random_faster_rcnn
from safetensors.torch import save_file
from torch.utils.flop_counter import FlopCounterMode

import offramp

SIZE = 224
TEEM_WIDTHS = (128, 256, 128, 256)


def accuracy_table(
    scenes: list[offramp.Scene], held_out: list[offramp.Scene], options: argparse.Namespace
) -> Path:
    settings = {name: getattr(options, name) for name in ("frames", "pairs", "epochs", "specialise")}
    paths, hold_out = ([scene.path.resolve() for scene in group] for group in (scenes, held_out))
    folder = Path(options.output, key_of(paths, hold_out, settings), "exits")
    if not (folder / "report.json").exists():
        offramp.train_gate(
            "detr_resnet50",
            paths,
            folder,
            hold_out=hold_out,
            exits="deep",
            size=SIZE,
            keep_cache=options.keep_cache,
            **settings,
        )
    scores = json.loads((folder / "report.json").read_text())["scores"]
    print("\nAccuracy / precision / recall / F1 of exits 1 to 4")
    for split in ("pair", "scene"):
        cells = (
            " / ".join(f"{s[k]:.2f}" for k in ("accuracy", "precision", "recall", "f1"))
            for s in scores
            if s["split"] == split
        )
        print(f"| by {split} | {' | '.join(cells)} |")
    return folder / "exits.safetensors"


def cost_table(options: argparse.Namespace) -> None:
    print("\nFrom a 224x224 input to the end, and to exits 1 to 4")
    pixels, teems = torch.rand(1, 3, SIZE, SIZE), offramp.EarlyExitModel.load("detr_resnet50")
    for depth in (50, 101):
        peer = random_faster_rcnn(depth, min_size=SIZE)
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            peer([pixels[0]])
        by_module = {
            name.split("body.")[-1]: sum(ops.values()) / 2e9
            for name, ops in counter.get_flop_counts().items()
        }
        save_file(peer.state_dict(), path := options.output / "random.safetensors")
        model = offramp.EarlyExitModel.load(path)
        operations, times = (
            [counter.get_total_flops() / 2e9],
            [milliseconds(partial(model.detect, pixels), 5)],
        )
        maps, operations_so_far, time_so_far = pixels, by_module["conv1"], 0.0
        for stage, width in enumerate(TEEM_WIDTHS):
            time_so_far += milliseconds(partial(model.run_stage, stage, maps), 10)
            maps = model.run_stage(stage, maps)
            # A TEEM's cost depends only on the shape of its features.
            time_so_far += milliseconds(partial(teems.teem, stage, maps, maps), 10)
            operations_so_far += by_module[f"layer{stage + 1}"] + maps.numel() * 9 * (width + 2) / 1e9
            operations.append(operations_so_far)
            times.append(time_so_far)
        print(f"| ResNet-{depth}, GMAC | {' | '.join(f'{count:.1f}' for count in operations)} |")
        print(f"| ResNet-{depth}, frames/s | {' | '.join(f'{1000 / ms:.1f}' for ms in times)} |")


def timed_run(
    model: offramp.EarlyExitModel, video: Path, gate: str, count: int
) -> tuple[list[offramp.FrameResult], float]:
    start = time.perf_counter()
    detector = offramp.VideoDetector(model, size=SIZE, gate=gate, min_score=0.3, classes=CLASSES.split(","))
    return list(detector.run(video, frames=count)), time.perf_counter() - start


def detection_table(title: str, model: offramp.EarlyExitModel, scenes: list[offramp.Scene]) -> None:
    rows: dict[str, list[tuple[float, ...]]] = {}
    for scene in scenes:
        truth = scene.read_truth()
        (every, whole_time), (gated, gated_time) = (
            timed_run(model, scene.frames, gate, max(truth) + 1) for gate in ("off", "teem")
        )
        ways = {
            f"fixed step {step}" if step > 1 else "every frame": [
                every[n - n % step] for n in range(len(every))
            ]
            for step in (1, 7, 10, 20)
        }
        for name, results in {**ways, "TEEM": gated}.items():
            share = len({r.frame for r in results if r.exit == "full"}) / len(results)
            scores = score_scene([r.detections for r in results], [r.detections for r in every], truth)
            rows.setdefault(name, []).append((share, *scores, gated_time / whole_time))
    print(f"\n{title}: frames per detector run, mAP, mean IoU")
    for name, values in rows.items():
        share, precision, overlap, time_share = np.nanmean(values, 0)
        print(f"| {name} | {1 / share:.1f} | {precision:.3f} | {overlap:.2f} |")
    print(f"TEEM's speed over detecting every frame: {1 / time_share:.2f}x")


def with_exits(name: str, exits: Path) -> offramp.EarlyExitModel:
    """With labels from ground truth, the exits depend only on the backbone, which the detectors share."""
    if name == "detr_resnet50":
        return offramp.EarlyExitModel.load(exits.parent)
    folder = shutil.copytree(name, exits.parent.with_name(Path(name).name), dirs_exist_ok=True)
    shutil.copy(exits, folder)
    (folder / "names.txt").write_text("\n".join(offramp.EarlyExitModel.load(name).labels))
    return offramp.EarlyExitModel.load(folder, class_names=folder / "names.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--hold-out", type=Path, nargs="+", help="by default, every fourth scene")
    parser.add_argument("--models", nargs="+", default=["detr_resnet50", str(CACHE / "faster-rcnn")])
    parser.add_argument("--quiet-clip", type=Path, help="to time end to end")
    parser.add_argument("--output", type=Path, default=CACHE / "teem-tables")
    parser.add_argument("--keep-cache", action="store_true")
    for name, default in {"frames": 200, "pairs": 6000, "epochs": 5, "specialise": 2.0}.items():
        parser.add_argument(
            f"--{name}", type=type(default), default=default, help="as for `offramp train gate`"
        )
    options = parser.parse_args()
    print(machine())
    scenes = [scene for path in options.data for scene in offramp.find_scenes(path) if scene.has_truth]
    held_out = (
        [scene for path in options.hold_out for scene in offramp.find_scenes(path)]
        if options.hold_out
        else scenes[3::4]
    )
    if not held_out:
        parser.error("with fewer than four scenes that have ground truth, name one with --hold-out")
    for folder in (Path(name) for name in options.models if name != "detr_resnet50"):
        if not (folder / "config.json").exists():
            parser.error(f"{folder} is not a folder that train_faster_rcnn.py wrote")
        if {scene.path.name for scene in held_out} & set(
            json.loads((folder / "config.json").read_text())["trained_on"]
        ):
            parser.error(f"{folder} was trained on a held-out scene")
    exits = accuracy_table(scenes, held_out, options)
    cost_table(options)
    for name in options.models:
        model = with_exits(name, exits)
        detection_table(Path(name).name, model, held_out)
        if options.quiet_clip:
            results, seconds = timed_run(model, options.quiet_clip, "teem", 0)
            whole = timed_run(model, options.quiet_clip, "off", 30)[1] / 30 * len(results)
            runs = sum(r.exit == "full" for r in results)
            print(f"Quiet clip: {whole / seconds:.1f}x end to end, {len(results) / runs:.1f} frames per run")


if __name__ == "__main__":
    main()
