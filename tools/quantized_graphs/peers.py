"""Calls ONNX Runtime and OpenVINO in another process, which a bad file may crash."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from typing import TypeVar

import onnx
import onnx_runtime
import open_vino
from strider_command import Failure

from quantized_graphs.layers import Arrays

T = TypeVar("T")


@cache
def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def failing_plainly(job: Callable[[], T]) -> T:
    try:
        return job()
    except Exception as error:  # The peers' exceptions have no other common base.
        raise Failure(" ".join(str(error).split())) from None


def isolated(job: Callable[[], T]) -> T:
    try:
        return worker().submit(failing_plainly, job).result()
    except BrokenProcessPool:
        worker.cache_clear()
        raise Failure("it crashed") from None


def run_here(model: bytes, feed: Arrays, optimize: bool, saturate: bool) -> Arrays:
    session = onnx_runtime.session(model, optimize=optimize, saturate=saturate)
    names = [port.name for port in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def load_here(model: bytes) -> None:
    open_vino.compiled(open_vino.CORE.read_model(model))


def run_onnxruntime(
    model: onnx.ModelProto, feed: Arrays, optimize: bool = True, saturate: bool = True
) -> Arrays:
    """By default, with its own defaults."""
    file = model.SerializeToString()
    return isolated(partial(run_here, file, feed, optimize, saturate))


def load_in_openvino(model: onnx.ModelProto) -> None:
    isolated(partial(load_here, model.SerializeToString()))
