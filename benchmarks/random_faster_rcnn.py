from typing import Any

import torch
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone


def random_faster_rcnn(depth: int, classes: int = 91, **options: Any) -> Any:
    """torchvision's, with random weights that keep the features in a trained network's range."""
    torch.manual_seed(depth)
    detector = FasterRCNN(
        resnet_fpn_backbone(backbone_name=f"resnet{depth}", weights=None), classes, **options
    )
    for name, tensor in detector.state_dict().items():
        if name.endswith("bn3.weight"):
            tensor.uniform_(0.05, 0.2)
        elif name.endswith("running_var"):
            tensor.uniform_(0.8, 1.2)
    return detector.eval()
