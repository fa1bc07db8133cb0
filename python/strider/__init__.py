"""Runs, profiles and quantizes convolutional networks.

    session = strider.Session("resnet50.onnx")
    (scores,) = session.run(None, {"input": images})

    print(strider.profile("resnet50.onnx", timing=True))
    strider.quantize("resnet50.onnx", samples).save("int8.onnx")

Any array may be NumPy's or one that has DLPack, such as a tensor of PyTorch's.
"""

from . import _native, observers, profiler
from ._context import Context, cuda_is_available
from ._convolution import Conv2d, QuantizedConv2d
from ._profile import Profile, Row, profile
from ._quantize import QuantizedModel, quantize
from ._quantized_tensor import (
    QuantizedTensor,
    quantize_per_channel,
    quantize_per_tensor,
)
from ._session import ModelMetadata, Session, TensorInfo
from .observers import (
    HistogramObserver,
    MinMaxObserver,
    MovingAverageMinMaxObserver,
    MovingAveragePerChannelMinMaxObserver,
    Observer,
    PercentileObserver,
    PerChannelMinMaxObserver,
)

__version__: str = _native.version

__all__ = [
    "Context",
    "Conv2d",
    "HistogramObserver",
    "MinMaxObserver",
    "ModelMetadata",
    "MovingAverageMinMaxObserver",
    "MovingAveragePerChannelMinMaxObserver",
    "Observer",
    "PerChannelMinMaxObserver",
    "PercentileObserver",
    "Profile",
    "QuantizedConv2d",
    "QuantizedModel",
    "QuantizedTensor",
    "Row",
    "Session",
    "TensorInfo",
    "cuda_is_available",
    "observers",
    "profile",
    "profiler",
    "quantize",
    "quantize_per_channel",
    "quantize_per_tensor",
]
