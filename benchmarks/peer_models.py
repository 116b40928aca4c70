"""The catalogue's networks as PyTorch modules, and their exports for OpenVINO and ONNX Runtime.

Each takes [N, H, W, 3] bytes and normalises them itself, which is the peers' fastest way. Exports are cached.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import timm
import torch
from common import CACHE
from safetensors import safe_open

CALTECH = "mobilenet_v2-caltech101"
DETR = "detr_resnet50"
TIMM = {
    "mobilenet_v2": "mobilenetv2_100.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
}
MODELS = Path(__file__).parents[1] / "models"

Samples = Callable[[], Iterable[np.ndarray]]


class FromBytes(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.mean = torch.nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1) * 255)
        self.scale = torch.nn.Buffer(1 / (torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1) * 255))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network((pixels.permute(0, 3, 1, 2).float() - self.mean) * self.scale)


class Detr(torch.nn.Module):
    """[N, queries, classes + 1 + 4]: the probabilities, then the box."""

    def __init__(self) -> None:
        from transformers import DetrForObjectDetection

        super().__init__()
        self.detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        found = self.detr(pixel_values=pixels)
        return torch.cat([found.logits.softmax(-1), found.pred_boxes], -1)


class Caltech(torch.nn.Module):
    """MobileNetV2 with the last layer that Offramp trained."""

    def __init__(self) -> None:
        super().__init__()
        net = timm.create_model(TIMM["mobilenet_v2"], pretrained=True)
        self.stem = torch.nn.Sequential(net.conv_stem, net.bn1)
        blocks = [block for group in net.blocks for block in group]
        self.stages = torch.nn.ModuleList([*blocks, torch.nn.Sequential(net.conv_head, net.bn2)])
        with safe_open(MODELS / CALTECH / "exits.safetensors", "pt") as file:
            self.taps = json.loads(file.metadata()["offramp"])["exits"][-1]["taps"]
            head = {name[5:]: file.get_tensor(name) for name in file.keys() if name.startswith("full.")}  # noqa: SIM118
        classes, features = head["linear.weight"].shape
        self.norm, self.linear = torch.nn.BatchNorm1d(features), torch.nn.Linear(features, classes)
        self.load_state_dict(head, strict=False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        maps = [self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pooled = [self.pool(maps[stage + 1], grid) for stage, grid in self.taps]
        return self.linear(self.norm(torch.cat([part.permute(0, 2, 3, 1).flatten(1) for part in pooled], 1)))

    @staticmethod
    def pool(maps: torch.Tensor, grid: int) -> torch.Tensor:
        """Adaptive pooling as plain pooling, which exports well. Its cells may differ by a line."""
        stride = maps.shape[2] // grid
        return torch.nn.functional.avg_pool2d(maps, maps.shape[2] - (grid - 1) * stride, stride)


def network(name: str) -> torch.nn.Module:
    if name in TIMM:
        return timm.create_model(TIMM[name], pretrained=True).eval()
    return {CALTECH: Caltech, DETR: Detr}[name]().eval()


def crop_share(name: str) -> float:
    return timm.get_pretrained_cfg(TIMM.get(name, TIMM["mobilenet_v2"])).crop_pct


def cached(name: str, shape: tuple[int, int], suffix: str, write: Callable[[Path], object]) -> Path:
    folder = CACHE / "peers" / f"{name}-{shape[0]}x{shape[1]}-{suffix}"
    path = folder / f"model.{suffix.split('.')[-1]}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write(path)
        (folder / "done").touch()
    return path


def onnx_file(name: str, shape: tuple[int, int]) -> Path:
    def write(path: Path) -> None:
        example = (torch.zeros(1, *shape, 3, dtype=torch.uint8),)
        torch.onnx.export(FromBytes(network(name)).eval(), example, path, external_data=False, verbose=False)

    return cached(name, shape, "f32.onnx", write)


def onnx_int8_file(name: str, shape: tuple[int, int], samples: Samples) -> Path:
    def write(path: Path) -> None:
        from onnxruntime import quantization

        class Reader(quantization.CalibrationDataReader):
            inputs = iter(samples())

            def get_next(self) -> dict[str, np.ndarray] | None:
                return next(({"pixels": pixels} for pixels in self.inputs), None)

        # Without VNNI, its documentation asks for 7-bit weights.
        quantization.quantize_static(
            onnx_file(name, shape),
            path,
            Reader(),
            per_channel=True,
            reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv"] if name == DETR else None,
        )

    return cached(name, shape, "int8.onnx", write)


def openvino_int8_file(name: str, shape: tuple[int, int], samples: Samples) -> Path:
    def write(path: Path) -> None:
        import nncf
        import openvino

        inputs = list(samples())
        model = nncf.quantize(
            openvino.Core().read_model(onnx_file(name, shape)),
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            model_type=nncf.ModelType.TRANSFORMER if name == DETR else None,
        )
        openvino.save_model(model, path, compress_to_fp16=False)

    return cached(name, shape, "int8.xml", write)
