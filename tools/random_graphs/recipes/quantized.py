"""Operators on 8-bit integers: ONNX's own, and those of ONNX Runtime's quantizer."""

import math
from typing import Any

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.recipes.products import factor_shape
from random_graphs.recipes.spatial import (
    average_pool,
    convolution,
    global_pool,
    max_pool,
    pool_window,
    resize,
    transposed,
)
from random_graphs.tensors import (
    BYTES,
    FLOAT,
    IMAGES,
    RANKS,
    Shape,
    channel_count,
    data,
    partner,
    shaped,
    tensor,
    type_code,
    uniform,
)
from random_graphs.value import Redraw, Value

# A scale and a zero point.
Parameters = tuple[Value, Value]

QDQ_LAYERS = {
    "AveragePool": average_pool,
    "GlobalAveragePool": global_pool,
    "MaxPool": max_pool,
    "Resize": resize,
}


def parameters(
    g: Graph, dtype: str, step: float = 0.03, shape: Shape = ()
) -> Parameters:
    middle = 128 * (dtype == "uint8")
    zero = np.asarray(middle + g.random.integers(-40, 40, shape), dtype)
    return g.constant(uniform(g, shape, step / 2, 2 * step)), g.constant(zero)


def weight_parameters(g: Graph, channels: int, depth: int) -> Parameters:
    """For sums of `depth` terms. Mostly symmetric int8, as quantizers write."""
    shape = g.pick((), (channels,))
    scale, zero = parameters(
        g, g.pick("int8", "int8", "uint8"), 0.01 / depth**0.5, shape
    )
    if zero.dtype == "int8" and g.chance(0.8):
        return scale, g.constant(np.zeros(shape, np.int8))
    return scale, g.constant(np.full(shape, zero.array.flat[0]))


def small_weights(g: Graph, shape: Shape, dtype: str) -> np.ndarray:
    """With int8 of more than 7 bits, ONNX Runtime saturates on x86 without VNNI."""
    return data(g, shape, dtype) // (2 if dtype == "int8" else 1)


def bias(g: Graph, channels: int) -> np.ndarray:
    return g.random.integers(-2000, 2000, channels, np.int32)


def convert(g: Graph, op: str) -> None:
    quantizes = op == "QuantizeLinear"
    x = tensor(g, FLOAT if quantizes else (*BYTES * 3, "int32"), RANKS)
    dtype = g.pick(*BYTES) if quantizes else x.dtype
    axis = g.maybe(g.axis(x.rank), 0.4 * (g.opset >= 13))
    scale, zero = parameters(g, dtype, shape=() if axis is None else [x.shape[axis]])
    if dtype != "int32" and g.chance(0.8):
        g.add_last(op, x, scale, zero, axis=axis)
    else:
        code = g.maybe(type_code(dtype if quantizes else "float32"))
        g.add_last(op, x, scale, axis=axis, output_dtype=code)


def dequantized(g: Graph, x: Value) -> Value:
    return g.add("DequantizeLinear", x, *parameters(g, x.dtype))


