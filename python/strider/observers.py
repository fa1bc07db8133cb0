"""Observers watch float arrays and choose the scale and zero point to quantize them.

    observer = strider.HistogramObserver(reduce_range=True)
    for batch in batches:
        observer(batch)
    scale, zero_point = observer.calculate_qparams()

Names, options and results are those of torch.ao.quantization. They pickle, and those
from several processes merge.
"""

import os
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from . import _native
from ._arrays import Array, Path, floats, type_name
from ._context import Context, native_context

_Batch = TypeVar("_Batch")


class Observer:
    """Any of the kinds below. Each ignores the options that are for others.

    dtype: "quint8" or "qint8", or NumPy's or PyTorch's name for either.
    qscheme: such as "per_tensor_symmetric"; by default affine.
    """

    _KIND: ClassVar[str] = ""

    def __init__(
        self,
        *,
        dtype: object = "quint8",
        qscheme: object = None,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        eps: float = 2.0**-23,
        averaging_constant: float = 0.01,
        ch_axis: int = 0,
        bins: int = 2048,
        percentile: float = 99.99,
    ) -> None:
        self._native = _native.Observer.create(
            self._KIND,
            type_name(dtype),
            None if qscheme is None else type_name(qscheme),
            reduce_range,
            quant_min,
            quant_max,
            eps,
            averaging_constant,
            ch_axis,
            bins,
            percentile,
        )

    def __call__(self, batch: _Batch, *, context: Context | None = None) -> _Batch:
        """Takes in an array of floats and returns it. NaN and inf are skipped."""
        self._native.observe(native_context(context), floats(batch, "the batch"))
        return batch

    def calculate_qparams(self) -> tuple[Array, Array]:
        """The scales and the zero points: one of each, or one for each channel."""
        scales, zero_points = zip(*self._native.qparams(), strict=True)
        return np.array(scales, np.float32), np.array(zero_points, np.int32)

    @property
    def min_val(self) -> Array:
        """One, or one for each channel, and none before the first batch."""
        return np.array([low for low, _ in self._native.ranges()], np.float32)

    @property
    def max_val(self) -> Array:
        return np.array([high for _, high in self._native.ranges()], np.float32)

    def merge(self, other: "Observer") -> Self:
        """Takes in what one of the same kind and options has seen, and returns itself.

        Moving averages do not merge, since they depend on the order of the batches.
        """
        self._native.merge(other._native)
        return self

    def reset_min_max_vals(self) -> None:
        self._native.reset()

    def save(self, path: Path) -> None:
        """In the format of `strider observe --save`."""
        self._native.save(os.fsencode(path))

    @staticmethod
    def load(path: Path) -> "Observer":
        native = _native.Observer.load(os.fsencode(path))
        kinds = Observer.__subclasses__()
        observer = next(kind for kind in kinds if native.kind() == kind._KIND)()
        observer._native = native
        return observer

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self._native.to_json()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Observer.from_json(state["_native"]))


class MinMaxObserver(Observer):
    """The least and the greatest value."""

    _KIND = "minmax"


class PerChannelMinMaxObserver(Observer):
    """Those of each channel along `ch_axis`."""

    _KIND = "per_channel"


class MovingAverageMinMaxObserver(Observer):
    """Moving averages of each batch's least and greatest value."""

    _KIND = "moving_average"


class MovingAveragePerChannelMinMaxObserver(Observer):
    """Those of each channel along `ch_axis`."""

    _KIND = "moving_average_per_channel"


class HistogramObserver(Observer):
    """Clips the tails for as long as that lowers the squared error."""

    _KIND = "histogram"


class PercentileObserver(Observer):
    """Clips what lies beyond `percentile` in each tail."""

    _KIND = "percentile"
