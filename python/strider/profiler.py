"""Traces Strider's operators and your own scopes, as torch.profiler does.

with strider.profiler.Session(
    schedule=strider.profiler.schedule(wait=1, warmup=1, active=3),
    on_trace_ready=strider.profiler.tensorboard_trace_handler("logs"),
) as tracer:
    for batch in batches:
        with strider.profiler.record_function("inference"):
            session.run(None, {"input": batch})
        tracer.step()
print(tracer.key_averages().table())
"""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from typing import Self

from . import _native
from ._arrays import Path


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    """After `skip_first` steps come cycles of `wait`, `warmup` and `active` steps.

    Each cycle's active steps make one trace. A `repeat` of 0 means for ever.
    """

    skip_first: int = 0
    wait: int = 0
    warmup: int = 0
    active: int = 1
    repeat: int = 0


schedule = Schedule  # PyTorch's name.


@dataclasses.dataclass(frozen=True)
class Average:
    """All the scopes of one name, added up."""

    key: str
    input_shapes: str  # Empty unless they are grouped by.
    count: int
    self_ns: int
    total_ns: int
    net_bytes: int
    flops: int
    cuda_ns: int


class Averages(list[Average]):
    def __init__(self, summary: _native.Summary) -> None:
        super().__init__(Average(*row) for row in summary.rows())
        self._summary = summary

    def table(self, sort_by: str = "self_cpu_time_total", row_limit: int = 100) -> str:
        """`sort_by` takes PyTorch's keys. A `row_limit` of -1 shows every row."""
        return self._summary.table(sort_by, row_limit)


class Session:
    """Records while it is entered. A process has one running session at most.

    Without a `schedule`, all of that time is one trace. `on_trace_ready` is given the
    session as each trace ends, and the methods below read the latest. `cuda` adds the
    GPUs' kernels and copies.
    """

    def __init__(
        self,
        *,
        schedule: Schedule | None = None,
        on_trace_ready: Callable[["Session"], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_flops: bool = False,
        cuda: bool = False,
    ) -> None:
        self.step_num = 0
        self._schedule = dataclasses.astuple(schedule) if schedule else None
        self._on_trace_ready = on_trace_ready
        self._switches = (cuda, record_shapes, profile_memory, with_flops)
        self._tracer: _native.Tracer | None = None
        self._trace = _native.Trace()

    def start(self) -> None:
        self._tracer = _native.Tracer.start(self._schedule, self._keep, *self._switches)
        self.step_num = 0

    def step(self) -> None:
        """Ends a step of the schedule, and begins the next."""
        if self._tracer is None:
            raise RuntimeError("the profiler's session is not running")
        self.step_num += 1
        self._tracer.step()

    def stop(self) -> None:
        tracer, self._tracer = self._tracer, None
        if tracer is not None:
            tracer.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def key_averages(self, group_by_input_shape: bool = False) -> Averages:
        return Averages(self._trace.key_averages(group_by_input_shape))

    def export_chrome_trace(self, path: Path) -> None:
        """For Perfetto, TensorBoard and Holistic Trace Analysis."""
        self._trace.export_chrome_trace(os.fsencode(path))

    def export_stacks(self, path: Path) -> None:
        """The nested scopes, for a flame graph."""
        self._trace.export_stacks(os.fsencode(path))

    def _keep(self, trace: _native.Trace) -> None:
        self._trace = trace
        if self._on_trace_ready:
            self._on_trace_ready(self)


def tensorboard_trace_handler(
    folder: Path, worker_name: str = ""
) -> Callable[[Session], None]:
    """An `on_trace_ready` that writes each trace to a new file in `folder`."""
    return lambda session: session._trace.export_for_tensorboard(
        os.fsencode(folder), worker_name
    )


@contextlib.contextmanager
def record_function(name: str) -> Iterator[None]:
    """Marks a stretch of your code in the trace. It is also a decorator."""
    scope = _native.Scope(name)
    try:
        yield
    finally:
        scope.close()
