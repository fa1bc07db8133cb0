"""2-D convolutions whose weights are packed once, with torch.nn.Conv2d's options."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from . import _native
from ._arrays import Array, ArrayLike, as_array, floats
from ._context import Context, native_context
from ._quantized_tensor import QuantizedTensor, qparams

Size: TypeAlias = int | Sequence[int]


class Conv2d:
    """Float32 convolution, with a residual and a ReLU fused into it.

        conv = strider.Conv2d(weight, bias, stride=2, padding=1)
        y = conv(x, residual=skip, relu=True)

    `weight` is (out channels, in channels / groups, height, width). `padding` may also
    be "same" or "valid". `precision` is "float32" or "fast".
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        *,
        precision: str = "float32",
    ) -> None:
        self._native = _native.Conv2d.create(
            _options(stride, padding, dilation, groups, precision),
            floats(weight, "weight"),
            _optional(bias, "bias"),
        )

    def __call__(
        self,
        x: ArrayLike,
        *,
        residual: ArrayLike | None = None,
        relu: bool = False,
        context: Context | None = None,
    ) -> Array:
        """`x` is (N, C, H, W). The result has its layout; channels-last is faster."""
        return self._native.run(
            native_context(context),
            floats(x, "input"),
            _optional(residual, "residual"),
            0.0 if relu else -math.inf,
            math.inf,
        )


class QuantizedConv2d:
    """Int8 convolution whose sums are exact for every input.

        conv = strider.QuantizedConv2d(int8_weight, bias, padding=1)
        y = conv(x, scale=0.05, zero_point=0, relu=True)

    `weight` is int8, per tensor or along axis 0, and `bias` is float32.
    """

    def __init__(
        self,
        weight: QuantizedTensor,
        bias: ArrayLike | None = None,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
    ) -> None:
        self._native = _native.QuantizedConv2d.create(
            _options(stride, padding, dilation, groups, "float32"),
            _checked(weight, "weight")._integers(),
            weight._quantization(),
            _optional(bias, "bias"),
        )

    def __call__(
        self,
        x: QuantizedTensor,
        scale: ArrayLike,
        zero_point: ArrayLike,
        *,
        residual: QuantizedTensor | None = None,
        relu: bool = False,
        context: Context | None = None,
    ) -> QuantizedTensor:
        """The result has this scale and zero point, and the type and layout of `x`."""
        values = self._native.run(
            native_context(context),
            _checked(x, "input")._integers(),
            x._params(),
            None if residual is None else _checked(residual, "residual")._integers(),
            (x if residual is None else residual)._params(),
            qparams(scale, zero_point),
            relu,
        )
        return QuantizedTensor(
            values, as_array(scale).item(), as_array(zero_point).item()
        )


def _checked(tensor: object, role: str) -> QuantizedTensor:
    if isinstance(tensor, QuantizedTensor):
        return tensor
    raise TypeError(f"{role} is a {type(tensor).__name__}, not a QuantizedTensor")


def _optional(value: ArrayLike | None, role: str) -> Array | None:
    return None if value is None else floats(value, role)


def _pair(size: Size | str, role: str) -> list[int]:
    sizes = as_array(size).reshape(-1)
    if sizes.dtype.kind not in "iu" or len(sizes) not in (1, 2):
        raise ValueError(f"{role} is {size!r} but must be one integer or two")
    return [int(sizes[0]), int(sizes[-1])]


def _options(
    stride: Size, padding: Size | str, dilation: Size, groups: int, precision: str
) -> _native.ConvOptions:
    named = padding if isinstance(padding, str) else ""
    return _native.ConvOptions(
        _pair(stride, "stride"),
        _pair(0 if named in ("same", "valid") else padding, "padding"),
        named == "same",
        _pair(dilation, "dilation"),
        groups,
        precision,
    )
