"""Puts an ONNX Runtime model behind a gate, and draws the last frame's tracks with supervision.

python gate_onnxruntime.py VIDEO

It first exports DETR to detr.onnx, if that is not there, and leaves tracks.png.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import supervision
from PIL import Image

import offramp

MODEL = Path("detr.onnx")
WIDTH, HEIGHT = 416, 320
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def export() -> None:
    import torch
    from transformers import DetrForObjectDetection

    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    torch.onnx.export(
        model, (torch.zeros(1, 3, HEIGHT, WIDTH),), MODEL, input_names=["pixels"], verbose=False
    )


def detect(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pixels = np.float32(Image.fromarray(frame[..., ::-1]).resize((WIDTH, HEIGHT), Image.BILINEAR)) / 255
    (logits,), (boxes,), *_ = session.run(
        None, {"pixels": ((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None]}
    )
    chances = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True))[:, :-1]  # The last class is "nothing".
    centres, sides = np.split(boxes * np.tile(frame.shape[1::-1], 2), 2, axis=1)
    return np.hstack([centres - sides / 2, centres + sides / 2]), chances.max(1), chances.argmax(1)


if not MODEL.exists():
    export()
session = onnxruntime.InferenceSession(MODEL)
gate = offramp.Gate(detect, min_score=0.7)

fps = supervision.VideoInfo.from_video_path(sys.argv[1]).fps
for number, frame in enumerate(supervision.get_video_frames_generator(sys.argv[1])):
    tracks = gate(frame, number / fps, format="bgr").to_supervision()

supervision.BoxAnnotator().annotate(frame, tracks)
supervision.LabelAnnotator().annotate(frame, tracks, [f"#{track}" for track in tracks.tracker_id])
Image.fromarray(frame[..., ::-1]).save("tracks.png")
print(f"{len(tracks)} tracks; {gate.stats.detector_runs} detector runs in {gate.stats.frames} frames")
