"""Small detectors with random weights, exported by their own libraries, whose results are the reference.

A freshly initialised network gives much the same scores whatever it sees. These are tuned on `picture()`,
where each finds some tens of boxes over `MIN_SCORE`, and others if it is prepared in the wrong way.
"""

import contextlib
import math
import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

NAMES = dict(enumerate(["person", "traffic light", "baker's van", "dog", "kite"]))
MIN_SCORE = 0.4
SIDE = 160
QUERIES = 60
_OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "OPENVINO_TELEMETRY_OPTOUT": "1"}


@dataclass(frozen=True)
class Export:
    path: Path  # What a user would pass as --model.
    names: dict[int, str]
    # From an RGB picture and the least score to rows of x1, y1, x2, y2, score, class, the best first.
    detect: Callable[[np.ndarray, float], np.ndarray]


def picture():
    """A colourful RGB picture of 548x342."""
    with Image.open("/usr/share/doc/opencv-doc/examples/data/messi5.jpg") as image:
        return np.array(image.convert("RGB"))


@contextlib.contextmanager
def _contained():
    """Seeds torch, and undoes what the libraries change in the whole process when imported or run."""
    import torch

    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    with (
        mock.patch.dict(os.environ, _OFFLINE, YOLO_VERBOSE="false"),
        mock.patch.object(Image, "open", Image.open),
        mock.patch.object(torch, "save", torch.save),
        np.printoptions(),
        warnings.catch_warnings(),
        torch.random.fork_rng(devices=[]),
        torch.no_grad(),
    ):
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(0)
        torch.set_num_threads(1)  # On networks this small, threads mostly wait for each other.
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.set_float32_matmul_precision(precision)


def import_ultralytics():
    """The module, without its changes to os.environ, PIL.Image.open and torch.save."""
    with _contained():
        import ultralytics.models

    return ultralytics


def _rows(boxes, scores, classes):
    rows = np.column_stack([np.asarray(part, np.float64) for part in (boxes, scores, classes)])
    return rows[np.argsort(-rows[:, 4], kind="stable")]


# Tuning the weights


