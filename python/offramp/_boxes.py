"""Boxes from and to the forms that other libraries use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offramp._core import Detection, FrameResult, InputError

_EXPECTED = (
    "expected rows of x1, y1, x2, y2[, score[, class]], a (boxes, scores, classes) tuple, or the output of "
    "a transformers pipeline, torchvision or supervision"
)
_CLASS_FROM_LABEL = -1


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


def to_detections(found: Any) -> Sequence[Detection]:
    try:
        if isinstance(found, FrameResult):
            return found.detections
        if hasattr(found, "xyxy"):
            return _from_columns(found.xyxy, found.confidence, found.class_id, found.data.get("class_name"))
        if isinstance(found, Mapping):
            return _from_columns(found["boxes"], found.get("scores"), found.get("labels"))
        if _is_columns(found):
            return _from_columns(*found)
        return [_from_row(row) for row in _list_of(found)]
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
