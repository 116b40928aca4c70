"""OpenVINO, ONNX Runtime and PyTorch, each set up for speed, from a picture's bytes to the network's output.

As a program, it gives one answer and ends: `peer_runtimes.py RUNTIME MODEL_OR_EXPORT HEIGHT WIDTH THREADS`.
"""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

Infer = Callable[[np.ndarray], np.ndarray]


def openvino_workers(path: Path, workers: int, threads: int, precision: str = "f32") -> list[Infer]:
    import openvino

    settings: dict[str, object] = {"NUM_STREAMS": workers, "INFERENCE_NUM_THREADS": threads}
    if precision != "int8":
        settings["INFERENCE_PRECISION_HINT"] = precision
    model = openvino.Core().compile_model(path, "CPU", settings)
    requests = [model.create_infer_request() for _ in range(workers)]

    def infer(request: Any, pixels: np.ndarray) -> np.ndarray:
        if workers == 1:
            return request.infer([pixels], share_inputs=True)[0]
        request.start_async([pixels], share_inputs=True)
        request.wait()
        return request.get_output_tensor().data.copy()

    if workers > 1:  # Its bindings can deadlock when two threads make the first call at once.
        infer(requests[0], np.zeros(model.input().shape, np.uint8))
    return [lambda pixels, request=request: infer(request, pixels) for request in requests]


def onnxruntime_workers(path: Path, workers: int, threads: int) -> list[Infer]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads // workers
    session = onnxruntime.InferenceSession(path, options)
    return [lambda pixels: session.run(None, {"pixels": pixels})[0]] * workers


def torch_workers(network: Any, workers: int, threads: int) -> list[Infer]:
    import torch
    from peer_models import FromBytes

    module = FromBytes(network).eval().to(memory_format=torch.channels_last)

    def infer(pixels: np.ndarray) -> np.ndarray:
        usual = torch.get_num_threads()
        torch.set_num_threads(threads // workers)
        with torch.inference_mode():
            output = module(torch.from_numpy(pixels))
        torch.set_num_threads(usual)
        return output.numpy()

    return [infer] * workers


def answer_all(
    workers: Sequence[Infer], load: Callable[[Any], np.ndarray], items: Sequence[Any]
) -> np.ndarray:
    """With several workers, each loads and answers a picture of its own: the fastest way through a batch."""
    if len(workers) == 1:
        return np.concatenate([workers[0](load(item)) for item in items])
    idle: SimpleQueue[Infer] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def answer(item: Any) -> np.ndarray:
        worker = idle.get()
        output = worker(load(item))
        idle.put(worker)
        return output

    with ThreadPoolExecutor(len(workers)) as pool:
        return np.concatenate(list(pool.map(answer, items)))


def centre_crop(file: Path, size: int, share: float) -> np.ndarray:
    """OpenCV, with the JPEG decoded at a reduced size. Bicubic resizing aliases if it shrinks much."""
    import cv2
    from PIL import Image

    cv2.setNumThreads(1)
    with Image.open(file) as header:
        reduction = min(header.size) * share / size
    flags = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
    picture = cv2.imread(str(file), next((flags[n] for n in flags if n <= reduction), cv2.IMREAD_COLOR))
    side = round(min(picture.shape[:2]) * share)
    top, left = ((length - side) // 2 for length in picture.shape[:2])
    filtering = cv2.INTER_AREA if side > 1.5 * size else cv2.INTER_CUBIC
    crop = cv2.resize(picture[top : top + side, left : left + side], (size, size), interpolation=filtering)
    return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)[None]


if __name__ == "__main__":
    runtime, source, height, width, threads = sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])
    if runtime == "PyTorch":
        from peer_models import network

        (infer,) = torch_workers(network(source), 1, threads)
    else:
        (infer,) = {"OpenVINO": openvino_workers, "ONNX Runtime": onnxruntime_workers}[runtime](
            Path(source), 1, threads
        )
    infer(np.zeros((1, height, width, 3), np.uint8))
