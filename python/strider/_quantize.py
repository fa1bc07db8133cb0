"""From a float model to an int8 one, with what each layer gained and cost."""

import contextlib
import dataclasses
import inspect
import json
import os
import pathlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from . import _models, _native
from ._arrays import ArrayLike, Path
from ._context import Context
from ._reports import Report, data_frame
from ._samples import Sample, collected, one_by_one
from ._session import Session


@dataclasses.dataclass(frozen=True, repr=False)
class QuantizedModel(Report):
    """A standard QDQ ONNX file, which prints as its report.

    Session() and profile() take it, and bytes() gives it to other runtimes.
    """

    _onnx: bytes

    @property
    def report(self) -> dict[str, Any]:
        """With the keys of the command's JSON: "total", "warnings", "layers"..."""
        return dict(json.loads(self._json))

    def to_pandas(self) -> Any:  # noqa: ANN401
        """A DataFrame of the report's layers."""
        return data_frame(self.report["layers"])

    def save(self, path: Path) -> None:
        """On an error, a file already at `path` is untouched."""
        _native.write_file(os.fsencode(path), self._onnx)

    def __bytes__(self) -> bytes:
        return self._onnx


def quantize(
    model: _models.ModelLike,
    samples: Iterable[ArrayLike],
    *,
    metric: Callable[[Session], float] | None = None,
    max_drop: float | None = None,
    min_sqnr: float | None = None,
    target: str = "strider",
    skip: Iterable[str] = (),
    observer: str = "histogram",
    reduce_range: bool = False,
    separate_add: bool = False,
    eval_data: Iterable[ArrayLike] = (),
    eval_samples: int = 64,
    runs: int = 12,
    threads: int = 0,
) -> QuantizedModel:
    """Calibrates a model on `samples`, and returns it in int8.

        int8 = strider.quantize("model.onnx", loader, metric=accuracy, max_drop=0.5)
        print(int8)
        int8.save("int8.onnx")

    model: a path, a built-in model's name, ONNX bytes, or a torch.nn.Module.
    samples: each is one sample or a batch: an array, a dict of arrays by input name,
        or a tuple of them in order, in which any further items are ignored.
    metric: scores a Session on your task, where higher is better. The report has it
        for both models, and layers stay in float until it falls by at most `max_drop`.

    The other options are the flags of `strider quantize`.
    """
    names = _input_names(model)
    items, judged = collected(samples, names), collected(eval_data, names)
    if not items:
        raise ValueError("there are no samples, but there must be at least one")
    settings = {
        "max_drop": max_drop,
        "min_sqnr": min_sqnr,
        "target": target,
        "skip": [skip] if isinstance(skip, str) else list(skip),
        "observer": observer,
        "reduce_range": reduce_range,
        "separate_add": separate_add,
        "eval_samples": eval_samples,
        "runs": runs,
    }

    def score(candidate: _native.Model) -> float:
        assert metric is not None
        return float(metric(Session(candidate, threads=threads)))

    name = getattr(metric, "__name__", "")
    with _opened(model, items + judged) as opened, tempfile.TemporaryDirectory() as tmp:
        inputs = Session(opened, threads=1).get_inputs()
        output = pathlib.Path(tmp, "int8.onnx")
        reports = _native.quantize(
            opened,
            Context(threads)._native,
            one_by_one(inputs, items),
            one_by_one(inputs, judged),
            score if metric else None,
            name if name.isidentifier() else "metric",
            settings,
            os.fsencode(output),
        )
        return QuantizedModel(*reports, output.read_bytes())


def _input_names(model: _models.ModelLike) -> list[str]:
    if not _models.is_module(model):
        session = Session(_models.open_model(model, ()), threads=1)
        return [info.name for info in session.get_inputs()]
    parameters = inspect.signature(model.forward).parameters.values()
    named = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    needed = [p for p in named if p.default is p.empty] or named[:1]
    return [p.name for p in needed] or ["input"]


@contextlib.contextmanager
def _opened(
    model: _models.ModelLike, batches: Sequence[Sample]
) -> Iterator[_native.Model]:
    if not _models.is_module(model):
        shapes = [(1, *x.shape[-3:]) for x in batches[0][:1] if x.ndim >= 3]
        yield _models.open_model(model, shapes)
        return
    # A module does not say whether it is given a batch, but its first filter does.
    rank = next((p.ndim for p in model.parameters() if p.ndim > 2), 0)
    batches = [[x[None] for x in b] if b[0].ndim == rank - 1 else b for b in batches]
    open_axes = {
        i: {0}
        | {a for b in batches for a, n in enumerate(b[i].shape) if n != x.shape[a]}
        for i, x in enumerate(batches[0])
    }
    # The exporter takes an axis of 1 for a fixed one.
    example = [x[[0, 0]] if x.ndim else x for x in batches[0]]
    example = [x.astype("float32") if x.dtype.kind == "f" else x for x in example]
    with _models.exported(model, example, open_axes) as path:
        yield _models.open_model(path, ())
