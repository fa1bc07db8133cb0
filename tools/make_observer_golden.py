"""Prints what PyTorch's observers and numpy.percentile make of seeded data.

    python tools/make_observer_golden.py > tests/observers/data/golden.txt

tests/observers/batches.cc draws the same data, bit for bit, so none is stored.
"""

import argparse
import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch.ao.quantization import observer

Shape = tuple[int, ...]
Options = dict[str, Any]
Array: TypeAlias = npt.NDArray[Any]

OBSERVERS = {
    "minmax": observer.MinMaxObserver,
    "moving_average": observer.MovingAverageMinMaxObserver,
    "per_channel": observer.PerChannelMinMaxObserver,
    "moving_average_per_channel": observer.MovingAveragePerChannelMinMaxObserver,
    "histogram": observer.HistogramObserver,
}
DISTRIBUTIONS = ["uniform", "normal", "heavy", "one_sided", "negative", "constant"]
# The second and fourth batch widen the range.
GAINS = [1, 1.5, 0.5, 2.25]
# Four of the second hold 100,000 values, which makes ties in the range search.
SHAPES: list[Shape] = [(2, 3, 37, 3), (5, 2, 50, 50), (2, 3, 128, 128)]


def draw(distribution: str, random: np.random.RandomState, size: int) -> Array:
    """Uses only operations that IEEE 754 rounds alike everywhere."""
    u = (random.randint(0, 2**32, (size, 13), np.uint32) >> 8) * 2.0**-24
    uniform = u[:, 0]
    normal = u[:, 1:].sum(axis=1) - 6
    return {
        "uniform": 4 * uniform - 1,
        "normal": normal,
        "heavy": normal / np.sqrt(1 - uniform),
        "one_sided": np.maximum(normal, 0),
        "negative": -1 - uniform,
        "constant": np.full(size, 1.5),
    }[distribution]


@functools.cache
def batches(distribution: str, shape: Shape, seed: int) -> list[Array]:
    random = np.random.RandomState(seed)
    gains = [1] * len(GAINS) if distribution == "constant" else GAINS
    size = int(np.prod(shape))
    return [
        (draw(distribution, random, size) * gain).astype(np.float32).reshape(shape)
        for gain in gains
    ]


def option_sets(name: str) -> Iterator[Options]:
    scope = "per_channel" if "per_channel" in name else "per_tensor"
    affine, symmetric = f"{scope}_affine", f"{scope}_symmetric"
    for dtype, qscheme in itertools.product(["quint8", "qint8"], [affine, symmetric]):
        yield {"dtype": dtype, "qscheme": qscheme}
    if name in ("minmax", "histogram"):
        yield {"reduce_range": 1}
    if name == "minmax":
        yield {"dtype": "qint8", "qscheme": symmetric, "reduce_range": 1}
        yield {"qscheme": symmetric, "quant_min": 0, "quant_max": 15}
        yield {"dtype": "qint8", "quant_min": -7, "quant_max": 7, "reduce_range": 1}
        yield {"eps": 2**-6}
    if "moving_average" in name:
        yield {"averaging_constant": 0.3}
    if "per_channel" in name:
        yield {"ch_axis": 1}
        yield {"ch_axis": -1}
    if name == "histogram":
        yield {"bins": 1000}


def calibrate(name: str, options: Options, data: list[Array]) -> list[Array]:
    """Returns the scales and the zero points."""
    arguments = {
        key: getattr(torch, value) if isinstance(value, str) else value
        for key, value in options.items()
    }
    module = OBSERVERS[name](**arguments)
    for batch in data:
        module(torch.from_numpy(batch))
    return [tensor.numpy() for tensor in module.calculate_qparams()]


def joined(values: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, values))


def cases(seed: int) -> Iterator[str]:
    for distribution, shape in itertools.product(DISTRIBUTIONS, SHAPES):
        data = batches(distribution, shape, seed)
        yield f"data {distribution} {joined(shape)} {seed}"
        for name in OBSERVERS if shape == SHAPES[0] else ["histogram"]:
            for options in option_sets(name):
                text = joined(f"{key}={value}" for key, value in options.items())
                scales, zero_points = calibrate(name, options, data)
                yield f"{name} {text} {joined(scales)} {joined(zero_points)}"
        values = np.stack(data).astype(np.float64)
        for percentile in (90, 99.9, 99.99):
            ends = np.percentile(values, [100 - percentile, percentile])
            low, high = ends.astype(np.float32)
            yield f"percentile percentile={percentile} {low!s} {high!s}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="sets of data to draw")
    seeds = parser.parse_args().seeds
    warnings.filterwarnings("ignore", message="Please use quant_min")
    torch.set_num_threads(1)
    print(f"# PyTorch {torch.__version__} and NumPy {np.__version__}.")
    print("# data DISTRIBUTION SHAPE SEED, then for that data:")
    print("# OBSERVER OPTIONS SCALES ZERO_POINTS, or percentile OPTIONS LOW HIGH")
    for seed in range(1, seeds + 1):
        print(joined(cases(seed), "\n"))


if __name__ == "__main__":
    main()
