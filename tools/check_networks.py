#!/usr/bin/env python3
"""Makes twenty reference networks, and checks Strider on them against ONNX Runtime.

    tools/check_networks.py [--only CHECK] [--keep DIR] [NAME...]

  run       Each output is within 1e-4 of ONNX Runtime's in relative L2 error, with
            and without --prepack; a detector's boxes and scores are judged apart.
  profile   No row is unknown.
  quantize  At least 90% of the convolutions' MACs run on int8 kernels. The file passes
            onnx.checker, and the two runtimes differ on it by no more than twice what
            either differs from float.

Needs the packages of outside-requirements.txt and, to make what the cache lacks, those
listed in networks/, and Hugging Face.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from networks.catalog import CACHE, NETWORKS, cached
from networks.checks import CHECKS, Trial
from strider_command import Failure, Strider, argument_parser, positive

TIMEOUT_SECONDS = 900
WIDTH = max(map(len, NETWORKS)) + 2


def check(names: list[str], args: argparse.Namespace, work: Path) -> int:
    """Returns the number of failures."""
    strider, failures = Strider(args.strider, TIMEOUT_SECONDS), 0
    for name in names:
        trial = Trial(
            strider, cached(name, args.cache, args.threads), work / name, args.threads
        )
        trial.work.mkdir(parents=True, exist_ok=True)
        for kind in args.only or CHECKS:
            try:
                verdict, detail = "ok", CHECKS[kind](trial)
            except Failure as failure:
                verdict, detail = "FAILED", str(failure)
                failures += 1
            print(f"{name:<{WIDTH}}{kind:<10}{verdict:<8}{detail}", flush=True)
    return failures


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default {', '.join(NETWORKS)}")
    add("--only", choices=CHECKS, action="append", help="may be repeated")
    add("--threads", type=positive, default=1)
    add("--cache", type=Path, default=CACHE, metavar="DIR", help=f"by default {CACHE}")
    add("--keep", type=Path, metavar="DIR", help="for outputs, int8 files and commands")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in NETWORKS]:
        parser.error(f"no network {unknown[0]}; choose from {', '.join(NETWORKS)}")
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.keep or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        failures = check(args.names or list(NETWORKS), args, work)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
