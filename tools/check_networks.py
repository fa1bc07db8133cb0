#!/usr/bin/env python3
"""Makes twenty reference networks, and checks Strider on them against ONNX Runtime.

    tools/check_networks.py [--only CHECK] [--keep DIR] [NAME...]
    tools/check_networks.py --race [--threads N] [NAME...]

  run       Each output is within 1e-4 of ONNX Runtime's in relative L2 error; a
            detector's boxes and scores are judged apart.
  profile   No row is unknown.
  quantize  At least 90% of the convolutions' MACs run on int8 kernels. The file passes
            onnx.checker, and the two runtimes differ on it by no more than twice what
            either differs from float.

--race times the float networks instead, through //benchmarks:model. Needs the packages
of outside-requirements.txt and, to make what the cache lacks, those listed in
networks/, and Hugging Face.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from networks.catalog import CACHE, NETWORKS, Files
from networks.checks import CHECKS, Trial
from race.turns import contenders, take_turns
from strider_command import Failure, Strider, argument_parser, positive

TIMEOUT_SECONDS = 900
WIDTH = max(map(len, NETWORKS)) + 2


def cached(name: str, args: argparse.Namespace) -> Files:
    files = Files(NETWORKS[name], args.cache.absolute() / name)
    if not files.stamp.exists():
        from networks.make import make  # PyTorch, which a full cache can do without.

        print(f"making {files.model}", file=sys.stderr, flush=True)
        make(files, args.threads)
    return files


def check(names: list[str], args: argparse.Namespace, work: Path) -> int:
    """Returns the number of failures."""
    strider, failures = Strider(args.strider, TIMEOUT_SECONDS), 0
    for name in names:
        trial = Trial(strider, cached(name, args), work / name, args.threads)
        trial.work.mkdir(parents=True, exist_ok=True)
        for kind in args.only or CHECKS:
            try:
                verdict, detail = "ok", CHECKS[kind](trial)
            except Failure as failure:
                verdict, detail = "FAILED", str(failure)
                failures += 1
            print(f"{name:<{WIDTH}}{kind:<10}{verdict:<8}{detail}", flush=True)
    return failures


def race(names: list[str], args: argparse.Namespace, work: Path) -> int:
    """Returns the number of networks that could not be timed."""
    print(f"{'':<{WIDTH}}Strider ms  ONNX Runtime ms  as fast  by best runs")
    ratios = []
    for name in names:
        files = cached(name, args)
        print(f"{name:<{WIDTH}}", end="", flush=True)
        paths = (args.timer.absolute(), files.model, files.input, work / "output.npy")
        try:
            with contenders(*paths, args.threads) as engines:
                times = take_turns(engines, args.threads, args.rounds)
        except Failure as failure:
            print(f"FAILED  {failure}")
            continue
        ours, theirs = map(statistics.median, times.values())
        our_best, their_best = map(min, times.values())
        ratios.append((theirs / ours, their_best / our_best))
        print(f"{ours:10.1f}{theirs:17.1f}{ratios[-1][0]:8.2f}x{ratios[-1][1]:13.2f}x")
    for label, reduce in (
        ("lowest", min),
        ("geometric mean", statistics.geometric_mean),
    ):
        if ratios:
            median, best = map(reduce, zip(*ratios, strict=True))
            print(f"{label:<{WIDTH + 27}}{median:8.2f}x{best:13.2f}x")
    return len(names) - len(ratios)


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default {', '.join(NETWORKS)}")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--only", choices=CHECKS, action="append", help="may be repeated")
    mode("--race", action="store_true")
    add("--timer", type=Path, default=Path("bazel-bin/benchmarks/model"))
    add("--rounds", type=positive, default=7, help="of the race")
    add("--threads", type=positive, default=1)
    add("--cache", type=Path, default=CACHE, metavar="DIR", help=f"by default {CACHE}")
    add("--keep", type=Path, metavar="DIR", help="for outputs, int8 files and commands")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in NETWORKS]:
        parser.error(f"no network {unknown[0]}; choose from {', '.join(NETWORKS)}")
    if args.race and not args.timer.is_file():
        parser.error(
            f"{args.timer} is missing: build //benchmarks:model, or give --timer"
        )
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.keep or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        failures = (race if args.race else check)(
            args.names or list(NETWORKS), args, work
        )
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
