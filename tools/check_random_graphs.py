#!/usr/bin/env python3
"""Compares Strider with ONNX Runtime on small random graphs, fused and unfused.

    tools/check_random_graphs.py [--seed N] [--count N] [--operators NAME...]

Where ONNX Runtime and onnx's reference evaluator differ, and known_faults.py does not
say which errs, Strider may side with either; --strict holds it to the reference. A
refusal is a failure. Each failure gets a folder, with the graph up to the first node
that fails (model.onnx and model.txt), the arrays, and the `command` that repeats it.
Needs the packages of outside-requirements.txt.
"""

import argparse
import os
import sys
import textwrap
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from random_graphs.generate import draw
from random_graphs.judge import Fault, Judge
from random_graphs.recipes import RECIPES
from strider_command import Strider, argument_parser, positive

TIMEOUT_SECONDS = 60
OPERATORS = {name.rpartition(".")[2]: name for name in RECIPES}


@dataclass(frozen=True)
class Result:
    operators: list[str]  # Of each node.
    disputed: list[str]  # Of those on which the two references differ.
    fault: Fault | None


def try_graph(judge: Judge, args: argparse.Namespace, index: int) -> Result:
    drawn = draw(args.seed, index, [OPERATORS[name] for name in sorted(args.operators)])
    nodes, values = drawn.graph.nodes, drawn.graph.values
    return Result(
        [node.op_type for node in nodes],
        [
            n.op_type
            for n in nodes
            if any(values[y].dissent is not None for y in n.output if y)
        ],
        judge.fault(drawn, args.failures.absolute() / f"{args.seed}-{index}"),
    )


def print_counts(title: str, counts: Counter[str]) -> None:
    words = " ".join(f"{name}:{count}" for name, count in sorted(counts.items()))
    print(textwrap.fill(f"{title}: {words or 'none'}", 100, subsequent_indent="  "))


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--count", type=positive, default=1000)
    add("--first", type=int, default=0, help="the index of the first graph")
    add(
        "--operators",
        nargs="+",
        default=list(OPERATORS),
        metavar="NAME",
        help="draw these and what feeds them; QDQ is a layer between DQ and Q",
    )
    add("--fused-only", action="store_true")
    add("--strict", action="store_true")
    add("--failures", type=Path, default=Path("logs/random_graphs"), metavar="DIR")
    add("--examples", type=positive, default=3, help="failures shown for each operator")
    add("-j", "--jobs", type=positive, default=os.cpu_count())
    args = parser.parse_args()
    if args.seed < 0 or args.first < 0:
        parser.error("--seed and --first must not be negative")
    if unknown := [name for name in args.operators if name not in OPERATORS]:
        parser.error(
            f"no operator {unknown[0]}; choose from {' '.join(sorted(OPERATORS))}"
        )
    return args


def main() -> None:
    args = parse_arguments()
    modes = [("--prepack",)] + ([] if args.fused_only else [("--no-fuse",)])
    judge = Judge(Strider(args.strider, TIMEOUT_SECONDS), modes, args.strict)
    with ProcessPoolExecutor(args.jobs) as pool:
        indices = range(args.first, args.first + args.count)
        results = list(pool.map(partial(try_graph, judge, args), indices))

    print_counts("Nodes drawn", Counter(op for r in results for op in r.operators))
    disputed = Counter(op for result in results for op in result.disputed)
    print_counts("ONNX Runtime and the reference differ on", disputed)
    groups = defaultdict(list)
    for fault in filter(None, (result.fault for result in results)):
        groups[fault.culprit].append(fault)
    for culprit, faults in sorted(groups.items()):
        print(f"\n{culprit}: {len(faults)} failed")
        # Wrong answers matter more than refusals.
        for fault in sorted(faults, key=lambda f: "refused" in f.detail)[
            : args.examples
        ]:
            print(f"  {os.path.relpath(fault.folder)}: {fault.detail}")
    failures = sum(map(len, groups.values()))
    print(
        f"\nseed {args.seed}: {args.count - failures} graphs right, {failures} failed"
    )
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
