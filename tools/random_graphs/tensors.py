"""Finds or makes the tensors that an operator is tried on."""

from collections.abc import Sequence

import numpy as np
from onnx import helper

from random_graphs.graph import Graph
from random_graphs.oracle import MAX_ELEMENTS
from random_graphs.value import Redraw, Value

# A type that is named twice is drawn twice as often.
FLOAT = ("float32",)
BOOL = ("bool",)
BYTES = ("uint8", "int8")
SIGNED = (*FLOAT * 4, "int64", "int32")
NUMBERS = (*SIGNED * 2, *BYTES)
ANY = (*NUMBERS, *BOOL * 2)

IMAGES = (3, 4, 4, 4, 5)
RANKS = (1, 2, 2, 3, *IMAGES, 4)
ALL_RANKS = (0, *RANKS * 2, 6)

Shape = Sequence[int]


def data(g: Graph, shape: Shape, dtype: str = "float32") -> np.ndarray:
    if dtype == "float32":
        values = g.random.standard_normal(shape)
        # Halves make ties, zeros and equal pairs.
        return np.asarray(np.round(2 * values) / 2 if g.chance(0.2) else values, dtype)
    low, high = {"bool": (0, 1), "uint8": (0, 255), "int8": (-128, 127)}.get(
        dtype, (-9, 9)
    )
    return np.asarray(g.random.integers(low, high + 1, shape), dtype)


def uniform(g: Graph, shape: Shape, low: float, high: float) -> np.ndarray:
    return np.asarray(g.random.uniform(low, high, shape), np.float32)


def weights(g: Graph, shape: Shape) -> np.ndarray:
    """Scaled so that sums over all but the first axis stay near 1."""
    return np.asarray(g.random.normal(0, np.prod(shape[1:]) ** -0.5, shape), np.float32)


def channel_count(g: Graph) -> int:
    """Some are about one or two vectors long."""
    return g.pick(1, 2, 3, 3, 4, 4, 5, 6, 8, 12, 16, 17, 35)


def random_shape(g: Graph, rank: int) -> list[int]:
    longest = {1: 40, 2: 19, 3: 19, 4: 8, 5: 4}.get(rank, 3)
    shape = [1 if g.chance(0.08) else g.integer(2, longest) for _ in range(rank)]
    if rank in IMAGES:
        shape[:2] = g.pick(1, 1, 2), channel_count(g)
    return shape


def convolved(g: Graph, shape: Shape, dtype: str) -> Value:
    """A tensor that Strider keeps channels-last, as it comes from a convolution."""
    batch, channels, *space = shape
    sources, kernel = g.integer(1, 4), g.pick(1, 1, 3)
    x = g.input(data(g, [batch, sources, *space]))
    filters = g.constant(weights(g, [channels, sources, *[kernel] * len(space)]))
    y = g.add("Conv", x, filters, pads=[kernel // 2] * 2 * len(space))
    if dtype == "float32":
        return y
    if dtype == "bool":
        return g.add("Greater", y, np.float32(0))
    if dtype in BYTES:
        scale, zero = (
            g.constant(uniform(g, (), 0.03, 0.1)),
            g.constant(data(g, (), dtype)),
        )
        return g.add("QuantizeLinear", y, scale, zero)
    return g.add("Cast", y, to=type_code(dtype))


def type_code(dtype: str) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def fresh(g: Graph, shape: Shape, dtype: str = "float32") -> Value:
    if len(shape) in IMAGES and g.chance(0.6):
        return convolved(g, shape, dtype)
    array = data(g, shape, dtype)
    # An operator on constants alone is computed when the model is loaded.
    g.pool.append(g.constant(array) if g.chance(0.1) else g.input(array))
    return g.pool[-1]


def tensor(g: Graph, dtypes: Sequence[str] = FLOAT, ranks: Shape = ALL_RANKS) -> Value:
    """Mostly the newest that suits; an older one makes a branch."""
    suitable = [v for v in g.pool if v.dtype in dtypes and v.rank in ranks]
    if suitable and g.chance(0.9):
        return suitable[-1] if g.chance(0.7) else g.pick(*suitable)
    return fresh(g, random_shape(g, g.pick(*ranks)), g.pick(*dtypes))


def shaped(g: Graph, shape: Shape, dtype: str = "float32") -> Value:
    """A second operand: an earlier tensor, a constant or a fresh one."""
    suitable = [v for v in g.pool if (v.dtype, v.shape) == (dtype, tuple(shape))]
    if len(suitable) > 1 and g.chance(0.7):
        return g.pick(*suitable)
    if np.prod(shape) > MAX_ELEMENTS:
        raise Redraw("too large")
    return (
        g.constant(data(g, shape, dtype)) if g.chance(0.4) else fresh(g, shape, dtype)
    )


def narrowed(g: Graph, shape: Shape) -> list[int]:
    """A shape that broadcasts to `shape`."""
    per_channel = [size if axis == 1 else 1 for axis, size in enumerate(shape)]
    some = [g.pick(size, 1) for size in shape][g.integer(0, len(shape)) :]
    return g.pick(
        list(shape), list(shape), per_channel, per_channel[1:], some, some, []
    )


def partner(g: Graph, x: Value, dtype: str | None = None) -> Value:
    """A tensor that broadcasts with `x`, and may be the larger along some axes."""
    shape = narrowed(g, x.shape)
    if g.chance(0.15):
        shape = [g.integer(1, 3) if size == 1 else size for size in x.shape]
        shape = [2] * (x.rank < 5 and g.chance(0.3)) + shape
    return shaped(g, shape, dtype or x.dtype)


def divisor(g: Graph, number: int) -> int:
    return g.pick(*(d for d in range(1, number + 1) if number % d == 0))


def indices(g: Graph, shape: Shape, size: int, dtype: str = "int64") -> np.ndarray:
    return np.asarray(g.random.integers(-size * g.chance(0.5), size, shape), dtype)
