"""Runs a model, as onnxruntime.InferenceSession does."""

import dataclasses
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _models, _native
from ._arrays import Array, ArrayLike, as_array, dense, integer


@dataclasses.dataclass(frozen=True)
class TensorInfo:
    """An input or an output. An open axis has its name in `shape`, or else None."""

    name: str
    shape: list[int | str | None]
    dtype: np.dtype[Any]

    @property
    def type(self) -> str:
        """As ONNX writes it, such as "tensor(float)"."""
        return f"tensor({'float' if self.dtype == np.float32 else self.dtype.name})"


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]


class Session:
    """Serves a model to any number of threads, at any shape that it allows.

        session = strider.Session("resnet50.onnx", threads=4)
        (scores,) = session.run(None, {"input": images})

    `model` is the path or the bytes of an ONNX file, a QuantizedModel, or a built-in
    model's name. The session keeps it in memory, and takes it along when pickled.

    threads: the most that work on one run; 0 means the CPUs that the process may use.
    precision: "float32", or "fast" for 16-bit factors and errors under 1e-3.
    max_plans: how many input shapes stay planned.
    prepack: False suits a single run, which then starts sooner, in less memory.
    """

    def __init__(
        self,
        model: _models.ModelLike,
        *,
        threads: int = 0,
        precision: str = "float32",
        max_plans: int = 64,
        prepack: bool = True,
    ) -> None:
        self._options: dict[str, Any] = {
            "threads": threads,
            "precision": precision,
            "max_plans": max_plans,
            "prepack": prepack,
        }
        self._source: str | _native.Files | _native.Model = model
        self._native = _native.Session(
            self._open(model),
            integer(threads, "threads"),
            str(precision),
            integer(max_plans, "max_plans"),
            bool(prepack),
        )
        self._inputs = _described(self._native.inputs())
        self._outputs = _described(self._native.outputs())
        self._input_names = {info.name for info in self._inputs}
        self._places = {info.name: i for i, info in enumerate(self._outputs)}
        self._halves = [
            i for i, info in enumerate(self._outputs) if info.dtype == np.float16
        ]

    def _open(self, model: _models.ModelLike) -> _native.Model:
        if isinstance(model, _native.Model):
            return model
        if found := _models.built_in(model):
            return found
        path = os.fsencode(model) if _models.is_path(model) else b""
        if _models.is_path(model):
            model = _native.Files.read(path)
        elif not isinstance(model, _native.Files):
            model = _models.files_in(model)
        self._source = files = model
        opened: _native.Model = files.model(path)
        return opened

    def get_inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    def get_outputs(self) -> list[TensorInfo]:
        return list(self._outputs)

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._native.metadata())

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: None = None,
    ) -> list[Array]:
        """Returns the outputs of those names, or for None all, as new arrays.

        An input that is contiguous or channels-last is read where it is. Other threads
        run Python meanwhile, and Ctrl-C stops the run between two layers.
        """
        if run_options is not None:
            raise TypeError("run_options must be None: Strider has none")
        if not hasattr(input_feed, "keys") or input_feed.keys() != self._input_names:
            self._refuse(input_feed)
        inputs = [_input(info, input_feed[info.name]) for info in self._inputs]
        gets_signals = threading.get_ident() == threading.main_thread().ident
        outputs = self._native.run(inputs, gets_signals)
        for i in self._halves:
            with np.errstate(over="ignore"):
                outputs[i] = outputs[i].astype(np.float16)
        if not output_names:
            return outputs
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list, as in ['{output_names}']")
        try:
            return [outputs[self._places[name]] for name in output_names]
        except KeyError as error:
            raise ValueError(
                f"output {error} is unknown; the model gives {_names(self._outputs)}"
            ) from None

    def _refuse(self, feed: object) -> None:
        takes = f"the model takes {_names(self._inputs)}"
        if not isinstance(feed, Mapping):
            raise TypeError(f"the inputs must be a dict of arrays by name; {takes}")
        for name in feed:
            if name not in self._input_names:
                raise ValueError(f"input '{name}' is unknown; {takes}")
        missing = next(info for info in self._inputs if info.name not in feed)
        raise ValueError(f"input '{missing.name}' is missing; {takes}")

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._source, _native.Model):
            raise TypeError("the session that a metric is given cannot be pickled")
        source = self._source
        return _restored, (
            source if isinstance(source, str) else source.contents(),
            self._options,
        )


def _restored(
    source: str | tuple[bytes, bytes, dict[bytes, bytes]], options: dict[str, Any]
) -> Session:
    return Session(
        source if isinstance(source, str) else _native.Files(*source), **options
    )


def _described(
    tensors: list[tuple[str, list[int | str | None], str]],
) -> list[TensorInfo]:
    return [TensorInfo(name, shape, np.dtype(dtype)) for name, shape, dtype in tensors]


def _names(tensors: Sequence[TensorInfo]) -> str:
    return ", ".join(f"'{info.name}'" for info in tensors) or "none"


def _input(info: TensorInfo, value: ArrayLike) -> Array:
    if type(value) is not np.ndarray:
        is_plain = type(value) in (list, tuple, int, float, bool)
        value = np.asarray(value, info.dtype) if is_plain else as_array(value)
    if value.dtype is info.dtype and info.dtype.char != "e":
        return dense(value)
    taken = "float32" if info.dtype == np.float16 else info.dtype.name
    if value.dtype.name not in (taken, info.dtype.name):
        raise ValueError(
            f"input '{info.name}' is {value.dtype.name} "
            f"but the model takes {info.dtype.name}"
        )
    # It is float16, or has the other byte order.
    return dense(value.astype(taken, copy=False))
