"""Has NumPy write the files in tests/npy/data. Run it from the repository's root."""

from pathlib import Path

import numpy as np

FOLDER = Path("tests/npy/data")


def main() -> None:
    ramp = np.arange(24).reshape(2, 3, 4)
    fractions = (ramp - 5) / 4
    halves = [0.0, -0.0, 2**-24, -1023 * 2**-24, 2**-14, 65504, -np.inf, np.nan]
    arrays = {
        "float16": fractions.astype("<f2"),
        "float32": fractions.astype("<f4"),
        "float64": fractions.astype("<f8"),
        "float16_big": fractions.astype(">f2"),
        "float32_big": fractions.astype(">f4"),
        "float64_big_fortran": np.asfortranarray(fractions.astype(">f8")),
        "float16_edges": np.array(halves, "<f2"),
        "float64_edges": np.array([0.1, 1e300, -1e300, 1e-300]),
        "uint8": ramp.astype("u1"),
        "int8": ramp.astype("i1"),
        "int32_big": ramp.astype(">i4"),
        "int64": ramp.astype("<i8"),
        "fortran_rank2": np.asfortranarray(ramp.reshape(4, 6).astype("u1")),
        "fortran_rank5": np.asfortranarray(
            np.arange(240, dtype="u1").reshape(2, 3, 4, 5, 2)
        ),
        "scalar": np.array(1.5, "<f4"),
        "vector": np.array([-1, 3], "<f4"),
        "empty": np.zeros((2, 0, 3), "<f4"),
        "object": np.array([None, "text"], object),
        "structured": np.zeros(2, [("shape", "<f4"), ("b", "<i4")]),
        "complex": np.zeros(2, "<c8"),
    }
    for name, array in arrays.items():
        np.save(FOLDER / f"{name}.npy", array)
    for version in (2, 3):
        with (FOLDER / f"version{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, arrays["float32"], (version, 0))
    np.savez(FOLDER / "archive.npz", arrays["vector"])


if __name__ == "__main__":
    main()
