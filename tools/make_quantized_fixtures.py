#!/usr/bin/env python3
"""Writes tests/model/quantized: a small network as ONNX Runtime quantizes it.

The expected outputs are ONNX Runtime's, with its graph optimizations off. Needs
numpy, onnx and onnxruntime.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

DATA = Path(__file__).resolve().parent.parent / "tests/model/quantized"
FORMS: dict[str, dict[str, Any]] = {
    "qdq_uint8": {"per_channel": True, "activation_type": QuantType.QUInt8},
    # Here the ReLUs stay, each between two pairs.
    "qdq_int8": {"extra_options": {"ActivationSymmetric": True}},
    # With uint8 weights, its kernels do not saturate.
    "operators": {
        "quant_format": QuantFormat.QOperator,
        "activation_type": QuantType.QUInt8,
        "weight_type": QuantType.QUInt8,
        "nodes_to_exclude": ["/cat/Concat", "/smooth/AveragePool"],
    },
}


def network(random: np.random.Generator) -> onnx.ModelProto:
    nodes, weights = [], []

    def layer(name: str, op: str, *inputs: str, **attributes: object) -> str:
        nodes.append(
            helper.make_node(op, inputs, [name], f"/{name}/{op}", **attributes)
        )
        return name

    def product(name: str, op: str, x: str, *shape: int, **attributes: object) -> str:
        for role, size in (("weight", shape), ("bias", shape[:1])):
            values = random.normal(0, (2 / np.prod(shape[1:])) ** 0.5, size)
            array = values.astype(np.float32)
            weights.append(numpy_helper.from_array(array, f"{name}.{role}"))
        return layer(name, op, x, f"{name}.weight", f"{name}.bias", **attributes)

    same = {"pads": [1, 1, 1, 1]}
    x = layer("relu", "Relu", product("stem", "Conv", "image", 8, 3, 3, 3, **same))
    x = layer("pool", "MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], **same)
    y = product("branch", "Conv", x, 8, 4, 3, 3, group=2, **same)
    x = layer("relu2", "Relu", layer("sum", "Add", y, x))
    x = layer("cat", "Concat", x, product("side", "Conv", x, 4, 8, 1, 1), axis=1)
    x = layer("smooth", "AveragePool", x, kernel_shape=[2, 2])
    x = product("head", "Conv", x, 12, 12, 1, 1)
    x = layer("flat", "Flatten", layer("mean", "GlobalAveragePool", x))
    product("fc", "Gemm", x, 10, 12, transB=1)
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])]
        for name, shape in (("image", (3, 9, 8)), ("fc", (10,)))
    ]
    graph = helper.make_graph(nodes, "small", ports[0], ports[1], weights)
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=7)


class Reader:
    def __init__(self, images: np.ndarray) -> None:
        self.rest = iter([{"image": images}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.rest, None)


def rounded_bytes(path: Path, images: np.ndarray) -> np.ndarray:
    """The outputs of QuantizeLinear, QLinearConv and the like, end to end."""
    model = onnx.load(path)
    names = [node.output[0] for node in model.graph.node if "Q" in node.op_type]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    outputs = session.run(names, {"image": images})
    return np.concatenate([output.view(np.uint8).ravel() for output in outputs])


def main() -> None:
    random = np.random.default_rng(0)
    model = network(random)
    # The offsets make the images differ also after pooling.
    images = random.normal(random.normal(size=(3, 3, 1, 1)), 1, (3, 3, 9, 8))
    images = images.astype(np.float32)
    DATA.mkdir(exist_ok=True)
    np.save(DATA / "images.npy", images)
    onnx.save(model, DATA / "float.onnx")
    for name, form in FORMS.items():
        path = DATA / f"{name}.onnx"
        quantize_static(DATA / "float.onnx", path, Reader(images), **form)
        np.save(DATA / f"{name}.npy", rounded_bytes(path, images))


if __name__ == "__main__":
    main()
