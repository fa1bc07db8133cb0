"""Draws float graphs for the quantizer: products, with other operators around them."""

from dataclasses import dataclass

import numpy as np
import onnx
from random_graphs import protos, tensors
from random_graphs.generate import OPSETS, opsets_of
from random_graphs.graph import Graph, Recipe
from random_graphs.recipes import RECIPES
from random_graphs.tensors import FLOAT, IMAGES
from random_graphs.value import Value

MAX_PRODUCTS = 4
OTHER_SAMPLES = 2
# Those that have int8 forms in Strider or its peers, and so get more turns.
COMMON = """Add AveragePool Clip Concat GlobalAveragePool HardSigmoid HardSwish
    LeakyRelu MaxPool Mul Relu Resize Sigmoid Softmax""".split()  # noqa: SIM905
# None has a jump, as Floor and ArgMax do: quantized values often lie right on one.
RARE = """Abs BatchNormalization Celu DepthToSpace Div Elu Erf Exp Expand Flatten Gather
    Gelu GlobalMaxPool GroupNormalization InstanceNormalization LayerNormalization
    LogSoftmax Max Mean Min Mish Neg Pad PRelu ReduceMax ReduceMean ReduceSum Reshape
    Selu Slice Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum Swish Tanh Tile
    Transpose Unsqueeze""".split()  # noqa: SIM905
PRODUCTS = (*["Conv"] * 4, *["Depthwise"] * 2, "ConvTranspose", "Gemm", "MatMul")


class GraphOfOneInput(Graph):
    """What would be a further input is a constant."""

    def input(self, array: np.ndarray) -> Value:
        return self.constant(array) if self.run_time else super().input(array)


def same_size_conv(g: Graph, x: Value, filters: int, groups: int = 1) -> Value:
    kernel, axes = g.pick(1, 3, 3, 5), x.rank - 2
    w = tensors.weights(g, [filters, x.shape[1] // groups, *[kernel] * axes])
    bias = g.maybe(tensors.data(g, [filters]))
    return g.add("Conv", x, w, bias, group=groups, pads=[kernel // 2] * 2 * axes)


def depthwise(g: Graph, _: str) -> None:
    x = tensors.tensor(g, FLOAT, IMAGES)
    same_size_conv(g, x, x.shape[1], groups=x.shape[1])


def branch(g: Graph, _: str) -> None:
    """A convolution that is joined to its own input, as in a residual block."""
    x = tensors.tensor(g, FLOAT, IMAGES)
    y = same_size_conv(g, x, x.shape[1])
    if g.chance(0.4):
        y = g.add(g.pick("Relu", "Sigmoid"), y)
    op = g.pick("Add", "Add", "Mul", "Concat")
    g.add(op, *g.pick((x, y), (y, x)), **({"axis": 1} if op == "Concat" else {}))


def excite(g: Graph, _: str) -> None:
    x = tensors.tensor(g, FLOAT, IMAGES)
    y = same_size_conv(g, g.add("GlobalAveragePool", x), x.shape[1])
    g.add("Mul", x, g.add(g.pick("Sigmoid", "HardSigmoid"), y))


def round_clip(g: Graph, _: str) -> None:
    low, high = g.pick((0, 6), (0, 1), (-1, 1))
    g.add("Clip", tensors.tensor(g), np.float32(low), np.float32(high))


def overhanging_pool(g: Graph, _: str) -> None:
    """Its last window may reach beyond the padding."""
    x = tensors.tensor(g, FLOAT, IMAGES)
    axes = x.rank - 2
    g.add(
        "AveragePool",
        x,
        kernel_shape=[3] * axes,
        strides=[2] * axes,
        pads=[1] * 2 * axes,
        ceil_mode=1,
        count_include_pad=g.flag(),
    )


def short_softmax(g: Graph, _: str) -> None:
    x = same_size_conv(g, tensors.tensor(g, FLOAT, IMAGES), g.pick(1, 2))
    g.add("Softmax", x, axis=1)


BLOCKS: dict[str, Recipe] = {
    "Depthwise": depthwise,
    "Branch": branch,
    "Excite": excite,
    "RoundClip": round_clip,
    "OverhangingPool": overhanging_pool,
    "ShortSoftmax": short_softmax,
}
FOLLOWERS = (*COMMON * 5, *RARE, *[*BLOCKS] * 4, *["Branch"] * 10)


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    input: Value
    outputs: list[Value]
    calibration: np.ndarray  # The input and others, joined along the first axis.


def grown(random: np.random.Generator) -> Graph:
    opset = int(random.choice(OPSETS))
    g = GraphOfOneInput(random, opset, RECIPES | BLOCKS)
    followers = [op for op in FOLLOWERS if op in BLOCKS or opset in opsets_of(op)]
    shape = tensors.random_shape(g, g.pick(2, *IMAGES, 4, 4, 4))
    g.pool.append(g.input(tensors.data(g, shape)))
    for _ in range(g.integer(1, MAX_PRODUCTS)):
        g.grow(g.pick(*PRODUCTS) if g.pool[-1].rank > 2 else g.pick("Gemm", "MatMul"))
        for _ in range(g.pick(0, 1, 1, 2, 2, 3)):
            g.grow(g.pick(*followers))
    return g


def draw(seed: int, index: int) -> Case:
    random = np.random.default_rng([seed, index])
    outputs: list[Value] = []
    while not outputs:
        g = grown(random)
        varying = set(g.run_time)
        for node in g.nodes:
            if varying.intersection(node.input):
                varying.update(node.output)
        read = protos.read(g.nodes)
        outputs = [
            g.values[name]
            for name in protos.written(g.nodes)
            if name in varying and g.values[name].dtype in FLOAT
            if name not in read or g.chance(0.04)
        ]

    nodes: list[onnx.NodeProto] = []
    wanted = {value.name for value in outputs}
    for node in reversed(g.nodes):
        if wanted.intersection(node.output):
            nodes.insert(0, node)
            wanted.update(filter(None, node.input))
    (x,) = (g.values[name] for name in g.run_time)
    constants = [g.values[name] for name in protos.needed(nodes) if name != x.name]
    ports = [protos.declare(value) for value in outputs]
    model = protos.make_model(nodes, [x], constants, ports, g.opset)
    others = [tensors.data(g, x.shape) for _ in range(OTHER_SAMPLES)]
    return Case(model, x, outputs, np.concatenate([x.array, *others]))
