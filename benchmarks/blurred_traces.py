"""Traces of a classifier on its held-out pictures, under the AdaEE paper's Gaussian blurs."""

import hashlib
import json
import math
from pathlib import Path

import numpy as np
import torch
from common import CACHE
from PIL import Image
from torchvision.transforms.functional import gaussian_blur

import offramp

BLURS = (0, 0.5, 0.8, 1, 2, 3)


def blurred(path: Path, sigma: float) -> torch.Tensor:
    picture = torch.from_numpy(np.array(Image.open(path).convert("RGB"))).permute(2, 0, 1)
    side = math.ceil(4 * sigma + 1) | 1
    blurry: torch.Tensor = gaussian_blur(picture, [side, side], [sigma, sigma]) if sigma else picture
    return blurry


def held_out(model_folder: Path, pictures: Path) -> tuple[list[Path], list[int]]:
    """The files, in the report's random order, and their class ids."""
    labels = offramp.EarlyExitModel.load(model_folder.resolve()).labels
    names = [Path(name) for name in json.loads((model_folder / "report.json").read_text())["held_out"]]
    return [pictures / name for name in names], [labels.index(name.parts[0]) for name in names]


def blurred_traces(model_folder: Path, pictures: Path) -> dict[float, offramp.Trace]:
    """Recorded once for each version of the model."""
    folder = (
        CACHE / "traces" / hashlib.sha256((model_folder / "exits.safetensors").read_bytes()).hexdigest()[:16]
    )
    folder.mkdir(parents=True, exist_ok=True)
    files, class_ids = held_out(model_folder, pictures)
    for sigma in BLURS:
        if not (folder / f"{sigma}.csv").exists():
            trace = offramp.record_trace(
                model_folder.resolve(), [blurred(file, sigma) for file in files], class_ids
            )
            trace.write(folder / f"{sigma}.csv")
    return {sigma: offramp.Trace.read(folder / f"{sigma}.csv") for sigma in BLURS}
