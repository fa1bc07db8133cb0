"""Times the convolution workloads: //benchmarks:conv beside its peers, then PyTorch."""

import csv
import dataclasses
import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.ao.nn.intrinsic.quantized import ConvReLU2d

from race.results import Row

WORKLOADS = Path(__file__).parents[2] / "benchmarks" / "workloads"
PYTORCH_SECONDS = 0.05  # For each layer, and at least three calls.
AVX2_CAPS = {"STRIDER_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


@dataclasses.dataclass(frozen=True)
class Race:
    workload: str
    bits: int | None = None  # Of int8 activations; None for float.
    add: bool = False  # In place. Otherwise a ReLU is fused.
    batch: int | None = None

    @property
    def name(self) -> str:
        arithmetic = f"int8, {self.bits}-bit" if self.bits else "float"
        batch = f", batch {self.batch}" if self.batch else ""
        return f"{self.workload} {arithmetic}{batch}"

    def flags(self) -> list[str]:
        flags = ["--workload", self.workload]
        flags += ["--post", "add", "--in-place"] if self.add else ["--post", "relu"]
        if self.bits:
            flags += ["--dtype", "int8", "--act-bits", str(self.bits)]
        if self.batch:
            flags += ["--batch", str(self.batch)]
        return flags


RACES = (
    Race("resnext101", add=True, batch=1),
    Race("resnext101", add=True, batch=40),
    Race("regnet"),
    Race("common"),
    Race("tiny"),
    *(
        Race(name, bits)
        for name in ("stem", "resnext101", "common", "tiny")
        for bits in (7, 8)
    ),
)


def pytorch_step(race: Race, layer: dict[str, str]) -> Callable[[], object]:
    size = {key: int(value) for key, value in layer.items() if key != "name"}
    stride, padding, dilation = ((size[f"{key}h"], size[f"{key}w"]) for key in "spd")
    geometry = (
        size["c"],
        size["k"],
        (size["kh"], size["kw"]),
        stride,
        padding,
        dilation,
        size["groups"],
    )
    shape = (race.batch or size["n"], size["c"], size["h"], size["w"])
    values = torch.empty(shape, memory_format=torch.channels_last).uniform_()
    conv = torch.nn.Conv2d(*geometry).to(memory_format=torch.channels_last)
    if race.bits:
        quantized = ConvReLU2d(*geometry)
        weights = conv.weight.detach()
        scales = weights.abs().amax((1, 2, 3)) / 127
        zeros = torch.zeros_like(scales, dtype=torch.int64)
        quantized.set_weight_bias(
            torch.quantize_per_channel(weights, scales, zeros, 0, torch.qint8),
            conv.bias,
        )
        scale = 1 / (2**race.bits - 1)
        return functools.partial(
            quantized, torch.quantize_per_tensor(values, scale, 0, torch.quint8)
        )
    if race.add:
        residual = conv(values)
        return lambda: residual.add_(conv(values))
    return lambda: conv(values).relu_()


def median_ms(step: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < PYTORCH_SECONDS:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def run(conv: Path, race: Race, threads: int, capped: bool) -> list[Row]:
    """If `capped`, only Strider and oneDNN race, and both on AVX2."""
    backends = "native,onednn" if capped else "native,onednn,xnnpack"
    environment = os.environ | (AVX2_CAPS if capped else {})
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.csv"
        command = [str(conv), *race.flags(), "--threads", str(threads)]
        command += ["--backend", backends, "--csv", str(results)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        timed = list(csv.DictReader(results.read_text().splitlines()))

    rows = []
    for layer in csv.DictReader(
        (WORKLOADS / f"{race.workload}.csv").read_text().splitlines()
    ):
        by_backend = {
            each["backend"]: each for each in timed if each["name"] == layer["name"]
        }
        ms = {backend: float(each["ms"]) for backend, each in by_backend.items()}
        if threads == 1 and not capped:
            with torch.no_grad():
                ms["pytorch"] = median_ms(pytorch_step(race, layer))
        native = by_backend["native"]
        rows.append(
            Row(
                race.name,
                threads,
                layer["name"],
                ms,
                int(layer["count"]),
                native["kernel"],
                float(native["peak_share"]),
            )
        )
    return rows
