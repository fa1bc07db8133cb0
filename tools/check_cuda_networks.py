#!/usr/bin/env python3
"""Runs YOLOv8n and a U-Net at 64x64 on GPU 0, and compares with ONNX Runtime.

Without a GPU, give --strider the command that is linked with CUDA's double,
//tests/cuda:strider. Needs what check_networks.py needs.
"""

import dataclasses
import sys
import tempfile
from pathlib import Path

import numpy as np
from networks.catalog import NETWORKS, Files
from networks.checks import TOLERANCE, errors, listed, parts_of, peer_outputs
from networks.make import make
from strider_command import Strider, argument_parser

SIDE = 64


def check(strider: Strider, name: str, work: Path) -> bool:
    network = NETWORKS[name]
    small = dataclasses.replace(network, shape=(network.shape[0], SIDE, SIDE))
    files = Files(small, work / name)
    make(files, threads=1)
    image = np.load(files.input)
    (expected,) = peer_outputs(files.model, [image])
    actual = strider.run(files.model, [image], len(expected), work, ["--device=0"])
    figures = errors(parts_of(network, actual), parts_of(network, expected))
    print(f"{name}: {listed(figures)}", flush=True)
    return all(figure <= TOLERANCE for figure in figures.values())


def main() -> None:
    strider = Strider(argument_parser(__doc__).parse_args().strider, 900)
    with tempfile.TemporaryDirectory() as work:
        results = [check(strider, name, Path(work)) for name in ("yolov8n", "unet")]
    sys.exit(0 if all(results) else f"an error is above {TOLERANCE}")


if __name__ == "__main__":
    main()
