"""Would the deep exits pay for themselves behind the automatic gate?

Each is asked about the frames on which the gate runs the detector. Asking pays only if the share of those
runs that it rightly calls off is larger than its own cost, as a share of a run.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from common import CLASSES, machine

import offramp

SIZE = 320


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--frames", type=int, default=400)
    options = parser.parse_args()
    model, controller = offramp.EarlyExitModel.load("detr_resnet50"), offramp.TemporalExitController()
    costs, reuses, needless, reference = [], [], [], []
    for video in options.videos:
        capture, detector = (
            cv2.VideoCapture(str(video)),
            offramp.VideoDetector(model, size=SIZE, classes=CLASSES.split(",")),
        )
        shown = None
        while (frame := capture.read()[1]) is not None and detector.stats.frames < options.frames:
            start = time.perf_counter()
            result = detector(frame, format="bgr")
            if result.exit == "full":
                run, start = time.perf_counter() - start, time.perf_counter()
                features, verdicts, times, asking = [model.preprocess(frame[..., ::-1], SIZE)], [], [], 0.0
                for stage in range(4):
                    features.append(model.run_stage(stage, features[-1]))
                    asked = time.perf_counter()
                    logits = model.teem(
                        stage, features[-1], (features if shown is None else reference)[stage + 1]
                    )
                    verdicts.append(controller.decide(logits) == "reuse")
                    times.append((time.perf_counter() - start - asking) / run)
                    asking += time.perf_counter() - asked
                if shown is not None:
                    costs.append(times)
                    reuses.append(verdicts)
                    needless.append(offramp.agreement([shown], [result.detections]) == 1)
                reference = features
            shown = result.detections
    print(f"{machine()}; {len(needless)} runs, of which {np.mean(needless):.0%} changed no box")
    print("| Exit | Cost | Calls off | Rightly |")
    for stage, (cost, says) in enumerate(zip(np.mean(costs, 0), np.transpose(reuses), strict=True), 1):
        print(f"| teem{stage} | {cost:.0%} | {says.mean():.0%} | {(says & needless).mean():.0%} |")


if __name__ == "__main__":
    main()
