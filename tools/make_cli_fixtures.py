"""Writes the ONNX files in tests/cli/data. Run it from the repository's root."""

from pathlib import Path
from typing import Any

import onnx
from onnx import helper

FOLDER = Path("tests/cli/data")


def save(name: str, nodes: list[Any], inputs: str, outputs: str) -> None:
    """Each letter of `inputs` and `outputs` names a tensor of batch x 2."""

    def declare(letters: str) -> list[Any]:
        return [
            helper.make_tensor_value_info(letter, onnx.TensorProto.FLOAT, ["batch", 2])
            for letter in letters
        ]

    graph = helper.make_graph(nodes, name, declare(inputs), declare(outputs))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("example", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    onnx.save(model, FOLDER / f"{name}.onnx")


def main() -> None:
    node = helper.make_node
    # Neither the inputs nor the outputs are in alphabetical order.
    save(
        "pair",
        [
            node("Sub", ["b", "a"], ["y"], name='=1|"<b>\x1b'),
            node("Mul", ["b", "a"], ["x"], name="product"),
        ],
        inputs="ba",
        outputs="yx",
    )
    save(
        "unknown",
        [
            node("Add", ["a", "a"], ["b"], name="known"),
            node("Frobnicate", ["b"], ["c"], name="first", domain="example"),
            node("Twiddle", ["c"], ["d"], name="second", domain="example"),
        ],
        inputs="a",
        outputs="d",
    )
    save(
        "no_input",
        [
            node(
                "Constant", [], ["a"], value=helper.make_tensor("", 1, [1, 2], [1, 2])
            ),
        ],
        inputs="",
        outputs="a",
    )


if __name__ == "__main__":
    main()
