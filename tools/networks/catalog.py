"""The reference networks, and where their files are kept."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(
    os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "strider/networks"
)


@dataclass(frozen=True)
class Network:
    name: str
    source: str  # A key of make.SOURCES.
    shape: tuple[int, ...] = (3, 224, 224)  # Of the input, without its batch of 1.
    # The name and first channel of each part of the first output. Boxes in pixels
    # would hide any error in the scores beside them.
    parts: tuple[tuple[str, int], ...] = ()
    version: int = 1  # Raise it to have cached files made again.


DETECTIONS = (("boxes", 0), ("scores", 4))
NETWORKS = {
    network.name: network
    for network in (
        Network("resnet18", "timm_trained"),
        Network("resnet50", "timm_trained"),
        Network("resnext50_32x4d", "torchvision"),
        Network("mobilenet_v2", "torchvision"),
        Network("mobilenet_v3_large", "torchvision"),
        Network("efficientnet_b0", "torchvision"),
        Network("convnext_tiny", "torchvision"),
        Network("mobilevit_s", "timm", (3, 256, 256)),
        Network("vit_base_patch16_224", "timm_dynamo"),
        Network("ppocr_v4_rec", "rapidocr", (3, 48, 320)),
        Network("ppocr_v4_det", "rapidocr", (3, 480, 640)),
        Network("yolov8n", "ultralytics", (3, 640, 640), DETECTIONS),
        Network(
            "yolo11n-seg", "ultralytics", (3, 640, 640), (*DETECTIONS, ("masks", 84))
        ),
        Network("deeplabv3_mobilenet_v3_large", "torchvision_segmenter", (3, 256, 256)),
        Network("unet", "plain", (1, 256, 256)),
        Network("unet3d", "plain", (1, 32, 48, 48)),
        Network("upscaler", "plain", (3, 96, 128)),
        Network("swin_t", "torchvision"),
        Network("hrnet_w18_small", "timm"),
        Network("whisper_tiny_encoder", "whisper", (80, 3000)),
    )
}


@dataclass(frozen=True)
class Files:
    """Those of one network."""

    network: Network
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / f"{self.network.name}.onnx"

    @property
    def input(self) -> Path:
        return self.folder / "input.npy"

    @property
    def calibration(self) -> Path:
        """A batch of other inputs of the same kind."""
        return self.folder / "calibration.npy"

    @property
    def stamp(self) -> Path:
        """Written last, so it says that the others are whole."""
        return self.folder / f"version{self.network.version}"


def cached(name: str, cache: Path = CACHE, threads: int = 1) -> Files:
    files = Files(NETWORKS[name], cache.absolute() / name)
    if not files.stamp.exists():
        from networks.make import make  # PyTorch, which a full cache can do without.

        print(f"making {files.model}", file=sys.stderr, flush=True)
        make(files, threads)
    return files
