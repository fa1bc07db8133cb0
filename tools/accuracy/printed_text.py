"""Rendered lines and pages of text, as batches of RGB from -1 to 1."""

import random
import string
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

LINE_SIZE, PAGE_SIZE = (320, 48), (640, 480)
MARGIN = 6
FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSerif",
    "DejaVuSansMono",
    "STIXGeneral",
)
WORDS = """
    account address amount balance bank bridge cash city coffee credit customer date
    delivery discount east entrance exit express floor garden hotel invoice item
    market method north number office order paid parking payment phone price product
    quantity receipt return road room service shipping south station store street
    subtotal tax thank ticket total train water weight west
""".split()  # noqa: SIM905


def token(rng: random.Random) -> str:
    if rng.random() < 0.3:
        return "".join(rng.choices(string.digits, k=rng.randint(2, 5)))
    return rng.choice([str.lower, str.capitalize])(rng.choice(WORDS))


def phrase(
    rng: random.Random, sizes: tuple[int, int], width: int
) -> tuple[str, ImageFont.FreeTypeFont]:
    """Two or three words and numbers, and a font in which they fit the width."""
    while True:
        text = " ".join(token(rng) for _ in range(rng.randint(2, 3)))
        file = FONT_FOLDER / f"{rng.choice(FONTS)}.ttf"
        font = ImageFont.truetype(file, rng.randint(*sizes))
        if font.getlength(text) <= width - 2 * MARGIN:
            return text, font


def colour(rng: random.Random, low: int, high: int) -> tuple[int, ...]:
    return tuple(rng.randint(low, high) for _ in range(3))


def scanned(rng: random.Random, image: Image.Image) -> np.ndarray:
    """Blurred and noisy, with its channels first."""
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1))))
    source = np.random.default_rng(rng.getrandbits(32))
    noisy = pixels + source.normal(0, rng.uniform(0, 6), pixels.shape)
    levels = noisy.round().clip(0, 255).transpose(2, 0, 1)
    return np.ascontiguousarray(levels, np.float32) / 127.5 - 1


def line(rng: random.Random) -> tuple[np.ndarray, str]:
    width, height = LINE_SIZE
    text, font = phrase(rng, (26, 36), width)
    image = Image.new("RGB", LINE_SIZE, colour(rng, 180, 255))
    ink = colour(rng, 0, 80)
    start = (MARGIN, height // 2 + rng.randint(-2, 2))
    ImageDraw.Draw(image).text(start, text, ink, font, "lm")
    return scanned(rng, image), text


def page(rng: random.Random) -> np.ndarray:
    """Two ragged columns of phrases in many sizes, with gaps, and a little askew."""
    width, height = PAGE_SIZE
    paper = colour(rng, 180, 255)
    image = Image.new("RGB", PAGE_SIZE, paper)
    for left in (0, width // 2):
        top = rng.randint(MARGIN, 60)
        while top < height - 40:
            text, font = phrase(rng, (12, 34), width // 2)
            slack = width // 2 - 2 * MARGIN - font.getlength(text)
            start = (left + MARGIN + rng.uniform(0, slack), top)
            ImageDraw.Draw(image).text(start, text, colour(rng, 0, 80), font)
            top += round(font.size * rng.uniform(1.3, 3.5))
    image = image.rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC, fillcolor=paper)
    return scanned(rng, image)


def lines(count: int, seed: int) -> tuple[np.ndarray, list[str]]:
    """With the text of each."""
    rng = random.Random(seed)
    images, texts = zip(*(line(rng) for _ in range(count)), strict=True)
    return np.stack(images), list(texts)


def pages(count: int, seed: int) -> np.ndarray:
    rng = random.Random(seed)
    return np.stack([page(rng) for _ in range(count)])