def _randomise(network):
    """Replaces the initial weights, many of which are zero or too small to pass the picture on."""
    import torch

    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear):
            # Weak branches keep the queries distinct, and little moved by which others were selected.
            branch = any(word in name for word in ("self_attn", "sampling_offsets", "attention_weights"))
            layer.weight.normal_(0, (0.3 if branch else 1) / math.sqrt(layer.in_features))
        elif isinstance(layer, torch.nn.Conv2d) and ".dfl" not in name:  # YOLO's DFL is a constant.
            # Blurring at each stride makes noise fade. Blurring everywhere would leave only the brightness.
            outputs, inputs, height, width = layer.weight.shape
            kernel = torch.full((height, width), 1 / (height * width))
            if layer.stride == (1, 1):
                kernel *= 0.05
                kernel[(height - 1) // 2, (width - 1) // 2] += 0.95
            layer.weight.copy_(torch.randn(outputs, inputs, 1, 1) * kernel / math.sqrt(inputs))
            if layer.bias is not None:
                layer.bias.normal_()


def _settle(norm, inputs):
    (features,) = inputs
    variance = features.var((0, 2, 3))
    norm.running_mean.copy_(features.mean((0, 2, 3)))
    norm.running_var.copy_(variance + 0.1 * variance.mean())
    # Activations stay nearly linear. At the usual scale, a deep random network is chaotic.
    norm.weight.fill_(0.1)
    norm.bias.fill_(0.1)


def _spread(layer, inputs, output, *, mean=0.0, deviation=1.0, passing=None, softmax=False):
    """Rescales a last layer's channels. With `passing`, about that many scores exceed MIN_SCORE."""
    import torch

    values = output.movedim(1, -1) if isinstance(layer, torch.nn.Conv2d) else output
    values = values.flatten(0, -2)
    gain = torch.as_tensor(deviation) / values.std(0)
    values = values.chunk(3)[0]  # The picture itself, of the three in `_tune`.
    shift = torch.as_tensor(mean) - gain * values.mean(0)
    if passing:
        logits = values * gain + shift
        if softmax:
            # A score exceeds MIN_SCORE where the "no object" logit is low enough beside the others.
            odds = logits.exp()
            room = (odds[:, :-1].amax(1) / MIN_SCORE - odds[:, :-1].sum(1)) / odds[:, -1]
            shift[-1] += room.topk(passing + 1).values[-2:].mean().log()
        else:
            edge = logits.flatten().topk(passing + 1).values[-2:].mean()
            shift += math.log(MIN_SCORE / (1 - MIN_SCORE)) - edge
    layer.weight *= gain.view(-1, *[1] * (layer.weight.ndim - 1))
    layer.bias.copy_(layer.bias * gain + shift)
    return layer.forward(*inputs)


def _tune(network, pixels, last_layers):
    """Sets the batch norms and `last_layers` (layer -> options of `_spread`) from one pass over `pixels`."""
    import torch

    # With a lighter and a darker copy in the statistics, one grey level more cannot matter much.
    step = 0.5 * pixels.std()
    network.eval()
    with contextlib.ExitStack() as hooks:
        for layer in network.modules():
            if hasattr(layer, "running_var"):  # Frozen batch norms have no common base class.
                hooks.enter_context(layer.register_forward_pre_hook(_settle))
        for layer, options in last_layers.items():
            hooks.enter_context(layer.register_forward_hook(partial(_spread, **options)))
        network(torch.cat([pixels, pixels + step, pixels - step]))


def _scores(passing=24, **options):
    return {"deviation": 1.5, "passing": passing, **options}


# What is added to the logits of an anchor's centre and size.
_NUDGE = {"mean": [0.0, 0.0, 0.6, 0.6], "deviation": [0.1, 0.1, 0.2, 0.2]}


def _pixels(rgb):
    import torch

    return torch.from_numpy(np.array(rgb)).permute(2, 0, 1)[None] / 255


def _stretched(rgb):
    return _pixels(Image.fromarray(rgb).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


# Ultralytics

# The smallest of its own RT-DETRs has 32 million weights. The decoder's arguments are the classes, width,
# queries, points, heads, layers and feed-forward width.
_SMALL_RTDETR = {
    "nc": len(NAMES),
    "backbone": [[-1, 1, "Conv", [width, 3, 2]] for width in (16, 32, 32, 64, 64)],
    "head": [
        [-1, 1, "AIFI", [64, 4]],
        [[2, 3, 5], 1, "RTDETRDecoder", ["nc", 32, QUERIES, 4, 4, 1, 64]],
    ],
}


def _untuned(folder, design, names=NAMES):
    ultralytics = import_ultralytics()
    from ultralytics.nn.tasks import yaml_model_load
    from ultralytics.utils import YAML

    rtdetr = design == "rtdetr"
    layers = _SMALL_RTDETR if rtdetr else yaml_model_load(f"{design}.yaml")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, f"{design}.yaml")
        YAML.save(file, {**layers, "nc": len(names)})
        model = (ultralytics.RTDETR if rtdetr else ultralytics.YOLO)(str(file))
    model.model.names = dict(names)
    model.model.pt_path = str(folder / f"{design}.pt")  # Exports are written beside it.
    return model


def _yolo_last_layers(head):
    import torch

    layers = {}
    for prefix in ("", "one2one_"):
        # Cells from the centre to each side: enough for a box in the padding to reach the picture.
        for branch, cells in zip(getattr(head, f"{prefix}cv2", []), (4.5, 2.5, 1.5), strict=False):
            if head.reg_max == 1:
                layers[branch[-1]] = {"mean": cells, "deviation": 0.3}
            else:  # Logits of whole numbers of cells.
                bins = -0.5 * (torch.arange(head.reg_max) - cells) ** 2
                layers[branch[-1]] = {"mean": bins.clamp(min=-12).repeat(4)}
        for branch, passing in zip(getattr(head, f"{prefix}cv3", []), (20, 8, 3), strict=False):
            layers[branch[-1]] = _scores(passing)
    return layers


@_contained()
def _ultralytics(folder, design, names=NAMES, imgsz=(SIDE, SIDE), **options):
    model = _untuned(folder, design, names)
    from ultralytics.data.augment import LetterBox

    # Given weights and not an export, predict() would pad only to a multiple of the stride.
    rect = options.get("dynamic", False)
    head = model.model.model[-1]
    if design == "rtdetr":
        fit = LetterBox(imgsz, scale_fill=True)
        last_layers = {
            head.enc_bbox_head.layers[-1]: _NUDGE,
            head.dec_bbox_head[-1].layers[-1]: _NUDGE,
            head.dec_score_head[-1]: _scores(),
        }
    else:
        fit = LetterBox(imgsz, auto=rect)
        last_layers = _yolo_last_layers(head)
    _randomise(model.model)
    _tune(model.model, _pixels(fit(image=picture())), last_layers)
    common = {"imgsz": list(imgsz), "device": "cpu", "verbose": False}
    if "format" not in options:
        options |= {"format": "onnx", "simplify": False}
    path = model.export(**common, **options)
    if options.get("nms") is False:  # It selects the end-to-end head.
        common["nms"] = False

    @_contained()
    def detect(rgb, min_score):
        (result,) = model.predict(rgb[..., ::-1].copy(), conf=min_score, rect=rect, **common)
        return _rows(result.boxes.xyxy, result.boxes.conf, result.boxes.cls)

    return Export(Path(path), dict(model.names), detect)


def _ultralytics_openvino(folder):
    import torch

    # The exporter calls torch.jit.trace, which torch 2.16 has only under its private name.
    with mock.patch.object(torch.jit, "trace", torch.jit._trace.trace, create=True):
        return _ultralytics(folder, "yolo11n", format="openvino")


@_contained()
def _not_a_detector(folder, design):
    return Path(_untuned(folder, design).export(format="onnx", imgsz=96, simplify=False, device="cpu"))


def yolo11_obb(folder):
    """An ONNX file that gives rotated boxes."""
    return _not_a_detector(folder, "yolo11n-obb")


def yolo11_cls(folder):
    """An ONNX file of a classifier."""
    return _not_a_detector(folder, "yolo11n-cls")


@_contained()
def yolo11_pt(folder):
    """A checkpoint, which is a pickle of Ultralytics' classes."""
    path = folder / "yolo11n.pt"
    _untuned(folder, "yolo11n").save(path)
    return path


# transformers


def _labels(names):
    return {"id2label": dict(names), "label2id": {name: index for index, name in names.items()}}


def _real_time_detr(kind, names):
    """A tuned D-FINE or RT-DETRv2, which have most of their options in common."""
    import transformers

    widths = [16, 32, 48, 64]
    stages = {"hidden_sizes": widths, "depths": [1] * 4, "embedding_size": 16, "out_indices": [2, 3, 4]}
    options = {
        "encoder_in_channels": widths[1:],
        "encoder_hidden_dim": 32,
        "encoder_ffn_dim": 64,
        "encoder_attention_heads": 4,
        "d_model": 32,
        "decoder_in_channels": [32] * 3,
        "decoder_ffn_dim": 64,
        "decoder_attention_heads": 4,
        "decoder_layers": 2,
        "num_queries": QUERIES,
        **_labels(names),
    }
    if kind == "d_fine":
        backbone = transformers.HGNetV2Config(
            stem_channels=[3, 16, 16],
            stage_in_channels=[16, *widths[:-1]],
            stage_mid_channels=[16] * 4,
            stage_out_channels=widths,
            stage_num_blocks=[1] * 4,
            stage_numb_of_layers=[1] * 4,
            **stages,
        )
        config = transformers.DFineConfig(backbone_config=backbone, depth_mult=0.34, **options)
        model = transformers.DFineForObjectDetection(config)
    else:
        backbone = transformers.RTDetrResNetConfig(layer_type="basic", **stages)
        config = transformers.RTDetrV2Config(backbone_config=backbone, **options)
        model = transformers.RTDetrV2ForObjectDetection(config)
    _randomise(model)
    decoder = model.model.decoder
    last_layers = {model.model.enc_bbox_head.layers[-1]: _NUDGE, decoder.class_embed[-1]: _scores()}
    if kind == "d_fine":
        last_layers[decoder.pre_bbox_head.layers[-1]] = _NUDGE
        last_layers |= {head.layers[-1]: {"deviation": 0.2} for head in decoder.bbox_embed}
        last_layers |= {head.reg_conf.layers[-1]: {"deviation": 0.05} for head in decoder.lqe_layers}
    else:
        last_layers |= {head.layers[-1]: _NUDGE for head in decoder.bbox_embed}
    _tune(model, _stretched(picture()), last_layers)
    return model


def _write_onnx(model, run, inputs, outputs, axes, path):
    """Traces `run(model, *inputs)`. The older exporter is many times faster, and made the published files."""
    import torch

    class Graph(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *tensors):
            return run(self.model, *tensors)

    torch.onnx.export(
        Graph().eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def _prepared(processor, rgb):
    return processor(images=Image.fromarray(rgb), return_tensors="pt")["pixel_values"]


def _hub_folder(folder, model, processor, axes, mask=False):
    """Writes the model in the layout of the onnx-community repositories."""
    import torch

    def run(model, *tensors):
        result = model(*tensors)
        return result.logits, result.pred_boxes

    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    processor.save_pretrained(folder)
    inputs = {"pixel_values": _prepared(processor, picture())}
    outputs = ["logits", "pred_boxes"]
    axes = {"pixel_values": axes} | {name: {0: "batch_size", 1: "num_queries"} for name in outputs}
    if mask:
        # Early versions of optimum froze the mask at the size of their dummy picture.
        inputs["pixel_mask"] = torch.ones(1, 64, 64, dtype=torch.int64)
        axes["pixel_mask"] = {0: "batch_size"}
    (folder / "onnx").mkdir()
    _write_onnx(model, run, inputs, outputs, axes, folder / "onnx" / "model.onnx")

    @_contained()
    def detect(rgb, min_score):
        result = model(_prepared(processor, rgb))
        (found,) = processor.post_process_object_detection(result, min_score, [rgb.shape[:2]])
        return _rows(found["boxes"], found["scores"], found["labels"])

    return Export(folder, dict(model.config.id2label), detect)


@_contained()
def _hub_real_time_detr(folder, kind):
    import transformers

    processor = transformers.RTDetrImageProcessor(size={"height": SIDE, "width": SIDE})
    axes = {0: "batch_size", 2: "height", 3: "width"}
    return _hub_folder(folder, _real_time_detr(kind, NAMES), processor, axes)


@_contained()
def _hub_detr(folder, mask=False):
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32, 64], depths=[1] * 3, layer_type="basic", out_indices=[3]
    )
    config = transformers.DetrConfig(
        backbone_config=backbone,
        d_model=32,
        encoder_layers=1,
        encoder_ffn_dim=64,
        encoder_attention_heads=4,
        decoder_layers=1,
        decoder_ffn_dim=64,
        decoder_attention_heads=4,
        num_queries=QUERIES,
        **_labels(NAMES),
    )
    model = transformers.DetrForObjectDetection(config)
    # On the test picture it is the longest edge that binds.
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 128, "longest_edge": 192})
    _randomise(model)
    model.model.query_position_embeddings.weight.normal_(0, 6)  # Each query looks somewhere else.
    last_layers = {
        model.class_labels_classifier: _scores(softmax=True),
        model.bbox_predictor.layers[-1]: {"mean": [0.0, 0.0, -0.8, -0.8], "deviation": [0.5, 0.5, 0.3, 0.3]},
    }
    _tune(model, _prepared(processor, picture()), last_layers)
    axes = {0: "batch_size", 1: "num_channels", 2: "height", 3: "width"}
    return _hub_folder(folder, model, processor, axes, mask)


