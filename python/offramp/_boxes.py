"""Boxes from and to the forms that other libraries use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from offramp._core import Detection, FrameResult, InputError

_EXPECTED = (
    "expected rows of x1, y1, x2, y2[, score[, class]], a (boxes, scores, classes) tuple, or the output of "
    "Ultralytics, a transformers pipeline, torchvision or supervision"
)
_CLASS_FROM_LABEL = -1
_ULTRALYTICS_MIN_SCORE = 0.25


def _list_of(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _from_columns(boxes: Any, scores: Any = None, classes: Any = None, labels: Any = None) -> list[Detection]:
    def column(values: Any, usual: object) -> list[Any]:
        return [usual] * len(boxes) if values is None else _list_of(values)

    columns = _list_of(boxes), column(scores, 1), column(classes, 0), column(labels, "")
    return [
        Detection(box, score, _CLASS_FROM_LABEL, kind)
        if isinstance(kind, str)
        else Detection(box, score, int(kind), label)
        for box, score, kind, label in zip(*columns, strict=True)
    ]


def _from_row(row: Any) -> Detection:
    if isinstance(row, Detection):
        return row
    if isinstance(row, Mapping):
        corners = [row["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax")]
        return Detection(corners, row["score"], _CLASS_FROM_LABEL, row["label"])
    values = _list_of(row)
    return _from_columns([values[:4]], *([value] for value in values[4:]))[0]


def _is_columns(found: Any) -> bool:
    """A tuple of rows starts with one box, and a tuple of columns with a list of them."""
    return (
        isinstance(found, tuple) and len(found) > 0 and (np.shape(found[0]) == (0,) or np.ndim(found[0]) == 2)
    )


def _is_from_ultralytics(value: object) -> bool:
    return any(kind.__module__.startswith("ultralytics.") for kind in type(value).__mro__)


def is_ultralytics_model(detector: Any) -> bool:
    return _is_from_ultralytics(detector) and hasattr(detector, "overrides")


def describe(detector: Any) -> tuple[list[str], float]:
    """Its class names, if it tells them, and its usual minimum score."""
    if not is_ultralytics_model(detector):
        return [], 0
    return list(detector.names.values()), detector.overrides.get("conf") or _ULTRALYTICS_MIN_SCORE


def only_picture(found: Any) -> Any:
    """Ultralytics and torchvision give a result for each picture of a batch."""
    if isinstance(found, Iterator):
        found = list(found)
    if not isinstance(found, list | tuple) or not found:
        return found
    if not (_is_from_ultralytics(found[0]) or (isinstance(found[0], Mapping) and "boxes" in found[0])):
        return found
    if len(found) > 1:
        raise InputError(f"the detector gave results for {len(found)} pictures; expected one")
    return found[0]


def was_taken_for_bgr(image: Any, found: Any) -> bool:
    """Whether these are Ultralytics' results for this very array. It takes every array for BGR."""
    seen = getattr(found, "orig_img", None) if _is_from_ultralytics(found) else None
    return isinstance(seen, np.ndarray) and seen.strides == image.strides and np.may_share_memory(seen, image)


def _from_ultralytics(found: Any) -> list[Detection]:
    boxes = getattr(found, "boxes", found)
    if boxes is None:
        raise InputError(
            "the Ultralytics model gave no upright boxes; expected the task detect, segment or pose"
        )
    labels = [found.names[int(kind)] for kind in _list_of(boxes.cls)] if hasattr(found, "names") else None
    return _from_columns(boxes.xyxy, boxes.conf, boxes.cls, labels)


def to_detections(found: Any) -> Sequence[Detection]:
    try:
        if _is_from_ultralytics(found):
            return _from_ultralytics(found)
        if isinstance(found, FrameResult):
            return found.detections
        if hasattr(found, "xyxy"):
            return _from_columns(found.xyxy, found.confidence, found.class_id, found.data.get("class_name"))
        if isinstance(found, Mapping):
            return _from_columns(found["boxes"], found.get("scores"), found.get("labels"))
        if _is_columns(found):
            return _from_columns(*found)
        return [_from_row(row) for row in _list_of(found)]
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot read boxes from the detector's {type(found).__name__}; {_EXPECTED}"
        ) from error


def to_supervision(result: FrameResult) -> Any:
    import supervision

    return supervision.Detections(
        xyxy=result.xyxy,
        confidence=result.confidence,
        class_id=result.class_id,
        tracker_id=result.track_id if (result.track_id >= 0).all() else None,
        data={"class_name": np.array([found.label for found in result.detections], str)},
    )
