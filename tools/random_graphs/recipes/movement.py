"""Operators that move, select or describe elements."""

import math
from typing import Any

import numpy as np
from onnx import numpy_helper

from random_graphs.graph import Graph, Recipe
from random_graphs.tensors import (
    ANY,
    FLOAT,
    IMAGES,
    NUMBERS,
    RANKS,
    SIGNED,
    channel_count,
    data,
    divisor,
    fresh,
    indices,
    random_shape,
    shaped,
    tensor,
)
from random_graphs.value import Redraw

HUGE = 2**63 - 1


def plain(g: Graph, op: str) -> None:
    g.add_last(op, tensor(g, ANY))


def dropout(g: Graph, op: str) -> None:
    ratio = g.real(0, 0.9)
    # Before opset 12, the specification does not say what the mask holds.
    if g.opset < 12:
        g.add_last(op, tensor(g), ratio=g.maybe(ratio))
        return
    operands = (tensor(g), g.maybe(np.float32(ratio)), g.maybe(np.bool_(False), 0.3))
    g.add_last(op, *operands, seed=g.maybe(1), outputs=(True, g.chance(0.3)))


def shape_of(g: Graph, op: str) -> None:
    start, end = (g.maybe(g.integer(-6, 6), 0.4) for _ in range(2))
    g.add_last(op, tensor(g, ANY), start=start, end=end)


def constant(g: Graph, op: str) -> None:
    forms: dict[str, Any] = {
        "value": numpy_helper.from_array(data(g, random_shape(g, 2), g.pick(*ANY))),
        "value_float": g.real(-2, 2),
        "value_floats": data(g, [3]).tolist(),
        "value_int": g.integer(-9, 9),
        "value_ints": g.integers(-9, 9, 3),
    }
    form = g.pick(*forms) if g.opset >= 12 else "value"
    g.add_last(op, **{form: forms[form]})


def constant_of_shape(g: Graph, op: str) -> None:
    sizes = g.add("Shape", tensor(g, ANY)) if g.chance(0.5) else random_shape(g, 3)
    value = numpy_helper.from_array(data(g, [1], g.pick(*ANY)))
    g.add_last(op, sizes, value=g.maybe(value))


def count_up(g: Graph, op: str) -> None:
    dtype = g.pick("float32", "int64", "int32")
    start, delta = g.integer(-9, 9), g.pick(1, 2, 3, -1, -4)
    numbers = np.array(
        [start, start + delta * g.integer(-1, 9) + g.integer(0, 1), delta]
    )
    g.add_last(op, *(numbers / 4 if dtype in FLOAT else numbers).astype(dtype))


def reshape(g: Graph, op: str) -> None:
    x = tensor(g, ANY)
    kept = g.integer(0, min(x.rank, 3))
    sizes, left = list(x.shape[:kept]), math.prod(x.shape[kept:])
    for _ in range(g.integer(0, 2)):
        sizes.append(divisor(g, left))
        left //= sizes[-1]
    sizes.append(left)
    if g.chance(0.2):  # As exporters write it for open axes.
        front = g.add("Gather", g.add("Shape", x), list(range(kept)))
        g.add_last(op, x, g.add("Concat", front, sizes[kept:], axis=0))
        return
    allowzero = g.flag()
    if not allowzero:
        sizes[:kept] = [g.pick(size, 0) for size in sizes[:kept]]
    if g.chance(0.5):
        sizes[g.axis(len(sizes))] = -1
    g.add_last(op, x, sizes, allowzero=allowzero)


