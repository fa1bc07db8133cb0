"""From any iterable of arrays to the samples that the quantizer takes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ._arrays import Array, ArrayLike, as_array, dense
from ._session import TensorInfo

Sample: TypeAlias = list[Array]  # One for each input.


def collected(items: Iterable[ArrayLike], names: Sequence[str]) -> list[Sample]:
    """The items' inputs in memory, since the quantizer reads them more than once."""
    if isinstance(items, Mapping | str) or hasattr(items, "__dlpack__"):
        items = [items]
    samples = []
    for number, item in enumerate(items):
        arrays = [as_array(value) for value in _inputs(item, names, number)]
        # A generator may yield each in the memory of the last.
        copies = not isinstance(items, Sequence)
        samples.append([x.copy(order="K") if copies else x for x in arrays])
    return samples


def _inputs(item: ArrayLike, names: Sequence[str], number: int) -> Sequence[ArrayLike]:
    if isinstance(item, str | os.PathLike):
        raise TypeError("the samples must be arrays; `strider quantize` reads files")
    if isinstance(item, Mapping):
        for name in names:
            if name not in item:
                raise ValueError(f"sample {number} has no input '{name}'")
        return [item[name] for name in names]
    values = item if isinstance(item, list | tuple) else [item]
    if len(values) < len(names):
        raise ValueError(
            f"sample {number} has {len(values)} array(s) "
            f"but the model takes {len(names)}"
        )
    return values[: len(names)]  # The rest are labels.


def one_by_one(inputs: Sequence[TensorInfo], items: Sequence[Sample]) -> list[Sample]:
    """Takes batches apart, and gives a sample without one its batch axis."""
    return [
        [dense(array) for array in sample]
        for number, item in enumerate(items)
        for sample in _rows(inputs, _as_declared(inputs, item, number))
    ]


def _as_declared(inputs: Sequence[TensorInfo], item: Sample, number: int) -> Sample:
    sample = []
    for info, array in zip(inputs, item, strict=True):
        dtype = "float32" if info.dtype.kind == "f" else info.dtype.name
        given = "float32" if array.dtype.kind == "f" else array.dtype.name
        if given != dtype:
            raise ValueError(f"sample {number} is {given} but must be {dtype}")
        array = array.astype(dtype, copy=False)
        sample.append(array[np.newaxis] if array.ndim == len(info.shape) - 1 else array)
    return sample


def _rows(inputs: Sequence[TensorInfo], sample: Sample) -> Iterator[Sample]:
    sizes = {len(array) if array.ndim > 1 else None for array in sample}
    size = sizes.pop() if len(sizes) == 1 else None
    # If the model fixes the first axis at that size, it need not be a batch's.
    if size is None or any(info.shape[:1] == [size] for info in inputs):
        yield sample
    else:
        for row in range(size):
            yield [array[row : row + 1] for array in sample]
