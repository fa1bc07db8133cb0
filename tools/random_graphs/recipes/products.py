"""Matrix products, attention and recurrent layers."""

from typing import Any

import numpy as np

from random_graphs.graph import Graph, Recipe
from random_graphs.recipes.spatial import epilogue
from random_graphs.tensors import (
    FLOAT,
    RANKS,
    channel_count,
    data,
    fresh,
    narrowed,
    shaped,
    tensor,
    type_code,
    weights,
)
from random_graphs.value import Value

EQUATIONS = (
    *("ij,jk->ik", "ij,kj", "bij,bjk->bik", "bhqd,bhkd->bhqk", "nchw,kc->nkhw"),
    *("bmchw,bnmc->bmhwn", "nchw,nc->nhw", "i,j->ij", "i,i", "ij,jk,kl->il"),
    *("ij->ji", "nchw->nc", "kji", "ii->i", "ii", "bii->bi", "ij, j -> i"),
    *("...ij,...jk->...ik", "...c,kc->...k", "b...->...", "...ij,...j"),
)
ACTIVATIONS = ("Sigmoid", "Tanh", "Relu", "Softsign", "Softplus")
# With how many of alpha and beta each takes.
SCALED_ACTIVATIONS = {
    "HardSigmoid": 2,
    "ScaledTanh": 2,
    "Affine": 2,
    "LeakyRelu": 1,
    "Elu": 1,
}


def gemm(g: Graph, op: str) -> None:
    a, trans_a, trans_b = tensor(g, FLOAT, (2,)), g.flag(), g.flag()
    rows, depth = a.shape[:: -1 if trans_a else 1]
    columns = channel_count(g)
    b = shaped(g, [columns, depth] if trans_b else [depth, columns])
    c = g.maybe(data(g, g.pick([columns], narrowed(g, [rows, columns]))), 0.8)
    alpha, beta = (g.maybe(g.real(-2, 2), 0.4) for _ in range(2))
    (y,) = g.add_last(
        op, a, b, c, transA=trans_a, transB=trans_b, alpha=alpha, beta=beta
    )
    if y.is_settled and g.chance(0.3):
        epilogue(g, y)


def factor_shape(g: Graph, a: Value) -> list[int]:
    """Of a tensor that `a` can be multiplied by."""
    matrix = [a.shape[-1], channel_count(g)]
    return g.pick(
        matrix, matrix, matrix[:1], [*narrowed(g, a.shape[:-2]), *matrix], [2, *matrix]
    )


def matmul(g: Graph, op: str) -> None:
    a = tensor(g, FLOAT, RANKS)
    y = g.add(op, a, shaped(g, factor_shape(g, a)))
    if g.chance(0.3):
        g.add_last("Add", y, data(g, y.shape[-1:]))


def einsum(g: Graph, op: str) -> None:
    equation = g.pick(*EQUATIONS)
    sizes = {letter: [g.integer(1, 5)] for letter in dict.fromkeys(equation)}
    sizes["."] = g.integers(1, 3, g.integer(0, 2))
    terms = equation.replace(" ", "").replace("...", ".").partition("->")[0].split(",")
    shapes = [[size for letter in term for size in sizes[letter]] for term in terms]
    operands = [fresh(g, shapes[0]), *(shaped(g, shape) for shape in shapes[1:])]
    g.add_last(op, *operands, equation=equation)


