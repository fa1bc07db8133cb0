"""Times whole networks at batch 1. The engines take short turns."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision
from export_torchvision import export_by_name

from race.results import MODELS, Row

NAMES = (
    "resnet18",
    "resnet50",
    "resnext50_32x4d",
    "densenet121",
    "mobilenet_v2",
    "efficientnet_b0",
)
ROUNDS = 7
TURN_MS = 100
# For the last engine's threads to stop spinning.
REST_SECONDS = 0.1
TOLERANCE = 1e-4

Engine = Callable[[], float]  # Runs once, and returns the milliseconds.


def timed(step: Callable[[], object]) -> Engine:
    def engine() -> float:
        start = time.perf_counter()
        step()
        return 1000 * (time.perf_counter() - start)

    return engine


def take_turns(engines: dict[str, Engine], threads: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(ROUNDS):
        for name, engine in engines.items():
            time.sleep(REST_SECONDS if threads > 1 else 0)
            engine()  # Wakes its threads and fills the caches.
            turn = [engine()]
            while sum(turn) < TURN_MS:
                turn.append(engine())
            times[name] += turn
    return {name: statistics.median(all_turns) for name, all_turns in times.items()}


def pytorch_engine(name: str, image: torch.Tensor) -> Engine:
    """Frozen, so that batch norms are folded, and channels-last."""
    model = (
        torchvision.models.get_model(name).eval().to(memory_format=torch.channels_last)
    )
    image = image.contiguous(memory_format=torch.channels_last)
    frozen = torch.jit.freeze(torch.jit.trace(model, image))
    return timed(lambda: frozen(image))


def run(binary: Path, folder: Path, name: str, threads: int) -> Row:
    path, inputs, outputs = (
        folder / f"{name}{end}" for end in (".onnx", ".in.npy", ".out.npy")
    )
    if not path.exists():
        export_by_name(name, path, "torchscript")
    image = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    np.save(inputs, image.numpy())

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feed = {"input": image.numpy()}

    command = [str(word) for word in (binary, path, inputs, outputs, threads)]
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as strider,
        torch.no_grad(),
    ):

        def native() -> float:
            assert strider.stdin and strider.stdout
            print(file=strider.stdin, flush=True)
            return float(strider.stdout.readline())

        native()
        expected = session.run(None, feed)[0]
        error = np.linalg.norm(np.load(outputs) - expected) / np.linalg.norm(expected)
        if not error <= TOLERANCE:
            raise SystemExit(f"{name} differs from ONNX Runtime by {error:.1e}")
        engines = {
            "native": native,
            "onnxruntime": timed(lambda: session.run(None, feed)),
        }
        if threads == 1:
            engines["pytorch"] = pytorch_engine(name, image)
        return Row(MODELS, threads, name, take_turns(engines, threads))
