"""Arrays as the native module takes them: NumPy's, dense and of Strider's types."""

import os
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
# Anything that has DLPack, or that NumPy can make an array of.
ArrayLike: TypeAlias = Any
Path: TypeAlias = str | os.PathLike[str]


def as_array(value: ArrayLike) -> Array:
    """Shares the memory of an array, whatever its library."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if hasattr(value, "resolve_neg"):
            # PyTorch lends none with a gradient, and would drop a pending negation.
            value = value.detach().resolve_neg()
            value = value.float() if type_name(value.dtype) == "bfloat16" else value
        return np.from_dlpack(value)
    return np.asarray(value)


def dense(array: Array) -> Array:
    """The array itself if it is contiguous or channels-last, or else a copy."""
    flags = array.flags
    if flags.aligned and (flags.c_contiguous or is_channels_last(array)):
        return array
    return array.copy(order="C")


def is_channels_last(array: Array) -> bool:
    if array.ndim < 3:
        return False
    return bool(array.transpose(0, *range(2, array.ndim), 1).flags.c_contiguous)


def floats(value: ArrayLike, role: str) -> Array:
    """Dense float32, to which other floats are rounded."""
    array = as_array(value)
    if array.dtype.kind != "f":
        raise ValueError(f"{role} is {array.dtype.name} but must be float32")
    return dense(array.astype(np.float32, copy=False))


def integer(value: ArrayLike, role: str) -> int:
    """It may be an array of one element."""
    number = as_array(value)
    if number.size != 1 or number.dtype.kind not in "iu":
        raise TypeError(f"{role} is {value!r} but must be an integer")
    return int(number.item())


def type_name(dtype: object) -> str:
    """Of a string, a NumPy type or one of PyTorch's, such as torch.quint8."""
    if isinstance(dtype, type):
        return str(np.dtype(dtype).name)
    return str(dtype).removeprefix("torch.")
