"""Crops of the photographs that scikit-image ships, normalized as for ImageNet."""

from pathlib import Path

import numpy as np
import skimage
from PIL import Image

CALIBRATION = "astronaut.png coffee.png rocket.jpg camera.png ihc.png brick.png"
JUDGED = (
    "chelsea.png motorcycle_left.png hubble_deep_field.jpg retina.jpg "
    "coins.png clock_motion.png gravel.png"
)
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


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
