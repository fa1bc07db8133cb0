"""Tensors of 8-bit integers that stand for reals."""

import dataclasses
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, ArrayLike, as_array, dense, floats, integer, type_name
from ._context import native_context


@dataclasses.dataclass(frozen=True, eq=False)
class QuantizedTensor:
    """real = scale * (value - zero_point).

    `values` is of uint8 or int8. Without an `axis`, the scale and the zero point are
    numbers; with one, they have an element for each channel along it.
    """

    values: Array
    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    def dequantize(self) -> Array:
        return _native.dequantize_tensor(
            native_context(), self._integers(), self._quantization()
        )

    def _integers(self) -> Array:
        values = as_array(self.values)
        if values.dtype not in (np.uint8, np.int8):
            raise ValueError(f"the values are {values.dtype} but must be uint8 or int8")
        return dense(values)

    def _quantization(self) -> _native.Quantization:
        return _quantization(self.scale, self.zero_point, self.axis)

    def _params(self) -> _native.QParams:
        if self.axis is not None:
            raise ValueError("an activation must be quantized per tensor")
        return qparams(self.scale, self.zero_point)


def qparams(scale: ArrayLike, zero_point: ArrayLike) -> _native.QParams:
    """Each may be an array of one element, as an observer gives."""
    return _native.QParams(as_array(scale).item(), integer(zero_point, "zero_point"))


def _quantization(
    scales: ArrayLike, zero_points: ArrayLike, axis: int | None
) -> _native.Quantization:
    pairs = np.broadcast(as_array(scales), as_array(zero_points))
    return _native.Quantization([qparams(*pair) for pair in pairs], axis)


def quantize_per_tensor(
    x: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, dtype: object = "uint8"
) -> QuantizedTensor:
    """As torch.quantize_per_tensor, with the same rounding.

    q = strider.quantize_per_tensor(x, *observer.calculate_qparams())
    """
    numbers = as_array(scale).item(), as_array(zero_point).item()
    return _quantized(x, *numbers, None, dtype)


def quantize_per_channel(
    x: ArrayLike,
    scales: ArrayLike,
    zero_points: ArrayLike,
    axis: int = 0,
    dtype: object = "int8",
) -> QuantizedTensor:
    """As torch.quantize_per_channel. The defaults are those of weights."""
    return _quantized(x, as_array(scales), as_array(zero_points), axis, dtype)


def _quantized(
    x: ArrayLike, scale: ArrayLike, zero: ArrayLike, axis: int | None, dtype: object
) -> QuantizedTensor:
    values = _native.quantize_tensor(
        native_context(),
        floats(x, "input"),
        type_name(dtype),
        _quantization(scale, zero, axis),
    )
    return QuantizedTensor(values, scale, zero, axis)
