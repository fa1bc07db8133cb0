"""Times the convolutions of ResNeXt-101 32x4d, each with an add fused into it."""

import collections
import timeit
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import strider


class Layer(NamedTuple):
    inputs: int
    outputs: int
    size: int  # Of the input.
    kernel: int = 1
    stride: int = 1
    groups: int = 1


def layers() -> Iterator[Layer]:
    yield Layer(3, 64, 224, kernel=7, stride=2)
    channels, size = 64, 56
    for stage, blocks in enumerate([3, 4, 23, 3]):
        width = 128 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            if block == 0:
                yield Layer(channels, 2 * width, size, stride=stride)
            yield Layer(channels, width, size)
            yield Layer(width, width, size, kernel=3, stride=stride, groups=32)
            channels, size = 2 * width, size // stride
            yield Layer(width, channels, size)


def milliseconds(layer: Layer) -> float:
    inputs, outputs, size, kernel, stride, groups = layer
    random = np.random.default_rng(0)
    weight = random.random((outputs, inputs // groups, kernel, kernel), np.float32)
    conv = strider.Conv2d(weight, stride=stride, padding=kernel // 2, groups=groups)
    x = random.random((1, size, size, inputs), np.float32).transpose(0, 3, 1, 2)
    skip = conv(x)
    return 1000 * min(timeit.repeat(lambda: conv(x, residual=skip), number=1))


counts = collections.Counter(layers())
total = 0.0
for layer, count in counts.items():
    ms = milliseconds(layer)
    total += count * ms
    print(f"{count:3} x {ms:7.3f} ms  {layer}")
print(f"{counts.total()} convolutions in {total:.1f} ms")
