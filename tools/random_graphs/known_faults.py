"""The forms that ONNX Runtime or the reference evaluator is known to get wrong.

There it has no vote, or Strider would pass by making the same mistake.
"""

from typing import Any

import onnx


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


def peer_errs(node: onnx.NodeProto, opset: int) -> bool:
    given = attributes_of(node)
    match node.op_type:
        case "Resize":  # It does not crop an axis that keeps its size.
            return given.get("coordinate_transformation_mode") == b"tf_crop_and_resize"
        case "AveragePool" | "MaxPool":  # Its padding ignores the dilations.
            return b"SAME" in given.get("auto_pad", b"") and "dilations" in given
        case "ConvTranspose":  # It pads to less than input * stride for short kernels.
            strides = given.get("strides", [1])
            return b"SAME" in given.get("auto_pad", b"") and max(strides) > 1
        case "QLinearAveragePool":  # Unlike in float, it counts beyond the padding.
            return bool(given.get("ceil_mode") and given.get("count_include_pad"))
    return False


def reference_errs(node: onnx.NodeProto, opset: int) -> bool:
    given = attributes_of(node)
    match node.op_type:
        case "LogSoftmax" | "Softmax":  # It follows the newest definition.
            return opset < 13
        case "RoiAlign":  # Likewise.
            return opset < 16
        case "BatchNormalization":  # It mixes in the batch's own statistics.
            return opset < 14
        case "ConvTranspose":
            return bool(given.get("group", 1) > 1)
        case "MaxPool":  # Its indices are not those of the whole tensor.
            return len(node.output) > 1 or given.get("auto_pad") == b"SAME_LOWER"
        case "GRU" | "LSTM":  # It ignores these, and the sequences' lengths.
            ignored = {"activations", "clip", "input_forget"}
            return bool(ignored & set(given)) or any(node.input[4:5])
        case "Loop":  # It needs a condition, and joins scans without a new axis.
            return not node.input[1] or len(node.output) > 1
    return False


def is_ambiguous(node: onnx.NodeProto, opset: int) -> bool:
    """Whether ONNX may have released two meanings of it, so that Strider refuses."""
    given = attributes_of(node)
    match node.op_type:
        case "Attention":
            return opset < 25 and given.get("qk_matmul_output_mode") in (1, 2)
        case "Resize":
            by_sizes = any(node.input[3:]) and (
                given.get("keep_aspect_ratio_policy", b"stretch") == b"stretch"
            )
            mode = given.get("coordinate_transformation_mode")
            return mode == b"align_corners" and not by_sizes
    return False
