#!/usr/bin/env python3
"""Races Strider against oneDNN, XNNPACK, ONNX Runtime and PyTorch.

    tools/race_peers.py --chart docs/speed.svg

Builds the benchmarks, then prints the table of docs/performance.md and every
layer that loses. Leave the machine idle. Needs torch, torchvision, onnx,
onnxruntime and matplotlib.
"""

import argparse
import dataclasses
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from race import layers, models, report
from race.results import MODELS, Row
from strider_command import Failure

ROOT = Path(__file__).parents[1]
BINARIES = ROOT / "bazel-bin" / "benchmarks"


def measure(only: str, threads: list[int], capped: bool, folder: Path) -> Iterator[Row]:
    build = [
        "build",
        "--config=onednn",
        "--config=xnnpack",
        "//benchmarks:conv",
        "//benchmarks:model",
    ]
    subprocess.run([ROOT / "bazelw", *build], check=True, cwd=ROOT)
    # PyTorch races only alone: a scheduler may leave its OpenMP threads spinning on
    # one CPU, which makes it ten times slower than it is.
    torch.set_num_threads(1)
    for each in threads:
        for race in layers.RACES:
            if re.search(only, race.name):
                print(f"{race.name}, {report.threads_label(each)}", file=sys.stderr)
                yield from layers.run(BINARIES / "conv", race, each, capped)
        for name in models.NAMES if re.search(only, MODELS) and not capped else ():
            print(f"{name}, {report.threads_label(each)}", file=sys.stderr)
            yield models.run(BINARIES / "model", folder, name, each)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="such as 'common|models'"
    )
    parser.add_argument(
        "--avx2",
        action="store_true",
        help="race only oneDNN, with both sides capped to AVX2",
    )
    parser.add_argument("--chart", type=Path, help="an .svg or .png file to draw")
    parser.add_argument(
        "--work-dir",
        type=Path,
        default=ROOT / "logs" / "race",
        help="for the models and rows.json",
    )
    args = parser.parse_args()

    args.work_dir.mkdir(parents=True, exist_ok=True)
    try:
        rows = list(measure(args.only, args.threads, args.avx2, args.work_dir))
    except Failure as failure:
        sys.exit(str(failure))
    if not rows:
        sys.exit(f"--only '{args.only}' matches no work")
    (args.work_dir / "rows.json").write_text(
        json.dumps([dataclasses.asdict(row) for row in rows], indent=1)
    )
    print(
        report.table(rows, args.threads), report.losses(rows, args.threads), sep="\n\n"
    )
    if args.chart:
        report.draw(rows, args.threads, args.chart)


if __name__ == "__main__":
    main()
