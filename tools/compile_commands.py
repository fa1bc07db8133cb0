#!/usr/bin/env python3
"""Writes compile_commands.json at the top of the repository, for clangd and the like.

Arguments, such as --config=onednn, are passed to Bazel.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypedDict

ROOT = Path(__file__).resolve().parent.parent

# gcc's flags that clang rejects.
_GCC_ONLY = {"-fno-canonical-system-headers", "-Wno-free-nonheap-object"}


class Command(TypedDict):
    directory: str
    file: str
    arguments: list[str]


def _bazel(command: str, *arguments: str) -> str:
    quiet = ["--noshow_progress", "--ui_event_filters=-info"]
    result = subprocess.run(
        [ROOT / "bazelw", command, *quiet, *arguments],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"bazel {command} failed")
    return result.stdout


@cache
def output_base() -> Path:
    return Path(_bazel("info", "output_base").strip())


def compile_commands(flags: Sequence[str]) -> list[Command]:
    """One command for each compilation in //..., so several for a kernel source."""
    # Makes the generated and the symlinked headers, and compiles nothing.
    headers = "--output_groups=compilation_prerequisites_INTERNAL_"
    _bazel("build", *flags, headers, "--show_result=0", "//...")
    query = "mnemonic(CppCompile, //...)"
    graph = json.loads(_bazel("aquery", *flags, "--output=jsonproto", query))
    # Every build replants the execution root's links to external repositories.
    homes = {"bazel-out": output_base() / "execroot/strider", "external": output_base()}

    def absolute(argument: str) -> str:
        pattern = r"^(-I|)(bazel-out|external)(?=/)"
        return re.sub(pattern, lambda m: f"{m[1]}{homes[m[2]] / m[2]}", argument)

    commands = []
    for action in graph.get("actions", []):
        arguments = [absolute(a) for a in action["arguments"] if a not in _GCC_ONLY]
        source = arguments[arguments.index("-c") + 1]
        commands.append(Command(directory=str(ROOT), file=source, arguments=arguments))
    return commands


def main() -> None:
    if {"-h", "--help"} & set(sys.argv):
        print(__doc__)
        return
    commands = compile_commands(sys.argv[1:])
    path = ROOT / "compile_commands.json"
    path.write_text(json.dumps(commands, indent=1) + "\n")
    print(f"wrote {len(commands)} commands to {path}")


if __name__ == "__main__":
    main()
