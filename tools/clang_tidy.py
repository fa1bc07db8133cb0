#!/usr/bin/env python3
"""Runs clang-tidy on the compilations of the given files. tools/lint calls it."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import ROOT, Command, compile_commands, output_base
from lint_cache import LintCache

# Tried in turn for the sources that the default build leaves out.
_BACKEND_CONFIGS = ["cuda", "onednn", "xnnpack"]

# From this many sources on, building the modules takes less time than they save.
_WORTH_MODULES = 8
_PRECOMPILED = ROOT / "bazel/precompiled"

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


def _output(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def _settings() -> list[str]:
    """What decides the findings, besides a compilation's flags and files."""
    configs = _output("git", "ls-files", "-co", "--exclude-standard", "*.clang-tidy")
    return [
        _output("clang-tidy", "--version"),
        *(name + (ROOT / name).read_text() for name in [__file__, *configs.split()]),
    ]


def _module_flags(command: Command, folder: str) -> list[str]:
    """Flags that load the commonest system headers already parsed."""
    # Each set of macros would need a module of its own.
    if any(word.startswith("-DSTRIDER_") for word in command["arguments"]):
        return []
    header = "test.h" if command["file"].startswith("tests/") else "library.h"
    return [
        "-fmodules",
        "-fno-implicit-module-maps",
        f"-fmodule-map-file={_PRECOMPILED}/module.modulemap",
        f"-fmodules-cache-path={folder}",
        f"-include{_PRECOMPILED}/{header}",
    ]


def _tidy(command: Command, flags: list[str]) -> tuple[list[str], list[str]]:
    """The findings and, if there are none, the files that the compilation read."""
    with tempfile.TemporaryDirectory() as folder:
        # A database of one, or clang-tidy would run all of the file's commands.
        Path(folder, "compile_commands.json").write_text(json.dumps([command]))
        # It drops -MD in any other form.
        extra = [f"--extra-arg={flag}" for flag in [*flags, f"-Wp,-MD,{folder}/rule"]]
        result = subprocess.run(
            ["clang-tidy", "--quiet", "-p", folder, *extra, command["file"]],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode == 0:
            rule = Path(folder, "rule").read_text().replace("\\\n", "")
            return [], [str(ROOT / file) for file in shlex.split(rule)[1:]]
    if flags:  # Modules only save time, and must never be why a source fails.
        return _tidy(command, [])
    report = _HEADER_LINK.sub("", result.stdout).replace(f"{ROOT}/", "")
    findings = [finding for finding in _FINDING.split(report) if finding]
    return findings or [f"{command['file']}: clang-tidy failed\n{result.stderr}"], []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", required=True, type=Path, help="a folder for passes")
    parser.add_argument("--config", help="the Bazel config to take commands from")
    parser.add_argument("files", nargs="+", type=Path, help="relative to the top")
    options = parser.parse_args()
    commands = [
        command
        for command in _commands_for(options.files, options.config)
        if not _is_redundant(command)
    ]
    cache = LintCache(options.cache, homes=[ROOT, output_base()])
    settings = _settings()
    due = [c for c in commands if not cache.has_passed(settings + c["arguments"])]
    print(
        f"clang-tidy: {len(due)} of {len(commands)} compilations to check", flush=True
    )

    def check(command: Command) -> list[str]:
        flags = _module_flags(command, modules) if len(due) >= _WORTH_MODULES else []
        findings, read = _tidy(command, flags)
        if not findings:
            cache.add_pass(settings + command["arguments"], read)
        return findings

    seen: set[str] = set()  # A header's findings come once from each includer.
    with (
        tempfile.TemporaryDirectory() as modules,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        for findings in pool.map(check, due):
            print(*(f for f in findings if f not in seen), sep="", end="", flush=True)
            seen.update(findings)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
