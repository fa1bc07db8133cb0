"""OpenVINO and ncnn at their best, and the int8 files of the peers' own quantizers."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import ncnn
import numpy as np
import open_vino
import peer_quantizers
from file_cache import cached
from networks.catalog import Files
from strider_command import Failure

from race.turns import Engine, timed

PNNX_SECONDS = 300


def onnxruntime_int8(files: Files, folder: Path) -> Path:
    samples = np.load(files.calibration)
    make = partial(peer_quantizers.by_onnxruntime, files.model, samples)
    return cached(folder / "onnxruntime" / "int8.onnx", make)


def openvino_int8(files: Files, folder: Path) -> Path:
    make = partial(peer_quantizers.by_nncf, files.model, np.load(files.calibration))
    return cached(folder / "openvino" / "int8.xml", make)


def openvino_engine(
    path: Path, image: np.ndarray, threads: int, bfloat16: bool
) -> tuple[Engine, np.ndarray]:
    model = open_vino.CORE.read_model(path)
    model.reshape(list(image.shape))
    request = open_vino.compiled(model, threads, bfloat16).create_infer_request()
    request.infer(image)
    output = request.get_output_tensor(0).data.copy()
    return timed(lambda: request.infer(share_outputs=True)), output


def ncnn_engine(
    files: Files, folder: Path, image: np.ndarray, threads: int
) -> tuple[Engine, np.ndarray]:
    """In float32. Raises a Failure if it lacks an operator."""

    def make(path: Path) -> None:
        shutil.copy(files.model, path.with_name("model.onnx"))
        shape = ",".join(map(str, image.shape))
        pnnx = Path(sys.executable).with_name("pnnx")
        subprocess.run(
            [pnnx, "model.onnx", f"inputshape=[{shape}]", "fp16=0"],
            cwd=path.parent,
            capture_output=True,
            timeout=PNNX_SECONDS,
            check=False,
        )

    param = cached(folder / "ncnn" / "model.ncnn.param", make)
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    for kind in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{kind}", False)
    if net.load_param(str(param)) or net.load_model(str(param.with_suffix(".bin"))):
        raise Failure("ncnn cannot load what pnnx made")
    pixels = ncnn.Mat(image[0]).clone()

    def step() -> ncnn.Mat:
        with net.create_extractor() as extractor:
            extractor.input("in0", pixels)
            status, output = extractor.extract("out0")
        if status:
            raise Failure(f"ncnn fails with status {status}")
        return output

    return timed(step), np.array(step())[None]
