"""Clips with known boxes, made by pasting objects into a photograph, and a gate played on them."""

import subprocess
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image
from support import CLIP, ffmpeg, iou

import offramp

FPS = 25


@cache
def backdrop(width=480, height=360):
    """A street that no exit was trained on."""
    return np.asarray(Image.open(CLIP.parent / "leuvenA.jpg").resize((width, height)))


@cache
def cut_out(kind, height):
    raw = ffmpeg("-i", CLIP, "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    box = {"person": (250, 218, 286, 310), "car": (650, 44, 728, 100)}[kind]
    piece = Image.frombytes("RGB", (768, 576), raw).crop(box)
    return np.asarray(piece.resize((round(piece.width * height / piece.height), height)))


@dataclass
class Clip:
    frames: list
    truth: list  # For each frame, rows of x1, y1, x2, y2.

    def through(self, filters, *codec):
        """The same clip after FFmpeg's filters, and H.264 with these options if there are any."""
        height, width, _ = self.frames[0].shape
        raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]

        def pipe(data, *words):
            return subprocess.run(
                ["ffmpeg", "-v", "error", *map(str, words), "-"],
                input=data,
                check=True,
                stdout=subprocess.PIPE,
            ).stdout

        source = [*raw, "-s", f"{width}x{height}", "-r", FPS, "-i", "-", "-vf", filters]
        data = pipe(
            np.stack(self.frames).tobytes(),
            *source,
            *((*codec, "-pix_fmt", "yuv420p", "-f", "h264") if codec else raw),
        )
        data = pipe(data, "-f", "h264", "-i", "-", *raw) if codec else data
        return Clip(list(np.frombuffer(data, np.uint8).reshape(-1, height, width, 3)), self.truth)


def staged(count, sprite=None, place=lambda n: None, background=None):
    """`place(n)` is the sprite's top left corner in frame n, or None; `background(n)` is what lies behind."""
    clip = Clip([], [])
    for n in range(count):
        frame, boxes = background(n) if background else backdrop(), []
        if corner := place(n):
            picture = Image.fromarray(frame)
            picture.paste(Image.fromarray(sprite), corner)
            frame = np.asarray(picture)
            box = np.clip(
                [*corner, corner[0] + sprite.shape[1], corner[1] + sprite.shape[0]], 0, picture.size * 2
            )
            if (box[2] - box[0]) * (box[3] - box[1]) >= sprite.shape[0] * sprite.shape[1] / 4:
                boxes.append(box.tolist())
        clip.frames.append(frame)
        clip.truth.append(boxes)
    return clip


@dataclass
class Played:
    results: list
    truth: list

    def runs(self, first=0, last=None):
        return sum(result.exit == "full" for result in self.results[first:last])

    @property
    def overlaps(self):
        """For each frame, the IoU of the one true box with the best shown box; 1 if both are absent."""
        return np.array(
            [
                iou(result.xyxy, boxes).max(initial=0) if boxes else float(not result.detections)
                for result, boxes in zip(self.results, self.truth, strict=True)
            ]
        )

    @property
    def agreement(self):
        reference = [[offramp.Detection(box) for box in boxes] for boxes in self.truth]
        return offramp.agreement([result.detections for result in self.results], reference)

    @property
    def ids(self):
        return {int(track) for result in self.results for track in result.track_id}


def play(clip, fps=FPS, answer=lambda boxes: [[*box, 0.98] for box in boxes], **options):
    """Runs a gate around a detector that knows the truth."""
    results = []
    gate = offramp.Gate(lambda frame: answer(clip.truth[len(results)]), **{"min_score": 0.7, **options})
    for n, frame in enumerate(clip.frames):
        results.append(gate(frame, n / fps))
    return Played(results, clip.truth)


def together(count, *layers):
    """Each layer is a sprite and its `place`. The later ones are in front, and their boxes come later."""
    clip = staged(count)
    for sprite, place in layers:
        front = staged(count, sprite, place, clip.frames.__getitem__)
        clip = Clip(front.frames, [a + b for a, b in zip(clip.truth, front.truth, strict=True)])
    return clip


def recorded(clip, path, fps=FPS):
    """Without loss, and with each frame's number in its first pixel."""
    frames = np.stack(clip.frames)
    frames[:, 0, 0, 0], frames[:, 0, 0, 1] = np.divmod(np.arange(len(frames)), 16)
    size = "{}x{}".format(*frames.shape[2:0:-1])
    raw = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", fps, "-i", "-"
    words = "ffmpeg", "-v", "error", "-y", *raw, "-c:v", "rawvideo", "-pix_fmt", "rgb24", path
    subprocess.run(list(map(str, words)), input=frames.tobytes(), check=True)
    return path


def number_of(frame):
    return 16 * int(frame[0, 0, 0]) + int(frame[0, 0, 1])


def play_recording(clip, folder, fps=FPS, answer=lambda boxes: [[*box, 0.98] for box in boxes], **options):
    """The same as `play`, from a file."""
    gate = offramp.Gate(lambda frame: answer(clip.truth[number_of(frame)]), **{"min_score": 0.7, **options})
    return Played(list(gate.run(recorded(clip, folder / "clip.nut", fps))), clip.truth)
