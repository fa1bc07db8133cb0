#!/usr/bin/env python3
"""Writes tests/model/data: one small network, exported at several opsets.

The network strings together the blocks of torchvision's families, and has two
inputs, two outputs and a dynamic batch. The expected outputs are ONNX
Runtime's. Needs torch, torchvision, onnx, onnxscript and onnxruntime.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from export_torchvision import enliven, export
from torch import nn
from torchvision.models import (
    convnext,
    densenet,
    efficientnet,
    inception,
    mobilenetv2,
    mobilenetv3,
    resnet,
    shufflenetv2,
    squeezenet,
)

DATA = Path(__file__).resolve().parent.parent / "tests/model/data"
OPSETS = {"torchscript": (9, 11, 13, 17), "dynamo": (18, 19, 20, 21)}


class Blocks(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = inception.BasicConv2d(3, 8, kernel_size=(1, 7), padding=(0, 3))
        self.layer1 = nn.Sequential(
            resnet.BasicBlock(8, 8),
            resnet.Bottleneck(8, 2, groups=2),
            nn.MaxPool2d(3, 2, ceil_mode=True),
        )
        self.fire = squeezenet.Fire(8, 4, 4, 4)
        self.dense = densenet._DenseBlock(2, 8, 1, 4, 0.0)
        self.transition = densenet._Transition(16, 8)
        self.shuffle = shufflenetv2.InvertedResidual(8, 8, 1)
        self.mobile2 = mobilenetv2.InvertedResidual(8, 8, 1, 2)
        self.mobile3 = mobilenetv3.InvertedResidual(
            mobilenetv3.InvertedResidualConfig(8, 5, 16, 8, True, "HS", 1, 1, 1.0),
            nn.BatchNorm2d,
        )
        self.efficient = efficientnet.MBConv(
            efficientnet.MBConvConfig(2, 3, 1, 8, 8, 1), 0.0, nn.BatchNorm2d
        )
        self.next = convnext.CNBlock(8, 1.0, 0.0)
        self.smooth = nn.AvgPool2d(3, 1, 1)
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(8, 5)

    def forward(
        self, image: torch.Tensor, offset: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        features = image
        for block in list(self.children())[:-2]:
            features = block(features)
        logits = self.fc(self.avgpool(features).flatten(1))
        if offset is not None:
            logits = logits + offset
        return logits.softmax(1), features


def trim(path: Path) -> None:
    """Drops what is bulky, or holds the paths of the machine that exported."""
    model = onnx.load(path, load_external_data=False)
    wanted = ("pkg.torch.onnx.name_scopes", "pkg.torch.onnx.class_hierarchy")
    graph = model.graph
    for item in (graph, *graph.node, *graph.value_info, *graph.initializer):
        kept = [entry for entry in item.metadata_props if entry.key in wanted]
        del item.metadata_props[:]
        item.metadata_props.extend(kept)
        item.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


def main() -> None:
    torch.manual_seed(0)
    model = Blocks()
    enliven(model, torch.randn(8, 3, 22, 18))
    DATA.mkdir(parents=True, exist_ok=True)
    example = (torch.randn(2, 3, 22, 18), torch.randn(2, 5))
    inputs = (torch.randn(3, 3, 22, 18), torch.randn(3, 5))
    feed = {f"input{i}": tensor.numpy() for i, tensor in enumerate(inputs)}
    for exporter, opsets in OPSETS.items():
        for opset in opsets:
            path = DATA / f"{exporter}{opset}.onnx"
            export(model, example, path, exporter, opset, dynamic_batch=True)
            trim(path)
            outputs = onnxruntime.InferenceSession(path).run(None, feed)
            for output, eager in zip(outputs, model(*inputs), strict=True):
                np.testing.assert_allclose(output, eager.detach(), atol=1e-4)
    for i in range(2):
        np.save(DATA / f"input{i}.npy", inputs[i].numpy())
        np.save(DATA / f"output{i}.npy", outputs[i])


if __name__ == "__main__":
    main()
