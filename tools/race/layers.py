"""Times the convolution workloads: //benchmarks:conv beside oneDNN."""

import csv
import dataclasses
import os
import subprocess
import tempfile
from pathlib import Path

from race.results import Row

# Each has a name for Strider, and one for oneDNN and OpenVINO.
CAPS = {"avx2": "AVX2", "avx512_vnni": "AVX512_CORE_BF16"}


@dataclasses.dataclass(frozen=True)
class Race:
    workload: str
    arithmetic: str
    batch: int | None = None  # With one, an add is fused in place. Otherwise a ReLU.
    seed: int | None = None

    @property
    def name(self) -> str:
        batch = f" + add, batch {self.batch}" if self.batch else ""
        return f"{self.workload}{batch}, {self.arithmetic}"

    def flags(self) -> list[str]:
        flags = ["--workload", self.workload]
        flags += (
            ["--dtype=int8"]
            if self.arithmetic == "int8"
            else [f"--precision={self.arithmetic}"]
        )
        if self.seed is not None:
            flags += [f"--seed={self.seed}"]
        if self.batch:
            return [*flags, f"--batch={self.batch}", "--post=add", "--in-place"]
        return [
            *flags,
            "--post=relu",
            *(["--batch=1"] if self.workload == "resnext101" else []),
        ]


def races(seeds: list[int]) -> list[Race]:
    both = ("float32", "int8")
    return [
        Race("resnext101", "float32", batch=1),
        Race("resnext101", "float32", batch=40),
        Race("resnext101", "fast", batch=1),
        Race("resnext101", "int8"),
        *(Race(name, each) for name in ("common", "awkward") for each in both),
        *(Race("random", each, seed=seed) for each in both for seed in seeds),
    ]


def cap(isa: str) -> None:
    """For this process and its children."""
    os.environ.update(STRIDER_ISA=isa, ONEDNN_MAX_CPU_ISA=CAPS[isa])


def run(conv: Path, race: Race, threads: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.csv"
        command = [str(conv), *race.flags(), f"--threads={threads}", f"--csv={results}"]
        command += ["--backend=native,onednn", "--benchmark_min_time=0.01"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        timed = list(csv.DictReader(results.read_text().splitlines()))
    peer_ms = {
        each["name"]: float(each["ms"]) for each in timed if each["backend"] == "onednn"
    }
    return [
        Row(
            race.name,
            threads,
            each["name"],
            {"native": float(each["ms"]), "onednn": peer_ms[each["name"]]},
            int(each["count"]),
            each["kernel"],
            float(each["peak_share"]),
        )
        for each in timed
        if each["backend"] == "native" and each["name"] != "total"
    ]
