"""Branches and loops, whose bodies read tensors of the graph around them."""

import numpy as np
import onnx
from onnx import helper

from random_graphs.graph import Graph, Recipe
from random_graphs.protos import declare, written
from random_graphs.tensors import (
    FLOAT,
    IMAGES,
    RANKS,
    data,
    tensor,
    type_code,
    weights,
)
from random_graphs.value import Redraw, Value


def branch(g: Graph) -> tuple[onnx.GraphProto, Value]:
    with g.scope() as nodes:
        # Nested choices are rare, so that the nesting ends.
        others = [op for op in g.recipes if op != "If" or g.chance(0.02)]
        if not others or not g.grow(g.pick(*others)):
            g.add("Neg", tensor(g))
    if not all(g.values[name].is_settled for name in written(nodes)):
        raise Redraw("its result is not certain")
    result = g.values[written(nodes)[-1]]
    return helper.make_graph(nodes, g.new_name("branch"), [], [declare(result)]), result


def choose(g: Graph, op: str) -> None:
    """The branches' results have one type and rank, but any sizes."""
    x = tensor(g, FLOAT, RANKS)
    condition = g.pick(g.input, g.constant)(data(g, g.pick((), (1,)), "bool"))
    if g.chance(0.4):
        condition = g.add("Greater", g.add("ReduceSum", x, keepdims=0), np.float32(0))
    first, result = branch(g)
    for _ in range(10):
        second, other = branch(g)
        if (other.dtype, other.rank) == (result.dtype, result.rank):
            g.add_last(op, condition, then_branch=first, else_branch=second)
            return
    raise Redraw("the branches differ")


def loop_step(g: Graph, state: Value, iteration: Value, outer: Value) -> Value:
    """Keeps the shape, and has no jump that a later iteration might meet."""
    for _ in range(g.integer(1, 2)):
        kind = g.pick("Add", "Tanh", "count", *["Conv"] * 2 * (state.rank in IMAGES))
        if kind == "Conv":
            axes = state.rank - 2
            filters = weights(g, [state.shape[1]] * 2 + [3] * axes)
            state = g.add(kind, state, filters, pads=[1] * 2 * axes)
        elif kind == "count":
            state = g.add(
                "Sub", state, g.add("Cast", iteration, to=type_code("float32"))
            )
        else:
            state = g.add(kind, state, *[outer] * (kind == "Add"))
    return state


def loop(g: Graph, op: str) -> None:
    x = tensor(g, FLOAT, RANKS)
    iteration = g.new_value("iteration", np.array(0))
    running = g.new_value("running", np.array(True))
    state = g.new_value("state", x.array)
    stops, grows, scans = g.chance(0.5), g.chance(0.2), g.chance(0.5)
    with g.scope() as nodes:
        last = np.int64(g.integer(0, 3))
        go_on = g.add("Less", iteration, last) if stops else g.add("Identity", running)
        if grows:
            results = [g.add("Concat", state, x, axis=g.axis(x.rank))]
        else:
            results = [loop_step(g, state, iteration, x)]
        if scans:
            results.append(g.add("Neg", iteration if grows else results[0]))
    ports = [declare(value) for value in (iteration, running, state)]
    outputs = [declare(value) for value in (go_on, *results)]
    body = helper.make_graph(nodes, g.new_name("body"), ports, outputs)
    # The shape of what is scanned in no iterations is not specified.
    trips = g.maybe(np.int64(g.integer(scans, 4)), 0.7 if stops else 1)
    start = g.maybe(np.bool_(scans or g.chance(0.9)), 1 if stops else 0.5)
    g.add_last(op, trips, start, x, body=body, outputs=[True] * len(results))


RECIPES: dict[str, Recipe] = {"If": choose, "Loop": loop}
