"""OpenVINO and ncnn at their best, and the int8 files of the peers' own quantizers."""

# ruff: noqa: E402
import contextlib
import logging
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

# With this, importing it fails, and OpenVINO and NNCF then report to nobody.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import ncnn
import nncf
import numpy as np
import onnx
import openvino
from networks.catalog import Files
from onnxruntime import quantization
from strider_command import Failure

from race.turns import Engine, timed, with_shape

PNNX_SECONDS = 300


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` fills a folder, and this gives the file of that name in it."""
    if not path.parent.exists():
        partial = path.parent.with_name(path.parent.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        with contextlib.redirect_stdout(sys.stderr):  # Progress bars.
            make(partial / path.name)
        partial.rename(path.parent)
    return path


def samples_of(files: Files) -> list[np.ndarray]:
    return [sample[None] for sample in np.load(files.calibration)]


def onnxruntime_int8(files: Files, folder: Path) -> Path:
    """uint8 activations and int8 weights by channel, which it runs fastest."""

    def make(path: Path) -> None:
        samples = samples_of(files)
        model = with_shape(files.model, samples[0].shape)
        if model.opset_import[0].version < 13:
            model = onnx.version_converter.convert_version(model, 13)
        onnx.save(model, path)
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        feeds = ({model.graph.input[0].name: sample} for sample in samples)

        class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
            def get_next(self) -> dict[str, np.ndarray] | None:
                return next(feeds, None)

        logging.disable(logging.WARNING)
        quantization.quantize_static(
            path,
            path,
            Reader(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )

    return cached(folder / "onnxruntime" / "int8.onnx", make)


def openvino_int8(files: Files, folder: Path) -> Path:
    def make(path: Path) -> None:
        samples = samples_of(files)
        model = openvino.Core().read_model(files.model)
        model.reshape(list(samples[0].shape))
        nncf.set_log_level(logging.ERROR)
        quantized = nncf.quantize(
            model, nncf.Dataset(samples), subset_size=len(samples)
        )
        openvino.save_model(quantized, path, compress_to_fp16=False)

    return cached(folder / "openvino" / "int8.xml", make)


def openvino_engine(
    path: Path, image: np.ndarray, threads: int, bfloat16: bool
) -> tuple[Engine, np.ndarray]:
    """With `bfloat16`, it uses that if the processor has it, as it does unasked."""
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(image.shape))
    has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16 else "f32",
        # Or it would leave this process, and so ONNX Runtime, on one core.
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(image))
    request.infer()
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
