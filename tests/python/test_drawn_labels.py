"""Labels in the annotated video. The command line draws them, since a fault here is a crash."""

import json

import numpy as np
from support import frames_of, run

GROUND = (0x1A, 0x98, 0x50)


def label_width(label, detr, walkers, folder):
    """Of the green ground behind the leftmost person's label."""
    (folder / "names.json").write_text(json.dumps([label] * len(detr.labels)))
    words = [
        "--gate=off",
        "--class-names=names.json",
        "--classes=1",
        "--min-score=0.99",
        "--size=192",
        "--frames=1",
    ]
    output = "%{pts}:'[a]%d.mp4"
    done = run("detect", walkers, *words, "-o", output, "-o", "-", cwd=folder)
    assert done.returncode == 0, done.stderr
    left, top, _, _ = map(int, min(found["box"] for found in json.loads(done.stdout)["detections"]))
    (frame,) = frames_of((folder / output).rename(folder / "out.mp4"), 384, 256).astype(int)
    strip = frame[top - 8 : top - 3, left : left + 180]  # The next person stands further right.
    return np.flatnonzero((np.abs(strip - GROUND).sum(2) < 80).any(0)).max()


def test_a_label_is_drawn_letter_for_letter(detr, walkers, tmp_path):
    # If FFmpeg parsed them, it would expand the first to nothing, and fail on the second.
    labels = ["%{metadata:x}", "=':,;[a]\\\"<b>", ""]
    *widths, bare = (label_width(label, detr, walkers, tmp_path) for label in labels)
    assert min(widths) > bare + 50


def test_a_long_label_is_cut(detr, walkers, tmp_path):
    assert label_width("é" * 500 + "\nmore", detr, walkers, tmp_path) > 150
