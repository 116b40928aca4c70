"""Helpers that the tests share."""

import contextlib
import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).parent / "offramp"
CLIP = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")


def run(*words, env=None, **options):
    return subprocess.run(
        [PROGRAM, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        timeout=600,
        **options,
    )


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def output_of(*words, **options):
    done = run(*words, **options)
    assert done.returncode == 0, done.stderr
    return records(done.stdout)


def error_of(*words, **options):
    """The one line that a failed command printed."""
    done = run(*words, **options)
    assert done.returncode in (1, 2), done.stderr
    (line,) = done.stderr.splitlines()
    assert line.startswith("offramp: error: ")
    return line


def ffmpeg(*words):
    return subprocess.run(
        ["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True, stdout=subprocess.PIPE
    ).stdout


def frames_of(video, width, height):
    raw = ffmpeg("-i", video, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 3)


def iou(rows, columns):
    a, b = np.reshape(rows, (-1, 1, 4)), np.reshape(columns, (1, -1, 4))
    shared = np.clip(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0, None).prod(2)
    return shared / ((a[..., 2:] - a[..., :2]).prod(2) + (b[..., 2:] - b[..., :2]).prod(2) - shared)


def rows_of(result):
    """x1, y1, x2, y2, score, class."""
    return np.column_stack([result.xyxy, result.confidence, result.class_id]).astype(float)


def share_found(wanted, offered, least_iou=0.9):
    """Of the rows `wanted`, those that have one of their class in `offered`, in nearly the same place."""
    assert len(wanted)
    alike = wanted[:, None, 5] == offered[None, :, 5]
    return (iou(wanted[:, :4], offered[:, :4]) * alike >= least_iou).any(1).mean()


def coco_average_precision(data, detect):
    """`detect(path)` gives rows of x1, y1, x2, y2, score and COCO's own class id."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO(data / "coco/instances_val2017.json")
    found = [
        {
            "image_id": image["id"],
            "category_id": int(kind),
            "score": score,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
        }
        for image in truth.imgs.values()
        for x1, y1, x2, y2, score, kind in detect(data / "coco/val2017" / image["file_name"])
    ]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


def file_size_limit(size):
    """Makes writes fail past `size` bytes, as on a full disk."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextlib.contextmanager
def hub(answer, whole_paths=False):
    """A model hub on loopback. `answer(name)` gives the status, the declared length and the body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = answer(self.path if whole_paths else self.path.rsplit("/", 1)[1])
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}"
        server.shutdown()
