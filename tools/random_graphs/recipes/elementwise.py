"""Operators that work on each element by itself."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.tensors import (
    ALL_RANKS,
    ANY,
    BOOL,
    BYTES,
    FLOAT,
    NUMBERS,
    RANKS,
    SIGNED,
    data,
    narrowed,
    partner,
    random_shape,
    shaped,
    tensor,
    type_code,
    uniform,
)
from random_graphs.value import Redraw, Value

# The range of each float attribute.
ATTRIBUTES = {
    "Celu": {"alpha": (0.3, 2.0)},
    "Elu": {"alpha": (0.3, 2.0)},
    "HardSigmoid": {"alpha": (0.1, 0.6), "beta": (0.2, 0.7)},
    "LeakyRelu": {"alpha": (-0.5, 1.5)},
    "Selu": {"alpha": (0.5, 2.0), "gamma": (0.5, 2.0)},
    "Swish": {"alpha": (0.3, 2.0)},
}


def unary(g: Graph, op: str, dtypes: Sequence[str] = FLOAT) -> None:
    ranges = ATTRIBUTES.get(op, {})
    attributes: dict[str, Any] = {
        k: g.maybe(g.real(*ends)) for k, ends in ranges.items()
    }
    g.add_last(op, tensor(g, dtypes), **attributes)


def positive(g: Graph) -> Value:
    if g.chance(0.6):
        return g.add(g.pick("Sigmoid", "Exp"), tensor(g))
    return g.input(uniform(g, random_shape(g, g.pick(*ALL_RANKS)), 0.05, 9))


def of_positive(g: Graph, op: str) -> None:
    g.add_last(op, positive(g))


def classify(g: Graph, op: str) -> None:
    array = data(g, random_shape(g, g.pick(*RANKS)))
    array += g.random.choice(np.float32([0, 0, np.nan, np.inf, -np.inf]), array.shape)
    signs: dict[str, Any] = {"detect_negative": g.flag(), "detect_positive": g.flag()}
    g.add_last(op, g.input(array), **(signs if op == "IsInf" else {}))


def gelu(g: Graph, op: str) -> None:
    g.add_last(op, tensor(g), approximate=g.pick(None, "none", "tanh"))


def gated(g: Graph, op: str) -> None:
    """Alone, or in SiLU, hard swish or GELU as exporters spell them out."""
    if g.chance(0.5):
        unary(g, op)
        return
    x = tensor(g)
    if op == "Erf":
        gate = g.add(op, g.add("Div", x, np.float32(np.sqrt(2))))
        x, gate = g.add("Mul", x, g.add("Add", gate, np.float32(1))), np.float32(0.5)
    else:
        gate = (
            g.add(op, x) if op == "Sigmoid" else g.add(op, x, alpha=g.pick(1 / 6, 0.2))
        )
    g.add_last("Mul", *g.pick((x, gate), (gate, x)))


def clip(g: Graph, op: str) -> None:
    x = tensor(g, NUMBERS)
    bounds = data(g, [2], x.dtype)
    low, high = bounds if g.chance(0.1) else np.sort(bounds)
    g.add_last(op, x, g.maybe(low, 0.8), g.maybe(high, 0.8))


def binary(g: Graph, op: str, dtypes: Sequence[str] = NUMBERS) -> None:
    x = tensor(g, dtypes)
    y = partner(g, x)
    g.add_last(op, *g.pick((x, y), (y, x)))


def variadic(g: Graph, op: str, dtypes: Sequence[str] = FLOAT) -> None:
    x = tensor(g, dtypes)
    g.add_last(op, x, *(partner(g, x) for _ in range(g.pick(0, 1, 1, 2, 3))))


def divide(g: Graph, op: str) -> None:
    x = tensor(g, NUMBERS)
    shape = narrowed(g, x.shape)
    is_float = x.dtype in FLOAT
    # No integer is -1, by which the lowest cannot be divided.
    y = uniform(g, shape, 0.3, 3) if is_float else g.random.integers(2, 8, shape)
    y = np.asarray(
        y * g.random.choice((1, 1 if x.dtype == "uint8" else -1), shape), x.dtype
    )
    if op == "Mod":
        g.add_last(op, x, y, fmod=1 if is_float and g.opset < 28 else g.flag())
    else:
        g.add_last(op, x, positive(g) if is_float and g.chance(0.2) else y)


def power(g: Graph, op: str) -> None:
    if g.chance(0.4):
        x = positive(g)
        exponent = np.float32(g.pick(0.5, -0.5, -1)) if g.chance(0.4) else partner(g, x)
    else:
        x = tensor(g, SIGNED)
        whole = g.random.integers(0, 4, narrowed(g, x.shape))
        exponent = np.asarray(whole, g.pick(x.dtype, x.dtype, "int64", "float32"))
    g.add_last(op, x, exponent)


def prelu(g: Graph, op: str) -> None:
    x = tensor(g)
    g.add_last(op, x, shaped(g, narrowed(g, x.shape)))


def where(g: Graph, op: str) -> None:
    x = tensor(g, ANY)
    y = partner(g, x)
    g.add_last(op, partner(g, x, "bool"), *g.pick((x, y), (y, x)))


def cast(g: Graph, op: str) -> None:
    x, dtype = tensor(g, ANY), g.pick(*dict.fromkeys(ANY), "float16")
    if x.dtype in FLOAT and dtype in BYTES:
        limits = np.iinfo(dtype)
        if x.array.min() < limits.min or x.array.max() > limits.max:
            raise Redraw("undefined")
    if op == "Cast":
        g.add_last(op, x, to=type_code(dtype), saturate=g.flag())
    else:
        g.add_last(op, x, np.zeros(g.pick((), (2,)), dtype), saturate=g.flag())


RECIPES: dict[str, Recipe] = {
    "Celu Elu HardSwish LeakyRelu Mish Selu Softplus Softsign Swish Tanh": unary,
    "Ceil Cos Exp Floor Round Sin": unary,
    "Abs Sign": partial(unary, dtypes=NUMBERS),
    "Neg Relu": partial(unary, dtypes=SIGNED),
    "Not": partial(unary, dtypes=BOOL),
    "Log Reciprocal Sqrt": of_positive,
    "IsInf IsNaN": classify,
    "Gelu": gelu,
    "Erf HardSigmoid Sigmoid": gated,
    "Clip": clip,
    "Add Mul Sub Greater GreaterOrEqual Less LessOrEqual": binary,
    "Equal": partial(binary, dtypes=ANY),
    "And Or Xor": partial(binary, dtypes=BOOL),
    "Mean Sum": variadic,
    "Max Min": partial(variadic, dtypes=NUMBERS),
    "Div Mod": divide,
    "Pow": power,
    "PRelu": prelu,
    "Where": where,
    "Cast CastLike": cast,
}
