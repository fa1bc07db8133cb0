#!/usr/bin/env python3
"""Writes tests/fuzz/graphs.npz: small random graphs for the fuzzer to start from.

Between them they have every operator, with each attribute and number of inputs that
the first few thousand graphs of check_random_graphs.py give it. Needs the packages of
outside-requirements.txt.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from random_graphs.generate import Case, draw
from random_graphs.recipes import RECIPES

GRAPHS = 3000
MAX_BYTES = 6000


def forms_of(nodes: Iterable[onnx.NodeProto]) -> Iterator[tuple[object, ...]]:
    for node in nodes:
        yield node.domain, node.op_type, len(node.input), len(node.output)
        for attribute in node.attribute:
            is_word = node.op_type != "Einsum"
            yield node.op_type, attribute.name, attribute.s if is_word else b""
            yield from forms_of(attribute.g.node)


def self_contained(case: Case) -> onnx.ModelProto:
    """Inputs of integers are sizes and indices, which random ones would not fit."""
    graph = case.model.graph
    for value, port in list(zip(case.inputs, graph.input, strict=True)):
        if value.array.dtype == np.int64:
            graph.input.remove(port)
            graph.initializer.append(numpy_helper.from_array(value.array, value.name))
    return case.model


def single(
    op: str,
    opset: int,
    x: np.ndarray,
    *constants: np.ndarray | None,
    **attributes: Any,  # noqa: ANN401
) -> onnx.ModelProto:
    domain, _, op = op.rpartition(".")
    names = ["" if c is None else f"c{i}" for i, c in enumerate(constants)]
    node = helper.make_node(op, ["x", *names], ["y"], domain=domain, **attributes)
    port = helper.make_tensor_value_info(
        "x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
    )
    values = [
        numpy_helper.from_array(c, n)
        for c, n in zip(constants, names, strict=True)
        if c is not None
    ]
    graph = helper.make_graph(
        [node], op, [port], [onnx.ValueInfoProto(name="y")], values
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets)


def without_recipes() -> Iterator[onnx.ModelProto]:
    def ones(*shape: int, dtype: str = "f4") -> np.ndarray:
        return np.ones(shape, dtype)

    x, scale, zero = ones(2, 3, 4), ones(), ones(dtype="u1")
    for op in (
        "Tan",
        "Asin",
        "Acos",
        "Atan",
        "Sinh",
        "Cosh",
        "Asinh",
        "Acosh",
        "Atanh",
    ):
        yield single(op, 18, x)
    yield single("Log1p", 29, x)
    yield single("Expm1", 29, x)
    yield single("ThresholdedRelu", 18, x, alpha=0.5)
    yield single("BitwiseNot", 18, x.astype("i4"))
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        yield single(op, 18, x.astype("i4"), ones(4, dtype="i4"))
    for op in ("ReduceLogSum", "ReduceLogSumExp"):
        yield single(op, 13, x, axes=[1], keepdims=0)
    yield single("Scatter", 9, x, ones(2, 1, 4, dtype="i8"), ones(2, 1, 4), axis=1)
    yield single("AdaptiveAveragePool", 18, x[None], output_size=[2, 3])
    yield single(
        "RNN",
        14,
        x,
        ones(1, 5, 4),
        ones(1, 5, 5),
        ones(1, 10),
        ones(3, dtype="i4"),
        hidden_size=5,
        clip=2.0,
        direction="reverse",
    )
    ms, u8, w = "com.microsoft.", x.astype("u1"), ones(4, 5, dtype="u1")
    yield single(ms + "QuantizeLinear", 13, x, ones(3), ones(3, dtype="u1"), axis=1)
    yield single(ms + "DequantizeLinear", 13, u8, ones(3), ones(3, dtype="u1"), axis=1)
    yield single(
        ms + "QLinearReduceMean", 13, u8, scale, zero, scale, zero, axes=[2], keepdims=1
    )
    yield single(ms + "DynamicQuantizeMatMul", 13, x, w, scale, zero, ones(5))
    yield single(
        ms + "MatMulIntegerToFloat", 13, u8, w, scale, ones(5), zero, zero, ones(5)
    )
    weights = (ones(1, 4, 8, dtype="u1"), ones(1, 2, 8, dtype="u1"), ones(1, 16))
    scales = (ones(1), ones(1, dtype="u1")) * 2
    yield single(
        ms + "DynamicQuantizeLSTM", 13, x, *weights, *[None] * 4, *scales, hidden_size=2
    )


def main() -> None:
    models = [self_contained(draw(0, i, list(RECIPES)).case()) for i in range(GRAPHS)]
    models += without_recipes()
    seen: set[tuple[object, ...]] = set()
    files = []
    for model in sorted(models, key=lambda model: model.ByteSize()):
        forms = set(forms_of(model.graph.node))
        forms |= {("function",)} if model.functions else set()
        if model.ByteSize() <= MAX_BYTES and not forms <= seen:
            seen |= forms
            files.append(np.frombuffer(model.SerializeToString(), np.uint8))
    np.savez_compressed(Path(__file__).parents[1] / "tests/fuzz/graphs.npz", *files)
    print(f"{len(files)} graphs have {len(seen)} forms")


if __name__ == "__main__":
    main()
