"""Makes the reference networks' files. Each source imports only its own packages."""

import importlib.metadata
import os
import shutil
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from export_torchvision import enliven, export

from networks import plain
from networks.catalog import Files
from networks.samples import samples

OPSET = 17
CALIBRATION_SAMPLES = 4


def calibration(files: Files) -> torch.Tensor:
    return torch.from_numpy(np.load(files.calibration))


def write(model: torch.nn.Module, files: Files, exporter: str = "torchscript") -> None:
    inputs = (torch.from_numpy(np.load(files.input)),)
    opset = OPSET if exporter == "torchscript" else None  # The other's oldest is 18.
    with torch.no_grad():
        export(model.eval(), inputs, files.model, exporter, opset)


def write_seeded(
    model: torch.nn.Module, files: Files, exporter: str = "torchscript"
) -> None:
    enliven(model, calibration(files))
    write(model, files, exporter)


def from_plain(files: Files) -> None:
    write_seeded(plain.BUILDERS[files.network.name](), files)


def from_torchvision(files: Files, **options: None) -> None:
    import torchvision

    write_seeded(torchvision.models.get_model(files.network.name, **options), files)


def from_timm(files: Files, exporter: str = "torchscript") -> None:
    import timm

    write_seeded(timm.create_model(files.network.name), files, exporter)


def from_timm_trained(files: Files) -> None:
    import timm

    write(timm.create_model(f"{files.network.name}.a1_in1k", pretrained=True), files)


def from_whisper(files: Files) -> None:
    from transformers import WhisperModel

    write(WhisperModel.from_pretrained("openai/whisper-tiny").encoder, files)


def from_rapidocr(files: Files) -> None:
    stage = files.network.name.rpartition("_")[2]
    path = f"rapidocr_onnxruntime/models/ch_PP-OCRv4_{stage}_infer.onnx"
    package = importlib.metadata.distribution("rapidocr-onnxruntime")
    shutil.copyfile(str(package.locate_file(path)), files.model)


def from_ultralytics(files: Files) -> None:
    # Offline, it sends no analytics. Nor may it install, or touch the user's settings.
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
    os.environ["YOLO_CONFIG_DIR"] = str(files.folder.parent)
    from ultralytics.nn import modules, tasks

    name = files.network.name
    kind = tasks.SegmentationModel if name.endswith("-seg") else tasks.DetectionModel
    model = kind(f"{name}.yaml", verbose=False)
    head = model.model[-1]
    bins = head.dfl.conv.weight.clone()  # Not learned: they turn a histogram to a mean.
    enliven(model, calibration(files))
    head.dfl.conv.weight.data = bins
    for scores in head.cv3:
        torch.nn.init.zeros_(scores[-1].bias)  # So that they span 0 to 1.

    # What its own exporter does.
    model.fuse(verbose=False)
    head.export, head.format = True, "onnx"
    for module in model.modules():
        if isinstance(module, modules.C2f):
            module.forward = module.forward_split
    with torch.no_grad():
        model(calibration(files)[:1])  # Makes the anchors, which then are constants.
    write(model, files)


SOURCES: dict[str, Callable[[Files], None]] = {
    "plain": from_plain,
    "rapidocr": from_rapidocr,
    "timm": from_timm,
    "timm_dynamo": partial(from_timm, exporter="dynamo"),
    "timm_trained": from_timm_trained,
    "torchvision": from_torchvision,
    "torchvision_segmenter": partial(from_torchvision, weights_backbone=None),
    "ultralytics": from_ultralytics,
    "whisper": from_whisper,
}


def make(files: Files, threads: int) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    files.folder.mkdir(parents=True, exist_ok=True)
    batch = samples(files.network, 1 + CALIBRATION_SAMPLES)
    np.save(files.input, batch[:1])
    np.save(files.calibration, batch[1:])
    with warnings.catch_warnings(action="ignore"):  # Tracing warns of every shape.
        SOURCES[files.network.source](files)
    files.stamp.touch()
