"""Calls the `strider` command, and tells a clean refusal from a crash."""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

TARGETS = ("strider", "onnxruntime")  # Of `strider quantize`; the default is first.


class Failure(Exception):
    """Strider gave no answer."""


class Refusal(Failure):
    """It said why, as documented: one line on standard error, and exit code 1."""


class Strider:
    def __init__(self, binary: Path, timeout_seconds: float) -> None:
        if not binary.is_file():
            sys.exit(f"{binary} is missing: build //cli:strider, or give --strider")
        self.binary = binary.absolute()
        self.timeout_seconds = timeout_seconds

    def call(self, *arguments: object) -> str:
        """Returns standard output, or raises a Failure."""
        try:
            result = subprocess.run(
                [str(word) for word in (self.binary, *arguments)],
                capture_output=True,
                text=True,
                errors="replace",
                timeout=self.timeout_seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"no answer in {self.timeout_seconds:g} s") from None
        if result.returncode == 0:
            return result.stdout
        lines = result.stderr.splitlines()
        if result.returncode == 1 and len(lines) == 1 and not result.stdout:
            raise Refusal(lines[0].removeprefix("strider: "))
        raise Failure(f"exit code {result.returncode}: {' | '.join(lines[:4])}")

    def run(
        self,
        model: Path,
        inputs: Sequence[np.ndarray],
        outputs: int,
        folder: Path,
        flags: Sequence[str] = ("--threads=1",),
    ) -> list[np.ndarray]:
        """Leaves in `folder` the arrays, and the command line as `command`."""
        sources = save_arrays(inputs, folder, "input")
        results = [folder / f"output{i}.npy" for i in range(outputs)]
        for result in results:
            result.unlink(missing_ok=True)
        arguments: list[object] = ["run", model, *flags]
        arguments += ["-i", *sources] if sources else []
        arguments += ["-o", *results]
        words = map(str, (self.binary, *arguments))
        (folder / "command").write_text(shlex.join(words) + "\n")
        self.call(*arguments)
        try:
            return [np.load(result) for result in results]
        except (OSError, ValueError, EOFError) as error:
            raise Failure(f"an output cannot be read: {error}") from None


def target_flags(target: str) -> list[str]:
    return [] if target == TARGETS[0] else ["--target", target]


def save_arrays(arrays: Sequence[np.ndarray], folder: Path, stem: str) -> list[Path]:
    paths = [folder / f"{stem}{i}.npy" for i in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, np.asarray(array, order="C"))
    return paths


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} must be at least 1")
    return int(text)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """One that has --strider."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--strider", type=Path, default=Path("bazel-bin/cli/strider"), metavar="BINARY"
    )
    return parser
