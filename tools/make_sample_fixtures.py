"""Writes the files in tests/model/samples/data. Run it from the repository's root.

Pillow writes the images, and what it and torchvision make of them is kept beside them.
"""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from torchvision.transforms import functional

FOLDER = Path("tests/model/samples/data")
ORIENTATION = 0x0112


def noise(height: int, width: int, channels: int = 3) -> Image.Image:
    """Any tap that is misplaced shows in it."""
    generator = np.random.default_rng(height * width)
    return Image.fromarray(generator.integers(0, 256, (height, width, channels), "u1"))


def exif(orientation: int, endian: str = ">") -> bytes:
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F] = "A camera"
    tags[ORIENTATION] = orientation
    return bytes(tags.tobytes())


def write_formats() -> None:
    """Each kind of file, and its pixels under its name in decoded.npz."""
    rgb, rgba = noise(7, 10), noise(7, 10, 4)
    palette, grey, bits = rgb.quantize(16), rgb.convert("L"), rgb.convert("1")
    files: dict[str, tuple[Image.Image, dict[str, Any]]] = {
        "rgb.jpg": (rgb, {}),
        "progressive.jpg": (rgb, {"progressive": True, "subsampling": 0}),
        "grey.jpg": (grey, {}),
        "cmyk.jpg": (Image.frombytes("CMYK", rgba.size, rgba.tobytes()), {}),
        "rgb.png": (rgb, {}),
        "rgba.png": (rgba, {}),
        "palette.png": (palette, {"transparency": 3}),
        "grey_alpha.png": (rgba.convert("LA"), {}),
        "bits.png": (bits, {}),
        "turned.png": (rgb, {"exif": exif(6)}),
        "rgb.bmp": (rgb, {}),
        "palette.bmp": (palette, {}),
        "lossy.webp": (rgb, {}),
        "rgba.webp": (rgba, {"lossless": True}),
        "turned.webp": (rgb, {"lossless": True, "exif": exif(8)}),
        "rgb.tif": (rgb, {}),
        "rgba_lzw.tif": (rgba, {"compression": "tiff_lzw"}),
        "grey_deflate.tif": (grey, {"compression": "tiff_adobe_deflate"}),
    }
    for value in range(1, 9):
        files[f"exif{value}.jpg"] = (rgb, {"exif": exif(value, "<>"[value % 2])})
    for value in (3, 7):
        options = {"compression": "tiff_lzw", "tiffinfo": {ORIENTATION: value}}
        files[f"turned{value}.tif"] = (rgb, options)
    decoded = {}
    for name, (image, options) in files.items():
        image.save(FOLDER / name, **options)
        upright = ImageOps.exif_transpose(Image.open(FOLDER / name))
        decoded[name] = np.asarray(upright.convert("RGB"))
    # Pillow clips 16 bits where OpenCV keeps the upper 8, so it is no reference here.
    Image.fromarray(np.asarray(grey).astype("u2") * 256 + 7).save(FOLDER / "deep.png")
    decoded["deep.png"] = np.asarray(grey.convert("RGB"))
    np.savez_compressed(FOLDER / "decoded.npz", **decoded)


def letterbox(image: Image.Image, height: int, width: int) -> Image.Image:
    scale = min(height / image.height, width / image.width)
    size = [round(image.height * scale), round(image.width * scale)]
    canvas = Image.new("RGB", (width, height), (114, 114, 114))
    corner = ((width - size[1]) // 2, (height - size[0]) // 2)
    canvas.paste(functional.resize(image, size), corner)
    return canvas


def write_fitted() -> None:
    """Two images, and in fitted.npz each under "FILE HOW RESIZE" at several sizes."""
    fitted = {}
    for name, image in {"wide.png": noise(23, 41), "tall.png": noise(9, 5)}.items():
        image.save(FOLDER / name)
        # Margins of 1 and 3 are ties, which round in opposite directions.
        for resize, side in ((8, 7), (10, 7), (12, 12), (30, 6)):
            scaled = functional.resize(image, resize)
            fitted[f"{name} crop {resize}"] = functional.center_crop(scaled, side)
        scaled = functional.resize(image, 16)
        fitted[f"{name} crop 0"] = functional.center_crop(scaled, 14)
        fitted[f"{name} grey 0"] = functional.resize(image.convert("L"), [6, 11])
        fitted[f"{name} stretch 0"] = functional.resize(image, [6, 11])
        fitted[f"{name} letterbox 0"] = letterbox(image, 13, 12)
        fitted[f"{name} open 7"] = functional.resize(image, 7)
    arrays = {name: np.atleast_3d(np.asarray(image)) for name, image in fitted.items()}
    np.savez_compressed(FOLDER / "fitted.npz", **arrays)


def write_arrays() -> None:
    x = np.arange(12.0).reshape(4, 3)
    ids = np.arange(8).reshape(4, 2) * 10
    np.savez(FOLDER / "batch.npz", ids=ids, x=x, names=np.array(["a", "b"]))
    np.savez_compressed(FOLDER / "compressed.npz", ids=ids, x=np.asfortranarray(x))
    np.savez(FOLDER / "single.npz", ids=ids[1], x=x[1])
    np.savez(FOLDER / "unnamed.npz", x)
    np.savez(FOLDER / "scalars.npz", x=x, rate=16000, gain=np.arange(4.0), state=x[:2])
    # Larger than any buffer on the way, and small all the same.
    rows = np.arange(5, dtype="u1").repeat(40_000).reshape(5, -1)
    np.savez_compressed(FOLDER / "long.npz", x=rows)


def main() -> None:
    write_formats()
    write_fitted()
    write_arrays()


if __name__ == "__main__":
    main()
