"""DETR without a gate beside OpenVINO in f32, taking turns in one run.

Offramp's times run from the file to the results. OpenVINO's are of the network alone, on a ready tensor.
"""

import argparse
import statistics
from functools import partial
from typing import Any

import openvino
import torch
from common import CACHE, CLIP, Targets, milliseconds, offramp_command
from transformers import DetrForObjectDetection

import offramp


class Outputs(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.detr(pixel_values=pixels)
        return found.logits, found.pred_boxes


def openvino_detr(pixels: torch.Tensor, threads: int) -> Any:
    path = CACHE / f"detr-{pixels.shape[2]}x{pixels.shape[3]}.xml"
    if not path.exists():
        exported = torch.export.export(Outputs().eval(), (pixels,))
        converted = openvino.convert_model(exported, input=[list(pixels.shape)])
        openvino.save_model(converted, path, compress_to_fp16=False)
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    return openvino.Core().compile_model(path, "CPU", settings).create_infer_request()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    targets, model = Targets(), offramp.EarlyExitModel.load("detr_resnet50")
    for size in (320, 480):
        pixels = torch.randn(1, 3, size, size * 4 // 3)
        peer = partial(openvino_detr(pixels, options.threads).infer, [pixels.numpy()], share_inputs=True)
        detector = offramp.VideoDetector(model, size=size, gate="off", threads=options.threads)
        command = partial(
            offramp_command, "detect", CLIP, "--gate=off", f"--size={size}", f"--threads={options.threads}"
        )
        turns = []
        for _ in range(options.turns):
            short, long = command("--frames", 1), command("--frames", 1 + options.frames)
            program = (long.seconds - short.seconds) / options.frames * 1000
            turns.append(
                (
                    milliseconds(peer, options.frames),
                    milliseconds(detector.run(CLIP).__next__, options.frames),
                    program,
                )
            )
        theirs, python, program = map(statistics.median, zip(*turns, strict=True))
        print(
            f"{size} px, ms a frame: OpenVINO {theirs:.0f}, Python {python:.0f}, command line {program:.0f}"
        )
        print(f"{size} px, command line: first result after {short.seconds:.2f} s")
        targets.check(f"{size} px, time over OpenVINO's", max(python, program) / theirs, at_most=1.1)
        targets.check(f"{size} px, peak memory over 1 GB", long.peak_megabytes / 1024, at_most=1)
    targets.finish()


if __name__ == "__main__":
    main()
