"""Each kind of exported detector, beside its own library."""

import functools
import json
import shutil
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
from exports import EXPORTS, MIN_SCORE, import_ultralytics, picture
from onnx import helper, numpy_helper
from PIL import Image
from support import coco_average_precision, iou, rows_of, share_found

import offramp


def detect(model, rgb, min_score, **options):
    return rows_of(offramp.VideoDetector(model, gate="off", min_score=min_score, **options)(rgb))


def clipped(rows, rgb):
    rows[:, :4] = rows[:, :4].clip(0, [*rgb.shape[1::-1]] * 2)
    return rows


def assert_same_boxes(model, export, least=0.95):
    """Scores crowd around the minimum, so each side's boxes are looked for among the other's fainter ones."""
    rgb = picture()
    ours, theirs = detect(model, rgb, MIN_SCORE - 0.1), clipped(export.detect(rgb, MIN_SCORE - 0.1), rgb)
    assert (theirs[:, 4] >= MIN_SCORE).sum() >= 8
    assert share_found(theirs[theirs[:, 4] >= MIN_SCORE], ours) >= least
    assert share_found(ours[ours[:, 4] >= MIN_SCORE], theirs) >= least
    np.testing.assert_allclose(ours[:5, 4], theirs[:5, 4], atol=0.02)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_librarys_boxes(name, tmp_path):
    export = EXPORTS[name](tmp_path)
    model = offramp.open_model(export.path)
    assert_same_boxes(model, export, 0.9)
    if name == "authors_d_fine":  # Nothing names its 80 classes.
        assert (len(model.labels), model.labels[2]) == (80, "car")
    else:
        assert model.labels[: len(export.names)] == list(export.names.values())


def test_an_earlier_rt_detr_export_scores_every_class(tmp_path):
    import torch

    export = EXPORTS["ultralytics_rtdetr"](tmp_path)
    (tmp_path / "earlier").mkdir()
    decoder = import_ultralytics().nn.modules.head.RTDETRDecoder
    selecting = decoder.postprocess

    def as_before(self, boxes, scores):
        return torch.cat([boxes, scores], -1) if self.export else selecting(self, boxes, scores)

    with mock.patch.object(decoder, "postprocess", as_before):
        earlier = EXPORTS["ultralytics_rtdetr"](tmp_path / "earlier").path
    ours = detect(earlier, picture(), MIN_SCORE)
    assert share_found(ours, clipped(export.detect(picture(), MIN_SCORE - 0.1), picture())) >= 0.9


def test_an_openvino_file_without_its_metadata_keeps_its_names(tmp_path):
    export = EXPORTS["yolo11_openvino"](tmp_path)
    (export.path / "metadata.yaml").unlink()
    for name in ("yolo11n.xml", "yolo11n.bin"):
        model = offramp.open_model(export.path / name)
        assert model.labels == list(export.names.values())
        assert_same_boxes(model, export, 0.9)


@pytest.mark.parametrize("name", ["yolo11n.onnx", "yolo11n-dynamic.onnx"])
def test_yolo_without_metadata_is_known_by_its_shapes(data, name, tmp_path):
    stripped = onnx.load(data / "models" / name)
    del stripped.metadata_props[:]
    onnx.save(stripped, tmp_path / "bare.onnx")
    whole, bare = offramp.open_model(data / "models" / name), offramp.open_model(tmp_path / "bare.onnx")
    assert bare.labels == whole.labels
    np.testing.assert_array_equal(detect(bare, picture(), None), detect(whole, picture(), None))


@pytest.fixture(scope="module")
def coco_ids(data):
    """COCO's own ids, in the order of the 80 classes."""
    categories = json.loads((data / "coco/instances_val2017.json").read_text())["categories"]
    categories.sort(key=lambda category: category["id"])
    assert offramp.open_model(data / "models/yolox_nano.onnx").labels == [c["name"] for c in categories]
    return np.array([category["id"] for category in categories])


def average_precision(data, coco_ids, rows_for):
    return coco_average_precision(
        data, lambda path: [[*row[:5], coco_ids[int(row[5])]] for row in rows_for(path)]
    )


def our_rows(path, min_score):
    detector = offramp.VideoDetector(path, gate="off", min_score=min_score)
    return functools.cache(lambda picture: rows_of(next(detector.run(picture))))