def _rf_last_layers(queries, references, proposals, boxes, classes):
    # RF-DETR deals its queries out by rank. If they differed, a swap of two close ranks would move boxes.
    queries.weight.zero_()
    references.weight.zero_()
    return {proposals.layers[-1]: _NUDGE, boxes.layers[-1]: _NUDGE, classes: _scores()}


@_contained()
def _hub_rf_detr(folder):
    import transformers

    backbone = transformers.RfDetrDinov2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        image_size=SIDE,
        patch_size=16,
        num_windows=2,
        out_indices=[1, 2],
    )
    config = transformers.RfDetrConfig(
        backbone_config=backbone,
        d_model=32,
        c2f_num_blocks=1,
        decoder_layers=1,
        decoder_ffn_dim=64,
        decoder_self_attention_heads=4,
        decoder_cross_attention_heads=4,
        num_queries=QUERIES,
        group_detr=1,
        **_labels(NAMES),
    )
    model = transformers.RfDetrForObjectDetection(config)
    processor = transformers.RfDetrImageProcessor(size={"height": SIDE, "width": SIDE})
    _randomise(model)
    inner = model.model
    # When traced it would resize these to the size they have, with an operator that cannot be exported.
    embeddings = inner.backbone.backbone.embeddings
    embeddings.interpolate_pos_encoding = lambda *_: embeddings.position_embeddings
    last_layers = _rf_last_layers(
        inner.query_feat,
        inner.reference_point_embed,
        inner.enc_out_bbox_embed[0],
        model.bbox_embed,
        model.class_embed,
    )
    _tune(model, _prepared(processor, picture()), last_layers)
    return _hub_folder(folder, model, processor, {0: "batch_size"})