def flatten(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    g.add_last(op, x, axis=g.maybe(g.integer(-x.rank, x.rank)))


def squeeze(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    ones = [axis for axis in g.axes(x.rank) if x.shape[axis] == 1]
    if not ones and g.chance(0.8):
        raise Redraw("nothing to squeeze")
    g.add_last(op, x, axes=ones or None)


def unsqueeze(g: Graph, op: str) -> None:
    x, count = tensor(g, ANY), g.integer(1, 2)
    g.add_last(op, x, axes=g.axes(x.rank + count)[:count])


def transpose(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    if x.rank == 4 and g.chance(0.2):  # A shuffle of channels, which Strider fuses.
        batch, channels, *space = x.shape
        groups = divisor(g, channels)
        split = g.add("Reshape", x, [batch, groups, channels // groups, *space])
        g.add_last("Reshape", g.add(op, split, perm=[0, 2, 1, 3, 4]), list(x.shape))
        return
    order = g.random.permutation(x.rank).tolist()
    channels_last = [0, *range(2, x.rank), 1][: x.rank]
    g.add_last(op, x, perm=g.pick(None, order, order, channels_last))


def concat(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    axis = g.pick(g.axis(x.rank), min(1, x.rank - 1))
    parts, shape = [x], list(x.shape)
    for _ in range(g.pick(0, 1, 1, 1, 2, 3)):
        shape[axis] = g.pick(x.shape[axis], g.integer(1, 5))
        parts.insert(g.integer(0, len(parts)), shaped(g, shape, x.dtype))
    g.add_last(op, *parts, axis=axis)


def split(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    axis = g.maybe(g.axis(x.rank), 0.9)
    size = x.shape[axis or 0]
    count = g.integer(1, min(size, 4))
    outputs = [True] * count
    if g.chance(0.6):
        sizes = 1 + g.random.multinomial(size - count, [1 / count] * count)
        g.add_last(op, x, axis=axis, split=sizes.tolist(), outputs=outputs)
    elif math.ceil(size / count) * (count - 1) >= size:
        raise Redraw("nothing is left for the last part")
    else:
        g.add_last(op, x, axis=axis, num_outputs=count, outputs=outputs)


def slice_of(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    axes = g.maybe(g.axes(x.rank), 0.8)
    starts, ends, steps = [], [], []
    for size in (x.shape[axis] for axis in axes or range(x.rank)):
        step = g.pick(1, 1, 1, 2, 3, -1, -2)
        first, last = sorted(g.integers(0, size - 1, 2), reverse=step < 0)
        end, beyond = (last + 1, HUGE) if step > 0 else (last - 1 - size, -HUGE)
        starts.append(g.pick(first, first, first - size, -beyond))
        ends.append(g.pick(end, end, beyond, g.integer(-size - 2, size + 2)))
        steps.append(step)
    g.add_last(op, x, starts, ends, axes, g.maybe(steps, 0.9))


def pad(g: Graph, op: str) -> None:
    x = tensor(g, NUMBERS, RANKS)
    mode = g.pick(None, "constant", "reflect", "edge", *["wrap"] * (g.opset >= 19))
    axes = g.maybe(g.axes(x.rank), 0.4 * (g.opset >= 18))
    sizes = [x.shape[axis] for axis in axes or range(x.rank)]
    fills = mode in (None, "constant")
    pads = [
        g.integer(-(fills and size > 2), min(3, size - 1) if mode == "reflect" else 3)
        for size in sizes * 2
    ]
    if not axes and x.rank > 2 and g.chance(0.7):
        pads[:2] = pads[x.rank : x.rank + 2] = 0, 0
    g.add_last(op, x, pads, g.maybe(data(g, (), x.dtype)), axes, mode=mode)


def expand(g: Graph, op: str) -> None:
    x = tensor(g, ANY)
    sizes = [g.integer(1, 3) if size == 1 else g.pick(size, 1) for size in x.shape]
    g.add_last(op, x, g.pick(sizes, [2, *sizes], sizes[1:]))


def tile(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    g.add_last(op, x, [g.pick(1, 1, 2, 3) for _ in x.shape])


def triangle(g: Graph, op: str) -> None:
    x = tensor(g, ANY, (2, *IMAGES))
    g.add_last(op, x, g.maybe(np.int64(g.integer(-5, 5))), upper=g.flag())


def gather(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    axis = g.maybe(g.axis(x.rank), 0.8)
    shape = g.integers(1, 4, g.integer(0, 2))
    if op == "GatherElements":
        shape = [g.pick(size, g.integer(1, size)) for size in x.shape]
        shape[axis or 0] = g.integer(1, 6)
    chosen = indices(g, shape, x.shape[axis or 0], g.pick("int64", "int32"))
    g.add_last(op, x, chosen, axis=axis)


def gather_nd(g: Graph, op: str) -> None:
    x = tensor(g, ANY, RANKS)
    batch = g.pick(0, g.integer(0, x.rank - 1)) if g.opset >= 12 else 0
    shape = [*x.shape[:batch], *g.integers(1, 3, g.integer(0, 2))]
    sizes = x.shape[batch : g.integer(batch + 1, x.rank)]
    chosen = np.stack([indices(g, shape, size) for size in sizes], -1)
    g.add_last(op, x, chosen, batch_dims=batch or None)


def reduction(g: Graph) -> str | None:
    """Without one, an index must not repeat."""
    kinds = ["add", "mul"] * (g.opset >= 16) + ["max", "min"] * (g.opset >= 18)
    return g.pick(None, None, *kinds)


def scatter_elements(g: Graph, op: str) -> None:
    how = reduction(g)
    x = tensor(g, SIGNED if how else ANY, RANKS)
    axis = g.axis(x.rank)
    shape = [g.pick(size, g.integer(1, size)) for size in x.shape]
    chosen = indices(g, shape, x.shape[axis])
    if not how:
        orders = g.random.random(x.shape).argsort(axis)
        chosen = orders[tuple(map(slice, shape))] - x.shape[axis] * (chosen < 0)
    chosen = chosen.astype(g.pick("int64", "int32"))
    g.add_last(op, x, chosen, shaped(g, shape, x.dtype), axis=axis, reduction=how)


def scatter_nd(g: Graph, op: str) -> None:
    how = reduction(g)
    x = tensor(g, SIGNED if how else ANY, RANKS)
    sizes = x.shape[: g.integer(1, x.rank)]
    shape = g.integers(1, 3, g.integer(0, 2))
    if not how and math.prod(shape) > math.prod(sizes):
        raise Redraw("too few places")
    places = g.random.choice(math.prod(sizes), shape, replace=bool(how))
    chosen = np.stack(np.unravel_index(places, sizes), -1) - np.array(sizes) * g.chance(
        0.3
    )
    updates = shaped(g, [*shape, *x.shape[len(sizes) :]], x.dtype)
    g.add_last(op, x, chosen, updates, reduction=how)


def blocks(g: Graph, op: str) -> None:
    size = g.pick(1, 2, 2, 3, 4)
    batch, channels, height, width = g.integer(1, 2), *g.integers(1, 4, 3)
    shape = [batch, channels * size**2, height, width]
    if op == "SpaceToDepth":
        shape = [batch, channel_count(g), height * size, width * size]
    x = fresh(g, shape, g.pick(*NUMBERS))
    g.add_last(op, x, blocksize=size, mode=g.pick(None, "DCR", "CRD"))


RECIPES: dict[str, Recipe] = {
    "Identity Size": plain,
    "Dropout": dropout,
    "Shape": shape_of,
    "Constant": constant,
    "ConstantOfShape": constant_of_shape,
    "Range": count_up,
    "Reshape": reshape,
    "Flatten": flatten,
    "Squeeze": squeeze,
    "Unsqueeze": unsqueeze,
    "Transpose": transpose,
    "Concat": concat,
    "Split": split,
    "Slice": slice_of,
    "Pad": pad,
    "Expand": expand,
    "Tile": tile,
    "Trilu": triangle,
    "Gather GatherElements": gather,
    "GatherND": gather_nd,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
    "DepthToSpace SpaceToDepth": blocks,
}