def qdq_product(g: Graph, x: Value, x_scale: Value) -> Value:
    op = g.pick("Conv", "Conv", "ConvTranspose", "MatMul")
    attributes: dict[str, Any] = {}
    if op == "MatMul":
        shape = [x.shape[-1], channel_count(g)]
    elif op == "Conv":
        shape, attributes = convolution(g, x.shape)
    else:
        shape, attributes = transposed(g, x)
        shape[:2] = x.shape[1], shape[0] * shape[1] // x.shape[1]
    axis = int(op != "Conv")
    scale, zero = weight_parameters(g, shape[axis], math.prod(shape) // shape[axis])
    integers = g.constant(data(g, shape, zero.dtype))
    filters = g.add("DequantizeLinear", integers, scale, zero, axis=axis)
    offsets = None
    if op != "MatMul" and g.chance(0.7):
        groups = (attributes["group"] or 1) if op == "ConvTranspose" else 1
        steps = np.tile(x_scale.array * scale.array, [groups] * scale.rank)
        counts = g.constant(bias(g, groups * shape[axis]))
        offsets = g.add("DequantizeLinear", counts, g.constant(steps), axis=0)
    return g.add(op, x, filters, offsets, **attributes)


def qdq(g: Graph, op: str) -> None:
    """A layer between DequantizeLinear and QuantizeLinear, to be run in int8."""
    integers = tensor(g, BYTES, IMAGES)
    scale, zero = parameters(g, integers.dtype)
    x = g.add("DequantizeLinear", integers, scale, zero)
    kind = g.pick("product", "product", "product", "Add", "Mul", "Concat", "any", "any")
    if kind == "product":
        y = qdq_product(g, x, scale)
        if g.chance(0.3):
            y = g.add(
                "Add", y, dequantized(g, g.input(data(g, y.shape, integers.dtype)))
            )
    elif kind == "any":
        layer = g.pick(*QDQ_LAYERS)
        QDQ_LAYERS[layer](g, layer)  # Which mostly takes x, as the newest tensor.
        y = g.values[g.nodes[-1].output[0]]
    else:
        other = dequantized(g, shaped(g, x.shape, integers.dtype))
        y = g.add(
            kind, x, other, **({"axis": g.axis(x.rank)} if kind == "Concat" else {})
        )
    if not y.is_settled or not y.array.size:
        raise Redraw("nothing to build on")
    if g.chance(0.4):
        y = g.add(g.pick("Relu", "Relu", "LeakyRelu", "Sigmoid"), y)
    # Half allow a step, or large tensors would all be drawn again for a near tie.
    g.add_last("QuantizeLinear", y, *parameters(g, integers.dtype), off_by=g.pick(0, 1))


def dynamic_quantize(g: Graph, op: str) -> None:
    g.add_last(op, tensor(g, FLOAT, RANKS), outputs=(True, True, True))


def conv_integer(g: Graph, op: str) -> None:
    x = tensor(g, BYTES, IMAGES)
    shape, attributes = convolution(g, x.shape)
    w = data(g, shape, g.pick(*BYTES))
    zeros = (g.maybe(parameters(g, str(t.dtype))[1], 0.8) for t in (x, w))
    g.add_last(op, x, w, *zeros, **attributes)


def matmul_integer(g: Graph, op: str) -> None:
    a = tensor(g, BYTES, RANKS)
    b = shaped(g, factor_shape(g, a), g.pick(*BYTES))
    columns = g.pick((), b.shape[1:]) if b.rank == 2 else ()
    zeros = (parameters(g, a.dtype)[1], parameters(g, b.dtype, shape=columns)[1])
    g.add_last(op, a, b, *(g.maybe(zero, 0.8) for zero in zeros))


def qlinear_conv(g: Graph, op: str) -> None:
    x = tensor(g, BYTES, IMAGES)
    shape, attributes = convolution(g, x.shape)
    scale, zero = weight_parameters(g, shape[0], math.prod(shape[1:]))
    g.add_last(
        op,
        *(x, *parameters(g, x.dtype), small_weights(g, shape, zero.dtype), scale, zero),
        *(*parameters(g, x.dtype), g.maybe(bias(g, shape[0]))),
        off_by=1,
        **attributes,
    )


def qlinear_matmul(g: Graph, op: str) -> None:
    a = tensor(g, BYTES, (2, 2, 3, 4))
    shape = g.pick([a.shape[-1], channel_count(g)], [*a.shape[:-2], a.shape[-1], 3])
    scale, zero = weight_parameters(g, shape[-1], a.shape[-1])
    if len(shape) > 2 and scale.rank:
        raise Redraw("a scale for each column needs a matrix")
    b = shaped(g, shape, zero.dtype)
    g.add_last(
        op,
        a,
        *parameters(g, a.dtype),
        b,
        scale,
        zero,
        *parameters(g, a.dtype),
        off_by=1,
    )


def qgemm(g: Graph, op: str) -> None:
    a, trans_a, trans_b = tensor(g, BYTES, (2,)), g.flag(), g.flag()
    depth, columns = a.shape[0 if trans_a else 1], channel_count(g)
    scale, zero = weight_parameters(g, columns, depth)
    b = small_weights(g, [columns, depth] if trans_b else [depth, columns], zero.dtype)
    output = parameters(g, a.dtype) if g.chance(0.7) else ()
    g.add_last(
        op,
        *(
            a,
            *parameters(g, a.dtype),
            b,
            scale,
            zero,
            g.maybe(bias(g, columns)),
            *output,
        ),
        transA=trans_a,
        transB=trans_b,
        alpha=g.pick(None, 3.0, 0.5),
        off_by=int(bool(output)),
    )


def qlinear_binary(g: Graph, op: str) -> None:
    x = tensor(g, BYTES, RANKS)
    operands = [g.operand(partner(g, x, "bool"))] if op.endswith("Where") else []
    for each in (x, partner(g, x))[:: g.pick(1, -1)]:
        operands += [each, *parameters(g, x.dtype)]
    g.add_last(op, *operands, *parameters(g, x.dtype, 0.05), off_by=1)


def qlinear_concat(g: Graph, op: str) -> None:
    x = tensor(g, BYTES, RANKS)
    axis, shape, output = g.axis(x.rank), list(x.shape), parameters(g, x.dtype)
    operands = [*output, x, *g.pick(output, parameters(g, x.dtype))]
    for _ in range(g.integer(1, 2)):
        shape[axis] = g.integer(1, 5)
        operands += [shaped(g, shape, x.dtype), *parameters(g, x.dtype)]
    g.add_last(op, *operands, axis=axis, off_by=1)


def qlinear_unary(g: Graph, op: str) -> None:
    kind = op.rpartition("QLinear")[2]
    x = tensor(g, BYTES, IMAGES if "Pool" in kind else RANKS)
    output = parameters(g, x.dtype)
    attributes: dict[str, Any] = {}
    if kind in ("Sigmoid", "Softmax"):
        lowest = np.array(np.iinfo(x.dtype).min, x.dtype)
        output = g.constant(np.array(1 / 256, np.float32)), g.constant(lowest)
    if kind == "Softmax":
        attributes = {"axis": g.axis(x.rank), "opset": g.opset}
    elif kind == "LeakyRelu":
        attributes = {"alpha": g.maybe(g.real(0, 0.5))}
    elif kind == "GlobalAveragePool":
        attributes = {"channels_last": g.pick(0, 0, 1)}
    elif kind == "AveragePool":
        attributes = pool_window(g, x, dilated=False) | {"count_include_pad": g.flag()}
    g.add_last(op, x, *parameters(g, x.dtype), *output, off_by=1, **attributes)


RECIPES: dict[str, Recipe] = {
    "DequantizeLinear QuantizeLinear": convert,
    "QDQ": qdq,
    "DynamicQuantizeLinear": dynamic_quantize,
    "ConvInteger": conv_integer,
    "MatMulInteger": matmul_integer,
    "QLinearConv": qlinear_conv,
    "QLinearMatMul": qlinear_matmul,
    "com.microsoft.QGemm": qgemm,
    "com.microsoft.QLinearAdd com.microsoft.QLinearMul": qlinear_binary,
    "com.microsoft.QLinearWhere": qlinear_binary,
    "com.microsoft.QLinearConcat": qlinear_concat,
    "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid": qlinear_unary,
    "com.microsoft.QLinearSoftmax com.microsoft.QLinearAveragePool": qlinear_unary,
    "com.microsoft.QLinearGlobalAveragePool": qlinear_unary,
}
