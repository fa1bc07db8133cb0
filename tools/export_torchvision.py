#!/usr/bin/env python3
"""Exports torchvision models to ONNX, with seeded weights and no download.

    tools/export_torchvision.py resnet18 convnext_tiny --output-dir models

Needs torch, torchvision, onnx and onnxscript.
"""

import argparse
import sys
from pathlib import Path

import torch
import torchvision

EXPORTERS = ("dynamo", "torchscript")


def enliven(model: torch.nn.Module, sample: torch.Tensor) -> None:
    """Gives every layer weights that matter to the output.

    Untrained models have logits near zero, branches scaled by zero and batch
    norms that do nothing, so a wrong implementation would pass any comparison.
    """
    for name, parameter in model.named_parameters():
        if name.endswith("layer_scale"):
            torch.nn.init.uniform_(parameter, 0.2, 0.6)
        elif parameter.dim() > 1:
            torch.nn.init.kaiming_normal_(parameter)
        elif name.endswith("bias"):
            torch.nn.init.normal_(parameter, 0.2, 0.2)
        else:
            torch.nn.init.uniform_(parameter, 0.4, 1.0)
    model.eval()
    norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        with torch.no_grad():
            model(sample)
    model.eval()


def export(
    model: torch.nn.Module,
    inputs: tuple[torch.Tensor, ...],
    path: Path,
    exporter: str,
    opset: int | None = None,
    dynamic_batch: bool = False,
) -> None:
    names = ["input"] if len(inputs) == 1 else [f"input{i}" for i in range(len(inputs))]
    dynamo = exporter == "dynamo"
    shapes = tuple({0: "batch"} for _ in inputs)
    axes = dict(zip(names, shapes, strict=True))
    torch.onnx.export(
        model,
        inputs,
        path,
        input_names=names,
        dynamo=dynamo,
        opset_version=opset,
        dynamic_shapes=shapes if dynamic_batch and dynamo else None,
        dynamic_axes=axes if dynamic_batch and not dynamo else None,
        verbose=False,
    )


def export_by_name(
    name: str,
    path: Path,
    exporter: str,
    opset: int | None = None,
    dynamic_batch: bool = False,
) -> None:
    torch.manual_seed(0)
    has_auxiliary_heads = name in ("googlenet", "inception_v3")
    options = {"aux_logits": False, "init_weights": False}
    model = torchvision.models.get_model(
        name, **(options if has_auxiliary_heads else {})
    )
    size = 299 if name == "inception_v3" else 224
    sample = torch.randn(2, 3, size, size)
    enliven(model, sample)
    # torch.export takes an axis of 1 for a fixed one.
    inputs = (sample if dynamic_batch else sample[:1],)
    export(model, inputs, path, exporter, opset, dynamic_batch)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--output-dir", type=Path, default=Path())
    parser.add_argument("--exporter", choices=EXPORTERS, default="dynamo")
    parser.add_argument("--opset", type=int, help="by default, the exporter's")
    parser.add_argument("--dynamic-batch", action="store_true")
    args = parser.parse_args()

    known = torchvision.models.list_models(module=torchvision.models)
    if unknown := [name for name in args.names if name not in known]:
        sys.exit(f"torchvision has no classifier named {', '.join(unknown)}")
    args.output_dir.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        path = args.output_dir / f"{name}.onnx"
        export_by_name(name, path, args.exporter, args.opset, args.dynamic_batch)
        print(path)


if __name__ == "__main__":
    main()