@pytest.mark.parametrize("name", ["yolo11n.onnx", "yolo11n-dynamic.onnx", "yolo11n_int8_openvino_model"])
def test_yolo11n_gives_ultralytics_boxes_and_average_precision(data, coco_ids, name):
    peer = import_ultralytics().YOLO(data / "models" / name, task="detect")
    theirs = functools.cache(
        lambda path: peer(path, conf=0.001, verbose=False)[0].boxes.data.numpy().astype(float)
    )
    ours = our_rows(data / "models" / name, 0.001)
    precisions = [average_precision(data, coco_ids, rows) for rows in (ours, theirs)]
    found, wanted = 0, 0
    for path in (data / "coco/val2017").iterdir():
        for one, other in ((ours, theirs), (theirs, ours)):
            if len(shown := one(path)[one(path)[:, 4] >= 0.25]):
                found += share_found(shown, other(path)) * len(shown)
                wanted += len(shown)
    print(f"{name}: AP {precisions[0]:.4f} against {precisions[1]:.4f}; {found:.0f} of {wanted} boxes")
    assert precisions[0] == pytest.approx(precisions[1], abs=0.005)
    assert precisions[0] > 0.39
    assert found / wanted >= (0.95 if "int8" in name else 0.99)


def plain_yolox(session, path):
    import torch
    from torchvision.ops import batched_nms, box_convert

    bgr = torch.tensor(np.array(Image.open(path).convert("RGB"))).flip(2).permute(2, 0, 1).float()
    scale = 416 / max(bgr.shape[1:])
    small = torch.nn.functional.interpolate(
        bgr[None], [int(side * scale) for side in bgr.shape[1:]], mode="bilinear"
    )
    pixels = torch.nn.functional.pad(small, (0, 416 - small.shape[3], 0, 416 - small.shape[2]), value=114)
    out = torch.tensor(session.run(None, {"images": pixels.numpy()})[0][0])
    cells = torch.tensor(yolox_cells())
    boxes = torch.cat([out[:, :2] + cells[:, :2], out[:, 2:4].exp()], 1) * cells[:, 2:] / scale
    boxes = box_convert(boxes, "cxcywh", "xyxy")
    scores, classes = (out[:, 4:5] * out[:, 5:]).max(1)
    rows = torch.column_stack([boxes, scores, classes])[scores >= 0.01]
    return rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], 0.45)].double().numpy()


def yolox_cells():
    return np.float32([(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)])


def test_yolox_nano_matches_a_plain_version(data, coco_ids):
    path = data / "models/yolox_nano.onnx"
    plain = functools.partial(plain_yolox, onnxruntime.InferenceSession(path))
    ours, theirs = (average_precision(data, coco_ids, rows) for rows in (our_rows(path, 0.01), plain))
    print(f"YOLOX-Nano: AP {ours:.4f} against {theirs:.4f}")
    assert ours == pytest.approx(theirs, abs=0.01)
    assert ours > 0.25


def test_a_yolox_that_decodes_its_own_boxes(data, tmp_path):
    model = onnx.load(data / "models/yolox_nano.onnx")
    constants = {"corner": yolox_cells()[:, :2], "stride": yolox_cells()[:, 2:]}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    steps = [
        helper.make_node("Split", ["output"], ["xy", "wh", "rest"], axis=2, split=[2, 2, 81]),
        helper.make_node("Add", ["xy", "corner"], ["cell"]),
        helper.make_node("Mul", ["cell", "stride"], ["centre"]),
        helper.make_node("Exp", ["wh"], ["cells"]),
        helper.make_node("Mul", ["cells", "stride"], ["sides"]),
        helper.make_node("Concat", ["centre", "sides", "rest"], ["decoded"], axis=2),
    ]
    model.graph.node.extend(steps)
    model.graph.output[0].name = "decoded"
    onnx.save(model, tmp_path / "decoded.onnx")
    expected = detect(data / "models/yolox_nano.onnx", picture(), None)
    assert len(expected)
    np.testing.assert_allclose(detect(tmp_path / "decoded.onnx", picture(), None), expected, atol=0.01)


def test_size_is_the_short_side(data, yolo11n, tmp_path):
    theirs = import_ultralytics().YOLO(yolo11n, task="detect")
    rgb = np.array(Image.fromarray(picture()).resize((600, 400)))
    expected = theirs(rgb[..., ::-1].copy(), imgsz=480, verbose=False)[0].boxes.data.numpy()
    assert iou(detect(yolo11n, rgb, None, size=320)[:, :4], expected[:, :4]).diagonal().min() > 0.98
    fixed = shutil.copy(data / "models/yolo11n.onnx", tmp_path)
    offramp.VideoDetector(fixed, size=640)
    with pytest.raises(offramp.InputError, match="takes only 640x640 pixels"):
        offramp.VideoDetector(fixed, size=320)
