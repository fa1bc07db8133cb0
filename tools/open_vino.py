"""OpenVINO on the CPU, without telemetry. Import it before `openvino` or `nncf`."""

import sys

# With this, importing it fails, and OpenVINO and NNCF then report to nobody.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

CORE = openvino.Core()


def compiled(
    model: openvino.Model, threads: int = 1, bfloat16: bool = False, int8: bool = True
) -> openvino.CompiledModel:
    """With `bfloat16`, it uses that if the processor has it, as it does unasked.

    Without `int8`, a quantized model is rounded as written but multiplied in float.
    """
    has_bfloat16 = "BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16 else "f32",
        # Or it would leave this process, and so ONNX Runtime, on one core.
        "ENABLE_CPU_PINNING": False,
    }
    if not int8:
        settings |= {"LP_TRANSFORMS_MODE": False, "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    return CORE.compile_model(model, "CPU", settings)
