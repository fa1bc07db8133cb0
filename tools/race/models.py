"""Races torchvision's classifiers against ONNX Runtime and PyTorch."""

import statistics
from pathlib import Path

import numpy as np
import torch
import torchvision
from export_torchvision import export_by_name

from race.results import MODELS, Row
from race.turns import Engine, contenders, take_turns, timed

NAMES = (
    "resnet18",
    "resnet50",
    "resnext50_32x4d",
    "densenet121",
    "mobilenet_v2",
    "efficientnet_b0",
)


def pytorch_engine(name: str, image: torch.Tensor) -> Engine:
    """Frozen, so that batch norms are folded, and channels-last."""
    model = (
        torchvision.models.get_model(name).eval().to(memory_format=torch.channels_last)
    )
    image = image.contiguous(memory_format=torch.channels_last)
    frozen = torch.jit.freeze(torch.jit.trace(model, image))
    return timed(lambda: frozen(image))


def run(binary: Path, folder: Path, name: str, threads: int) -> Row:
    path, inputs, outputs = (
        folder / f"{name}{end}" for end in (".onnx", ".in.npy", ".out.npy")
    )
    if not path.exists():
        export_by_name(name, path, "torchscript")
    image = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    np.save(inputs, image.numpy())

    with contenders(binary, path, inputs, outputs, threads) as engines, torch.no_grad():
        if threads == 1:
            engines["pytorch"] = pytorch_engine(name, image)
        times = take_turns(engines, threads)
    medians = {engine: statistics.median(runs) for engine, runs in times.items()}
    return Row(MODELS, threads, name, medians)
