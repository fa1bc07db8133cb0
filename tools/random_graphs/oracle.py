"""Works out what one node should give, by ONNX Runtime and onnx's reference evaluator.

Rounding is followed by shadows: copies of each tensor to which every node that rounds
adds noise, some times larger than float32's. Their spread sets the tolerance. A node
that turns it into a jump, such as a Floor next to an integer or an ArgMax of a near
tie, is drawn again; exact ties are kept.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import onnx
import onnx_runtime
from onnx.reference import ReferenceEvaluator

from random_graphs.known_faults import is_ambiguous, peer_errs, reference_errs
from random_graphs.protos import make_model
from random_graphs.value import Redraw, Value

SHADOW_PAIRS = 2
# Both are relative to a tensor's largest value, or to 1 if that is more.
NOISE = 4e-6
MAX_SPREAD = 2e-4
MAX_MAGNITUDE = 1e6
MAX_ELEMENTS = 8000

# These add no rounding error of their own.
EXACT = frozenset(
    """Abs Cast CastLike Ceil Clip Concat Constant ConstantOfShape DepthToSpace Dropout
    Expand Flatten Floor Gather GatherElements GatherND GlobalMaxPool Identity Max
    MaxPool Min Neg Pad ReduceMax ReduceMin Relu Reshape Round Sign Slice
    SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unsqueeze Where""".split()  # noqa: SIM905
)

Feed = dict[str, np.ndarray]
Engine = Callable[[Feed], list[np.ndarray]]


def start_peer(model: onnx.ModelProto) -> Engine:
    session = onnx_runtime.session(model.SerializeToString(), optimize=False)
    return lambda feed: list(session.run(None, feed))


def start_reference(model: onnx.ModelProto) -> Engine:
    evaluator = ReferenceEvaluator(model)

    def run(feed: Feed) -> list[np.ndarray]:
        with warnings.catch_warnings(action="ignore"):
            copies = {name: array.copy() for name, array in feed.items()}
            return [np.asarray(y) for y in evaluator.run(None, copies)]

    return run


ENGINES = (
    ("ONNX Runtime", start_peer, peer_errs),
    ("the reference evaluator", start_reference, reference_errs),
)


def fits(array: np.ndarray, port: onnx.ValueInfoProto) -> bool:
    """Whether it has the type and shape that ONNX infers, as far as it does."""
    tensor = port.type.tensor_type
    if tensor.elem_type not in (0, onnx.helper.np_dtype_to_tensor_dtype(array.dtype)):
        return False
    return not tensor.HasField("shape") or (
        len(tensor.shape.dim) == array.ndim
        and all(
            not axis.HasField("dim_value") or axis.dim_value == size
            for axis, size in zip(tensor.shape.dim, array.shape, strict=True)
        )
    )


def inferred(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return onnx.shape_inference.infer_shapes(
            model, check_type=True, strict_mode=True
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise Redraw(str(error)) from None


def magnitude(array: np.ndarray) -> float:
    return float(np.abs(array.astype(float)).max(initial=1))


def add_noise(value: Value, random: np.random.Generator) -> None:
    """Each pair of shadows errs in opposite directions, to meet a jump on any side."""
    shadows = value.shadows or [value.array] * (2 * SHADOW_PAIRS)
    value.shadows = []
    for pair in range(SHADOW_PAIRS):
        noise = random.uniform(0.3, 1, value.shape) * random.choice(
            (-1, 1), value.shape
        )
        noise *= NOISE * magnitude(value.array)
        for shadow in (shadows[2 * pair] + noise, shadows[2 * pair + 1] - noise):
            value.shadows.append(np.asarray(shadow, value.dtype))


def check_is_stable(value: Value) -> None:
    if any(shadow.shape != value.shape for shadow in value.shadows):
        raise Redraw("rounding decides its shape")
    if not magnitude(value.array) <= MAX_MAGNITUDE or value.array.size > MAX_ELEMENTS:
        raise Redraw("too large")
    limit = MAX_SPREAD * magnitude(value.array) if "float" in value.dtype else 0
    if not value.spread <= limit + value.steps:
        raise Redraw("rounding decides its values")
    if not value.spread:
        value.shadows = []


def evaluate(
    node: onnx.NodeProto,
    operands: Sequence[Value],
    opset: int,
    random: np.random.Generator,
    steps: int,
) -> list[Value]:
    """The node's outputs, or Redraw."""
    if is_ambiguous(node, opset):
        raise Redraw("ONNX's releases may disagree")
    if node.op_type.endswith("Normalization"):
        # A small variance magnifies the rounding within the node, even of exact inputs.
        operands = [replace(operands[0]), *operands[1:]]
        add_noise(operands[0], random)
    rounded = [value for value in operands if value.shadows]
    exact = [value for value in operands if not value.shadows]
    names = [name for name in node.output if name]
    ports = [onnx.ValueInfoProto(name=name) for name in names]
    model = inferred(make_model([node], rounded, exact, ports, opset))

    answers = []
    complaints = []
    for source, start, errs in ENGINES:
        if errs(node, opset):
            continue
        try:
            engine = start(model)
            arrays = engine({value.name: value.array for value in rounded})
            if all(
                fits(*pair) for pair in zip(arrays, model.graph.output, strict=True)
            ):
                answers.append((source, engine, arrays))
        except Exception as error:  # Each lacks some forms, and says so in its own way.
            complaints.append(str(error))
    if not answers:
        raise Redraw(f"nothing runs it: {complaints}")

    source, engine, arrays = answers[0]
    shadows = [
        engine({value.name: value.shadows[i] for value in rounded})
        for i in range(2 * SHADOW_PAIRS if rounded else 0)
    ]
    outputs = []
    for i, name in enumerate(names):
        value = Value(name, arrays[i], [each[i] for each in shadows], steps)
        check_is_stable(value)
        if value.dtype == "float32" and node.op_type not in EXACT:
            add_noise(value, random)
        second_opinion = answers[-1][2][i]
        value.source = source if len(answers) == 1 else "both"
        if value.difference(second_opinion, value.array):
            value.source, value.dissent = source, second_opinion
        outputs.append(value)
    return outputs
