"""Races whole networks against ONNX Runtime, OpenVINO and ncnn."""

import statistics
import sys
from pathlib import Path

import numpy as np
from array_difference import relative_error
from networks.catalog import Files
from strider_command import Failure, Strider

from race import peers
from race.results import Row
from race.turns import Engine, onnxruntime_engine, strider_engine, take_turns

# The most that Strider may differ from ONNX Runtime's float32. Untrained networks
# magnify the noise of int8 too much to bound it; check_networks.py judges that.
TOLERANCES = {"float32": 1e-4, "fast": 3e-3}
# Beyond this, a float peer has computed something else.
PEER_TOLERANCE = 1e-3
QUANTIZE_SECONDS = 900

Entrants = dict[str, tuple[Engine, np.ndarray]]


def float_peers(
    files: Files, folder: Path, image: np.ndarray, threads: int
) -> Entrants:
    entrants = {
        "onnxruntime": onnxruntime_engine(files.model, image, threads),
        "openvino": peers.openvino_engine(files.model, image, threads, bfloat16=False),
    }
    expected = entrants["onnxruntime"][1]
    try:
        engine, output = peers.ncnn_engine(files, folder, image, threads)
        if (
            output.shape != expected.shape
            or relative_error(output, expected) > PEER_TOLERANCE
        ):
            raise Failure("ncnn's output is wrong")
        entrants["ncnn"] = engine, output
    except Failure as failure:
        print(f"{files.network.name}: {failure}", file=sys.stderr)
    return entrants


def int8_peers(files: Files, folder: Path, image: np.ndarray, threads: int) -> Entrants:
    return {
        "onnxruntime": onnxruntime_engine(
            peers.onnxruntime_int8(files, folder), image, threads
        ),
        "openvino": peers.openvino_engine(
            peers.openvino_int8(files, folder), image, threads, bfloat16=False
        ),
    }


def quantized(binaries: Path, files: Files, folder: Path) -> Path:
    path = folder / "strider.onnx"
    Strider(binaries / "cli" / "strider", QUANTIZE_SECONDS).call(
        *("quantize", files.model, "-o", path, "--data", files.calibration),
        *("--eval-samples=1", "--runs=0"),
    )
    return path


def run(
    binaries: Path,
    files: Files,
    folder: Path,
    arithmetic: str,
    threads: int,
    rounds: int,
) -> Row:
    """`folder` keeps the network's converted files."""
    folder.mkdir(parents=True, exist_ok=True)
    image, model = np.load(files.input), files.model
    if arithmetic == "float32":
        entrants = float_peers(files, folder, image, threads)
    elif arithmetic == "int8":
        entrants = int8_peers(files, folder, image, threads)
        model = quantized(binaries, files, folder)
    else:
        entrants = {
            "openvino": peers.openvino_engine(model, image, threads, bfloat16=True)
        }
    expected = (
        entrants["onnxruntime"]
        if arithmetic == "float32"
        else onnxruntime_engine(files.model, image, threads)
    )[1]
    timer = binaries / "benchmarks" / "model"
    with strider_engine(
        timer, model, files.input, threads, arithmetic == "fast"
    ) as native:
        entrants["native"] = native
        errors = {
            name: relative_error(y, expected) for name, (_, y) in entrants.items()
        }
        if errors["native"] > TOLERANCES.get(arithmetic, np.inf):
            name, error = files.network.name, errors["native"]
            raise Failure(f"{name} differs from ONNX Runtime by {error:.1e}")
        engines = {name: engine for name, (engine, _) in entrants.items()}
        times = take_turns(engines, threads, rounds)
    ms = {name: statistics.median(runs) for name, runs in times.items()}
    return Row(
        f"networks, {arithmetic}", threads, files.network.name, ms, errors=errors
    )
