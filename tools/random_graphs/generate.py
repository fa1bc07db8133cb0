"""Draws whole graphs, and cuts them into models that Strider can be tried on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx

from random_graphs import protos
from random_graphs.graph import Graph, find_schema
from random_graphs.recipes import RECIPES
from random_graphs.value import Value

OPSETS = range(11, 29)  # Up to the newest that the pinned ONNX Runtime runs.
OTHER_OPSETS = {"Upsample": range(7, 10), "QDQ": OPSETS[2:]}
MAX_NODES = 8  # A recipe that is begun may add a few more.
ATTEMPTS = 50
# Those with tuned kernels or many forms get several turns.
TURNS = {
    "QDQ": 12,
    "ConvTranspose": 6,
    "Resize": 6,
    "Conv": 4,
    "AveragePool": 2,
    "MaxPool": 2,
    "Attention": 2,
}


@cache
def opsets_of(op: str) -> Sequence[int]:
    found = [opset for opset in OPSETS if "." in op or find_schema(op, opset)]
    return OTHER_OPSETS.get(op, found)


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    inputs: list[Value]
    outputs: list[Value]


@dataclass(frozen=True)
class Drawn:
    graph: Graph
    exposed: frozenset[str]  # Outputs that nodes read too, which no pass may remove.
    as_function: bool
    threads: int

    def case(self, count: int | None = None) -> Case:
        """The whole graph, or its first `count` nodes and never in a function."""
        g = self.graph
        nodes = g.nodes[:count]
        hidden = set(protos.read(nodes)) - self.exposed
        outputs = [g.values[n] for n in protos.written(nodes) if n not in hidden]
        needed = [g.values[name] for name in protos.needed(nodes)]
        inputs = [value for value in needed if value.name in g.run_time]
        constants = [value for value in needed if value.name not in g.run_time]
        ports = [protos.declare(value) for value in outputs]
        as_function = self.as_function and count is None
        model = protos.make_model(nodes, inputs, constants, ports, g.opset, as_function)
        return Case(model, inputs, outputs)


def draw(seed: int, index: int, operators: Sequence[str]) -> Drawn:
    """Each operator in turn is sure to appear, so that a few graphs cover all."""
    random = np.random.default_rng([seed, index])
    turns = [op for op in operators for _ in range(TURNS.get(op, 1))]
    featured = turns[index % len(turns)]
    for _ in range(ATTEMPTS):
        opset = int(random.choice(opsets_of(featured)))
        usable = {op: RECIPES[op] for op in operators if opset in opsets_of(op)}
        # The other recipes are not written for opsets before 11.
        g = Graph(
            random, opset, usable if opset in OPSETS else {featured: RECIPES[featured]}
        )
        size = g.integer(1, MAX_NODES)
        grow_to(g, g.integer(0, size - 1))
        if g.grow(featured, attempts=10):
            grow_to(g, size)
            exposed = frozenset(n for n in protos.written(g.nodes) if g.chance(0.1))
            return Drawn(g, exposed, g.chance(0.05), g.pick(1, 1, 1, 3))
    raise RuntimeError(f"no valid use of {featured} was drawn")


def grow_to(g: Graph, size: int) -> None:
    for _ in range(2 * MAX_NODES):
        if len(g.nodes) < size:
            g.grow()
