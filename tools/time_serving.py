#!/usr/bin/env python3
"""Times what docs/serving.md quotes: starting, two callers, and a call from Python.

    ./bazelw build //cli:strider && ./bazelw run //python -- tools/time_serving.py

It wants an idle machine, GNU time (the Debian package `time`), and the networks that
`.ci/full networks` leaves behind.
"""

import concurrent.futures
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Sequence

import numpy as np
import onnx
from networks.catalog import cached
from strider_command import argument_parser

import strider

ROUNDS = 9

# Each prints the processor time from after its imports.
START = """
import sys, time, numpy, {module}
x, start = numpy.load(sys.argv[2]), time.process_time()
session = {session}
session.run(None, {{session.get_inputs()[0].name: x}})
print(time.process_time() - start)
"""
PEER = """(o := onnxruntime.SessionOptions(), setattr(o, "intra_op_num_threads", 1),
    onnxruntime.InferenceSession(sys.argv[1], o))[2]"""


def cost(command: Sequence[object]) -> tuple[float, float]:
    """Milliseconds of processor time, and the peak of resident MiB."""
    timed = ["/usr/bin/time", "--format=%U %S %M", *map(str, command)]
    result = subprocess.run(timed, capture_output=True, text=True, check=True)
    user, system, kilobytes = map(float, result.stderr.split()[-3:])
    return 1000 * float(result.stdout or user + system), kilobytes / 1024


def time_starting(binary: object) -> None:
    files = cached("resnet50")

    def python(module: str, session: str) -> list[object]:
        script = START.format(module=module, session=session)
        return [sys.executable, "-c", script, files.model, files.input]

    ours = "strider.Session(sys.argv[1], threads=1, prepack={})"
    run = ["run", files.model, "-i", files.input, "-o", os.devnull, "--threads=1"]
    commands = {
        "ONNX Runtime": python("onnxruntime", PEER),
        "strider run": [binary, *run],
        "Session, prepack=False": python("strider", ours.format(False)),
        "Session": python("strider", ours.format(True)),
    }
    rounds = [[cost(command) for command in commands.values()] for _ in range(ROUNDS)]
    medians = np.median(rounds, axis=0)
    for name, (ms, mebibytes) in zip(commands, medians, strict=True):
        print(f"{name:24}{ms:5.0f} ms, {ms / medians[0, 0]:.2f}x, {mebibytes:4.0f} MiB")


def time_callers(name: str, runs: int) -> None:
    files = cached(name)
    session = strider.Session(files.model, threads=1)
    feed = {session.get_inputs()[0].name: np.load(files.input)}

    def seconds(callers: int) -> float:
        start = time.perf_counter()
        with concurrent.futures.ThreadPoolExecutor(callers) as pool:
            list(pool.map(lambda _: session.run(None, feed), range(runs)))
        return time.perf_counter() - start

    seconds(2)
    ratio = statistics.median(seconds(1) / seconds(2) for _ in range(ROUNDS))
    print(f"two callers of {name}: {ratio:.2f}x the throughput of one")


def time_a_call() -> None:
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 18]>'
        "relu (float[1, 3, 2, 2] x) => (float[1, 3, 2, 2] y) { y = Relu(x) }"
    )
    session = strider.Session(model.SerializeToString(), threads=1)
    feed = {"x": np.ones((1, 3, 2, 2), np.float32)}
    times = timeit.repeat(lambda: session.run(None, feed), number=10_000, repeat=ROUNDS)
    print(f"a whole run of one small layer: {100 * statistics.median(times):.1f} µs")


if __name__ == "__main__":
    time_starting(argument_parser(__doc__).parse_args().strider)
    time_callers("resnet50", 16)
    time_callers("ppocr_v4_rec", 40)
    time_a_call()
