"""Judges a runtime on each layer of a QDQ model, given the same integers.

The runtime shows its integers as further outputs. The reference then computes each
layer from those, so that no difference carries over to the next. Showing a tensor can
keep a runtime from fusing across it, so the model's own outputs are taken from the
untouched file, and a tensor stays hidden if showing it changes them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from array_difference import difference
from onnx import helper, numpy_helper
from strider_command import Failure

STEPS = 255
# Below this, a float output is all rounding error. The graphs' values are near 1.
SMALLEST_STEP = 1e-5

Arrays = dict[str, np.ndarray]
Runtime = Callable[[onnx.ModelProto, Arrays], Arrays]


def integer_ports(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """For the result of each QuantizeLinear."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {about.name: about.type.tensor_type.elem_type for about in graph.value_info}
    return [
        helper.make_tensor_value_info(node.output[0], types[node.output[0]], None)
        for node in graph.node
        if node.op_type == "QuantizeLinear"
    ]


def showing(
    model: onnx.ModelProto, ports: Sequence[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    copy.graph.output.extend(ports)
    return copy


def given(name: str) -> str:
    return f"{name}.given"


def cut_at(
    model: onnx.ModelProto, ports: Sequence[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    """Each of these tensors is an output, and its readers take a new input instead."""
    cut, names = showing(model, ports), {port.name for port in ports}
    for node in cut.graph.node:
        node.input[:] = [given(x) if x in names else x for x in node.input]
    for port in ports:
        cut.graph.input.add(name=given(port.name), type=port.type)
    return cut


def step_of(model: onnx.ModelProto, name: str, expected: np.ndarray) -> float:
    """Of a float tensor: its scale, or the one that its range would have."""
    if expected.dtype.kind != "f":
        return 1
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.output[0] == name:
            scale = numpy_helper.to_array(constants[node.input[1]])
            return float(scale.max()) + SMALLEST_STEP
    span = float(expected.max(initial=0) - expected.min(initial=0))
    return max(span / STEPS, SMALLEST_STEP)


def layer_of(model: onnx.ModelProto, name: str) -> str:
    """The operators that lead to a tensor from the integers before it."""
    names, operators = {name}, []
    for node in reversed(model.graph.node):
        if names.intersection(node.output) and node.op_type != "DequantizeLinear":
            names.update(node.input)
            operators.append(node.op_type)
    kinds = [op for op in reversed(operators) if op != "QuantizeLinear"]
    return "+".join(kinds or ["QuantizeLinear"])


def check_layers(
    model: onnx.ModelProto, feed: Arrays, runtime: Runtime, reference: Runtime
) -> None:
    """Raises a Failure for the first layer that is more than one step off."""
    outputs = runtime(model, feed)

    def shown(ports: Sequence[onnx.ValueInfoProto]) -> Arrays | None:
        """None if they cannot be shown without changing the outputs."""
        arrays = runtime(showing(model, ports), feed)
        for name, y in outputs.items():
            if difference(arrays[name], y, 0, step_of(model, name, y) / 100):
                return None
        return arrays

    ports = integer_ports(model)
    actual = shown(ports)
    if actual is None:
        candidates, ports, actual = ports, [], outputs
        for port in candidates:
            if arrays := shown([*ports, port]):
                ports, actual = [*ports, port], arrays
    actual = actual | outputs

    integers = {given(port.name): actual[port.name] for port in ports}
    expected = reference(cut_at(model, ports), feed | integers)
    for name in (*(port.name for port in ports), *outputs):
        step = step_of(model, name, expected[name])
        if problem := difference(actual[name], expected[name], 0, step):
            raise Failure(f"{layer_of(model, name)}: {name} {problem}")