# The authors' own exports


@_contained()
def _authors_d_fine(folder):
    """The signature that the D-FINE and RT-DETR repositories export. The file has no names."""
    import torch
    from torchvision.ops import box_convert

    names = {index: str(index) for index in range(80)}
    model = _real_time_detr("d_fine", names)

    def run(model, images, sizes):
        result = model(images)
        scores, pairs = result.logits.sigmoid().flatten(1).topk(QUERIES)
        corners = box_convert(result.pred_boxes, "cxcywh", "xyxy") * torch.cat([sizes, sizes], 1)[:, None]
        queries = pairs // len(names)
        return pairs - queries * len(names), corners.gather(1, queries[..., None].expand(-1, -1, 4)), scores

    def inputs(rgb):
        height, width = rgb.shape[:2]
        return {"images": _stretched(rgb), "orig_target_sizes": torch.tensor([[width, height]])}

    path = folder / "model.onnx"
    example = inputs(picture())
    _write_onnx(
        model, run, example, ["labels", "boxes", "scores"], {name: {0: "N"} for name in example}, path
    )

    @_contained()
    def detect(rgb, min_score):
        (labels,), (boxes,), (scores,) = run(model, *inputs(rgb).values())
        rows = _rows(boxes, scores, labels)
        return rows[rows[:, 4] > min_score]

    return Export(path, names, detect)


