#!/usr/bin/env python3
"""Compares `strider quantize` with ONNX Runtime on pretrained models.

    tools/check_quantization.py --work DIR [--only CHECK] [NAME...]

Both are calibrated on the same crops of photographs that scikit-image ships.

  layers    Strider's file passes onnx.checker. In it and in ONNX Runtime's file, each
            layer, given the same integers, is within one step of ONNX Runtime's result
            with its graph optimizations off.
  accuracy  On crops of other photographs, the logits' signal-to-noise ratio and top-1
            agreement with float are within 0.5 dB and 1 point of ONNX Runtime's best.
  timing    At batch 1, int8 is at least 1.3 times as fast as Strider's float, and as
            fast as ONNX Runtime's int8.

DIR keeps the models, which timm loads from Hugging Face, the crops and ONNX Runtime's
results: about 1 GB. Needs torch, timm, onnx, onnxruntime and scikit-image.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import quantization_peer as peer

MODELS = ("resnet18.a1_in1k", "resnet50.a1_in1k")
CHECKS = ("layers", "accuracy", "timing")


@dataclass
class Contest:
    args: argparse.Namespace
    original: Path
    ours: Path
    theirs: Path

    def strider(self, *arguments: object) -> str:
        command = [str(word) for word in (self.args.strider.absolute(), *arguments)]
        command += ["--threads", str(self.args.threads)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(result.stderr.strip())
        return result.stdout

    def run(
        self, model: Path, inputs: list[np.ndarray], outputs: int
    ) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            sources = [Path(folder, f"x{i}.npy") for i in range(len(inputs))]
            results = [Path(folder, f"y{i}.npy") for i in range(outputs)]
            for source, array in zip(sources, inputs, strict=True):
                np.save(source, array)
            self.strider("run", model, "--input", *sources, "--output", *results)
            return [np.load(result) for result in results]


def verdict(passed: bool, text: str) -> bool:
    print(f"  {'ok' if passed else 'FAILED':<8}{text}", flush=True)
    return passed


def worst_step(contest: Contest, path: Path, images: np.ndarray) -> tuple[int, float]:
    """The number of layers' outputs, and their largest difference in steps."""
    model = onnx.load(path)
    graph = model.graph
    cuts = [node.output[0] for node in graph.node if node.op_type == "QuantizeLinear"]
    for name in cuts:
        graph.output.append(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.UINT8, None)
        )
    reference = peer.session(model.SerializeToString(), optimize=False)
    expected = reference.run(None, {"image": images})

    # Every layer now reads ONNX Runtime's integers, so that no error accumulates.
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in cuts:
            node.input[0] += ".given"
    for name in cuts:
        graph.input.append(
            onnx.helper.make_tensor_value_info(
                f"{name}.given", onnx.TensorProto.UINT8, None
            )
        )
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, Path(folder, "cut.onnx"))
        inputs = [images, *expected[1:]]
        actual = contest.run(Path(folder, "cut.onnx"), inputs, len(expected))
    errors = [
        float(np.abs(got.astype(np.float32) - want).max())
        for got, want in zip(actual, expected, strict=True)
    ]
    errors[0] /= float(np.ptp(expected[0])) / 255  # The logits are floats.
    return len(errors), max(errors)


def check_layers(contest: Contest) -> bool:
    onnx.checker.check_model(contest.ours, full_check=True)
    passed = verdict(True, "onnx.checker accepts Strider's file")
    images = np.load(peer.judged_crops(contest.args.work, 0))[:4]
    for whose, path in (("Strider", contest.ours), ("ONNX Runtime", contest.theirs)):
        count, worst = worst_step(contest, path, images)
        text = f"{whose}'s file: {count} tensors differ by at most {worst:g} step"
        passed &= verdict(worst <= 1, text)
    return passed


