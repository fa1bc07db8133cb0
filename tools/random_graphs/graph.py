"""A random graph as it grows. Every node is evaluated as it is added."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from random_graphs import oracle, protos
from random_graphs.value import Redraw, Value

T = TypeVar("T")
# An array is made into a new constant or input, and a list into one of int64.
Operand: TypeAlias = Value | np.ndarray | np.generic | list[int] | None
# Adds a random use of the operator that it is given, or raises Redraw.
Recipe = Callable[["Graph", str], None]


@cache
def parameter_names() -> dict[str, set[str]]:
    """Of each operator's attributes and inputs, in any opset."""
    names: dict[str, set[str]] = defaultdict(set)
    for schema in onnx.defs.get_all_schemas_with_history():
        names[schema.name] |= {*schema.attributes, *(i.name for i in schema.inputs)}
    return names


def find_schema(op: str, opset: int) -> onnx.defs.OpSchema | None:
    if not onnx.defs.has(op, opset):
        return None
    schema = onnx.defs.get_schema(op, opset)
    return None if schema.deprecated else schema


class Graph:
    def __init__(
        self, random: np.random.Generator, opset: int, recipes: dict[str, Recipe]
    ) -> None:
        self.random = random
        self.recipes = recipes
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.values: dict[str, Value] = {}  # All that were ever made.
        self.run_time: set[str] = set()  # The names of those that are inputs.
        self.pool: list[Value] = []  # What later nodes may pick, oldest first.

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def pick(self, *options: T) -> T:
        return options[self.integer(0, len(options) - 1)]

    def integer(self, low: int, high: int) -> int:
        """Both ends are included."""
        if low > high:
            raise Redraw("an empty range")
        return int(self.random.integers(low, high + 1))

    def integers(self, low: int, high: int, count: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def real(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def maybe(self, option: T, probability: float = 0.6) -> T | None:
        return option if self.chance(probability) else None

    def flag(self) -> int | None:
        return self.pick(None, 0, 1, 1)

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        """At least one, in any order, and some counted from the end."""
        chosen = self.random.permutation(rank)[: self.integer(1, rank)]
        return [int(axis) - rank * self.chance(0.3) for axis in chosen]

    def new_name(self, prefix: str) -> str:
        name = f"{prefix}{len(self.values)}"
        self.values[name] = Value(name, np.empty(0))
        return name

    def new_value(self, prefix: str, array: np.ndarray) -> Value:
        value = Value(self.new_name(prefix), np.asarray(array))
        self.values[value.name] = value
        return value

    def input(self, array: np.ndarray) -> Value:
        value = self.new_value("x", array)
        self.run_time.add(value.name)
        return value

    def constant(self, array: np.ndarray) -> Value:
        value = self.new_value("c", array)
        if self.chance(0.04):
            tensor = numpy_helper.from_array(value.array)
            node = helper.make_node("Constant", [], [value.name], value=tensor)
            self.nodes.append(node)
        return value

    def operand(self, given: Operand) -> Value | None:
        if given is None or isinstance(given, Value):
            return given
        array = np.array(given, np.int64) if isinstance(given, list) else given
        return self.input(array) if self.chance(0.1) else self.constant(array)

    def add(self, op: str, *operands: Operand, **parameters: Any) -> Value:  # noqa: ANN401
        """Adds a node of one output, which must be fit to build on."""
        (value,) = self.add_last(op, *operands, **parameters)
        if not value.is_settled:
            raise Redraw("its result is not certain")
        return value

    def add_last(
        self,
        op: str,
        /,
        *operands: Operand,
        outputs: Sequence[bool] = (True,),
        off_by: int = 0,
        **parameters: Any,  # noqa: ANN401
    ) -> list[Value]:
        """Adds the node that ends a recipe, with those of its `outputs` that are true.

        A parameter becomes an attribute or an input, as the opset has it. It is left
        out if it is None or the opset lacks it. Integers may be `off_by` some steps.
        """
        domain, _, op = op.rpartition(".")
        inputs = {i: x for i, x in enumerate(operands) if x is not None}
        attributes = {key: v for key, v in parameters.items() if v is not None}
        if not domain:
            schema = find_schema(op, self.opset)
            if schema is None:
                raise Redraw("not in this opset")
            assert parameter_names()[op] >= set(parameters), (op, parameters)
            for i, formal in enumerate(schema.inputs):
                if formal.name in attributes:
                    inputs[i] = attributes[formal.name]
            attributes = {k: v for k, v in attributes.items() if k in schema.attributes}
            if max(inputs, default=0) >= max(schema.max_input, 1):
                raise Redraw("more inputs than in this opset")
        given = [
            self.operand(inputs.get(i)) for i in range(max(inputs, default=-1) + 1)
        ]
        sources = [value.name if value else "" for value in given]
        results = [self.new_name("t") if wanted else "" for wanted in outputs]
        for names in (sources, results):
            while names and not names[-1]:
                names.pop()
        name = f"{op}_{len(self.values)}"
        node = helper.make_node(op, sources, results, name, domain=domain, **attributes)

        read = [self.values[name] for name in protos.read([node])]
        made = oracle.evaluate(node, read, self.opset, self.random, off_by)
        self.nodes.append(node)
        self.values |= {value.name: value for value in made}
        self.pool += [value for value in made if value.is_settled and value.array.size]
        return made

    @contextmanager
    def scope(self) -> Iterator[list[onnx.NodeProto]]:
        """Takes the nodes that are added within it out of the graph, into a list."""
        count, pool = len(self.nodes), self.pool.copy()
        taken: list[onnx.NodeProto] = []
        try:
            yield taken
        finally:
            taken += self.nodes[count:]
            self.nodes, self.pool = self.nodes[:count], pool

    def grow(self, op: str | None = None, attempts: int = 4) -> bool:
        """Follows a recipe to its end, by default a random one, or changes nothing."""
        op = op or self.pick(*self.recipes)
        count, pool = len(self.nodes), self.pool
        for _ in range(attempts):
            self.pool = pool.copy()
            try:
                self.recipes[op](self, op)
                return True
            except Redraw:
                self.nodes, self.pool = self.nodes[:count], pool
        return False
