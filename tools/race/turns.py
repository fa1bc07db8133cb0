"""Times whole networks at batch 1. The engines take short turns."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx_runtime
from strider_command import Failure

TURN_MS = 100
# For the last engine's threads to stop spinning.
REST_SECONDS = 0.1

Engine = Callable[[], float]  # Runs once, and returns the milliseconds.


def timed(step: Callable[[], object]) -> Engine:
    def engine() -> float:
        start = time.perf_counter()
        step()
        return 1000 * (time.perf_counter() - start)

    return engine


def take_turns(
    engines: dict[str, Engine], threads: int, rounds: int = 7
) -> dict[str, list[float]]:
    """Each engine's milliseconds, for every run."""
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(rounds):
        for name, engine in engines.items():
            time.sleep(REST_SECONDS if threads > 1 else 0)
            engine()  # Wakes its threads and fills the caches.
            turn = [engine()]
            while sum(turn) < TURN_MS:
                turn.append(engine())
            times[name] += turn
    return times


def onnxruntime_engine(
    path: Path, image: np.ndarray, threads: int
) -> tuple[Engine, np.ndarray]:
    """At its best: all optimizations, a fixed shape, and outputs allocated once.

    Without VNNI, its int8 may saturate. Also returns the first output.
    """
    model = onnx_runtime.with_shape(path, image.shape)
    (port,) = model.graph.input
    session = onnx_runtime.session(model.SerializeToString(), threads, saturate=True)
    outputs = session.run(None, {port.name: image})
    binding = session.io_binding()
    binding.bind_cpu_input(port.name, image)
    for about, y in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_output(about.name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)

    def step() -> object:
        session.run_with_iobinding(binding)
        return image, outputs  # The binding holds only their addresses.

    return timed(step), outputs[0]


@contextmanager
def strider_engine(
    timer: Path, model: Path, inputs: Path, threads: int, fast: bool = False
) -> Iterator[tuple[Engine, np.ndarray]]:
    """Through //benchmarks:model. Also gives the first output."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "output.npy"
        command = [str(word) for word in (timer, model, inputs, output, threads)]
        command += ["fast"] if fast else []
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, 0, stdin=pipe, stdout=pipe, stderr=pipe
        ) as strider:

            def native() -> float:
                assert strider.stdin and strider.stdout and strider.stderr
                try:
                    strider.stdin.write(b"\n")
                    return float(strider.stdout.readline())
                except (BrokenPipeError, ValueError):
                    message = strider.stderr.read().decode(errors="replace").strip()
                    raise Failure(message or f"exit code {strider.wait()}") from None

            native()
            yield native, np.load(output)
