"""Times PyTorch's observers and Strider's in turns, on the same values.

bazel build //benchmarks:observers
python tools/time_observers.py bazel-bin/benchmarks/observers --tag short
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from torch.ao.quantization import observer

SECONDS = 0.1  # For each contender in each round.
SEARCH = "CalculateQparams"


@functools.lru_cache(maxsize=1)
def uniform_values(shape: tuple[int, ...]) -> torch.Tensor:
    """The values that the benchmark draws from std::mt19937(1)."""
    bits = np.random.RandomState(1).randint(0, 2**32, shape, np.uint32) >> 8
    return torch.from_numpy(bits.astype(np.float32)) * 2**-24


def pytorch_step(case: str) -> Callable[[], object]:
    name, *dims, qscheme, _ = case.split("/")
    values = uniform_values(tuple(int(dim.split(":")[1]) for dim in dims))
    kind = getattr(observer, name.removesuffix(SEARCH))
    module = kind(qscheme=getattr(torch, qscheme))
    module(values)
    if name.endswith(SEARCH):
        return lambda: module.calculate_qparams()
    if name == "HistogramObserver":
        return lambda: module(values)
    return lambda: (module(values), module.calculate_qparams())


def time_pytorch(step: Callable[[], object]) -> float:
    """Microseconds for one call."""
    step()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        step()
        calls += 1
    return elapsed / calls * 1e6


def run(command: list[str], *flags: str) -> str:
    try:
        result = subprocess.run([*command, *flags], capture_output=True, text=True)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    if result.returncode != 0:
        sys.exit(result.stderr.strip())
    return result.stdout


def time_strider(command: list[str], case: str) -> float:
    """Microseconds for one call."""
    report = run(
        command,
        f"--benchmark_filter=^{case}$",
        f"--benchmark_min_time={SECONDS}",
        "--benchmark_format=json",
    )
    return float(json.loads(report)["benchmarks"][0]["real_time"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", help="the built //benchmarks:observers")
    parser.add_argument("--tag", choices=["short", "long", "all"], default="short")
    parser.add_argument("--filter", default=".", help="regular expression for cases")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.threads < 1 or args.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)

    command = [args.benchmark, f"--tag={args.tag}", f"--threads={args.threads}"]
    listed = run(command, "--benchmark_list_tests", f"--benchmark_filter={args.filter}")
    cases = [case for case in listed.split() if not case.startswith("ReadBandwidth")]
    width = max(map(len, cases), default=0)
    print(f"PyTorch {torch.__version__}, threads: {args.threads}, medians in us")
    print(f"{'case':{width}} {'PyTorch':>10} {'Strider':>10} {'ratio':>7}")
    for case in cases:
        step = pytorch_step(case)
        rounds = [
            (time_pytorch(step), time_strider(command, case))
            for _ in range(args.rounds)
        ]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"{case:{width}} {theirs:10.1f} {ours:10.1f} {theirs / ours:7.1f}")


if __name__ == "__main__":
    main()
