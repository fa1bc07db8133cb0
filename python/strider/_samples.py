"""From any iterable of arrays to the samples that the quantizer takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ._arrays import Array, ArrayLike, as_array, dense
from ._session import TensorInfo

Sample: TypeAlias = list[Array]  # One for each input.
Item: TypeAlias = Sample | dict[str, Array]


def collected(items: Iterable[ArrayLike]) -> list[Item]:
    """The items in memory, since the quantizer reads them more than once."""
    if isinstance(items, str | bytes):
        raise TypeError("the samples must be arrays; `strider quantize` reads files")
    if isinstance(items, Mapping) or hasattr(items, "__dlpack__"):
        items = [items]
    # A generator may yield each in the memory of the last.
    copies = not isinstance(items, Sequence)

    def kept(value: ArrayLike) -> Array:
        return as_array(value).copy(order="K") if copies else as_array(value)

    def item_of(item: ArrayLike) -> Item:
        if isinstance(item, Mapping):
            return {name: kept(value) for name, value in item.items()}
        return [kept(x) for x in (item if isinstance(item, list | tuple) else [item])]

    return [item_of(item) for item in items]


def samples_for(inputs: Sequence[TensorInfo], items: Sequence[Item]) -> list[Sample]:
    """Takes batches apart, and gives a sample without one its batch axis."""
    return [
        [dense(array) for array in sample]
        for number, item in enumerate(items)
        for sample in _rows(inputs, _in_order(inputs, item, number))
    ]


def _in_order(inputs: Sequence[TensorInfo], item: Item, number: int) -> Sample:
    if isinstance(item, dict):
        for info in inputs:
            if info.name not in item:
                raise ValueError(f"sample {number} has no input '{info.name}'")
        item = [item[info.name] for info in inputs]
    if len(item) < len(inputs):
        raise ValueError(
            f"sample {number} has {len(item)} array(s) "
            f"but the model takes {len(inputs)}"
        )
    sample = []
    for info, array in zip(inputs, item, strict=False):  # The rest are labels.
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
