"""From what a user calls a model to the native one."""

import contextlib
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._arrays import Array

# A path, a built-in model's name, an ONNX file's bytes, or a torch.nn.Module.
ModelLike: TypeAlias = Any


def is_module(model: ModelLike) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def built_in(
    model: ModelLike, shapes: Sequence[Sequence[int]] = ()
) -> _native.Model | None:
    """As for the command, such a name wins over a file that has it."""
    if not isinstance(model, str):
        return None
    found = _native.Model.built_in(os.fsencode(model), shapes)
    if not found and model.isidentifier() and not os.path.exists(model):
        raise FileNotFoundError(
            f"'{model}' is neither a file nor a built-in model; "
            "`strider list` names those"
        )
    return found


def is_path(model: ModelLike) -> bool:
    return isinstance(model, str | os.PathLike)


def files_in(model: ModelLike) -> _native.Files:
    if isinstance(model, bytearray | memoryview) or hasattr(model, "__bytes__"):
        return _native.Files(b"model", bytes(model), {})
    raise TypeError(
        f"the model is a {type(model).__name__} but must be a path, "
        "a built-in model's name or the bytes of an ONNX file"
    )


def open_model(model: ModelLike, shapes: Sequence[Sequence[int]]) -> _native.Model:
    """One from a path leaves its weights there."""
    if is_path(model):
        return built_in(model, shapes) or _native.Model.load(os.fsencode(model))
    return files_in(model).model(b"")


@contextlib.contextmanager
def exported(
    module: ModelLike, example: Sequence[Array], open_axes: Mapping[int, set[int]]
) -> Iterator[str]:
    """The path of a PyTorch module as an ONNX file, with its layers as they are.

    `open_axes` has, by input, those whose size may change.
    """
    import torch

    modes = {part: part.training for part in module.modules()}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = os.path.join(folder, f"{type(module).__name__}.onnx")
        try:
            torch.onnx.export(
                module.eval(),
                tuple(torch.tensor(array) for array in example),
                path,
                dynamic_shapes=tuple(
                    dict.fromkeys(open_axes.get(i, ()), torch.export.Dim.AUTO)
                    for i in range(len(example))
                ),
                dynamo=True,
                optimize=False,
                verbose=False,
            )
        finally:
            for part, training in modes.items():
                part.training = training
        yield path
