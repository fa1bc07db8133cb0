"""Puts nodes and values together as ONNX graphs and models."""

from collections.abc import Iterable, Sequence

import onnx
from onnx import helper, numpy_helper

from random_graphs.value import Value

MICROSOFT = "com.microsoft"
LOCAL = "local"


def declare(value: Value, sized: bool = False) -> onnx.ValueInfoProto:
    code = helper.np_dtype_to_tensor_dtype(value.array.dtype)
    shape = value.shape if sized else [None] * value.rank
    return helper.make_tensor_value_info(value.name, code, shape)


def written(nodes: Iterable[onnx.NodeProto]) -> list[str]:
    return [name for node in nodes for name in node.output if name]


def read(nodes: Iterable[onnx.NodeProto]) -> list[str]:
    """With what their subgraphs take from outside."""
    names = []
    for node in nodes:
        names += node.input
        for graph in (a.g for a in node.attribute if a.HasField("g")):
            ports = {port.name for port in graph.input}
            names += [name for name in needed(graph.node) if name not in ports]
    return [name for name in dict.fromkeys(names) if name]


def needed(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """What they read and do not write."""
    own = written(nodes)
    return [name for name in read(nodes) if name not in own]


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[Value],
    constants: Sequence[Value],
    outputs: Sequence[onnx.ValueInfoProto],
    opset: int,
    as_function: bool = False,
) -> onnx.ModelProto:
    imports = [helper.make_opsetid("", opset)]
    version = max(helper.find_min_ir_version_for(imports), 8 if as_function else 4)
    if any(node.domain == MICROSOFT for node in nodes):
        imports.append(helper.make_opsetid(MICROSOFT, 1))
    functions = []
    if as_function:
        ports = needed(nodes), [output.name for output in outputs]
        functions = [helper.make_function(LOCAL, "Block", *ports, nodes, imports)]
        nodes = [helper.make_node("Block", *ports, "block", domain=LOCAL)]
        imports.append(helper.make_opsetid(LOCAL, 1))
    graph = helper.make_graph(
        nodes,
        "random",
        [declare(value, sized=True) for value in inputs],
        outputs,
        [numpy_helper.from_array(value.array, value.name) for value in constants],
    )
    return helper.make_model(
        graph, opset_imports=imports, ir_version=version, functions=functions
    )
