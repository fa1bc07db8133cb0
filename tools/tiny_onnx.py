"""Writes small ONNX files with no package, and with names that need not be UTF-8."""

import array
import math
import random
from collections.abc import Sequence


def _varint(number: int) -> bytes:
    if number < 128:
        return bytes([number])
    return bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Each field is its number in onnx.proto and its value."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


class Graph:
    """Float layers on the one input, "x"."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        shape = _message(*((1, _message((1, size))) for size in input_shape))
        float_tensor = _message((1, _message((1, 1), (2, shape))))
        self._fields = _message((11, _message((1, "x"), (2, float_tensor))))
        self._values = 0

    def layer(self, name: str | bytes, op: str, *inputs: str) -> str:
        output = self._new_value()
        node = _message(*((1, i) for i in inputs), (2, output), (3, name), (4, op))
        self._fields += _message((1, node))
        return output

    def conv(self, name: str | bytes, x: str, weights: Sequence[int]) -> str:
        """Without padding, and with seeded weights of that shape."""
        value = self._new_value()
        generator = random.Random(value)
        deviation = math.sqrt(2 / math.prod(weights[1:]))
        count = math.prod(weights)
        data = array.array("f", (generator.gauss(0, deviation) for _ in range(count)))
        dims = ((1, size) for size in weights)
        tensor = _message(*dims, (2, 1), (8, value), (9, data.tobytes()))
        self._fields += _message((5, tensor))
        return self.layer(name, "Conv", x, value)

    def encode(self, *outputs: str) -> bytes:
        graph = self._fields + _message(*((12, _message((1, y))) for y in outputs))
        return _message((1, 8), (7, graph), (8, _message((2, 17))))

    def _new_value(self) -> str:
        self._values += 1
        return f"v{self._values}"
