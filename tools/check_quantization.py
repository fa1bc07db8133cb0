#!/usr/bin/env python3
"""Prints a table of how accurate `strider quantize` is, beside NNCF and ONNX Runtime.

    tools/check_quantization.py [--work DIR] [--only REGEX] [--targets NAME...]

Each quantizer calibrates on the same samples, and is judged on others. The peers' files
are computed as written, since their int8 kernels saturate on x86 without VNNI.
Strider's default has to reach these goals:

  ppocr_v4_rec        17 dB, within 1.5 points of float, and under 0.45 of its size
  ppocr_v4_det,
  resnet18, resnet50  By each measure, as good as every peer
  yolov8n             Scores as good as NNCF's

DIR keeps the samples, the float outputs and the peers' results, about 2 GB, so a second
run repeats only Strider's part. Needs the packages of check_networks.py,
openvino-requirements.txt and accuracy/requirements.txt.
"""

import argparse
import math
import re
import sys
from pathlib import Path

from accuracy.contest import Contest
from accuracy.tasks import (
    FLOAT,
    NNCF,
    NNCF_IN_ONNX,
    ONNX_RUNTIME,
    PEERS,
    SIZE,
    STRIDER,
    TASKS,
    Results,
    Task,
)
from networks.catalog import CACHE
from strider_command import TARGETS, Failure, Strider, argument_parser, positive

TIMEOUT_SECONDS = 1800


def column(target: str) -> str:
    return STRIDER if target == TARGETS[0] else f"`--target {target}`"


def results_of(task: Task, strider: Strider, args: argparse.Namespace) -> Results:
    contest = Contest(task, args.work.absolute() / task.network, args.cache)
    results = {
        FLOAT: contest.in_float(),
        NNCF: contest.by_nncf(),
        NNCF_IN_ONNX: contest.by_nncf_in_onnx(),
        ONNX_RUNTIME: contest.by_onnxruntime(),
    }
    for target in args.targets:
        results[column(target)] = contest.by_strider(strider, target, args.threads)
    return results


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_rows(task: Task, results: Results, columns: list[str]) -> None:
    for i, measure in enumerate(results[FLOAT]):
        figures = (results[name][measure] for name in columns)
        digits = 2 if measure == SIZE else 1
        cells = ("" if x == math.inf else f"{x:.{digits}f}" for x in figures)
        print_row("" if i else task.title, measure, *cells)


def misses(task: Task, results: Results) -> list[str]:
    return [
        f"{task.title}: {goal.measure} is {results[STRIDER][goal.measure]:.2f},"
        f" against {goal.bound:.2f} ({goal.source})"
        for goal in task.goals(results)
        if not goal.is_met(results[STRIDER])
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=CACHE.with_name("accuracy"), metavar="DIR")
    add("--only", type=re.compile, default="", metavar="REGEX", help="of the networks")
    add("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    add("--threads", type=positive, default=1, help="Strider's")
    add("--cache", type=Path, default=CACHE, metavar="DIR", help="of the networks")
    args = parser.parse_args()
    args.tasks = [task for task in TASKS if args.only.search(task.network)]
    if not args.tasks:
        parser.error(f"--only matches none of {', '.join(t.network for t in TASKS)}")
    if TARGETS[0] not in args.targets:
        parser.error(f"--targets must include {TARGETS[0]}, which the goals are for")
    return args


def main() -> None:
    args = parse_arguments()
    strider = Strider(args.strider, TIMEOUT_SECONDS)
    columns = [FLOAT, *map(column, args.targets), *PEERS]
    print_row("Network", "Measure", *columns)
    print("|---" * (2 + len(columns)) + "|")
    failures = []
    for task in args.tasks:
        try:
            results = results_of(task, strider, args)
        except Failure as failure:
            failures.append(f"{task.title}: {failure}")
            continue
        print_rows(task, results, columns)
        failures += misses(task, results)
    sys.exit("\n".join(f"FAILED {text}" for text in failures) or 0)


if __name__ == "__main__":
    main()
