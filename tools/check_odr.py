#!/usr/bin/env python3
"""Fails if two C++ files define a type of the same name in the same namespace.

That breaks the one-definition rule, and neither compiler nor linker says so: a
template or an inline function that uses the type gets one copy, with either layout.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Text whose braces and words are not code.
_NOT_CODE = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/
    | ^[ \t]*\#(?:\\\n|[^\n])*
    | R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\\n])*"
    | \b\d[\w']* '\w+ | '(?:\\.|[^'\\\n])+'
    | \[\[.*?\]\] | \balignas\((?:[^()]|\([^()]*\))*\)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# These two match what stands before an opening brace.
_NAMESPACE = re.compile(r"\b(?:namespace(?: (?P<name>[\w:]+))?|extern)$")
_TYPE = re.compile(
    r"\b(?:class|struct|union|enum) (?!class |struct )(?P<name>\w+(?:::\w+)*(?:<.*?>)?)"
    r"(?: final)?(?: ?:(?!:).*)?$"
)
# A compilation includes just one of these, each time in a namespace of its own.
_VECTOR_LAYERS = re.compile(r"(?<=core/simd/)(?:avx2|avx512|neon)\.h$")


def _shared_types(text: str) -> Iterator[tuple[str, int]]:
    """The name and line of each type that is not local to a file, function or class."""
    code = _NOT_CODE.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    scopes: list[str | None] = []  # None for all but named namespaces.
    for statement in re.finditer(r"([^{};]*)([{};])", code):
        head = " ".join(statement[1].split())
        if statement[2] == "}":
            del scopes[-1:]
        elif statement[2] == "{" and (namespace := _NAMESPACE.search(head)):
            scopes.append("" if namespace[0] == "extern" else namespace["name"])
        elif statement[2] == "{":
            if None not in scopes and (definition := _TYPE.search(head)):
                name = "::".join(filter(None, [*scopes, definition["name"]]))
                yield name, code.count("\n", 0, statement.end()) + 1
            scopes.append(None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    # One place a file, since two in one file are the branches of an #if.
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for file in parser.parse_args().files:
        for name, line in _shared_types(file.read_text()):
            places[name][_VECTOR_LAYERS.sub("", str(file))] = f"{file}:{line}"
    repeated = {name: at for name, at in places.items() if len(at) > 1}
    for name, at in repeated.items():
        print(f"{name} is defined in {' and in '.join(at.values())}")
    print(f"{len(repeated)} of {len(places)} types are defined more than once")
    return 1 if repeated else 0


if __name__ == "__main__":
    sys.exit(main())
