"""Times every model, through C++, Python and the command line, beside its peers in the same run."""

import argparse
from pathlib import Path

import speed_classifiers as classifiers
import speed_detectors as detectors
from common import CACHE
from contest import Record
from peer_models import DETR

PARTS = ("whole", "exits", "detr", "faster-rcnn", "video")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with caltech101/, imagenet-like/ and coco/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--classifiers", nargs="+", help="only these")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--clips", nargs="+", type=Path, default=[detectors.CLIP], help="for the video part")
    parser.add_argument("--gate-model", type=Path, default=DETR, help="a model that was not trained on them")
    parser.add_argument("--answers", type=Path, help="their stored detections, as for `offramp compare`")
    parser.add_argument("--frames", type=int, default=0, help="of each; 0 for all")
    parser.add_argument("-o", "--output", type=Path, default=CACHE / "speed.json")
    options = parser.parse_args()
    record, data = Record(options.turns, options.output), options.data.resolve()
    for part, names, run in (
        ("whole", classifiers.WHOLE_TARGETS, classifiers.whole_model),
        ("exits", classifiers.EXIT_TARGETS, classifiers.with_exits),
    ):
        for name in names:
            if part in options.parts and name in (options.classifiers or names):
                run(record, classifiers.Task.of(name, data))
    if "detr" in options.parts:
        detectors.whole_detr(record, data)
    if "faster-rcnn" in options.parts:
        detectors.whole_faster_rcnn(record)
    if "video" in options.parts:
        detectors.gated_video(
            record, data, options.gate_model, options.clips, options.answers, options.frames
        )
    record.finish()


if __name__ == "__main__":
    main()
