#!/usr/bin/env python3
"""Tests `strider compare` on real profiles of this machine.

Unchanged runs must pass. A slowdown of 20%, of a whole model or of one layer,
must be caught. For a small network that is real work: a sixth image, or a fifth
more filters. For each MODEL it is a second profile with its times multiplied.

    ./bazelw build //cli:strider && tools/check_compare.py [MODEL...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tiny_onnx import Graph

ROOT = Path(__file__).resolve().parent.parent
TIMES = ("lat", "lat_min", "lat_q1", "lat_q3")
SIGNIFICANT_PERCENT = 3

# A kind of trial, its old and new profile in each round, and for each round the
# row that must be found slower, or None if the pair must pass.
Trial = tuple[str, list[Path], list[Path], list[str | None]]


def network(batch: int, side_filters: int) -> bytes:
    graph = Graph([batch, 32, 40, 40])
    x = graph.conv("stem", "x", [64, 32, 3, 3])
    side = graph.conv("side", x, [side_filters, 64, 1, 1])
    for block in range(3):
        x = graph.conv(f"expand{block}", x, [192, 64, 1, 1])
        x = graph.layer(f"relu{block}", "Relu", x)
        x = graph.conv(f"reduce{block}", x, [64, 192, 1, 1])
        x = graph.conv(f"spatial{block}", x, [64, 64, 3, 3])
    return graph.encode(x, side)


def slowed(path: Path, turn: int | None) -> tuple[Path, str]:
    """All of the model, or of its significant layers the one whose turn it is."""
    report = json.loads(path.read_text())
    total, layers = (report["models"][0][key] for key in ("total", "layers"))
    if turn is not None:
        layers = [row for row in layers if row["lat[%]"] >= SIGNIFICANT_PERCENT]
        layers = [layers[turn * 7 % len(layers)]]
    for key in TIMES:
        total[key] += 0.2 * (total if turn is None else layers[0])[key]
        for row in layers:
            row[key] *= 1.2
    result = path.with_suffix(".whole" if turn is None else ".layer")
    result.write_text(json.dumps(report))
    return result, "(whole model)" if turn is None else layers[0]["name"]


def trials(
    take: Callable[[dict[str, str]], list[list[Path]]], models: list[str], folder: Path
) -> Iterator[Trial]:
    variants = {"old": (5, 160), "same": (5, 160), "whole": (6, 160), "layer": (5, 192)}
    for name, sizes in variants.items():
        (folder / f"{name}.onnx").write_bytes(network(*sizes))
    old, same, whole, layer = take({v: str(folder / f"{v}.onnx") for v in variants})
    rounds = len(old)
    yield "network: unchanged passes", old, same, [None] * rounds
    yield "network: whole model caught", old, whole, ["(whole model)"] * rounds
    yield "network: one layer caught", old, layer, ["side"] * rounds
    for model in models:
        old, same = take({f"{Path(model).stem}_{v}": model for v in ("old", "same")})
        yield f"{model}: unchanged passes", old, same, [None] * rounds
        for kind, each in (("whole model", False), ("one layer", True)):
            new = [slowed(path, i if each else None) for i, path in enumerate(same)]
            paths, rows = zip(*new, strict=True)
            yield f"{model}: {kind} caught", old, list(paths), list(rows)


def is_right(strider: Path, old: Path, new: Path, slower: str | None) -> bool:
    result = subprocess.run(
        [strider, "compare", old, new], stdout=subprocess.PIPE, text=True
    )
    if slower is None:
        return result.returncode == 0
    found = (line for line in result.stdout.splitlines() if " SLOWER" in line)
    return result.returncode == 1 and any(x.startswith(f"{slower}  ") for x in found)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("models", nargs="*", default=["resnet18"], metavar="MODEL")
    add("--strider", type=Path, default=ROOT / "bazel-bin/cli/strider")
    add("--threads", default="1")
    add("--rounds", type=int, default=10)
    add("--keep", type=Path, help="a folder for the profiles; those in it are reused")
    flags = parser.parse_args()
    if flags.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not flags.strider.is_file():
        sys.exit(f"{flags.strider} is missing: build //cli:strider, or give --strider")
    flags.strider = flags.strider.absolute()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)

        def take(models: dict[str, str]) -> list[list[Path]]:
            rounds = range(flags.rounds)
            paths = [[folder / f"{name}{i}.json" for i in rounds] for name in models]
            for i in rounds:
                for model, series in zip(models.values(), paths, strict=True):
                    if not series[i].exists():
                        command = ["profile", model, "-t", "-o", series[i]]
                        command += ["--threads", flags.threads]
                        subprocess.run([flags.strider, *command], check=True)
            return paths

        for title, olds, news, rows in trials(take, flags.models, folder):
            right = [
                [
                    is_right(flags.strider, old, *new)
                    for new in zip(news, rows, strict=True)
                ]
                for old in olds
            ]
            paired = sum(right[i][i] for i in range(flags.rounds))
            failures += flags.rounds - paired
            print(
                f"{title} in {paired} of {flags.rounds} pairs, and in",
                f"{sum(map(sum, right))} of {flags.rounds**2} across rounds",
                flush=True,
            )
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
