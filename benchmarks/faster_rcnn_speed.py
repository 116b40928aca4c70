"""Faster R-CNN without a gate beside torchvision in f32, taking turns in one run.

The weights are random, which both sides work as hard for as for trained ones: all 1,000 proposals are used.
"""

import statistics
from functools import partial

import torch
from common import CACHE, CLIP, Targets, milliseconds, offramp_command
from random_faster_rcnn import random_faster_rcnn

import offramp


def main() -> None:
    targets, frame = Targets(), torch.randint(256, (3, 576, 768), dtype=torch.uint8)
    for depth in (50, 101):
        peer = random_faster_rcnn(depth).to(memory_format=torch.channels_last)
        torch.save(peer.state_dict(), path := CACHE / f"random-{depth}.pth")
        model = offramp.EarlyExitModel.load(path)
        for size in (224, 800):
            peer.transform.min_size = (size,)
            ours = partial(offramp.VideoDetector(model, size=size, gate="off"), frame)
            with torch.inference_mode():
                turns = [
                    (milliseconds(partial(peer, [frame / 255]), 1), milliseconds(ours, 1)) for _ in range(2)
                ]
            theirs, mine = map(statistics.mean, zip(*turns, strict=True))
            targets.check(
                f"ResNet-{depth}, {size} px: torchvision's {theirs:.0f} ms over {mine:.0f} ms",
                theirs / mine,
                at_least=1.5,
            )
        run = offramp_command("detect", CLIP, "--model", path, "--size=800", "--gate=off", "--frames=2")
        targets.check(f"ResNet-{depth}, 800 px: peak memory in GB", run.peak_megabytes / 1024, at_most=2)
    targets.finish()


if __name__ == "__main__":
    main()
