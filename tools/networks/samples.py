"""Seeded inputs for the reference networks."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from networks.catalog import Network

WORDS = (
    "Invoice",
    "total",
    "48.50",
    "North",
    "gate",
    "2031",
    "Platform",
    "exit",
    "No.7",
)
LINE_HEIGHT = 48


def text(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Lines of words, from -1 to 1. On noise, a trained reader's output is blank."""
    _, height, width = shape
    page = Image.new("RGB", (width, height), (235, 232, 225))
    for top in range(0, height, 2 * LINE_HEIGHT):
        ImageDraw.Draw(page).text(
            (int(random.integers(width // 8)), top + 6),
            " ".join(random.choice(WORDS, width // 120)),
            fill=(30, 30, 50),
            font=ImageFont.load_default(int(random.integers(26, 34))),
        )
    pixels = np.asarray(page).transpose(2, 0, 1) + random.normal(0, 3, shape)
    return pixels / 127.5 - 1


def noise(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Contrast and colour vary, or a global pool would give all samples one value."""
    colour = random.normal(0, 0.2, (shape[0], *[1] * len(shape[1:])))
    return random.normal(colour, random.uniform(0.7, 1.2), shape)


def samples(network: Network, count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    draw = text if network.source == "rapidocr" else noise
    return np.stack(
        [draw(random, network.shape) for _ in range(count)], dtype=np.float32
    )
