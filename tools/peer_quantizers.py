"""ONNX Runtime's quantizer and NNCF. Each calibrates a model on a batch of samples."""

import logging
from pathlib import Path

import onnx_runtime
import open_vino

# isort: split
import nncf
import numpy as np
import onnx
import openvino
from onnxruntime import quantization


def prepare(original: Path, samples: np.ndarray, path: Path) -> str:
    """Folds constants and batch norms, and returns the name of the input."""
    model = onnx_runtime.with_shape(original, samples[:1].shape)
    if model.opset_import[0].version < 13:
        model = onnx.version_converter.convert_version(model, 13)
    onnx.save(model, path)
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    return str(model.graph.input[0].name)


def by_onnxruntime(original: Path, samples: np.ndarray, path: Path) -> None:
    """uint8 activations and int8 weights by channel, which it runs fastest."""
    name = prepare(original, samples, path)
    feeds = ({name: sample[None]} for sample in samples)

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


def by_nncf(original: Path, samples: np.ndarray, path: Path) -> None:
    """With its default settings, in OpenVINO's format."""
    model = open_vino.CORE.read_model(original)
    model.reshape(list(samples[:1].shape))
    nncf.set_log_level(logging.ERROR)
    dataset = nncf.Dataset([sample[None] for sample in samples])
    quantized = nncf.quantize(model, dataset, subset_size=len(samples))
    openvino.save_model(quantized, path, compress_to_fp16=False)


def by_nncf_in_onnx(original: Path, samples: np.ndarray, path: Path) -> None:
    """Likewise in ONNX, where it corrects the biases of more layers."""
    name = prepare(original, samples, path)
    nncf.set_log_level(logging.ERROR)
    dataset = nncf.Dataset([{name: sample[None]} for sample in samples])
    onnx.save(nncf.quantize(onnx.load(path), dataset, subset_size=len(samples)), path)