def check_accuracy(contest: Contest) -> bool:
    work, chunks = contest.args.work, range(contest.args.crops // peer.CHUNK)

    def peer_logits(model: Path, optimize: bool) -> np.ndarray:
        return np.concatenate([peer.logits(work, model, optimize, i) for i in chunks])

    exact = peer_logits(contest.original, optimize=True).astype(np.float64)

    def judge(label: str, logits: np.ndarray) -> tuple[float, float]:
        sqnr = 10 * np.log10(np.sum(exact**2) / np.sum((exact - logits) ** 2))
        agreement = 100 * np.mean(exact.argmax(1) == logits.argmax(1))
        print(f"          {label:<26}{sqnr:6.2f} dB, top-1 {agreement:5.1f}%")
        return float(sqnr), float(agreement)

    # Its optimized kernels saturate on x86 without VNNI, so these two can differ.
    theirs = [
        judge("ONNX Runtime, as written", peer_logits(contest.theirs, optimize=False)),
        judge("ONNX Runtime, optimized", peer_logits(contest.theirs, optimize=True)),
    ]
    batches = (np.load(peer.judged_crops(work, i)) for i in chunks)
    logits = [contest.run(contest.ours, [batch], 1)[0] for batch in batches]
    sqnr, agreement = judge("Strider", np.concatenate(logits))
    decibels = sqnr - max(result[0] for result in theirs)
    points = agreement - max(result[1] for result in theirs)
    return verdict(
        decibels >= -0.5 and points >= -1,
        f"{decibels:+.2f} dB and {points:+.1f} points on {len(exact)} crops",
    )


def check_timing(contest: Contest) -> bool:
    warmup, runs = 2, 7
    # `strider profile` makes its own input, of this distribution.
    image = np.random.default_rng(0).uniform(-1, 1, (1, 3, peer.SIDE, peer.SIDE))
    feed = {"image": image.astype(np.float32)}
    session = peer.session(contest.theirs, optimize=True, threads=contest.args.threads)

    def time_peer() -> float:
        seconds = []
        for _ in range(warmup + runs):
            start = time.perf_counter()
            session.run(None, feed)
            seconds.append(time.perf_counter() - start)
        time.sleep(0.2)  # Its threads spin for a while.
        return 1000 * statistics.median(seconds[warmup:])

    def time_strider(model: Path) -> float:
        flags = ("--warmup", warmup, "--runs", runs, "--patience", 0, "--format=json")
        report = json.loads(contest.strider("profile", model, "-t", *flags))
        return float(report["models"][0]["total"]["lat"])

    models = (contest.original, contest.ours, contest.theirs)
    rounds = range(contest.args.rounds)
    times = [(*map(time_strider, models), time_peer()) for _ in rounds]
    # Other work on the machine only ever slows a round, and may last through several.
    float_ms, int8_ms, their_file_ms, peer_ms = np.min(times, axis=0)
    print(f"          Strider: float {float_ms:.1f} ms, int8 {int8_ms:.1f} ms,", end="")
    print(f" ONNX Runtime's file {their_file_ms:.1f} ms")
    print(f"          ONNX Runtime: int8 {peer_ms:.1f} ms")
    gain, lead = float_ms / int8_ms, peer_ms / int8_ms
    return verdict(gain >= 1.3, f"{gain:.2f}x Strider's float") & verdict(
        lead >= 1, f"{lead:.2f}x ONNX Runtime's int8"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default {' and '.join(MODELS)}")
    add("--strider", type=Path, default=Path("bazel-bin/cli/strider"))
    add("--work", type=Path, required=True, metavar="DIR")
    add("--only", choices=CHECKS, action="append", help="may be repeated")
    add("--crops", type=int, default=1000, help=f"a multiple of {peer.CHUNK}")
    add("--rounds", type=int, default=5, help="of timing; the best of each counts")
    add("--threads", type=int, default=1)
    add("--reduce-range", action="store_true", help="7-bit weights on both sides")
    add("--observer", help="Strider's, if not its default")
    add("--peer-method", choices=("MinMax", "Percentile", "Entropy"), default="MinMax")
    args = parser.parse_args()
    if args.crops < 1 or args.crops % peer.CHUNK != 0:
        parser.error(f"--crops must be a positive multiple of {peer.CHUNK}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not args.strider.is_file():
        sys.exit(f"{args.strider} is missing: build //cli:strider, or give --strider")
    return args


def main() -> None:
    args = parse_arguments()
    checks = {
        "layers": check_layers,
        "accuracy": check_accuracy,
        "timing": check_timing,
    }
    flags = ["--observer", args.observer] if args.observer else []
    flags += ["--reduce-range"] if args.reduce_range else []
    failures = 0
    for name in args.names or MODELS:
        print(name, flush=True)
        contest = Contest(
            args,
            peer.exported(args.work, name),
            args.work / f"{name}.strider{''.join(flags)}.onnx",
            peer.quantized(args.work, name, args.peer_method, args.reduce_range),
        )
        # Timing alone makes do with an earlier run's file.
        if args.only != ["timing"] or not contest.ours.exists():
            data = ("--data", peer.calibration_crops(args.work), "--eval-samples", 1)
            quantize = ("quantize", contest.original, "-o", contest.ours)
            contest.strider(*quantize, *data, "--runs", 0, *flags)
        failures += sum(not checks[check](contest) for check in args.only or CHECKS)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
