#!/usr/bin/env python3
"""Quantizes small random graphs for each target, and tries the files in other runtimes.

    tools/check_quantized_graphs.py [--seed N] [--count N] [--only INDEX...]

Each file passes onnx.checker and loads in OpenVINO. In ONNX Runtime with its default
optimizations, and in Strider, each layer is within one step of what ONNX Runtime gives
from the same integers with them off. On x86 without VNNI, ONNX Runtime is told not to
saturate on the files of the default target.

A graph is replaced by another if it has nothing to quantize, or if a peer fails on its
float original as well. Each failure gets a folder, with the models, the arrays and the
commands. Needs the packages of outside-requirements.txt and openvino-requirements.txt.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
from quantized_graphs.generate import draw
from quantized_graphs.trial import Trial
from strider_command import Strider, argument_parser, positive

TIMEOUT_SECONDS = 60
MAX_DRAWS = 2  # For each graph that is asked for.
MAX_DETAIL = 400


def keep(trial: Trial, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(trial.folder, folder)
    for path in folder.glob("*.command"):
        path.write_text(path.read_text().replace(str(trial.folder), str(folder)))
    for path in folder.glob("*.onnx"):
        text = onnx.printer.to_text(onnx.load(path))
        path.with_suffix(".txt").write_text(text)


def try_graph(strider: Strider, args: argparse.Namespace, index: int) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(strider, draw(args.seed, index), Path(scratch))
        trial.run()
        folder = args.failures.absolute() / f"{args.seed}-{index}"
        if trial.faults or args.only:
            keep(trial, folder)
    for fault in trial.faults:
        where = f"{os.path.relpath(folder)}/for-{fault.target}.onnx"
        print(f"{where}: {fault.judge}: {fault.detail[:MAX_DETAIL]}", flush=True)
    return trial


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--count", type=positive, default=1000, help="of graphs judged in full")
    add("--only", type=int, nargs="+", metavar="INDEX", help="keeps their files")
    add("--failures", type=Path, default=Path("logs/quantized_graphs"), metavar="DIR")
    args = parser.parse_args()
    if min([args.seed, *(args.only or ())]) < 0:
        parser.error("--seed and --only must not be negative")
    return args


def main() -> None:
    args = parse_arguments()
    strider = Strider(args.strider, TIMEOUT_SECONDS)
    right = failed = 0
    skipped: Counter[str] = Counter()
    for index in args.only or range(MAX_DRAWS * args.count):
        trial = try_graph(strider, args, index)
        skipped.update(trial.skipped)
        failed += bool(trial.faults)
        right += not (trial.faults or trial.skipped)
        if right + failed == args.count:
            break
    for reason, count in sorted(skipped.items()):
        print(f"{count} skipped: {reason}")
    print(f"seed {args.seed}: {right} graphs right, {failed} failed")
    if not args.only and right + failed < args.count:
        sys.exit(f"too many were skipped to judge {args.count}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
