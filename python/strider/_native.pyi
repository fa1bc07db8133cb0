"""The C++ libraries, as ../native binds them."""

from collections.abc import Callable, Sequence
from typing import Any

from ._arrays import Array

version: str

class Context:
    def __init__(self, threads: int, gpu: int, /) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def isa(self) -> str: ...

class Model:
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    @staticmethod
    def built_in(name: bytes, shapes: Sequence[Sequence[int]], /) -> Model | None: ...

class Files:
    def __init__(
        self, name: bytes, model: bytes, data: dict[bytes, bytes], /
    ) -> None: ...
    @staticmethod
    def read(path: bytes, /) -> Files: ...
    def contents(self) -> tuple[bytes, bytes, dict[bytes, bytes]]: ...
    def model(self, path_for_errors: bytes, /) -> Model: ...

class Session:
    def __init__(
        self,
        model: Model,
        threads: int,
        precision: str,
        max_plans: int,
        prepack: bool,
        /,
    ) -> None: ...
    def inputs(self) -> list[tuple[str, list[int | str | None], str]]: ...
    def outputs(self) -> list[tuple[str, list[int | str | None], str]]: ...
    def metadata(self) -> dict[str, str]: ...
    def run(self, inputs: Sequence[Array], gets_signals: bool, /) -> list[Array]: ...

def profile(
    model: Model,
    context: Context,
    shapes: Sequence[Sequence[int]],
    view: str,
    depth: int | None,
    timed: bool,
    warmup: int,
    runs: int | None,
    fuse: bool,
    precision: str,
) -> tuple[str, str, str]: ...
def quantize(
    model: Model,
    context: Context,
    calibration: Sequence[Sequence[Array]],
    evaluation: Sequence[Sequence[Array]],
    metric: Callable[[Model], float] | None,
    metric_name: str,
    settings: dict[str, Any],
    output: bytes,
) -> tuple[str, str, str]: ...
def write_file(path: bytes, contents: bytes, /) -> None: ...

class ConvOptions:
    def __init__(
        self,
        stride: Sequence[int],
        padding: Sequence[int],
        same: bool,
        dilation: Sequence[int],
        groups: int,
        precision: str,
        /,
    ) -> None: ...

class QParams:
    def __init__(self, scale: float, zero_point: int, /) -> None: ...

class Quantization:
    def __init__(self, params: Sequence[QParams], axis: int | None) -> None: ...

class Conv2d:
    @staticmethod
    def create(options: ConvOptions, weights: Array, bias: Array | None) -> Conv2d: ...
    def run(
        self,
        context: Context,
        input: Array,
        residual: Array | None,
        low: float,
        high: float,
    ) -> Array: ...

class QuantizedConv2d:
    @staticmethod
    def create(
        options: ConvOptions,
        weights: Array,
        quantization: Quantization,
        bias: Array | None,
    ) -> QuantizedConv2d: ...
    def run(
        self,
        context: Context,
        input: Array,
        params: QParams,
        residual: Array | None,
        residual_params: QParams,
        output_params: QParams,
        relu: bool,
    ) -> Array: ...

def quantize_tensor(
    context: Context, input: Array, dtype: str, quantization: Quantization, /
) -> Array: ...
def dequantize_tensor(
    context: Context, input: Array, quantization: Quantization, /
) -> Array: ...

class Observer:
    @staticmethod
    def create(
        kind: str,
        dtype: str,
        qscheme: str | None,
        reduce_range: bool,
        quant_min: int | None,
        quant_max: int | None,
        eps: float,
        averaging_constant: float,
        ch_axis: int,
        bins: int,
        percentile: float,
    ) -> Observer: ...
    @staticmethod
    def from_json(text: str, /) -> Observer: ...
    @staticmethod
    def load(path: bytes, /) -> Observer: ...
    def to_json(self) -> str: ...
    def save(self, path: bytes, /) -> None: ...
    def kind(self) -> str: ...
    def observe(self, context: Context, batch: Array, /) -> None: ...
    def merge(self, other: Observer, /) -> None: ...
    def reset(self) -> None: ...
    def ranges(self) -> list[tuple[float, float]]: ...
    def qparams(self) -> list[tuple[float, int]]: ...

class Summary:
    def rows(self) -> list[tuple[str, str, int, int, int, int, int, int]]: ...
    def table(self, sort_by: str, row_limit: int, /) -> str: ...

class Trace:
    def key_averages(self, by_input_shape: bool, /) -> Summary: ...
    def export_chrome_trace(self, path: bytes, /) -> None: ...
    def export_stacks(self, path: bytes, /) -> None: ...
    def export_for_tensorboard(self, folder: bytes, worker: str, /) -> None: ...

class Tracer:
    @staticmethod
    def start(
        schedule: Sequence[int] | None,
        on_trace: Callable[[Trace], None],
        cuda: bool,
        record_shapes: bool,
        profile_memory: bool,
        with_flops: bool,
    ) -> Tracer: ...
    def step(self) -> None: ...
    def stop(self) -> None: ...

class Scope:
    def __init__(self, name: str, /) -> None: ...
    def close(self) -> None: ...
