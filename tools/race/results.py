"""Measurements, and the lines of the table that sum them up."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence

MODELS = "models"
PEERS = {
    "onednn": "oneDNN",
    "xnnpack": "XNNPACK",
    "onnxruntime": "ONNX Runtime",
    "pytorch": "PyTorch",
}


@dataclasses.dataclass(frozen=True)
class Row:
    """One layer or model."""

    race: str
    threads: int
    name: str
    ms: dict[str, float]  # By engine; Strider is "native".
    count: int = 1
    kernel: str = ""
    peak_share: float = 0

    def speedup(self, peer: str) -> float:
        return self.ms[peer] / self.ms["native"]


def total_ms(rows: Sequence[Row], engine: str) -> float:
    return sum(row.count * row.ms[engine] for row in rows)


def total(rows: Sequence[Row], peer: str) -> float:
    return total_ms(rows, peer) / total_ms(rows, "native")


def geometric_mean(rows: Sequence[Row], peer: str) -> float:
    return statistics.geometric_mean(row.speedup(peer) for row in rows)


def lowest(rows: Sequence[Row], peer: str) -> float:
    return min(row.speedup(peer) for row in rows)


@dataclasses.dataclass(frozen=True)
class Line:
    title: str
    includes: Callable[[Row], bool]
    peer: str = "onednn"
    combine: Callable[[Sequence[Row], str], float] = total

    def rows(self, rows: Sequence[Row], threads: int) -> list[Row]:
        return [
            row
            for row in rows
            if row.threads == threads and self.peer in row.ms and self.includes(row)
        ]


def of(race: str, name_prefix: str = "") -> Callable[[Row], bool]:
    return lambda row: row.race == race and row.name.startswith(name_prefix)


def is_layer(row: Row) -> bool:
    return row.race != MODELS


LINES = (
    Line("resnext101 float + add, batch 1", of("resnext101 float, batch 1")),
    Line("resnext101 float + add, batch 40", of("resnext101 float, batch 40")),
    Line("its grouped 3x3 rows", of("resnext101 float, batch 40", "3x3")),
    Line("regnet float, stride 1", of("regnet float", "3x3g")),
    Line("regnet float, stride 2", of("regnet float", "3x3s2")),
    Line("common float, geometric mean", of("common float"), combine=geometric_mean),
    Line("stem int8, 7-bit", of("stem int8, 7-bit")),
    Line("stem int8, 8-bit", of("stem int8, 8-bit")),
    Line("resnext101 int8, 7-bit", of("resnext101 int8, 7-bit")),
    Line("resnext101 int8, 8-bit", of("resnext101 int8, 8-bit")),
    Line(
        "common int8, 8-bit, geometric mean",
        of("common int8, 8-bit"),
        combine=geometric_mean,
    ),
    Line(
        "Lowest row, float and 7-bit",
        lambda row: is_layer(row) and "8-bit" not in row.race,
        combine=lowest,
    ),
    Line("Lowest row, float and int8", is_layer, "xnnpack", lowest),
    *(
        Line(title, of(MODELS, name), "onnxruntime")
        for title, name in (
            ("ResNet-18", "resnet18"),
            ("ResNet-50", "resnet50"),
            ("ResNeXt-50", "resnext50"),
            ("DenseNet-121", "densenet121"),
            ("MobileNetV2", "mobilenet_v2"),
            ("EfficientNet-B0", "efficientnet_b0"),
        )
    ),
    Line("Those six, geometric mean", of(MODELS), "onnxruntime", geometric_mean),
)
