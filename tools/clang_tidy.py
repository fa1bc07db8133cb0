#!/usr/bin/env python3
"""Runs clang-tidy on the compilations of the given files. tools/lint calls it."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import ROOT, Command, compile_commands

# Tried in turn for the sources that the default build leaves out.
_BACKEND_CONFIGS = ["cuda", "onednn", "xnnpack"]

_FINDING = re.compile(r"^(?=\S.*\b(?:error|warning): )", re.MULTILINE)
_HEADER_LINK = re.compile(r"\S*/_virtual_includes/[^/]+/strider/")


def _is_redundant(command: Command) -> bool:
    """AVX2 and the portable set show a whole kernel; the probe, each vector layer."""
    wider = any(
        "-mavx512" in word or "-mavxvnni" in word for word in command["arguments"]
    )
    return wider and not command["file"].endswith("simd_probe.cc")


def _commands_for(files: list[Path], config: str | None) -> list[Command]:
    """A header is checked through the sources of its folder."""
    sources = {str(file) for file in files if file.suffix == ".cc"}
    folders = {file.parent for file in files if file.suffix == ".h"}
    commands = [
        command
        for command in compile_commands([f"--config={config}"] if config else [])
        if command["file"] in sources or Path(command["file"]).parent in folders
    ]
    if config:
        return commands or sys.exit(f"--config={config} compiles none of these files")
    missing = sources - {command["file"] for command in commands}
    for backend in _BACKEND_CONFIGS:
        if missing:
            more = compile_commands([f"--config={backend}"])
            commands += [command for command in more if command["file"] in missing]
            missing -= {command["file"] for command in more}
    if missing:
        sys.exit(f"no target compiles {', '.join(sorted(missing))}")
    return commands


def _findings(command: Command) -> list[str]:
    # A database of one, or clang-tidy would run all of the file's commands.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([command]))
        result = subprocess.run(
            ["clang-tidy", "--quiet", "-p", folder, command["file"]],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
    if result.returncode == 0:
        return []
    report = _HEADER_LINK.sub("", result.stdout).replace(f"{ROOT}/", "")
    findings = [finding for finding in _FINDING.split(report) if finding]
    return findings or [f"{command['file']}: clang-tidy failed\n{result.stderr}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", help="the Bazel config to take commands from")
    parser.add_argument("files", nargs="+", type=Path, help="relative to the top")
    options = parser.parse_args()
    commands = [
        command
        for command in _commands_for(options.files, options.config)
        if not _is_redundant(command)
    ]
    seen: set[str] = set()  # A header's findings come once from each includer.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(_findings, commands):
            print(*(f for f in findings if f not in seen), sep="", end="", flush=True)
            seen.update(findings)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
