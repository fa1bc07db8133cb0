"""The side of check_quantization.py that does not depend on Strider.

Each function makes its file in the work folder unless it is there already.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import skimage
from onnxruntime import quantization
from PIL import Image

CALIBRATION_PHOTOS = "astronaut.png coffee.png rocket.jpg camera.png ihc.png brick.png"
JUDGED_PHOTOS = (
    "chelsea.png motorcycle_left.png hubble_deep_field.jpg retina.jpg "
    "coins.png clock_motion.png gravel.png"
)
CALIBRATION_CROPS = 96
CHUNK = 50  # Judged crops in a file.
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial{os.getpid()}-{path.name}")
        make(partial)
        partial.rename(path)
    return path


def crops(photos: str, count: int, seed: int) -> np.ndarray:
    """Squares of 35% to 100% of a photograph's shorter side, half of them mirrored."""
    folder = Path(skimage.__file__).with_name("data")
    images = [Image.open(folder / name).convert("RGB") for name in photos.split()]
    random = np.random.default_rng(seed)
    batch = np.empty((count, SIDE, SIDE, 3), np.float32)
    for i in range(count):
        image = images[i % len(images)]
        side = random.uniform(0.35, 1) * min(image.size)
        x, y = (random.uniform(0, size - side) for size in image.size)
        box = (x, y, x + side, y + side)
        crop = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box))
        batch[i] = crop[:, :: random.choice([1, -1])]
    batch = (batch / 255 - np.float32(MEAN)) / np.float32(STD)
    return np.ascontiguousarray(batch.transpose(0, 3, 1, 2))


def calibration_crops(work: Path) -> Path:
    return cached(
        work / "calibration.npy",
        lambda path: np.save(path, crops(CALIBRATION_PHOTOS, CALIBRATION_CROPS, 0)),
    )


def judged_crops(work: Path, chunk: int) -> Path:
    return cached(
        work / "judged" / f"{chunk}.npy",
        lambda path: np.save(path, crops(JUDGED_PHOTOS, CHUNK, 1 + chunk)),
    )


def exported(work: Path, name: str) -> Path:
    def export(path: Path) -> None:
        import timm
        import torch

        torch.onnx.export(
            timm.create_model(f"hf_hub:timm/{name}", pretrained=True).eval(),
            (torch.zeros(1, 3, SIDE, SIDE),),
            path,
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )

    return cached(work / f"{name}.onnx", export)


class Reader:
    """Hands ONNX Runtime the crops a few at a time: it keeps all their activations."""

    def __init__(self, images: np.ndarray) -> None:
        self.images = images
        self.set_range(0, len(images))

    def __len__(self) -> int:
        return len(self.images)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.rest = iter(self.images[start_index:end_index])

    def get_next(self) -> dict[str, np.ndarray] | None:
        image = next(self.rest, None)
        return None if image is None else {"image": image[None]}


def quantized(work: Path, name: str, method: str, reduce_range: bool) -> Path:
    """With uint8 activations and int8 weights per channel, its fastest form on x86."""

    def quantize(path: Path) -> None:
        quantization.quantize_static(
            exported(work, name),
            path,
            Reader(np.load(calibration_crops(work))),
            per_channel=True,
            reduce_range=reduce_range,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            calibrate_method=quantization.CalibrationMethod[method],
            extra_options={} if method == "MinMax" else {"CalibStridedMinMax": 8},
        )

    bits = 7 if reduce_range else 8
    return cached(work / f"{name}.ort-{method}-{bits}.onnx", quantize)


def session(
    model: Path | bytes, optimize: bool, threads: int = 1
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if not optimize:
        level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.graph_optimization_level = level
    return onnxruntime.InferenceSession(model, options)


def logits(work: Path, model: Path, optimize: bool, chunk: int) -> np.ndarray:
    def run(path: Path) -> None:
        runner = session(model, optimize)
        # Without its optimizations it dequantizes all the weights in each run.
        batches = np.split(np.load(judged_crops(work, chunk)), CHUNK // 10)
        outputs = [runner.run(None, {"image": batch})[0] for batch in batches]
        np.save(path, np.concatenate(outputs))

    how = "optimized" if optimize else "as-written"
    return np.load(cached(work / "logits" / f"{model.stem}.{how}.{chunk}.npy", run))
