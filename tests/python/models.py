"""Small ONNX models, and ONNX Runtime as their reference."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def model_of(nodes, inputs, outputs, **weights):
    """`inputs` and `outputs` have a type and a shape for each name."""

    def ports(types):
        return [helper.make_tensor_value_info(n, *type) for n, type in types.items()]

    constants = [numpy_helper.from_array(array, n) for n, array in weights.items()]
    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), constants)
    opsets = [helper.make_opsetid("", 18)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def classifier(batch="batch", channels=16):
    """Images of any size to 10 scores, and the features before them."""
    random = np.random.default_rng(1)

    def weights(*shape):
        return random.standard_normal(shape, np.float32) / np.float32(5)

    nodes = [
        helper.make_node("Conv", ["x", "w1", "b1"], ["a"], pads=[1] * 4, name="first"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "w2"], ["c"], pads=[1] * 4, name="second"),
        helper.make_node("GlobalMaxPool", ["c"], ["d"]),
        helper.make_node("Flatten", ["d"], ["features"]),
        helper.make_node("Gemm", ["features", "w3"], ["scores"], name="last"),
    ]
    model = model_of(
        nodes,
        {"x": (TensorProto.FLOAT, [batch, 3, "height", None])},
        {
            "scores": (TensorProto.FLOAT, [batch, 10]),
            "features": (TensorProto.FLOAT, [batch, channels]),
        },
        w1=weights(channels, 3, 3, 3),
        b1=weights(channels),
        w2=weights(channels, channels, 3, 3),
        w3=weights(channels, 10),
    )
    onnx.helper.set_model_props(model, {"labels": "ä,b"})
    return model.SerializeToString()


def reference(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    return onnxruntime.InferenceSession(model, options).run(None, feed)


def error(actual, expected):
    assert actual.shape == expected.shape
    assert actual.dtype == expected.dtype
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


class Foreign:
    """An array of another library, which has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()
