"""What each layer of a model costs, and where the time goes."""

import dataclasses
import functools
import json
import numbers
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _models, _native
from ._context import Context
from ._reports import Report, data_frame

_ATTRIBUTES = {"lat[%]": "lat_percent", "FLOPS": "flops_per_second"}


@dataclasses.dataclass(frozen=True)
class Row:
    """A layer, or a module with all that it contains. What is unknown is None.

    The fields are those of `strider profile`; times are in milliseconds.
    """

    name: str
    type: str
    depth: int
    in_shape: list[int] | None
    out_shape: list[int] | None
    in_shapes: list[list[int] | None]
    out_shapes: list[list[int] | None]
    params: int | None
    macs: int | None
    flops: int | None
    mem_r: int | None
    mem_w: int | None
    mem_rw: int | None
    unknown_layers: int
    # With timing=True.
    lat: float | None = None
    lat_min: float | None = None
    lat_q1: float | None = None
    lat_q3: float | None = None
    net_lat: float | None = None
    lat_percent: float | None = None
    flops_per_second: float | None = None
    dev_mem_alloc: int | None = None
    dev_mem_delta: int | None = None
    fused_into: str | None = None
    backend: str | None = None
    kernel: str | None = None


def _row(fields: dict[str, Any]) -> Row:
    return Row(**{_ATTRIBUTES.get(key, key): value for key, value in fields.items()})


class Profile(Report):
    """A sequence of rows, which prints as a table."""

    @functools.cached_property
    def _model(self) -> dict[str, Any]:
        return dict(json.loads(self._json)["models"][0])

    @functools.cached_property
    def rows(self) -> list[Row]:
        return [_row(fields) for fields in self._model["layers"]]

    @property
    def total(self) -> Row:
        """Of the whole model."""
        return _row(self._model["total"])

    @property
    def notices(self) -> list[str]:
        """What was assumed or left out."""
        return list(self._model["notices"])

    def to_pandas(self) -> Any:  # noqa: ANN401
        """A DataFrame of the rows, with the columns of the command's CSV."""
        return data_frame(self._model["layers"])

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]


def profile(
    model: _models.ModelLike,
    input_shapes: Sequence[Sequence[int]] | Sequence[int] = (),
    *,
    timing: bool = False,
    view: str = "tape",
    depth: int | None = None,
    warmup: int = 5,
    runs: int | None = None,
    fuse: bool = True,
    precision: str = "float32",
    threads: int = 0,
    device: str = "cpu",
) -> Profile:
    """Counts each layer's parameters, MACs and bytes, and with `timing` times it.

        result = strider.profile(torchvision.models.resnet18(), [(1, 3, 224, 224)])
        result.total.macs

    model: a path, a built-in model's name, ONNX bytes, or a torch.nn.Module.
    input_shapes: one for each input. Only a module, or an open size, needs them.
    view: "tape" for the layers in order, "all" for the modules too, "node" for one row.
    depth: modules at this depth stand for what they contain.
    runs: by default 50, or as many as fit in 30 seconds.
    """
    given: Any = list(input_shapes)
    if given and isinstance(given[0], numbers.Integral):
        given = [given]
    try:
        shapes = [[operator.index(size) for size in shape] for shape in given]
    except TypeError:
        raise TypeError(
            "input_shapes must be a list of shapes, such as [(1, 3, 224, 224)]"
        ) from None
    context = Context(threads, device)._native

    def measure(source: _models.ModelLike) -> Profile:
        opened = _models.open_model(source, shapes)
        options = (view, depth, timing, warmup, runs, fuse, precision)
        return Profile(*_native.profile(opened, context, shapes, *options))

    if not _models.is_module(model):
        return measure(model)
    if not shapes:
        raise ValueError("a module needs input_shapes, such as [(1, 3, 224, 224)]")
    example = [np.zeros(shape, np.float32) for shape in shapes]
    with _models.exported(model, example, {}) as path:
        return measure(path)
