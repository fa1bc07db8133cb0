"""The threads and the device that operators run on."""

import functools
import os
import re
from typing import Any

from . import _native
from ._arrays import integer


class Context:
    """For convolutions and observers. A Session has threads of its own.

        conv(x, context=strider.Context(threads=1))

    `threads` of 0 means the CPUs that the process may use. `device` is "cpu", "cuda"
    or such as "cuda:1". Callers that share a context take turns.
    """

    def __init__(self, threads: int = 0, device: str = "cpu") -> None:
        gpu = re.fullmatch(r"cuda(?::(\d+))?", device)
        if not gpu and device != "cpu":
            raise ValueError(f"device is '{device}' but must be cpu, cuda or cuda:N")
        self.device = device
        self._native = _native.Context(
            integer(threads, "threads"), int(gpu[1] or 0) if gpu else -1
        )

    @property
    def threads(self) -> int:
        return self._native.threads

    @property
    def isa(self) -> str:
        """The instruction set of its kernels, such as "avx2"."""
        return self._native.isa

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (self.threads, self.device)


def cuda_is_available() -> bool:
    """Whether this build has the CUDA backend, and the machine a GPU."""
    try:
        Context(threads=1, device="cuda")
    except (ValueError, RuntimeError):
        return False
    return True


@functools.cache
def _default() -> Context:
    return Context()


# Another thread may have been using it, whose turn would then never end.
os.register_at_fork(after_in_child=_default.cache_clear)


def native_context(context: Context | None = None) -> _native.Context:
    return (context or _default())._native
