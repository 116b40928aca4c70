"""Puts a transformers pipeline behind a gate, and prints who comes and goes.

python gate_transformers.py VIDEO
"""

import sys

from PIL import Image
from transformers import pipeline

import offramp

find = pipeline("object-detection", "facebook/detr-resnet-50")
find.image_processor.size = {"shortest_edge": 320, "longest_edge": 640}

# Faint boxes are not reported, but they keep a track alive while the detector wavers.
gate = offramp.Gate(
    lambda frame: find(Image.fromarray(frame), threshold=0.3), min_score=0.7, classes="person"
)

run = gate.run(sys.argv[1])
for result in run:
    for track in result.entered:
        print(f"{result.time:.1f} s: person {track} enters")
    for track in result.left:
        print(f"{result.time:.1f} s: person {track} has left")
print(f"{run.stats.detector_runs} detector runs in {run.stats.frames} frames")