@_contained()
def _rfdetr(folder):
    import rfdetr
    from torchvision.transforms import functional

    model = rfdetr.RFDETRNano(
        pretrain_weights=None,
        device="cpu",
        num_classes=len(NAMES),
        resolution=SIDE,
        positional_encoding_size=SIDE // 16,
        out_feature_indexes=[1, 2],
        hidden_dim=64,
        dim_feedforward=64,
        dec_layers=1,
        num_queries=QUERIES,
        num_select=QUERIES,
        group_detr=1,
    )
    model.model.class_names = list(NAMES.values())
    network = model.model.model
    _randomise(network)
    last_layers = _rf_last_layers(
        network.query_feat,
        network.refpoint_embed,
        network.transformer.enc_out_bbox_embed[0],
        network.bbox_embed,
        network.class_embed,
    )
    # There is one more logit than classes, which training would have pushed down.
    last_layers[network.class_embed]["mean"] = [0.0] * len(NAMES) + [-10.0]
    pixels = functional.resize(_pixels(picture()), [SIDE, SIDE], antialias=False)
    _tune(network, functional.normalize(pixels, model.means, model.stds), last_layers)
    path = model.export(output_dir=str(folder), verbose=False)

    @_contained()
    def detect(rgb, min_score):
        found = model.predict(Image.fromarray(rgb), threshold=min_score)
        return _rows(found.xyxy, found.confidence, found.class_id)

    return Export(Path(path), dict(enumerate(model.class_names)), detect)


EXPORTS: dict[str, Callable[[Path], Export]] = {
    "yolov5u": partial(_ultralytics, design="yolov5n"),
    "yolov8_oblong": partial(_ultralytics, design="yolov8n", imgsz=(96, 192)),
    "yolo11_dynamic": partial(_ultralytics, design="yolo11n", dynamic=True),
    "yolov10_end_to_end": partial(_ultralytics, design="yolov10n", nms=False),
    "yolo26_end_to_end": partial(_ultralytics, design="yolo26n", nms=False),
    "yolo11_nms": partial(_ultralytics, design="yolo11n", nms=True),
    "yolo11_seg": partial(_ultralytics, design="yolo11n-seg"),
    "yolo11_pose": partial(_ultralytics, design="yolo11n-pose"),
    "yolo11_two_classes": partial(_ultralytics, design="yolo11n", names={0: NAMES[1], 1: NAMES[2]}),
    "yolo11_openvino": _ultralytics_openvino,
    "ultralytics_rtdetr": partial(_ultralytics, design="rtdetr"),
    "hub_d_fine": partial(_hub_real_time_detr, kind="d_fine"),
    "hub_rt_detr_v2": partial(_hub_real_time_detr, kind="rt_detr_v2"),
    "hub_detr": _hub_detr,
    "hub_detr_with_mask": partial(_hub_detr, mask=True),
    "hub_rf_detr": _hub_rf_detr,
    "authors_d_fine": _authors_d_fine,
    "rfdetr": _rfdetr,
}
