"""Convolutions, pools and resizing, over one to three axes."""

from typing import Any

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.tensors import (
    BYTES,
    FLOAT,
    IMAGES,
    Shape,
    channel_count,
    data,
    divisor,
    narrowed,
    shaped,
    tensor,
    uniform,
    weights,
)
from random_graphs.value import Redraw, Value


def window(g: Graph, shape: Shape, dilated: bool = True) -> dict[str, Any]:
    """The attributes that convolutions and pools share. The window fits the input."""
    space = shape[2:]

    def per_axis(*options: int) -> list[int]:
        if g.chance(0.6):
            return [g.pick(*options)] * len(space)
        return [g.pick(*options) for _ in space]

    kernel = per_axis(1, 2, 2, 3, 3, 3, 4, 5)
    dilations = g.maybe(per_axis(1, 2, 2, 3), 0.3 * dilated)
    auto_pad = g.pick(*[None] * 6, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    pads = None
    if auto_pad in (None, "NOTSET"):
        pads = g.pick(
            None,
            [(k - 1) // 2 for k in kernel * 2],
            [g.integer(0, k - 1) for k in kernel * 2],
        )
    for i, size in enumerate(space):
        reach = (kernel[i] - 1) * (dilations[i] if dilations else 1) + 1
        if reach > size + (pads[i] + pads[i + len(space)] if pads else 0):
            raise Redraw("the window is larger than the input")
    return {
        "kernel_shape": kernel,
        "strides": g.maybe(per_axis(1, 2, 2, 3)),
        "dilations": dilations,
        "auto_pad": auto_pad,
        "pads": pads,
    }


def convolution(g: Graph, input_shape: Shape) -> tuple[list[int], dict[str, Any]]:
    """The shape of the filters, and the attributes."""
    attributes, channels = window(g, input_shape), input_shape[1]
    groups = g.pick(1, 1, channels, divisor(g, channels))
    filters = channel_count(g) if groups == 1 else groups * g.pick(1, 1, 2, 3)
    shape = [filters, channels // groups, *attributes["kernel_shape"]]
    attributes["kernel_shape"] = g.maybe(attributes["kernel_shape"])
    return shape, attributes | {"group": groups if groups > 1 else g.maybe(1)}


def transposed(g: Graph, x: Value) -> tuple[list[int], dict[str, Any]]:
    """Likewise, but for the order of the filters' first two axes."""
    # Here a window need not fit the input.
    shape, attributes = convolution(g, [*x.shape[:2], *[99] * (x.rank - 2)])
    strides = attributes["strides"] or [1] * (x.rank - 2)
    dilations = attributes["dilations"] or [1] * (x.rank - 2)
    extra = [g.integer(0, stride - 1) for stride in strides]
    if g.chance(0.3):
        attributes["output_padding"] = extra
    elif g.chance(0.25):
        attributes["pads"] = None
        attributes["output_shape"] = [
            max(1, (size - 1) * stride + (kernel - 1) * dilation + 1 - g.integer(0, 3))
            for size, stride, kernel, dilation in zip(
                x.shape[2:], strides, shape[2:], dilations, strict=True
            )
        ]
    return shape, attributes


def conv(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, IMAGES)
    shape, attributes = convolution(g, x.shape) if op == "Conv" else transposed(g, x)
    filters = weights(g, shape)
    if op == "ConvTranspose":
        filters = filters.reshape(x.shape[1], -1, *shape[2:])
    (y,) = g.add_last(op, x, filters, g.maybe(data(g, shape[:1])), **attributes)
    if not y.array.size:
        raise Redraw("the padding leaves nothing")
    if y.is_settled and g.chance(0.4):
        epilogue(g, y)


def epilogue(g: Graph, y: Value) -> None:
    """What Strider fuses into a product."""
    row = y.shape[1:2]
    if g.chance(0.4):
        statistics = (data(g, row), data(g, row), data(g, row), uniform(g, row, 0.2, 2))
        y = g.add("BatchNormalization", y, *statistics)
    if g.chance(0.5):
        y = g.add("Add", y, shaped(g, g.pick(y.shape, narrowed(g, y.shape))))
    if g.chance(0.7):
        g.add_last(g.pick("Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh"), y)


def pool_window(g: Graph, x: Value, dilated: bool = True) -> dict[str, Any]:
    attributes = window(g, x.shape, dilated)
    explicit = attributes["auto_pad"] in (None, "NOTSET")
    steps = zip(attributes["strides"] or (), attributes["kernel_shape"], strict=False)
    if not explicit and any(stride > kernel + 1 for stride, kernel in steps):
        raise Redraw("the padding may be negative, which is not specified")
    return attributes | {"ceil_mode": g.flag() if explicit else None}


def max_pool(g: Graph, op: str) -> None:
    x = tensor(g, (*FLOAT * 6, *BYTES), IMAGES)
    outputs = (True, g.chance(0.15))
    g.add_last(op, x, storage_order=g.flag(), outputs=outputs, **pool_window(g, x))


def average_pool(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, IMAGES)
    g.add_last(op, x, count_include_pad=g.flag(), **pool_window(g, x))


def global_pool(g: Graph, op: str) -> None:
    g.add_last(op, tensor(g, FLOAT, IMAGES))


def resize(g: Graph, op: str) -> None:
    mode = g.pick(None, "nearest", "linear", "linear", "cubic")
    nearest = mode in (None, "nearest")
    # How an interpolated integer is rounded is not specified.
    x = tensor(g, (*FLOAT * 6, *BYTES) if nearest else FLOAT, (2, *IMAGES))
    rules = [None, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    rules += ["tf_crop_and_resize"] + ["half_pixel_symmetric"] * (g.opset >= 19)
    rule = g.pick(*rules, *["tf_half_pixel_for_nn"] * (nearest and g.opset < 13))
    changed = (
        list(range(2 * (x.rank > 2), x.rank)) if g.chance(0.85) else g.axes(x.rank)
    )
    axes = g.maybe(changed, 0.4 * (g.opset >= 18))
    named = [
        (x.shape[axis], axis in changed or axis - x.rank in changed)
        for axis in axes or range(x.rank)
    ]

    roi = scales = None if g.opset >= 13 else np.empty(0, np.float32)
    sizes = policy = None
    if rule == "tf_crop_and_resize":
        starts = [g.real(-0.2, 0.4) if changes else 0 for _, changes in named]
        ends = [g.real(0.6, 1.2) if changes else 1 for _, changes in named]
        roi = np.float32(starts + ends)
    if rule == "tf_crop_and_resize" or g.chance(0.5):
        sizes = [
            g.integer(1, 2 * size + 1) if changes else size for size, changes in named
        ]
        policy = g.pick(None, "stretch", *["not_larger", "not_smaller"] * bool(axes))
    else:
        factors = [g.pick(2, 2, 3, 1, 0.5, 0.75, 1.5, g.real(0.4, 2.5)) for _ in named]
        factors = g.pick(factors, factors[:1] * len(named))
        scales = np.float32(np.where([changes for _, changes in named], factors, 1))
    antialias = None if nearest or g.opset < 18 else g.flag()
    (y,) = g.add_last(
        op,
        *(x, roi, scales, sizes),
        mode=mode,
        coordinate_transformation_mode=rule,
        nearest_mode=g.pick(
            None, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
        ),
        cubic_coeff_a=g.pick(None, -0.5, -0.75),
        exclude_outside=g.flag() if mode == "cubic" or antialias else None,
        extrapolation_value=g.maybe(float(g.integer(1, 9))),
        antialias=antialias,
        axes=axes,
        keep_aspect_ratio_policy=policy,
    )
    if not y.array.size:
        raise Redraw("the scales leave nothing")


def upsample(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, (4,))
    factors = [1.0, 1.0, *(g.pick(1.0, 2.0, 2.0, 3.0, 1.5) for _ in range(2))]
    scales = factors if g.opset < 9 else np.float32(factors)
    g.add_last(op, x, scales=scales, mode=g.pick(None, "nearest", "linear"))


RECIPES: dict[str, Recipe] = {
    "Conv ConvTranspose": conv,
    "MaxPool": max_pool,
    "AveragePool": average_pool,
    "GlobalAveragePool GlobalMaxPool": global_pool,
    "Resize": resize,
    "Upsample": upsample,
}
