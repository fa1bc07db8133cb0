"""Reductions, normalizations and rankings."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.tensors import (
    ANY,
    FLOAT,
    IMAGES,
    NUMBERS,
    RANKS,
    SIGNED,
    data,
    divisor,
    narrowed,
    tensor,
    uniform,
)


def reduce(g: Graph, op: str, dtypes: Sequence[str] = FLOAT) -> None:
    x = tensor(g, dtypes, RANKS)
    axes = g.pick(None, g.axes(x.rank), g.axes(x.rank), list(range(2, x.rank)) or None)
    g.add_last(op, x, axes=axes, keepdims=g.flag(), noop_with_empty_axes=g.flag())


def arg_extreme(g: Graph, op: str) -> None:
    x = tensor(g, NUMBERS, RANKS)
    axis = g.maybe(g.axis(x.rank), 0.8)
    g.add_last(op, x, axis=axis, keepdims=g.flag(), select_last_index=g.flag())


def top_k(g: Graph, op: str) -> None:
    """Always sorted, or the order would be undefined."""
    x = tensor(g, SIGNED, RANKS)
    axis = g.maybe(g.axis(x.rank), 0.8)
    k = [g.integer(1, x.shape[-1 if axis is None else axis])]
    g.add_last(
        op, x, k, axis=axis, largest=g.flag(), sorted=g.maybe(1), outputs=(True, True)
    )


def cumulative_sum(g: Graph, op: str) -> None:
    x = tensor(g, SIGNED, RANKS)
    axis = np.array(g.axis(x.rank), g.pick("int64", "int32"))
    g.add_last(op, x, axis, exclusive=g.flag(), reverse=g.flag())


def softmax(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, RANKS)
    g.add_last(op, x, axis=g.maybe(g.axis(x.rank), 0.8))


def lp_normalize(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, RANKS)
    g.add_last(op, x, axis=g.maybe(g.axis(x.rank), 0.8), p=g.pick(None, 1, 2))


def local_response(g: Graph, op: str) -> None:
    alpha, beta, bias = (g.maybe(g.real(0.3, 1.5), 0.8) for _ in range(3))
    x = tensor(g, FLOAT, (4,))
    g.add_last(op, x, size=g.pick(1, 3, 5, 7), alpha=alpha, beta=beta, bias=bias)


def epsilon(g: Graph) -> float | None:
    return g.pick(None, 1e-3, 0.3)


def batch_normalize(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, (2, *IMAGES))
    row = x.shape[1:2]
    operands = (data(g, row), data(g, row), data(g, row), uniform(g, row, 0.2, 2))
    g.add_last(op, x, *operands, epsilon=epsilon(g), momentum=g.maybe(0.8))


def instance_normalize(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, IMAGES)
    g.add_last(op, x, data(g, x.shape[1:2]), data(g, x.shape[1:2]), epsilon=epsilon(g))


def group_normalize(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, IMAGES)
    row, groups = x.shape[1:2], divisor(g, x.shape[1])
    g.add_last(op, x, data(g, row), data(g, row), num_groups=groups, epsilon=epsilon(g))


def layer_normalize(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, RANKS)
    axis = g.pick(-1, g.axis(x.rank))
    shapes = [
        g.pick(x.shape[axis:], x.shape[axis:], narrowed(g, x.shape)) for _ in "sb"
    ]
    operands, outputs = [data(g, shapes[0])], [True]
    if op == "LayerNormalization":
        operands.append(g.maybe(data(g, shapes[1])))
        outputs += [g.chance(0.15), g.chance(0.15)]
    g.add_last(
        op,
        x,
        *operands,
        axis=axis,
        epsilon=epsilon(g),
        stash_type=g.maybe(1),
        outputs=outputs,
    )


RECIPES: dict[str, Recipe] = {
    "ReduceMean ReduceL2": reduce,
    "ReduceL1 ReduceProd ReduceSum ReduceSumSquare": partial(reduce, dtypes=SIGNED),
    "ReduceMax ReduceMin": partial(reduce, dtypes=ANY),
    "ArgMax ArgMin": arg_extreme,
    "TopK": top_k,
    "CumSum": cumulative_sum,
    "LogSoftmax Softmax": softmax,
    "LpNormalization": lp_normalize,
    "LRN": local_response,
    "BatchNormalization": batch_normalize,
    "InstanceNormalization": instance_normalize,
    "GroupNormalization": group_normalize,
    "LayerNormalization RMSNormalization": layer_normalize,
}
