#!/usr/bin/env python3
"""Races layers against oneDNN, and networks against ONNX Runtime, OpenVINO and ncnn.

    tools/race_peers.py --chart docs/speed.svg

Builds the programs, then prints the tables of docs/performance.md. Leave the machine
idle. Needs the packages of outside-requirements.txt, openvino-requirements.txt and
race/requirements.txt and, to make the networks that the cache lacks, what
check_networks.py does.
"""

import argparse
import dataclasses
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from networks.catalog import cached
from race import layers, report
from race.results import ARITHMETICS, EXTRA_NETWORKS, NETWORKS, Row
from strider_command import Failure, positive

ROOT = Path(__file__).parents[1]
BINARIES = ROOT / "bazel-bin"
TARGETS = ("//benchmarks:conv", "//benchmarks:model", "//cli:strider")


def seeds_of_commit() -> list[int]:
    """So that nobody chooses them."""
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True)
    return [int(commit[i : i + 4], 16) for i in (0, 4, 8)]


def measure(args: argparse.Namespace) -> Iterator[Row]:
    from race import models  # Its peers read the cap as they load.

    def wanted(work: str, threads: int) -> bool:
        if matches := bool(re.search(args.only, work)):
            print(f"{work}, {report.threads_label(threads)}", file=sys.stderr)
        return matches

    for threads in args.threads:
        for race in layers.races(args.seeds or seeds_of_commit()):
            if wanted(race.name, threads):
                yield from layers.run(BINARIES / "benchmarks" / "conv", race, threads)
        for arithmetic in ARITHMETICS:
            for name in NETWORKS | (EXTRA_NETWORKS if arithmetic == "fast" else {}):
                if wanted(f"networks, {arithmetic}, {name}", threads):
                    folder = args.work_dir.absolute() / name
                    yield models.run(
                        BINARIES, cached(name), folder, arithmetic, threads, args.rounds
                    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--threads", type=positive, nargs="+", default=[1, 2])
    add("--only", default="", metavar="REGEX", help="such as 'common|networks, int8'")
    add(
        "--seeds",
        type=int,
        nargs="+",
        help="of the random layers; by default the commit's",
    )
    add("--rounds", type=positive, default=7, help="of the networks' turns")
    add("--isa", choices=layers.CAPS, help="cap Strider, oneDNN and OpenVINO to this")
    add("--avx2", dest="isa", action="store_const", const="avx2", help="--isa avx2")
    add("--chart", type=Path, help="an .svg or .png file to draw")
    add(
        "--work-dir",
        type=Path,
        default=ROOT / "logs" / "race",
        help="for the converted networks and rows.json",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [ROOT / "bazelw", "build", "--config=onednn", *TARGETS], check=True, cwd=ROOT
    )
    if args.isa:
        layers.cap(args.isa)
    rows: list[Row] = []
    try:
        for row in measure(args):
            rows.append(row)
            (args.work_dir / "rows.json").write_text(
                json.dumps([dataclasses.asdict(each) for each in rows], indent=1)
            )
    except Failure as failure:
        sys.exit(str(failure))
    if not rows:
        sys.exit(f"--only '{args.only}' matches no work")
    tables = [
        report.summaries(rows, args.threads),
        *(report.networks(rows, each) for each in args.threads),
        report.errors(rows, args.threads[0]),
        report.losses(rows),
    ]
    print(*(table for table in tables if table.count("\n") > 1), sep="\n\n")
    if args.chart:
        report.draw(rows, args.threads[0], args.chart)


if __name__ == "__main__":
    main()
