"""Measurements, and how they are summed up."""

import dataclasses
import statistics
from collections.abc import Sequence

PEERS = {
    "onednn": "oneDNN",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ncnn": "ncnn",
}
# By their names in networks/catalog.py.
NETWORKS = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "resnext50_32x4d": "ResNeXt-50",
    "mobilenet_v2": "MobileNetV2",
    "mobilenet_v3_large": "MobileNetV3-Large",
    "efficientnet_b0": "EfficientNet-B0",
    "convnext_tiny": "ConvNeXt-Tiny",
    "mobilevit_s": "MobileViT-S",
    "ppocr_v4_rec": "PP-OCRv4 recognizer",
    "ppocr_v4_det": "PP-OCRv4 detector",
    "yolov8n": "YOLOv8n",
    "deeplabv3_mobilenet_v3_large": "DeepLabV3-MobileNet",
    "unet": "U-Net",
}
# These race only at precision fast, and are left out of the summaries.
EXTRA_NETWORKS = {"vit_base_patch16_224": "ViT-B/16"}
ARITHMETICS = ("float32", "int8", "fast")


@dataclasses.dataclass(frozen=True)
class Row:
    """One layer or network."""

    race: str
    threads: int
    name: str
    ms: dict[str, float]  # By engine; Strider is "native".
    count: int = 1
    kernel: str = ""
    peak_share: float = 0
    # Of a network's engines: the relative L2 error against ONNX Runtime's float32.
    errors: dict[str, float] = dataclasses.field(default_factory=dict)

    @property
    def is_network(self) -> bool:
        return self.race.startswith("networks")

    @property
    def best_peer(self) -> str:
        return min(self.ms.keys() - {"native"}, key=self.ms.__getitem__)

    @property
    def speedup(self) -> float:
        return self.ms[self.best_peer] / self.ms["native"]


def summary(rows: Sequence[Row]) -> str:
    """One network's layers count by their time. Else: mean (median, lowest)."""
    if rows[0].race.startswith("resnext101"):
        theirs = sum(row.count * row.ms[row.best_peer] for row in rows)
        return f"{theirs / sum(row.count * row.ms['native'] for row in rows):.2f}x"
    speedups = [row.speedup for row in rows if row.name not in EXTRA_NETWORKS]
    mean, median = statistics.geometric_mean(speedups), statistics.median(speedups)
    return f"{mean:.2f}x ({median:.2f}x, {min(speedups):.2f}x)"