def attention(g: Graph, op: str) -> None:
    batch, kv_heads, queries, keys = *g.integers(1, 2, 2), *g.integers(1, 7, 2)
    heads, depth, v_depth = (
        kv_heads * g.pick(1, 1, 2, 3),
        channel_count(g),
        g.integer(1, 9),
    )
    shapes = [
        [batch, heads, queries, depth],
        [batch, kv_heads, keys, depth],
        [batch, kv_heads, keys, g.pick(depth, v_depth)],
    ]
    past = g.pick(0, 0, g.integer(1, 4))
    cache = [
        data(g, [batch, kv_heads, past, s[3]]) if past else None for s in shapes[1:]
    ]
    flat = g.chance(0.4)
    if flat:
        shapes = [[batch, length, count * size] for _, count, length, size in shapes]
    mask_shape = [*g.pick([], [1, 1], [batch, 1], [batch, heads]), queries, past + keys]
    mask = g.maybe(data(g, mask_shape, g.pick("bool", "float32")), 0.5)
    if mask is not None and mask.dtype == bool:
        mask[..., 0] = True  # So that no query is left without a key.
    lengths = g.maybe(g.integers(1, keys, batch), 0.2 * (g.opset >= 24 and not past))
    left, right = (g.maybe(g.integer(-1, 3), 0.15) for _ in range(2))
    g.add_last(
        op,
        *(
            fresh(g, shapes[0]),
            shaped(g, shapes[1]),
            shaped(g, shapes[2]),
            mask,
            *cache,
        ),
        nonpad_kv_seqlen=lengths,
        q_num_heads=heads if flat else None,
        kv_num_heads=kv_heads if flat else None,
        is_causal=g.pick(None, 0, 1),
        scale=g.maybe(g.real(0.1, 0.8), 0.4),
        softcap=g.maybe(g.real(0.5, 3), 0.3),
        softmax_precision=g.maybe(type_code("float32"), 0.2),
        qk_matmul_output_mode=g.maybe(g.integer(0, 3)),
        left_window_size=left,
        right_window_size=right,
        outputs=(True, past > 0, past > 0, g.chance(0.25)),
    )


def activations(g: Graph, count: int) -> dict[str, Any]:
    names = [g.pick(*ACTIVATIONS, *SCALED_ACTIVATIONS) for _ in range(count)]
    alphas, betas = (
        [g.real(0.2, 0.8) for name in names if SCALED_ACTIVATIONS.get(name, 0) > i]
        for i in range(2)
    )
    return {
        "activations": names,
        "activation_alpha": alphas or None,
        "activation_beta": betas or None,
    }


def recurrent(g: Graph, op: str) -> None:
    is_lstm = op == "LSTM"
    x = tensor(g, FLOAT, (3,))
    layout = g.pick(None, None, None, 0, 1) if g.opset >= 14 else None
    length, batch = x.shape[1::-1] if layout else x.shape[:2]
    direction = g.pick(None, "forward", "reverse", "bidirectional", "bidirectional")
    ways, hidden = 1 + (direction == "bidirectional"), g.pick(1, 2, 3, 5, 8, 17)
    rows = (4 if is_lstm else 3) * hidden
    state = [batch, ways, hidden] if layout else [ways, batch, hidden]
    parameters: dict[str, Any] = {
        "W": weights(g, [ways * rows, x.shape[2]]).reshape(ways, rows, -1),
        "R": weights(g, [ways * rows, hidden]).reshape(ways, rows, -1),
        "B": g.maybe(data(g, [ways, 2 * rows])),
        "initial_h": g.maybe(data(g, state), 0.5),
    }
    if is_lstm:
        parameters["initial_c"] = g.maybe(data(g, state), 0.5)
        parameters["P"] = g.maybe(data(g, [ways, 3 * hidden]), 0.3)
    else:
        parameters["linear_before_reset"] = g.flag()
    # ONNX Runtime lacks that layout, and the reference evaluator these.
    if not layout and g.chance(0.5):
        parameters["sequence_lens"] = g.maybe(
            np.int32(g.integers(1, length, batch)), 0.5
        )
        parameters["clip"] = g.maybe(g.real(0.5, 2), 0.4)
        parameters |= activations(g, ways * (2 + is_lstm)) if g.chance(0.4) else {}
        parameters |= {"input_forget": g.maybe(1, 0.2)} if is_lstm else {}
    outputs = [g.chance(0.7) for _ in range(2 + is_lstm)]
    outputs[0] |= not any(outputs)
    g.add_last(
        op,
        x,
        hidden_size=hidden,
        direction=direction,
        layout=layout,
        outputs=outputs,
        **parameters,
    )


RECIPES: dict[str, Recipe] = {
    "Gemm": gemm,
    "MatMul": matmul,
    "Einsum": einsum,
    "Attention": attention,
    "GRU LSTM": recurrent,
}
