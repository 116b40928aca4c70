"""`--device cuda` beside torch.compile, and its answers beside the CPU's. It needs no FFmpeg and no network.

Both sides go from pictures in the host's memory to answers there. The peer has the same architecture with
random weights, and gets its pictures at the network's size.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image

PROGRAM = Path(__file__).parents[1] / "build/bin/offramp_devices"
Forward = Callable[[torch.Tensor], torch.Tensor]


def peer_network(architecture: str) -> torch.nn.Module:
    if architecture != "detr":
        return torchvision.models.get_model(architecture)
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    backbone = ResNetConfig(out_features=["stage4"])
    return DetrForObjectDetection(DetrConfig(backbone_config=backbone, num_labels=91))


def compiled_peer(architecture: str) -> Forward:
    network = peer_network(architecture).eval().to("cuda", torch.half, memory_format=torch.channels_last)

    @torch.compile(mode="reduce-overhead", dynamic=False)
    def forward(pictures: torch.Tensor) -> torch.Tensor:
        found = network((pictures.permute(0, 3, 1, 2).half() - 115) / 58)
        return (
            torch.cat([found.logits.softmax(-1), found.pred_boxes], -1)
            if architecture == "detr"
            else found.softmax(1)
        )

    return forward


def milliseconds(forward: Forward, pixels: np.ndarray) -> float:
    seconds = []
    with torch.inference_mode():
        for _ in range(300):
            start = time.perf_counter()
            forward(torch.from_numpy(pixels).cuda()).cpu()
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("pictures", type=Path, help="a folder of JPEG files")
    parser.add_argument("--peer", choices=["mobilenet_v2", "resnet18", "resnet50", "detr"])
    parser.add_argument("--size", type=int, nargs=2, default=[224, 224], metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--settings", nargs="*", default=["cuda:auto"], help="each is DEVICE:PRECISION")
    options = parser.parse_args()
    files = sorted(options.pictures.glob("*.jpg"))
    pixels = np.stack([Image.open(file).convert("RGB").resize(options.size) for file in files])
    with tempfile.NamedTemporaryFile() as raw:
        pixels.tofile(raw.name)
        subprocess.run(
            [PROGRAM, options.model, raw.name, *map(str, options.size), *options.settings], check=True
        )
    for batch in () if not options.peer else (1,) if options.peer == "detr" else (1, 32):
        taken = milliseconds(compiled_peer(options.peer), pixels[:batch])
        print(f"torch.compile, batch {batch}: {taken:.2f} ms", flush=True)


if __name__ == "__main__":
    main()
