"""ONNX Runtime on the CPU, quiet and without telemetry."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)  # Errors are raised as well as logged.


def session(
    model: Path | bytes, threads: int = 1, optimize: bool = True, saturate: bool = False
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if not saturate:  # As its int8 kernels do on x86 without VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimize:
        level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.graph_optimization_level = level
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def with_shape(path: Path, shape: tuple[int, ...]) -> onnx.ModelProto:
    """The model with the size of its input fixed, which lets more be optimized."""
    model = onnx.load(path)
    (port,) = model.graph.input
    for axis, size in zip(port.type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = size
    return model
